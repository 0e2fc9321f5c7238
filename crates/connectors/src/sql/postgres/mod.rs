//! PostgreSQL: its session that writes is here, and the one that reads is in `read`.

mod catalogue;
pub mod connection;
mod constraints;
mod copy;
mod edit;
mod edit_script;
mod formats;
mod insert;
pub mod read;
pub mod read_catalogue;
pub mod read_values;
mod refusals;
mod replace;
mod routines;
mod scratch;
pub mod server;
mod stage;
mod statements;
mod statements_bound;
mod types;

use async_trait::async_trait;

pub use self::catalogue::check_table;
use self::connection::PostgresSession;
use self::insert::Inserter;
use self::server::Server;
pub use self::statements::NOTICE_A_CRASH;
pub use self::types::declare;
use super::connection::{Connection, InsertPlan, Insertion};
use super::edits::Editor;
use super::name::TableName;
use super::session::{Datum, Row, Session};
use super::statements::Runner;
use crate::fault::{Result, crashed};
use crate::request::Database;
use crate::sink::{Column, Table};
use crate::transaction::Transaction;

/// Deferred constraints are checked with each COPY, while its rows are still at hand.
const BEGIN: &str = "BEGIN; SET CONSTRAINTS ALL IMMEDIATE";

struct PostgresConnection {
    session: PostgresSession,
    inserter: Option<Inserter>,
}

pub async fn connect(database: &Database, session_name: &str) -> Result<Box<dyn Connection>> {
    let session = PostgresSession::connect(Server::new(database)?.named(session_name)).await?;
    Ok(Box::new(PostgresConnection {
        session,
        inserter: None,
    }))
}

#[async_trait]
impl Session for PostgresConnection {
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
impl Connection for PostgresConnection {
    fn runner(&mut self) -> &mut dyn Runner {
        &mut self.session
    }

    fn editor(&mut self) -> &mut dyn Editor {
        &mut self.session
    }

    async fn describe(&mut self) -> Result<String> {
        let sql = "SELECT split_part(current_setting('server_version'), ' ', 1),
                          coalesce((SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()), false)";
        let row = self
            .query(sql, Vec::new())
            .await?
            .pop()
            .ok_or_else(crashed)?;
        let link = if row.flag(1) {
            "encrypted"
        } else {
            "not encrypted"
        };
        Ok(format!(
            "Connected to PostgreSQL {}. The link is {link}.",
            row.text(0)
        ))
    }

    async fn end_lesser_sessions(&mut self, prefix: &str) -> Result<()> {
        let sql = r#"SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
            WHERE datname = current_database() AND usename = session_user AND starts_with(application_name, $1)
              AND application_name < current_setting('application_name') COLLATE "C""#;
        self.query(sql, vec![prefix.into()]).await.map(drop)
    }

    async fn resolve(&mut self, table: &TableName) -> Result<TableName> {
        catalogue::resolve(self, table).await
    }

    async fn has_own_tables(&mut self, tables: &[TableName]) -> Result<bool> {
        catalogue::has_own_tables(self, tables).await
    }

    async fn exists(&mut self, table: &TableName) -> Result<bool> {
        catalogue::exists(self, table).await
    }

    async fn table(&mut self, table: &TableName) -> Result<Option<Table>> {
        catalogue::table(self, table).await
    }

    async fn has_rows(&mut self, table: &TableName) -> Result<bool> {
        let may_look =
            "SELECT true WHERE has_table_privilege($1, 'SELECT') AND NOT row_security_active($1)";
        let first_row = format!("SELECT true FROM {} LIMIT 1", table.sql());
        Ok(self
            .query(may_look, vec![Datum::Text(table.sql())])
            .await?
            .is_empty()
            || !self.query(&first_row, Vec::new()).await?.is_empty())
    }

    async fn begin(&mut self) -> Result<()> {
        self.execute(BEGIN).await
    }

    async fn begin_alone(&mut self, name: &str) -> Result<()> {
        let key = xxhash_rust::xxh3::xxh3_64(name.as_bytes()) >> 1;
        self.execute(&format!("BEGIN; SELECT pg_advisory_xact_lock({key})"))
            .await
    }

    async fn try_commit(&mut self) -> Result<std::result::Result<(), String>> {
        self.execute("COMMIT").await.map(Ok)
    }

    async fn plan(&mut self, insertion: &Insertion<'_>) -> Result<InsertPlan> {
        let inserter = Inserter::new(&mut self.session, insertion).await?;
        Ok(self.inserter.insert(inserter).plan())
    }

    async fn twin(&mut self, insertion: &Insertion<'_>) -> Result<Option<Box<dyn Connection>>> {
        if !catalogue::allows_two_writers(self, insertion.table, insertion.columns).await? {
            return Ok(None);
        }
        // One writer is only slower, so a connection that is refused is no failure.
        let session = PostgresSession::connect(self.session.server().clone()).await;
        let inserter = self.inserter.clone();
        Ok(session
            .ok()
            .map(|session| Box::new(Self { session, inserter }) as _))
    }

    async fn insert(&mut self, rows: &mut Transaction) -> Result<()> {
        let inserter = self.inserter.as_mut().ok_or_else(crashed)?;
        inserter.insert(&mut self.session, rows).await
    }

    async fn check_replaceable(&mut self, table: &TableName) -> Result<()> {
        replace::inspect(self, table).await.map(drop)
    }

    async fn is_referenced(&mut self, table: &TableName) -> Result<bool> {
        Ok(replace::inspect(self, table).await?.is_referenced)
    }

    async fn stage_definition(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[Column],
    ) -> Result<String> {
        stage::definition(self, table, stage, columns).await
    }

    async fn create_stage(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[Column],
    ) -> Result<()> {
        let script = stage::definition(self, table, stage, columns).await?;
        stage::run_ddl(&mut self.session, &script).await
    }

    async fn drop_stage(&mut self, stage: &TableName) -> Result<()> {
        stage::remove(&mut self.session, stage).await
    }

    async fn empty(&mut self, table: &TableName) -> Result<()> {
        replace::empty(self, table).await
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

    async fn close(self: Box<Self>) {
        self.session.close().await;
    }
}
