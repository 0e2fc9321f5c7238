//! The checkpoint and the attempts' counts, in small tables beside the target.

use async_trait::async_trait;
use model::{AttemptRows, Covered, Failure, Progress, Rows};
use xxhash_rust::xxh3::xxh3_128;

use super::books::Books;
use super::name::TableName;
use super::rejects::RejectTable;
use super::session::{Datum, Row, Session};
use crate::fault::{Result, refused};
use crate::reject::Reject;
use crate::request::CheckpointKey;
use crate::sink::{Checkpoint, Claimant, Phase};
use crate::source::Position;
use crate::transaction::CommitPoint;

/// Of a checkpoint's rows. A release reads every format up to its own.
const FORMAT: u64 = 1;
pub const CHECKPOINTS: &str = "reprise_checkpoints";
const ATTEMPTS: &str = "reprise_attempts";
const REJECTS: &str = "reprise_rejects";
const SOURCES: &str = "reprise_sources";
const HOLDS: &str = "id = $1 AND epoch = $2 AND attempt = $3 AND fenced = 0";

/// Stored in users' databases, so it can never change.
pub fn checkpoint_id(key: &CheckpointKey) -> String {
    id_of(&[&key.domain, &key.workflow, &key.task, &key.scope])
}

/// 32 hexadecimal digits that stand for these names.
pub fn id_of(parts: &[&str]) -> String {
    let joined = String::from_iter(parts.iter().map(|part| format!("{}:{part}", part.len())));
    format!("{:032x}", xxh3_128(joined.as_bytes()))
}

/// Creates the tables of [`crate::Site::own_ledger`], in PostgreSQL or SQLite, unless they exist.
pub fn own_ledger_definition() -> String {
    Ledger::definition(&TableName {
        dialect: super::Dialect::Postgres,
        schema: None,
        name: CHECKPOINTS.into(),
    })
}

fn word_for(phase: Phase) -> &'static str {
    match phase {
        Phase::Loading => "loading",
        Phase::Publishing => "publishing",
        Phase::Done => "done",
    }
}

/// Every method that writes works inside a transaction of the caller's. For `claim` and `fence`,
/// the caller also keeps other claims of the same checkpoint out.
pub struct Ledger {
    claimant: Claimant,
    pub id: String,
    target: TableName,
    checkpoints: String,
    attempts: String,
    pub rejects: RejectTable,
    pub feed: Option<super::feeds::FeedTables>,
}

struct Stored {
    holder: (u64, u64),
    target: String,
    checkpoint: Checkpoint,
}

impl Ledger {
    pub fn new(claimant: Claimant, target: &TableName) -> Self {
        let id = checkpoint_id(&claimant.key);
        Self {
            rejects: RejectTable::new(target.beside(REJECTS), &id),
            feed: claimant
                .feed_id
                .as_deref()
                .map(|id| super::feeds::FeedTables::new(target, id)),
            id,
            claimant,
            target: target.clone(),
            checkpoints: target.beside(CHECKPOINTS).sql(),
            attempts: target.beside(ATTEMPTS).sql(),
        }
    }

    pub fn tables(&self) -> Vec<TableName> {
        let own = [CHECKPOINTS, ATTEMPTS, SOURCES, REJECTS].map(|name| self.target.beside(name));
        own.into_iter()
            .chain(self.feed.iter().flat_map(|it| it.tables()))
            .collect()
    }

    pub async fn create_tables(&self, session: &mut dyn Session) -> Result<()> {
        if let Some(feed) = &self.feed {
            feed.create_tables(session).await?;
        }
        session.execute(&Self::definition(&self.target)).await
    }

