//! One table's rows, as they were at one place of the log.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use model::FailureClass;
use sqlx::Executor;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinHandle;

use super::definition::Definition;
use super::files::{self, Position};
use super::source::{Source, Table, of_reader, unreached};
use super::stamp::Stamp;
use crate::batch::BatchBuffer;
use crate::changes::log::{Place, Snapshot, SourceTable};
use crate::fault::{Result, crashed, refused, unreadable};
use crate::source::MAX_RECORD_BYTES;
use crate::sql::mysql::read_values::{Wire, decode, raw};
use crate::sql::mysql::server::errors::LOCK_TIMEOUT;
use crate::sql::mysql::server::reply_of;
use crate::sql::mysql::session::MySqlSession;
use crate::sql::mysql::statements_bound::prepared;
use crate::sql::session::Session;
use crate::sql::source::changed_while_read;

const BEGIN: &str = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
    START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";
/// A READ lock holds nobody up while it waits, but busy writers can keep it waiting for ever. A
/// WRITE lock goes before them.
const LOCKS: [&str; 6] = ["READ", "WRITE", "READ", "READ", "WRITE", "READ"];
/// The second ends the lock if this process is cut off while it holds it.
const LOCK_SETTINGS: &str = "SET lock_wait_timeout = 1, wait_timeout = 5";
/// A read-only server refuses a WRITE lock.
const NO_LOCK: [u16; 2] = [LOCK_TIMEOUT, 1290];
const TABLE_CHANGED: u16 = 1412;
const COMMIT_PAUSE: Duration = Duration::from_millis(10);
const MAX_COMMIT_PAUSES: u32 = 1000;
const BATCHES_AHEAD: usize = 4;

struct TableSnapshot {
    place: Place,
    table: SourceTable,
    /// `None` follows the last.
    batches: Receiver<Result<Option<BatchBuffer>>>,
    /// It ends when `batches` is dropped.
    task: JoinHandle<()>,
}

pub async fn open(source: Arc<Source>, index: usize) -> Result<Box<dyn Snapshot>> {
    let mut session = source.connect().await?;
    let (place, definition, table) = begin(&source, &mut session, index)
        .await
        .map_err(unreached)?;
    let (sender, batches) = channel(BATCHES_AHEAD);
    let task = tokio::spawn(async move {
        let scan = scan(&mut session, &source.tables[index], &definition, &sender);
        tokio::select! {
            () = sender.closed() => {}
            scanned = scan => {
                let end = scanned.map_err(|it| of_reader(it, FailureClass::AgentProcess));
                // Nobody is left to tell, if this fails.
                let _ = sender.send(end.map(|()| None)).await;
            }
        }
        session.close().await;
    });
    Ok(Box::new(TableSnapshot {
        place,
        table,
        batches,
        task,
    }))
}

async fn begin(
    source: &Source,
    session: &mut MySqlSession,
    index: usize,
) -> Result<(Place, Arc<Definition>, SourceTable)> {
    let table = &source.tables[index];
    let name = &table.name.name;
    let missing = || refused(format!("The source has no table {name}. Check its name."));
    let before = Definition::read(source, session, index)
        .await?
        .ok_or_else(missing)?;
    let position = match session.is_mariadb {
        true => begin_at_known_place(session).await?,
        false => begin_under_lock(source, session, table).await?,
    };
    // From here on, the table cannot be altered.
    let hold = format!("SELECT 1 FROM {} LIMIT 1", table.name.sql());
    let held = session.fetch_unless(&[TABLE_CHANGED], hold).await?;
    let definition = Definition::read(source, session, index)
        .await?
        .ok_or_else(missing)?;
    if held.is_none() || Stamp::of(&before) != Stamp::of(&definition) {
        return Err(changed_while_read(name));
    }
    let described = definition.table(session, table).await?;
    Ok((
        files::place_at(source, session, position).await?,
        definition,
        described,
    ))
}

