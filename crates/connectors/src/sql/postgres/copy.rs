//! Writes rows to PostgreSQL with COPY, and finds the line of one that it refuses.

use async_trait::async_trait;
use model::Failure;
use sqlx::postgres::PgDatabaseError;

use super::connection::PostgresSession;
use super::formats::CopyFormat;
use super::server::{reply_of, said};
use crate::batch::Packet;
use crate::fault::Result;
use crate::feed::{CommitPoint, Lines, Transaction};
use crate::sink::{Column, Writer};
use crate::sql::ledger::Ledger;
use crate::sql::name::TableName;
use crate::sql::session::Session;

/// A COPY's rows are kept until it ends, so a larger transaction takes several.
const COPY_BYTES: usize = 6 << 20;
const MESSAGE_BYTES: usize = 1 << 20;
/// Deferred constraints are checked with each COPY, while its rows are still at hand.
const BEGIN: &str = "BEGIN; SET CONSTRAINTS ALL IMMEDIATE";

pub struct CopyWriter<'a> {
    session: &'a mut PostgresSession,
    ledger: &'a Ledger,
    table: &'a TableName,
    statement: String,
    format: CopyFormat,
}

/// The packets of one COPY: those that are at hand, then perhaps more of a transaction.
struct Packets<'a> {
    sent: Vec<Packet>,
    more: Option<&'a mut Transaction>,
}

impl<'a> CopyWriter<'a> {
    pub fn new(
        session: &'a mut PostgresSession,
        ledger: &'a Ledger,
        table: &'a TableName,
        columns: &[Column],
        format: CopyFormat,
    ) -> Self {
        let statement = format!(
            "COPY {} FROM STDIN (FORMAT {})",
            table.with_columns(columns),
            format.name
        );
        Self {
            session,
            ledger,
            table,
            statement,
            format,
        }
    }

    /// Returns how many rows the table took. The outer failure is the source's.
    async fn copy(&mut self, packets: &mut Packets<'_>) -> Result<sqlx::Result<u64>> {
        let PostgresSession { connection, watch } = &mut *self.session;
        let mut source_failure = None;
        let copied = async {
            let mut copy = watch.over(connection.copy_in_raw(&self.statement)).await?;
            watch.over(copy.send(self.format.header)).await?;
            let mut bytes = 0;
            while let Some(packet) = packets.sent.last() {
                for message in packet.bytes.chunks(MESSAGE_BYTES) {
                    watch.over(copy.send(message)).await?;
                }
                bytes += packet.size_bytes();
                let Some(more) = packets.more.as_mut().filter(|_| bytes < COPY_BYTES) else {
                    break;
                };
                match more.next().await {
                    Ok(Some(packet)) => packets.sent.push(packet),
                    Ok(None) => break,
                    Err(failure) => {
                        source_failure = Some(failure);
                        break;
                    }
                }
            }
            watch.over(copy.send(self.format.trailer)).await?;
            watch.over(copy.finish()).await
        };
        // A row that the target refuses comes before the one that the source failed on.
        match (copied.await, source_failure) {
            (Ok(_), Some(failure)) => Err(failure),
            (copied, _) => Ok(copied),
        }
    }

    async fn explain(&mut self, error: sqlx::Error, sent: &[Packet], lines: &Lines) -> Failure {
        let Some(reply) = reply_of(&error).filter(|it| is_about_a_row(it)) else {
            return self.session.server().failure(&error);
        };
        let rows: Vec<_> = sent
            .iter()
            .flat_map(|it| (0..it.rows.len()).map(move |row| (it, row)))
            .collect();
        let (index, reason) = match place_in_copy(reply, &self.table.name) {
            Some((index, "")) => (Some(index), said(reply)),
            Some((index, column)) => (Some(index), format!("{column}: {}", said(reply))),
            None => (self.search(&rows, reply).await.ok().flatten(), said(reply)),
        };
        match index.and_then(|index| rows.get(index)) {
            Some((packet, row)) => lines.at(packet.rows[*row].line).refused(&reason),
            None => span(sent, lines).refused(&reason),
        }
    }

    /// Foreign keys and AFTER triggers name no row, so halves are tried, and never committed,
    /// until one row alone gives the same error.
    async fn search(
        &mut self,
        rows: &[(&Packet, usize)],
        wanted: &PgDatabaseError,
    ) -> Result<Option<usize>> {
        self.session.execute(&format!("ROLLBACK; {BEGIN}")).await?;
        let (mut start, mut end) = (0, rows.len());
        while start < end {
            let middle = start + (end - start).div_ceil(2);
            let parts: Vec<_> = rows[start..middle]
                .iter()
                .map(|(it, row)| it.row_bytes(*row))
                .collect();
            let half = Packet {
                bytes: parts.concat(),
                rows: Vec::new(),
            };
            self.session.execute("SAVEPOINT half").await?;
            let Err(error) = self
                .copy(&mut Packets {
                    sent: vec![half],
                    more: None,
                })
                .await?
            else {
                start = middle;
                continue;
            };
            if middle - start == 1 {
                return Ok(reply_of(&error)
                    .filter(|it| said(it) == said(wanted))
                    .map(|_| start));
            }
            self.session.execute("ROLLBACK TO half").await?;
            end = middle;
        }
        Ok(None)
    }
}

/// Bad data, a constraint, a value too large for an index, or a trigger's exception.
fn is_about_a_row(reply: &PgDatabaseError) -> bool {
    ["22", "23", "54", "P0", "42601"]
        .iter()
        .any(|class| reply.code().starts_with(class))
}

/// The row's index and the rest of a context such as `COPY orders, line 3, column id`, whose words
/// are in the server's language.
fn place_in_copy<'a>(reply: &'a PgDatabaseError, table: &str) -> Option<(usize, &'a str)> {
    let (_, place) = reply.r#where()?.split_once(&format!("COPY {table}"))?;
    let number = place.trim_start_matches(|it: char| !it.is_ascii_digit());
    let rest = number.trim_start_matches(|it: char| it.is_ascii_digit());
    let row: usize = number[..number.len() - rest.len()].parse().ok()?;
    Some((
        row.checked_sub(1)?,
        rest.strip_prefix(", ").unwrap_or_default(),
    ))
}

fn span(packets: &[Packet], lines: &Lines) -> Lines {
    let mut all = packets.iter().flat_map(|it| &it.rows).map(|row| row.line);
    let first = all.next().unwrap_or_default();
    lines.between(first, all.next_back().unwrap_or(first))
}

#[async_trait]
impl Writer for CopyWriter<'_> {
    async fn write(&mut self, rows: &mut Transaction) -> Result<()> {
        self.session.execute(BEGIN).await?;
        let lines = rows.lines.clone();
        while let Some(first) = rows.next().await? {
            let mut packets = Packets {
                sent: vec![first],
                more: Some(rows),
            };
            let taken = match self.copy(&mut packets).await? {
                Ok(taken) => taken,
                Err(error) => return Err(self.explain(error, &packets.sent, &lines).await),
            };
            if taken
                != packets
                    .sent
                    .iter()
                    .map(|it| it.rows.len() as u64)
                    .sum::<u64>()
            {
                return Err(span(&packets.sent, &lines).refused("a trigger dropped it"));
            }
        }
        Ok(())
    }

    async fn commit(&mut self, point: &CommitPoint) -> Result<()> {
        self.ledger.advance(self.session, point).await?;
        self.session.execute("COMMIT").await
    }
}