    fn definition(target: &TableName) -> String {
        let [checkpoints, attempts, sources] =
            [CHECKPOINTS, ATTEMPTS, SOURCES].map(|name| target.beside(name).sql());
        let dialect = target.dialect;
        let ((id, text), options) = (dialect.own_types(), dialect.table_options());
        format!(
            "CREATE TABLE IF NOT EXISTS {checkpoints} (
                id {id} NOT NULL PRIMARY KEY, format BIGINT NOT NULL,
                domain {text} NOT NULL, workflow {text} NOT NULL, task {text} NOT NULL, scope {text} NOT NULL,
                target {text} NOT NULL, state {text} NOT NULL,
                epoch BIGINT NOT NULL, attempt BIGINT NOT NULL, fenced BIGINT NOT NULL,
                source_position {text}, target_position {text}, done_bytes BIGINT, total_bytes BIGINT){options};
             CREATE TABLE IF NOT EXISTS {attempts} (
                checkpoint_id {id} NOT NULL, attempt BIGINT NOT NULL,
                rows_read BIGINT NOT NULL, rows_written BIGINT NOT NULL, rows_rejected BIGINT NOT NULL,
                rows_filtered BIGINT NOT NULL, rows_duplicate BIGINT NOT NULL,
                first_place {text}, last_place {text},
                PRIMARY KEY (checkpoint_id, attempt)){options};
             CREATE TABLE IF NOT EXISTS {sources} (
                checkpoint_id {id} NOT NULL PRIMARY KEY, fields {text} NOT NULL, manifest {text}){options};
             {}",
            RejectTable::new(target.beside(REJECTS), "").definition(),
        )
    }

    /// What may be large is apart from the checkpoint, whose row every commit writes anew.
    fn sources(&self) -> String {
        self.target.beside(SOURCES).sql()
    }

    pub async fn claim(&self, session: &mut dyn Session) -> Result<Checkpoint> {
        let (checkpoints, target) = (&self.checkpoints, self.target.name.as_str());
        let checkpoint = match self.lock_and_read(session).await? {
            Some(stored) if stored.holder >= self.pair() => return Err(shut_out()),
            Some(stored) if stored.target != target && stored.checkpoint.position.is_some() => {
                return Err(refused(format!(
                    "Earlier attempts loaded the table {}, so this one cannot go on into {target}. \
                     Name the same table, or start a new instance.",
                    stored.target
                )));
            }
            Some(stored) => {
                let sql = format!(
                    "UPDATE {checkpoints} SET epoch = $2, attempt = $3, target = $4, fenced = 0 WHERE id = $1"
                );
                session
                    .change(&sql, self.as_holder([target.into()]))
                    .await?;
                stored.checkpoint
            }
            None => {
                self.insert_checkpoint(session).await?;
                Checkpoint::default()
            }
        };
        if checkpoint
            .attempts
            .iter()
            .all(|it| it.attempt != self.claimant.attempt)
        {
            let sql = format!(
                "INSERT INTO {} (checkpoint_id, attempt, {COUNTS}) VALUES ($1, $2, 0, 0, 0, 0, 0)",
                self.attempts
            );
            session.change(&sql, self.as_attempt([])).await?;
        }
        if checkpoint.phase != Phase::Done {
            self.take_feed(session).await?;
        }
        Ok(checkpoint)
    }

    /// Shuts out the instance that read the feed before, after any commit that it has in flight.
    pub async fn take_feed(&self, session: &mut dyn Session) -> Result<()> {
        if let Some(feed) = &self.feed
            && let Some(before) = feed.take_over(session, &self.id).await?
        {
            let sql = format!("UPDATE {} SET fenced = 1 WHERE id = $1", self.checkpoints);
            session.change(&sql, vec![Datum::Text(before)]).await?;
        }
        Ok(())
    }

    async fn insert_checkpoint(&self, session: &mut dyn Session) -> Result<()> {
        // Counts and rejects that outlived their checkpoint describe no position. The id is
        // hexadecimal, so the two can be one script.
        let leftovers = [&self.attempts, &self.rejects.name()]
            .map(|table| format!("DELETE FROM {table} WHERE checkpoint_id = '{}'", self.id));
        session.execute(&leftovers.join("; ")).await?;
        self.rejects.forget_pieces(session).await?;
        let sql = format!(
            "INSERT INTO {} (id, epoch, attempt, domain, workflow, task, scope, target, format, state, fenced)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, {FORMAT}, 'loading', 0)",
            self.checkpoints
        );
        let key = &self.claimant.key;
        let names = [
            &key.domain,
            &key.workflow,
            &key.task,
            &key.scope,
            &self.target.name,
        ];
        let parameters = self.as_holder(names.map(|it| it.as_str().into()));
        session.change(&sql, parameters).await.map(drop)
    }

    pub async fn fence(&self, session: &mut dyn Session) -> Result<Option<Checkpoint>> {
        let Some(stored) = self.lock_and_read(session).await? else {
            return Ok(None);
        };
        if stored.holder <= self.pair() {
            let table = &self.checkpoints;
            let sql =
                format!("UPDATE {table} SET epoch = $2, attempt = $3, fenced = 1 WHERE id = $1");
            session.change(&sql, self.as_holder([])).await?;
        }
        Ok(Some(stored.checkpoint))
    }

    pub async fn look(&self, session: &mut dyn Session) -> Result<Option<Checkpoint>> {
        Ok(self.read(session).await?.map(|stored| stored.checkpoint))
    }

    /// Marks the checkpoint done, if the claimant still holds it, and keeps it locked.
    pub async fn finish(&self, session: &mut dyn Session) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET state = 'done' WHERE {HOLDS}",
            self.checkpoints
        );
        held(session.change(&sql, self.as_holder([])).await?)
    }

    /// What `close` does, for work that keeps its position elsewhere, as statements that can be
    /// sent together. One of them matches no row if the claimant has been shut out.
    pub fn closing(&self, rows: Rows, place: Option<&str>, phase: Phase) -> Vec<String> {
        let (id, (epoch, attempt)) = (&self.id, self.pair());
        let holds = (HOLDS.replace("$1", &format!("'{id}'")))
            .replace("$2", &epoch.to_string())
            .replace("$3", &attempt.to_string());
        let (table, state) = (&self.checkpoints, word_for(phase));
        let mut statements = vec![format!(
            "UPDATE {table} SET state = '{state}' WHERE {holds}"
        )];
        if let Some(place) = place.filter(|_| rows.read > 0) {
            let place = self.target.dialect.literal(place);
            statements.push(format!(
                "UPDATE {} SET rows_read = rows_read + {}, rows_written = rows_written + {},
                    rows_rejected = rows_rejected + {}, first_place = coalesce(first_place, {place}),
                    last_place = {place} WHERE checkpoint_id = '{id}' AND attempt = {attempt}",
                self.attempts, rows.read, rows.written, rows.rejected
            ));
        }
        statements
    }

    /// Records what has become of a target outside the database, whoever holds the checkpoint.
    pub async fn amend(
        &self,
        session: &mut dyn Session,
        phase: Phase,
        target_position: &str,
    ) -> Result<()> {
        let table = &self.checkpoints;
        let sql = format!("UPDATE {table} SET state = $2, target_position = $3 WHERE id = $1");
        let parameters = [self.id.as_str(), word_for(phase), target_position].map(Datum::from);
        session.change(&sql, parameters.into()).await.map(drop)
    }

    /// Closes the open rejects of the other loads into this table, whose rows are being replaced.
    pub async fn supersede_others(&self, session: &mut dyn Session) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET state = 'superseded' WHERE state = 'open'
                AND checkpoint_id IN (SELECT id FROM {} WHERE id <> $1 AND target = $2)",
            self.rejects.name(),
            self.checkpoints
        );
        let parameters = vec![self.id.as_str().into(), self.target.name.as_str().into()];
        session.change(&sql, parameters).await.map(drop)
    }

    /// Waits for a commit in flight, and keeps others out. False if there is no checkpoint in
    /// `phase`, or with `None` in any.
    pub async fn lock(&self, session: &mut dyn Session, phase: Option<Phase>) -> Result<bool> {
        let state = phase.map_or(String::new(), |it| {
            format!("AND state = '{}'", word_for(it))
        });
        let sql = format!(
            "UPDATE {} SET format = format WHERE id = $1 {state}",
            self.checkpoints
        );
        Ok(session.change(&sql, self.as_id()).await? > 0)
    }

    async fn lock_and_read(&self, session: &mut dyn Session) -> Result<Option<Stored>> {
        match self.lock(session, None).await? {
            true => self.read(session).await,
            false => Ok(None),
        }
    }

    async fn read(&self, session: &mut dyn Session) -> Result<Option<Stored>> {
        let (checkpoints, attempts) = (&self.checkpoints, &self.attempts);
        let sql = format!(
            "SELECT format, epoch, attempt, target, state, source_position, done_bytes, total_bytes,
                    target_position, fields, manifest
             FROM {checkpoints} LEFT JOIN {} ON checkpoint_id = id WHERE id = $1",
            self.sources()
        );
        let Some(row) = session.query(&sql, self.as_id()).await?.pop() else {
            return Ok(None);
        };
        if row.count(0) > FORMAT {
            return Err(refused(
                "A later release of Reprise wrote this load's checkpoint. Upgrade, then recover.",
            ));
        }
        let counts = format!(
            "SELECT attempt, {COUNTS}, first_place, last_place FROM {attempts}
             WHERE checkpoint_id = $1 ORDER BY attempt"
        );
        let attempts = session.query(&counts, self.as_id()).await?;
        let phases = [Phase::Done, Phase::Publishing];
        let checkpoint = Checkpoint {
            phase: phases
                .into_iter()
                .find(|it| word_for(*it) == row.text(4))
                .unwrap_or_default(),
            position: row.some_text(5).map(|text| Position {
                manifest: row.some_text(10).map(Into::into),
                progress: Progress {
                    done_bytes: row.count(6),
                    total_bytes: row.count(7),
                },
                ..Position::from_text(text)
            }),
            fields: serde_json::from_str(row.text(9)).unwrap_or_default(),
            target_position: row.some_text(8).map(str::to_owned),
            attempts: attempts.iter().map(attempt_rows).collect(),
            open_rejects: self.rejects.counts(session).await?.open,
            discarding_statement: format!("DELETE FROM {checkpoints} WHERE id = '{}';", self.id),
        };
        Ok(Some(Stored {
            holder: (row.count(1), row.count(2)),
            target: row.text(3).to_owned(),
            checkpoint,
        }))
    }

    async fn describe_source(&self, session: &mut dyn Session, point: &CommitPoint) -> Result<()> {
        let Some(fields) = &point.fields else {
            return Ok(());
        };
        let sources = self.sources();
        let forget = format!("DELETE FROM {sources} WHERE checkpoint_id = $1");
        session.change(&forget, self.as_id()).await?;
        let sql =
            format!("INSERT INTO {sources} (checkpoint_id, fields, manifest) VALUES ($1, $2, $3)");
        let fields = serde_json::to_string(fields).expect("fields are plain data");
        let manifest = point.position.manifest.as_deref().into();
        let parameters = vec![self.id.as_str().into(), Datum::Text(fields), manifest];
        session.change(&sql, parameters).await.map(drop)
    }

    async fn add_rows(&self, session: &mut dyn Session, point: &CommitPoint) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET rows_read = rows_read + $3, rows_written = rows_written + $4,
                rows_rejected = rows_rejected + $5, rows_filtered = rows_filtered + $6,
                rows_duplicate = rows_duplicate + $7,
                first_place = coalesce(first_place, $8), last_place = coalesce($9, last_place)
             WHERE checkpoint_id = $1 AND attempt = $2",
            self.attempts
        );
        let (rows, covered) = (point.rows, point.covered.as_ref());
        let parameters = self.as_attempt([
            rows.read.into(),
            rows.written.into(),
            rows.rejected.into(),
            rows.filtered.into(),
            rows.duplicates.into(),
            covered.map(|it| it.first.as_str()).into(),
            covered.map(|it| it.last.as_str()).into(),
        ]);
        held(session.change(&sql, parameters).await?)
    }

    fn pair(&self) -> (u64, u64) {
        (self.claimant.epoch, self.claimant.attempt.into())
    }

    fn as_id(&self) -> Vec<Datum> {
        vec![self.id.as_str().into()]
    }

    /// The id and the attempt, then `more`.
    fn as_attempt<const N: usize>(&self, more: [Datum; N]) -> Vec<Datum> {
        let own = [self.id.as_str().into(), self.pair().1.into()];
        own.into_iter().chain(more).collect()
    }

    /// The id, the epoch and the attempt, then `more`.
    fn as_holder<const N: usize>(&self, more: [Datum; N]) -> Vec<Datum> {
        let (epoch, attempt) = self.pair();
        let own = [self.id.as_str().into(), epoch.into(), attempt.into()];
        own.into_iter().chain(more).collect()
    }
}