/// A tail can read a transaction just before it takes effect, so this waits until those have.
async fn begin_at_known_place(session: &mut MySqlSession) -> Result<Position> {
    let logged = files::end(session).await?.order()?;
    for _ in 0..MAX_COMMIT_PAUSES {
        let script = format!("{BEGIN}; SHOW SESSION STATUS LIKE 'binlog_snapshot_%'");
        let rows = session.fetch_unless(&[], script).await?.unwrap_or_default();
        let [file, offset] = &rows[..] else { break };
        let position = Position(file.text(1).to_owned(), offset.text(1).parse().unwrap_or(0));
        if position.order()? >= logged {
            return Ok(position);
        }
        session.execute("ROLLBACK").await?;
        tokio::time::sleep(COMMIT_PAUSE).await;
    }
    Err(unreadable(
        "The source does not finish the commits that are in its binary log. Look at its disk and \
         its semi-synchronous replicas.",
    ))
}

/// While the lock is held, no transaction that has written to the table is under way.
async fn begin_under_lock(
    source: &Source,
    session: &mut MySqlSession,
    table: &Table,
) -> Result<Position> {
    let mut guard = source.connect().await?;
    guard.execute(LOCK_SETTINGS).await?;
    for kind in LOCKS {
        let lock = format!("LOCK TABLES {} {kind}", table.name.sql());
        if guard.fetch_unless(&NO_LOCK, lock).await?.is_some() {
            session.execute(BEGIN).await?;
            let position = files::end(&mut guard).await?;
            guard.close().await;
            return Ok(position);
        }
    }
    guard.close().await;
    Err(unreadable(format!(
        "{} cannot be locked for the moment that its copy needs to begin, as a transaction that \
         has written to it is still open. End that transaction, or let the capture try again.",
        table.name.name
    )))
}

async fn scan(
    session: &mut MySqlSession,
    table: &Table,
    definition: &Definition,
    out: &Sender<Result<Option<BatchBuffer>>>,
) -> Result<()> {
    let names = table
        .name
        .list(definition.columns.iter().map(|it| &it.field.name));
    let select = prepared(
        format!("SELECT {names} FROM {}", table.name.sql()),
        Vec::new(),
    );
    let wires: Vec<Wire> = definition.columns.iter().map(|it| it.wire).collect();
    let server = session.server().clone();
    let (mut rows, mut count) = (session.connection.fetch(select), 0);
    loop {
        let mut batch = BatchBuffer::default();
        let fill = session.watch.over(async {
            while let Some(row) = rows.try_next().await? {
                let start = batch.text.len();
                for (index, wire) in wires.iter().enumerate() {
                    match raw(&row, index) {
                        None => batch.push_null(),
                        Some(value) => decode(*wire, value, &mut batch),
                    }
                }
                count += 1;
                batch.lines.push(count);
                if batch.is_full(usize::MAX) {
                    return Ok(Some(batch.text.len() - start));
                }
            }
            Ok(None)
        });
        let last_row_bytes = fill.await.map_err(|error| match reply_of(&error) {
            Some(reply) if reply.number() == TABLE_CHANGED => changed_while_read(&table.name.name),
            _ => server.failure(&error),
        })?;
        if last_row_bytes > Some(MAX_RECORD_BYTES) {
            return Err(refused(format!(
                "A row of {} is longer than the {} MiB that a record may have. Shorten it, or \
                 exclude its long column.",
                table.name.name,
                MAX_RECORD_BYTES >> 20
            )));
        }
        if !batch.lines.is_empty() {
            out.send(Ok(Some(batch))).await.map_err(|_| crashed())?;
        }
        if last_row_bytes.is_none() {
            return Ok(());
        }
    }
}

#[async_trait]
impl Snapshot for TableSnapshot {
    fn place(&self) -> &Place {
        &self.place
    }

    fn table(&self) -> &SourceTable {
        &self.table
    }

    async fn next(&mut self) -> Result<Option<BatchBuffer>> {
        self.batches.recv().await.ok_or_else(crashed)?
    }

    async fn close(self: Box<Self>) {
        drop(self.batches);
        let _ = self.task.await;
    }
}
