//! The checkpoint and the attempts' counts, in two small tables beside the target.

use model::{Failure, Progress, Rows};
use xxhash_rust::xxh3::xxh3_128;

use super::name::TableName;
use super::session::{Datum, Row, Session};
use crate::fault::{Result, refused};
use crate::feed::CommitPoint;
use crate::request::{AttemptRows, CheckpointKey};
use crate::sink::{Checkpoint, Claimant};
use crate::source::Position;

/// Of a checkpoint's rows. A release reads every format up to its own.
const FORMAT: u64 = 1;
pub const CHECKPOINTS: &str = "reprise_checkpoints";
pub const ATTEMPTS: &str = "reprise_attempts";

/// Stored in users' databases, so it can never change.
pub fn checkpoint_id(key: &CheckpointKey) -> String {
    let parts = [&key.domain, &key.workflow, &key.task, &key.scope];
    let joined: String = parts.map(|part| format!("{}:{part}", part.len())).concat();
    format!("{:032x}", xxh3_128(joined.as_bytes()))
}

/// Every method works inside a transaction of the caller's. For `claim` and `fence`, the caller
/// also keeps other claims of the same checkpoint out.
pub struct Ledger {
    claimant: Claimant,
    id: String,
    target: String,
    checkpoints: String,
    attempts: String,
}

struct Stored {
    holder: (u64, u64),
    target: String,
    checkpoint: Checkpoint,
}

impl Ledger {
    pub fn new(claimant: Claimant, target: &TableName) -> Self {
        Self {
            id: checkpoint_id(&claimant.key),
            claimant,
            target: target.name.clone(),
            checkpoints: target.beside(CHECKPOINTS).sql(),
            attempts: target.beside(ATTEMPTS).sql(),
        }
    }

