//! SQLite: its session that writes is here, and the one that reads is in `read`.

mod catalogue;
mod connection;
mod edit;
mod insert;
mod keys;
mod needs;
pub mod read;
mod read_catalogue;
mod refusals;
mod replace;
mod row_sql;
mod statements;
mod tagged;
mod writing;

use std::path::PathBuf;

use async_trait::async_trait;
use sqlx::sqlite::SqliteConnectOptions;

pub use self::catalogue::declare;
use self::connection::SqliteSession;
use self::insert::Inserter;
use self::refusals::is_refusal;
use self::tagged::Tagged;
use super::connection::{Connection, InsertPlan, Insertion};
use super::edits::Editor;
use super::name::TableName;
use super::session::{Datum, Row, Session};
use super::stage::kept_rows;
use super::statements::Runner;
use crate::fault::{Result, crashed, refused};
use crate::request::Database;
use crate::sink::{Column, Table};
use crate::transaction::Transaction;
use crate::values::encoder;

/// Within the page cache, so that readers are locked out only during the commit itself.
const COMMIT_BYTES: usize = 16 << 20;

struct SqliteConnection {
    session: SqliteSession,
    inserter: Option<Inserter>,
    /// The open transaction runs with foreign keys off.
    checks_own_keys: bool,
}

pub fn check_table(table: &mut TableName) -> Result<()> {
    match table.schema.take() {
        Some(schema) if !schema.eq_ignore_ascii_case("main") => Err(refused(format!(
            "SQLite has no schemas. Write the table as {}.",
            table.name
        ))),
        _ => Ok(()),
    }
}

/// The file, and whether the url allows creating it.
fn file_of(database: &Database) -> Result<(PathBuf, bool)> {
    let (url, options) = database.url.split_once('?').unwrap_or((&database.url, ""));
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
        refused("A SQLite database must be a file. Write its url as sqlite:PATH.")
    })?;
    // Joined to `.`, a path such as `file:x` cannot be taken for a URI.
    let path = PathBuf::from(".")
        .join(&database.dir)
        .join(parsed.get_filename());
    Ok((path.components().collect(), options != "mode=rw"))
}

pub async fn connect(database: &Database, may_create: bool) -> Result<Option<Box<dyn Connection>>> {
    let (path, url_may_create) = file_of(database)?;
    let session = SqliteSession::new(path);
    if !may_create && !session.file_exists().await? {
        return Ok(None);
    }
    if !url_may_create {
        session.require_file().await?;
    }
    Ok(Some(Box::new(SqliteConnection {
        session,
        inserter: None,
        checks_own_keys: false,
    })))
}

#[async_trait]
impl Session for SqliteConnection {
    async fn execute(&mut self, script: &str) -> Result<()> {
        self.session.execute(script).await
    }

    async fn query(&mut self, sql: &str, parameters: Vec<Datum>) -> Result<Vec<Row>> {
        self.session.query(sql, parameters).await
    }

    async fn change(&mut self, sql: &str, parameters: Vec<Datum>) -> Result<u64> {
        self.session.change(sql, parameters).await
    }
}

#[async_trait]
impl Connection for SqliteConnection {
    fn runner(&mut self) -> &mut dyn Runner {
        &mut self.session
    }

    fn editor(&mut self) -> &mut dyn Editor {
        &mut self.session
    }

    async fn describe(&mut self) -> Result<String> {
        let sql = "SELECT count(*) FROM sqlite_schema WHERE type = 'table'";
        let row = self
            .query(sql, Vec::new())
            .await?
            .pop()
            .ok_or_else(crashed)?;
        let tables = model::counted(row.count(0), "table");
        Ok(format!(
            "Opened the file with SQLite {}. It has {tables}.",
            rusqlite::version()
        ))
    }

