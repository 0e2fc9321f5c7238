//! Chooses how each chunk goes into a table: at once while the table takes every row, and through
//! a sieve on the server while it does not.

use super::catalogue::{Traits, is_blank, traits};
use super::connection::PostgresSession;
use super::copy;
use super::formats::{CopyFormat, format_for};
use super::refusals::{ConstraintColumns, RowError};
use super::scratch::Scratch;
use super::server::said;
use crate::fault::{Result, refused};
use crate::reject::Refusal;
use crate::sink::Column;
use crate::sql::chunk::{Chunk, DROPPED};
use crate::sql::connection::{InsertPlan, Insertion};
use crate::sql::name::TableName;
use crate::sql::session::Session;
use crate::transaction::Transaction;

const COMMIT_BYTES: usize = 4 << 20;
/// Rows may refer to later ones only within their commit.
const SELF_REFERRING_COMMIT_BYTES: usize = 16 << 20;
/// A chunk is kept until it is written, so a larger transaction takes several.
const CHUNK_BYTES: usize = 6 << 20;
/// All of its rows may become rejects, which take far more memory.
const SIFTED_CHUNK_BYTES: usize = 1 << 20;
pub const UNDO: &str = "ROLLBACK TO rows; RELEASE rows";

#[derive(Clone)]
pub struct Target {
    pub table: TableName,
    pub columns: Vec<Column>,
    pub upsert_key: Option<Vec<String>>,
    pub format: CopyFormat,
    pub traits: Traits,
}

/// A clone is for another session, and must be made before the first row.
#[derive(Clone)]
pub struct Inserter {
    target: Target,
    copy: String,
    /// It is made when it is first needed.
    scratch: Option<Scratch>,
    blame: ConstraintColumns,
    /// How much must pass the sieve with no refusal before a chunk is tried at once again.
    wary_bytes: usize,
    /// An upsert into an empty table is a plain COPY, until the table refuses one.
    expects_new_keys: bool,
}

impl Inserter {
    pub async fn new(session: &mut PostgresSession, insertion: &Insertion<'_>) -> Result<Self> {
        let format = format_for(insertion.columns);
        let table = insertion.table.with_columns(insertion.columns);
        let traits = traits(session, insertion.table).await?;
        let expects_new_keys = insertion.upsert_key.is_some()
            && !(traits.may_have_triggers || traits.has_row_security)
            && is_blank(session, insertion.table, insertion.columns).await?;
        Ok(Self {
            target: Target {
                table: insertion.table.clone(),
                columns: insertion.columns.to_vec(),
                upsert_key: insertion.upsert_key.map(<[_]>::to_vec),
                format,
                traits,
            },
            copy: format!("COPY {table} FROM STDIN (FORMAT {})", format.name),
            scratch: None,
            blame: ConstraintColumns::default(),
            wary_bytes: 0,
            expects_new_keys,
        })
    }

    pub fn plan(&self) -> InsertPlan {
        InsertPlan {
            encode: (self.target.format.encoder)(),
            commit_bytes: match self.target.traits.refers_to_itself {
                true => SELF_REFERRING_COMMIT_BYTES,
                false => COMMIT_BYTES,
            },
        }
    }

    pub async fn insert(
        &mut self,
        session: &mut PostgresSession,
        rows: &mut Transaction,
    ) -> Result<()> {
        while let Some(first) = rows.next().await? {
            let mut chunk = Chunk::of(first);
            if self.target.traits.refers_to_itself {
                let Some(mut chunk) = chunk.interwoven(rows).await? else {
                    break;
                };
                if !self.write_at_once(session, &mut chunk, rows).await? {
                    self.sift(session, &chunk, rows).await?;
                }
            } else if self.wary_bytes > 0 {
                chunk.gather(rows, SIFTED_CHUNK_BYTES).await?;
                self.sift(session, &chunk, rows).await?;
            } else if !self.write_at_once(session, &mut chunk, rows).await? {
                self.wary_bytes = chunk.size_bytes;
                rows.put_back(chunk.packets);
            }
        }
        Ok(())
    }