#[async_trait]
impl Books for Ledger {
    /// A stream may run for months, so it must see its rejects being dealt with.
    async fn recount(
        &self,
        session: &mut dyn Session,
        rows: &mut crate::transaction::Transaction,
    ) -> Result<()> {
        if self.feed.is_some() && rows.has_open_rejects() {
            rows.set_open_rejects(self.rejects.count_open(session).await?);
        }
        Ok(())
    }

    async fn keep(&self, session: &mut dyn Session, rejects: Vec<Reject>) -> Result<()> {
        self.rejects
            .insert(session, self.claimant.attempt, rejects)
            .await
    }

    /// Moves the checkpoint on, if the claimant still holds it.
    async fn close(
        &self,
        session: &mut dyn Session,
        point: &CommitPoint,
        phase: Phase,
        target_position: Option<&str>,
    ) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET state = $4, source_position = $5, target_position = $6,
                done_bytes = $7, total_bytes = $8 WHERE {HOLDS}",
            self.checkpoints
        );
        let progress = point.position.progress;
        let parameters = self.as_holder([
            word_for(phase).into(),
            Datum::Text(point.position.to_text()),
            target_position.into(),
            progress.done_bytes.into(),
            progress.total_bytes.into(),
        ]);
        held(session.change(&sql, parameters).await?)?;
        self.describe_source(session, point).await?;
        if let (Some(feed), Some(cut)) = (&self.feed, &point.cut) {
            feed.add(session, &cut.entry).await?;
        }
        self.add_rows(session, point).await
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
        covered: row.some_text(6).map(|first| Covered {
            first: first.to_owned(),
            last: row.text(7).to_owned(),
        }),
    }
}

fn held(changed_rows: u64) -> Result<()> {
    (changed_rows > 0).then_some(()).ok_or_else(shut_out)
}

pub fn shut_out() -> Failure {
    refused(
        "This attempt no longer holds the load's checkpoint, because a later one took it or the \
         load was ended. It wrote nothing more.",
    )
}