    pub async fn create_tables(&self, session: &mut dyn Session) -> Result<()> {
        let Self {
            checkpoints,
            attempts,
            ..
        } = self;
        let script = format!(
            "CREATE TABLE IF NOT EXISTS {checkpoints} (
                id TEXT NOT NULL PRIMARY KEY, format BIGINT NOT NULL,
                domain TEXT NOT NULL, workflow TEXT NOT NULL, task TEXT NOT NULL, scope TEXT NOT NULL,
                target TEXT NOT NULL, state TEXT NOT NULL,
                epoch BIGINT NOT NULL, attempt BIGINT NOT NULL, fenced BIGINT NOT NULL,
                source_position TEXT, done_bytes BIGINT, total_bytes BIGINT);
             CREATE TABLE IF NOT EXISTS {attempts} (
                checkpoint_id TEXT NOT NULL, attempt BIGINT NOT NULL,
                rows_read BIGINT NOT NULL, rows_written BIGINT NOT NULL, rows_rejected BIGINT NOT NULL,
                rows_filtered BIGINT NOT NULL, rows_duplicate BIGINT NOT NULL,
                PRIMARY KEY (checkpoint_id, attempt))"
        );
        session.execute(&script).await
    }

    pub async fn claim(&self, session: &mut dyn Session) -> Result<Checkpoint> {
        let checkpoint = match self.lock_and_read(session).await? {
            Some(stored) if stored.holder >= self.pair() => return Err(shut_out()),
            Some(stored)
                if stored.target != self.target && stored.checkpoint.position.is_some() =>
            {
                return Err(refused(format!(
                    "Earlier attempts loaded the table {}, so this one cannot go on into {}. Name \
                     the same table, or start a new instance.",
                    stored.target, self.target
                )));
            }
            Some(stored) => stored.checkpoint,
            None => {
                // Counts that outlived their checkpoint describe no position.
                let sql = format!("DELETE FROM {} WHERE checkpoint_id = $1", self.attempts);
                session.query(&sql, self.as_id()).await?;
                Checkpoint::default()
            }
        };
        let sql = format!(
            "INSERT INTO {} (id, epoch, attempt, domain, workflow, task, scope, target, format, state, fenced)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, {FORMAT}, 'loading', 0)
             ON CONFLICT (id) DO UPDATE SET epoch = $2, attempt = $3, target = $8, fenced = 0",
            self.checkpoints
        );
        let key = &self.claimant.key;
        let names = [
            &key.domain,
            &key.workflow,
            &key.task,
            &key.scope,
            &self.target,
        ];
        session
            .query(&sql, self.as_holder(names.map(|it| it.as_str().into())))
            .await?;
        self.add_rows(session, Rows::default()).await?;
        Ok(checkpoint)
    }

    pub async fn fence(&self, session: &mut dyn Session) -> Result<Option<Checkpoint>> {
        let Some(stored) = self.lock_and_read(session).await? else {
            return Ok(None);
        };
        if stored.holder <= self.pair() {
            let table = &self.checkpoints;
            let sql =
                format!("UPDATE {table} SET epoch = $2, attempt = $3, fenced = 1 WHERE id = $1");
            session.query(&sql, self.as_holder([])).await?;
        }
        Ok(Some(stored.checkpoint))
    }

    /// Moves the checkpoint on, if the claimant still holds it.
    pub async fn advance(&self, session: &mut dyn Session, point: &CommitPoint) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET state = $4, source_position = $5, done_bytes = $6, total_bytes = $7
             WHERE id = $1 AND epoch = $2 AND attempt = $3 AND fenced = 0 RETURNING format",
            self.checkpoints
        );
        let progress = point.position.progress;
        let parameters = self.as_holder([
            if point.is_last { "done" } else { "loading" }.into(),
            Datum::Text(point.position.to_text()),
            progress.done_bytes.into(),
            progress.total_bytes.into(),
        ]);
        if session.query(&sql, parameters).await?.is_empty() {
            return Err(shut_out());
        }
        self.add_rows(session, point.rows).await
    }

    async fn add_rows(&self, session: &mut dyn Session, rows: Rows) -> Result<()> {
        let sql = format!(
            "INSERT INTO {} AS own (checkpoint_id, attempt, {COUNTS}) VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (checkpoint_id, attempt) DO UPDATE SET
                rows_read = own.rows_read + $3, rows_written = own.rows_written + $4,
                rows_rejected = own.rows_rejected + $5, rows_filtered = own.rows_filtered + $6,
                rows_duplicate = own.rows_duplicate + $7",
            self.attempts
        );
        let numbers = [
            self.pair().1,
            rows.read,
            rows.written,
            rows.rejected,
            rows.filtered,
            rows.duplicates,
        ];
        let mut parameters = self.as_id();
        parameters.extend(numbers.map(Datum::from));
        session.query(&sql, parameters).await.map(drop)
    }

    async fn lock_and_read(&self, session: &mut dyn Session) -> Result<Option<Stored>> {
        let Self {
            checkpoints,
            attempts,
            ..
        } = self;
        // An update, so that it waits for a commit in flight.
        let lock =
            format!("UPDATE {checkpoints} SET format = format WHERE id = $1 RETURNING format");
        match session.query(&lock, self.as_id()).await?.pop() {
            None => return Ok(None),
            Some(row) if row.count(0) > FORMAT => {
                return Err(refused(
                    "A later release of Reprise wrote this load's checkpoint. Upgrade, then recover.",
                ));
            }
            Some(_) => {}
        }
        let counts = format!(
            "SELECT attempt, {COUNTS} FROM {attempts} WHERE checkpoint_id = $1 ORDER BY attempt"
        );
        let attempts = session.query(&counts, self.as_id()).await?;
        let read = format!(
            "SELECT epoch, attempt, target, state, source_position, done_bytes, total_bytes
             FROM {checkpoints} WHERE id = $1"
        );
        Ok(session
            .query(&read, self.as_id())
            .await?
            .pop()
            .map(|row| Stored {
                holder: (row.count(0), row.count(1)),
                target: row.text(2).to_owned(),
                checkpoint: Checkpoint {
                    is_done: row.text(3) == "done",
                    position: (!row.text(4).is_empty()).then(|| {
                        let (done_bytes, total_bytes) = (row.count(5), row.count(6));
                        Position::from_text(
                            row.text(4),
                            Progress {
                                done_bytes,
                                total_bytes,
                            },
                        )
                    }),
                    discarding_statement: format!(
                        "DELETE FROM {checkpoints} WHERE id = '{}';",
                        self.id
                    ),
                    attempts: attempts.iter().map(attempt_rows).collect(),
                },
            }))
    }

    fn pair(&self) -> (u64, u64) {
        (self.claimant.epoch, self.claimant.attempt.into())
    }

    fn as_id(&self) -> Vec<Datum> {
        vec![self.id.as_str().into()]
    }

    /// The id, the epoch and the attempt, then `more`.
    fn as_holder<const N: usize>(&self, more: [Datum; N]) -> Vec<Datum> {
        let (epoch, attempt) = self.pair();
        self.as_id()
            .into_iter()
            .chain([epoch.into(), attempt.into()])
            .chain(more)
            .collect()
    }
}

const COUNTS: &str = "rows_read, rows_written, rows_rejected, rows_filtered, rows_duplicate";

fn attempt_rows(row: &Row) -> AttemptRows {
    let [read, written, rejected, filtered, duplicates] = [1, 2, 3, 4, 5].map(|it| row.count(it));
    AttemptRows {
        attempt: row.count(0) as u32,
        rows: Rows {
            read,
            written,
            rejected,
            filtered,
            duplicates,
        },
    }
}

fn shut_out() -> Failure {
    refused(
        "This attempt no longer holds the load's checkpoint, because a later one took it or the \
         load was ended. It wrote nothing more.",
    )
}
