//! A table of a PostgreSQL database as a sink.

mod catalogue;
mod connection;
mod copy;
mod formats;
mod server;

use async_trait::async_trait;

use self::connection::PostgresSession;
use self::copy::CopyWriter;
use self::server::Server;
use super::ledger::{CHECKPOINTS, Ledger, checkpoint_id};
use super::name::TableName;
use super::session::Session;
use crate::fault::{Result, refused};
use crate::request::Target;
use crate::sink::{Checkpoint, Claimant, Column, Plan, Sink, Table, Writer};
use crate::values::Inferred;

const COMMIT_BYTES: usize = 4 << 20;
/// With less to load, a second connection costs more than it saves.
const MIN_BYTES_FOR_TWO_WRITERS: u64 = 8 << 20;

pub struct PostgresSink {
    server: Server,
    claimant: Claimant,
    /// With its schema, once connected.
    table: TableName,
    ledger: Ledger,
    /// The first also claims and reads the catalogue.
    sessions: Vec<PostgresSession>,
}

impl PostgresSink {
    pub fn new(target: &Target, claimant: Claimant) -> Result<Self> {
        let table = TableName::parse(&target.table)?;
        table
            .schema
            .iter()
            .chain([&table.name])
            .try_for_each(|it| catalogue::check_length(it))?;
        Ok(Self {
            server: Server::new(target)?,
            ledger: Ledger::new(claimant.clone(), &table),
            claimant,
            table,
            sessions: Vec::new(),
        })
    }

    /// Sessions of one checkpoint share a prefix, and their names sort as their claims do.
    fn session_prefix(&self) -> String {
        format!("reprise {} ", &checkpoint_id(&self.claimant.key)[..16])
    }

    /// Connects, ends the sessions of lesser claims, frozen ones too, and begins a transaction in
    /// which no other claim of the checkpoint runs.
    async fn take_over(&mut self, name_suffix: &str) -> Result<()> {
        let (prefix, Claimant { epoch, attempt, .. }) = (self.session_prefix(), &self.claimant);
        let name = format!("{prefix}{epoch:020}.{attempt:010}{name_suffix}");
        self.sessions
            .push(PostgresSession::connect(self.server.named(&name)).await?);
        let session = &mut self.sessions[0];
        let end_lesser = r#"SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
            WHERE datname = current_database() AND usename = session_user
              AND starts_with(application_name, $1) AND application_name < $2 COLLATE "C""#;
        session
            .query(
                end_lesser,
                vec![prefix.as_str().into(), name.as_str().into()],
            )
            .await?;
        self.table = catalogue::resolve(session, &self.table).await?;
        self.ledger = Ledger::new(self.claimant.clone(), &self.table);
        begin_locked(session, &prefix).await
    }

    async fn has_ledger(&mut self) -> Result<bool> {
        catalogue::has_ledger(&mut self.sessions[0], &self.table).await
    }
}

async fn begin_locked(session: &mut PostgresSession, lock_name: &str) -> Result<()> {
    session
        .execute(&format!("BEGIN; {}", lock(lock_name)))
        .await
}

/// A statement that holds an advisory lock until the transaction ends.
fn lock(name: &str) -> String {
    let key = xxhash_rust::xxh3::xxh3_64(name.as_bytes()) >> 1;
    format!("SELECT pg_advisory_xact_lock({key})")
}

#[async_trait]
impl Sink for PostgresSink {
    async fn claim(&mut self) -> Result<Checkpoint> {
        self.take_over("").await?;
        let has_ledger = self.has_ledger().await?;
        let session = &mut self.sessions[0];
        if !has_ledger {
            if self.table.schema.is_none() {
                return Err(refused(
                    "No schema of the search path exists. Write the table as schema.name.",
                ));
            }
            // IF NOT EXISTS alone fails when two sessions run it together.
            session.execute(&lock(CHECKPOINTS)).await?;
            self.ledger.create_tables(session).await?;
        }
        let checkpoint = self.ledger.claim(session).await?;
        session.execute("COMMIT").await?;
        Ok(checkpoint)
    }

    async fn fence(&mut self) -> Result<Option<Checkpoint>> {
        self.take_over(" fence").await?;
        if !self.has_ledger().await? {
            return Ok(None);
        }
        let checkpoint = self.ledger.fence(&mut self.sessions[0]).await?;
        self.sessions[0].execute("COMMIT").await?;
        Ok(checkpoint)
    }

    async fn table(&mut self) -> Result<Option<Table>> {
        catalogue::table(&mut self.sessions[0], &self.table).await
    }

    async fn create(&mut self, fields: &[(String, Inferred)]) -> Result<Option<String>> {
        fields
            .iter()
            .try_for_each(|(name, _)| catalogue::check_length(name))?;
        let session = &mut self.sessions[0];
        begin_locked(session, &self.table.sql()).await?;
        let is_missing = !catalogue::exists(session, &self.table).await?;
        let statement = is_missing.then(|| self.table.create(fields, catalogue::declare));
        if let Some(statement) = &statement {
            session.execute(statement).await?;
        }
        session.execute("COMMIT").await?;
        Ok(statement)
    }

    async fn plan(&mut self, columns: &[Column], source_bytes: u64) -> Result<Plan<'_>> {
        let first = &mut self.sessions[0];
        if source_bytes >= MIN_BYTES_FOR_TWO_WRITERS
            && catalogue::allows_two_writers(first, &self.table, columns).await?
            // One writer is only slower, so a connection that is refused is no failure.
            && let Ok(second) = PostgresSession::connect(first.server().clone()).await
        {
            self.sessions.push(second);
        }
        let format = formats::format_for(columns);
        let writers = self.sessions.iter_mut().map(|session| {
            Box::new(CopyWriter::new(
                session,
                &self.ledger,
                &self.table,
                columns,
                format,
            )) as Box<dyn Writer>
        });
        Ok(Plan {
            encode: format.encode,
            commit_bytes: COMMIT_BYTES,
            writers: writers.collect(),
        })
    }

    async fn close(&mut self) {
        futures_util::future::join_all(self.sessions.drain(..).map(PostgresSession::close)).await;
    }
}
