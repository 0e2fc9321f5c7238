//! A table of a SQLite database as a sink.

mod catalogue;
mod connection;
mod insert;

use std::path::PathBuf;

use async_trait::async_trait;
use sqlx::sqlite::SqliteConnectOptions;

use self::connection::SqliteSession;
use self::insert::{Insert, SqliteWriter, Tagged};
use super::ledger::{CHECKPOINTS, Ledger};
use super::name::TableName;
use super::session::Session;
use crate::fault::{Result, refused};
use crate::request::Target;
use crate::sink::{Checkpoint, Claimant, Column, Plan, Sink, Table};
use crate::values::{Inferred, encode};

/// Within the page cache, so that readers are locked out only during the commit itself.
const COMMIT_BYTES: usize = 16 << 20;

pub struct SqliteSink {
    session: SqliteSession,
    table: TableName,
    ledger: Ledger,
    may_create_file: bool,
}

impl SqliteSink {
    pub fn new(target: &Target, claimant: Claimant) -> Result<Self> {
        let (url, options) = target.url.split_once('?').unwrap_or((&target.url, ""));
        if !matches!(options, "" | "mode=rw" | "mode=rwc") {
            return Err(refused(
                "A SQLite url takes no option but mode=rw or mode=rwc. Remove the others, or write \
                 a ? in the file's name as %3F.",
            ));
        }
        let names_file = !matches!(
            url["sqlite:".len()..].trim_start_matches('/'),
            "" | ":memory:"
        );
        let parsed = url
            .parse::<SqliteConnectOptions>()
            .ok()
            .filter(|_| names_file);
        let parsed = parsed.ok_or_else(|| {
            refused("A SQLite target must be a file. Write its url as sqlite:PATH.")
        })?;
        let path = parsed.get_filename();
        let mut table = TableName::parse(&target.table)?;
        if table
            .schema
            .take()
            .is_some_and(|schema| !schema.eq_ignore_ascii_case("main"))
        {
            let name = &table.name;
            return Err(refused(format!(
                "SQLite has no schemas. Write the table as {name}."
            )));
        }
        // Joined to `.`, a path such as `file:x` cannot be taken for a URI.
        let session = SqliteSession::new(
            PathBuf::from(".")
                .join(&target.dir)
                .join(path)
                .components()
                .collect(),
        );
        Ok(Self {
            session,
            may_create_file: options != "mode=rw",
            ledger: Ledger::new(claimant, &table),
            table,
        })
    }
}

#[async_trait]
impl Sink for SqliteSink {
    async fn claim(&mut self) -> Result<Checkpoint> {
        if !self.may_create_file {
            self.session.require_file().await?;
        }
        self.session.begin().await?;
        self.ledger.create_tables(&mut self.session).await?;
        let checkpoint = self.ledger.claim(&mut self.session).await?;
        self.session.execute("COMMIT").await?;
        Ok(checkpoint)
    }

    async fn fence(&mut self) -> Result<Option<Checkpoint>> {
        if !self.session.file_exists().await? {
            return Ok(None);
        }
        self.session.begin().await?;
        if catalogue::entry(&mut self.session, CHECKPOINTS)
            .await?
            .is_none()
        {
            return Ok(None);
        }
        let checkpoint = self.ledger.fence(&mut self.session).await?;
        self.session.execute("COMMIT").await?;
        Ok(checkpoint)
    }

    async fn table(&mut self) -> Result<Option<Table>> {
        catalogue::table(&mut self.session, &self.table).await
    }

    async fn create(&mut self, fields: &[(String, Inferred)]) -> Result<Option<String>> {
        self.session.begin().await?;
        let is_missing = catalogue::entry(&mut self.session, &self.table.name)
            .await?
            .is_none();
        let statement = is_missing.then(|| self.table.create(fields, catalogue::declare));
        if let Some(statement) = &statement {
            self.session.execute(statement).await?;
        }
        self.session.execute("COMMIT").await?;
        Ok(statement)
    }

    async fn plan(&mut self, columns: &[Column], _source_bytes: u64) -> Result<Plan<'_>> {
        let entry = catalogue::entry(&mut self.session, &self.table.name).await?;
        let insert = Insert::new(&self.table, columns, &entry.unwrap_or_default());
        let writer = SqliteWriter::new(&mut self.session, &self.ledger, insert);
        Ok(Plan {
            encode: encode::<Tagged>,
            commit_bytes: COMMIT_BYTES,
            writers: vec![Box::new(writer)],
        })
    }

    async fn close(&mut self) {
        self.session.close().await;
    }
}