    /// A process that holds SQLite's lock cannot be told to let go.
    async fn end_lesser_sessions(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    async fn resolve(&mut self, table: &TableName) -> Result<TableName> {
        Ok(table.clone())
    }

    async fn has_own_tables(&mut self, tables: &[TableName]) -> Result<bool> {
        let sql = "SELECT 1 FROM sqlite_schema WHERE name IN (SELECT value FROM json_each($1))";
        let names = serde_json::Value::from_iter(tables.iter().map(|it| it.name.as_str()));
        Ok(self
            .query(sql, vec![Datum::Text(names.to_string())])
            .await?
            .len()
            == tables.len())
    }

    async fn exists(&mut self, table: &TableName) -> Result<bool> {
        Ok(catalogue::entry(self, &table.name).await?.is_some())
    }

    async fn table(&mut self, table: &TableName) -> Result<Option<Table>> {
        catalogue::table(self, table).await
    }

    async fn has_rows(&mut self, table: &TableName) -> Result<bool> {
        let sql = format!("SELECT 1 FROM {} LIMIT 1", table.sql());
        Ok(!self.query(&sql, Vec::new()).await?.is_empty())
    }

    async fn begin(&mut self) -> Result<()> {
        self.session.begin().await
    }

    async fn begin_alone(&mut self, _: &str) -> Result<()> {
        self.begin().await
    }

    async fn try_commit(&mut self) -> Result<std::result::Result<(), String>> {
        let commit = self
            .session
            .run(|connection, _| match connection.execute_batch("COMMIT") {
                Err(error) if is_refusal(&error) => Ok(Err(error.to_string())),
                committed => committed.map(Ok),
            });
        let committed = commit.await?;
        if std::mem::take(&mut self.checks_own_keys) {
            self.execute("PRAGMA foreign_keys = ON").await?;
        }
        Ok(committed)
    }

    async fn plan(&mut self, insertion: &Insertion<'_>) -> Result<InsertPlan> {
        self.inserter = Some(Inserter::new(insertion));
        Ok(InsertPlan {
            encode: encoder(Tagged),
            commit_bytes: COMMIT_BYTES,
        })
    }

    async fn insert(&mut self, rows: &mut Transaction) -> Result<()> {
        let inserter = self.inserter.as_mut().ok_or_else(crashed)?;
        inserter.insert(&mut self.session, rows).await
    }

    async fn check_replaceable(&mut self, table: &TableName) -> Result<()> {
        replace::check(self, table).await
    }

    async fn is_referenced(&mut self, table: &TableName) -> Result<bool> {
        Ok(!keys::references_to(self, &table.name).await?.is_empty())
    }

    async fn stage_definition(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[Column],
    ) -> Result<String> {
        replace::stage_definition(&mut self.session, table, stage, columns).await
    }

    async fn create_stage(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[Column],
    ) -> Result<()> {
        let script = self.stage_definition(table, stage, columns).await?;
        self.begin().await?;
        self.execute(&script).await?;
        self.commit().await
    }

    /// With foreign keys on, SQLite would look for references to each row that it deletes, which
    /// without an index reads a whole table for each. Triggers may count on them, though.
    async fn begin_publishing(&mut self, table: &TableName) -> Result<()> {
        let entry = catalogue::entry(self, &table.name)
            .await?
            .unwrap_or_default();
        self.checks_own_keys = !entry.has_triggers;
        if self.checks_own_keys {
            self.execute("PRAGMA foreign_keys = OFF").await?;
        }
        self.begin().await?;
        self.execute("PRAGMA defer_foreign_keys = ON").await
    }

    async fn empty(&mut self, table: &TableName) -> Result<()> {
        self.execute(&format!("DELETE FROM {}", table.sql()))
            .await?;
        match self.has_rows(table).await? {
            true => Err(kept_rows(table)),
            false => Ok(()),
        }
    }

    async fn refill(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[String],
    ) -> Result<()> {
        replace::refill(self, table, stage, columns).await
    }

    async fn replace_rows(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[String],
    ) -> Result<()> {
        replace::replace_rows(self, table, stage, columns).await
    }

    /// With foreign keys on, SQLite would first delete its rows one by one, and act on each.
    async fn drop_stage(&mut self, stage: &TableName) -> Result<()> {
        let script = format!(
            "PRAGMA foreign_keys = OFF; DROP TABLE IF EXISTS {}; PRAGMA foreign_keys = ON",
            stage.sql()
        );
        self.execute(&script).await
    }

    async fn close(mut self: Box<Self>) {
        self.session.close().await;
    }
}
