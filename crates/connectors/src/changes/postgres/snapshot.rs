//! A table's rows as they were at one place of the log.
//!
//! Only a new slot can name the place of a snapshot. A temporary one exports it to an ordinary
//! session, and is gone before the first row is read.

use async_trait::async_trait;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::catalogue::{self, Entry, PLAIN};
use super::client::Client;
use super::control::{Control, cut_off};
use super::drift::Stamp;
use super::place::{Lsn, Mark, log_of};
use super::publication;
use crate::batch::BatchBuffer;
use crate::changes::log::{Place, Snapshot, SourceTable};
use crate::fault::{Result, crashed, refused, unreadable};
use crate::sql::postgres::connection::PostgresSession;
use crate::sql::postgres::read::{READER_SETTINGS, copy_out};
use crate::sql::postgres::read_catalogue::SourceColumn;
use crate::sql::session::Session;
use crate::sql::source::{Chunk, Outlet, Terms};

const MAX_TAKES: u32 = 5;
const CHUNKS_AHEAD: usize = 4;

struct PostgresSnapshot {
    place: Place,
    table: SourceTable,
    first: Option<Result<Chunk>>,
    chunks: mpsc::Receiver<Result<Chunk>>,
    rows_given: u64,
    /// It ends the session, and is `None` once all rows are given.
    reading: Option<DropGuard>,
    task: JoinHandle<()>,
}

/// A snapshot from before a TRUNCATE or a rewrite sees the table empty. The table cannot be locked
/// first, as the slot would then wait for a transaction that waits for the lock. So the snapshot is
/// taken again if the table has changed by the time that its COPY has locked it.
pub async fn take(control: &mut Control, table: usize) -> Result<Box<dyn Snapshot>> {
    let label = control.tables[table].label.clone();
    for _ in 0..MAX_TAKES {
        publication::cover(control, Some(table)).await?;
        let before = catalogue::entry(control, table).await?.ok_or_else(|| {
            refused(format!(
                "The source has no table {label}. Take it out of the workflow, or create it."
            ))
        })?;
        publication::admit(&before)?;
        let snapshot = Box::new(start(control, &before).await?);
        let after = catalogue::entry(control, table).await?;
        let is_same = after.is_some_and(|it| Stamp::of(&it).table == Stamp::of(&before).table);
        if is_same && before.membership.is_some() {
            return Ok(snapshot);
        }
        snapshot.close().await;
    }
    Err(unreadable(format!(
        "The table {label} was altered or truncated each time that its copy began. Recover when \
         that has stopped."
    )))
}

async fn start(control: &mut Control, entry: &Entry) -> Result<PostgresSnapshot> {
    let log = log_of(control).await?;
    let (columns, terms) = entry.typed_columns(control).await?;
    let mut session = control.connect().await?;
    let position = import(control, &mut session).await.map_err(cut_off)?;
    let sql = statement(entry, &columns, &terms);
    let wires = Vec::from_iter(columns.iter().map(|it| it.wire));
    let (sender, mut chunks) = mpsc::channel(CHUNKS_AHEAD);
    let mut out = Outlet::new(&entry.label, sender, mpsc::unbounded_channel().1);
    let closing = CancellationToken::new();
    let reading = Some(closing.clone().drop_guard());
    let task = tokio::spawn(async move {
        let copy = async {
            let copied = copy_out(&mut session, &sql, wires, &mut out).await;
            let _ = out.finish(copied.map_err(cut_off)).await;
        };
        closing.run_until_cancelled(copy).await;
        closing.cancelled().await;
        session.close().await;
    });
    Ok(PostgresSnapshot {
        place: Mark::at(log, position).place(),
        table: entry.source_table(&columns),
        first: chunks.recv().await,
        chunks,
        rows_given: 0,
        reading,
        task,
    })
}

/// Begins a transaction that sees just the commits before the position that it gives.
async fn import(control: &Control, session: &mut PostgresSession) -> Result<u64> {
    let mut client = Client::connect(&control.server).await?;
    let slot = format!("{}_{}", control.name, client.frames.session.process_id);
    let create =
        format!("CREATE_REPLICATION_SLOT {slot} TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT");
    let created = client.run(&create).await?;
    let [_, position, snapshot, ..] = created.as_slice() else {
        return Err(client.frames.unexpected());
    };
    // With row security off, a policy that would hide rows is an error.
    let begin = format!(
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '{}';
         {READER_SETTINGS}; SET row_security = off",
        snapshot.replace('\'', "")
    );
    session.execute(&begin).await?;
    let position = Lsn::parse(position).ok_or_else(|| client.frames.unexpected());
    client.close().await;
    position
}

/// It leaves out the rows of tables that inherit from this one, as the log does.
fn statement(entry: &Entry, columns: &[SourceColumn], terms: &Terms) -> String {
    let (table, is_plain) = (entry.name(), entry.root().kind == PLAIN);
    let rows = if is_plain && !columns.iter().any(|it| it.is_converted) {
        let names = table.list(columns.iter().map(|it| &it.field.name));
        format!("{} ({names})", table.sql())
    } else {
        let only = if is_plain { "ONLY" } else { "" };
        format!(
            "(SELECT {} FROM {only} {})",
            terms.selected.join(", "),
            terms.from
        )
    };
    format!("COPY {rows} TO STDOUT (FORMAT binary)")
}

#[async_trait]
impl Snapshot for PostgresSnapshot {
    fn place(&self) -> &Place {
        &self.place
    }

    fn table(&self) -> &SourceTable {
        &self.table
    }

    async fn next(&mut self) -> Result<Option<BatchBuffer>> {
        if self.reading.is_none() {
            return Ok(None);
        }
        let mut chunk = match self.first.take() {
            Some(first) => first?,
            None => self.chunks.recv().await.ok_or_else(crashed)??,
        };
        if chunk.is_last {
            self.reading = None;
        }
        for line in &mut chunk.rows.lines {
            self.rows_given += 1;
            *line = self.rows_given;
        }
        Ok(Some(chunk.rows).filter(|it| !it.lines.is_empty()))
    }

    async fn close(mut self: Box<Self>) {
        self.reading = None;
        let _ = self.task.await;
    }
}