    /// Adds packets to the chunk, and writes all of it or none.
    async fn write_at_once(
        &mut self,
        session: &mut PostgresSession,
        chunk: &mut Chunk,
        rows: &mut Transaction,
    ) -> Result<bool> {
        let need = match self.target.upsert_key {
            Some(_) => "upsert needs a temporary table for its rows",
            None if self.target.traits.has_row_security => {
                "The table has row security, so the rows must go through a temporary table"
            }
            None => return self.copy(session, chunk, rows).await,
        };
        self.check_obstacle(need)?;
        let scratch = scratch(&mut self.scratch, session, &self.target).await?;
        if self.expects_new_keys {
            let Target {
                table,
                columns,
                format,
                ..
            } = &self.target;
            session.execute("SAVEPOINT rows").await?;
            let copied = copy::stream(session, &self.copy, *format, chunk, (rows, CHUNK_BYTES));
            let Err(error) = copied.await? else {
                return session.execute("RELEASE rows").await.map(|()| true);
            };
            RowError::of(&error, &table.name, columns)
                .ok_or_else(|| session.server().failure(&error))?;
            session.execute(UNDO).await?;
            self.expects_new_keys = false;
        }
        chunk.gather(rows, CHUNK_BYTES).await?;
        scratch.write(session, &self.target, chunk).await
    }

    async fn copy(
        &mut self,
        session: &mut PostgresSession,
        chunk: &mut Chunk,
        rows: &mut Transaction,
    ) -> Result<bool> {
        let Target {
            table,
            columns,
            format,
            traits,
            ..
        } = &self.target;
        // Without triggers COPY names the row that it refuses, which is all that a failure needs.
        let can_undo = rows.rejects_left() > 0 || traits.may_have_triggers;
        if can_undo {
            session.execute("SAVEPOINT rows").await?;
        }
        let copied = copy::stream(session, &self.copy, *format, chunk, (rows, CHUNK_BYTES)).await?;
        let error = match &copied {
            Ok(taken) if *taken == chunk.row_count as u64 => {
                // The commit releases the last one, in no round trip of its own.
                if can_undo && !rows.is_finished() {
                    session.execute("RELEASE rows").await?;
                }
                return Ok(true);
            }
            Ok(_) => None,
            Err(error) => Some(
                RowError::of(error, &table.name, columns)
                    .ok_or_else(|| session.server().failure(error))?,
            ),
        };
        session
            .execute(if can_undo { UNDO } else { "ROLLBACK" })
            .await?;
        let said = error.as_ref().map_or(DROPPED.into(), |it| said(it.reply));
        if rows.rejects_left() == 0
            && let Some(RowError {
                reply,
                row: Some(row),
                unread_column,
            }) = error
            && row < chunk.row_count
        {
            let blamed =
                [reply.table(), reply.constraint(), reply.column()].map(Option::unwrap_or_default);
            let columns = unread_column.or(self.blame.of(session, traits.oid, blamed).await?);
            chunk.refuse(rows, vec![(row, Refusal::by_target(columns, &said))])?;
        }
        if !can_undo {
            return Err(refused(format!(
                "The target refused a row: {said}. Fix the row or the table."
            )));
        }
        self.check_obstacle(&format!("The target refused a row: {said}. To find it, the rows must go through a temporary table"))?;
        Ok(false)
    }

    fn check_obstacle(&self, need: &str) -> Result<()> {
        let obstacle = self.target.traits.obstacle.as_ref();
        obstacle.map_or(Ok(()), |it| Err(refused(format!("{need}, but {it}"))))
    }

    async fn sift(
        &mut self,
        session: &mut PostgresSession,
        chunk: &Chunk,
        rows: &mut Transaction,
    ) -> Result<()> {
        let scratch = scratch(&mut self.scratch, session, &self.target).await?;
        let refused = scratch.sift(
            session,
            &self.target,
            &mut self.blame,
            chunk,
            rows.rejects_left(),
        );
        let refused = refused.await?;
        self.wary_bytes = match refused.is_empty() {
            true => self.wary_bytes.saturating_sub(chunk.size_bytes),
            false => self.wary_bytes.max(CHUNK_BYTES),
        };
        chunk.refuse(rows, refused)
    }
}

async fn scratch<'a>(
    slot: &'a mut Option<Scratch>,
    session: &mut PostgresSession,
    target: &Target,
) -> Result<&'a mut Scratch> {
    match slot {
        Some(scratch) => Ok(scratch),
        None => Ok(slot.insert(Scratch::create(session, target).await?)),
    }
}
