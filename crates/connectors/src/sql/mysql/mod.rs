//! MySQL and MariaDB.

mod catalogue;
mod columns;
mod complaint;
mod declare;
mod edit;
mod edit_script;
mod form;
mod insert;
mod literals;
mod locks;
pub mod read;
pub mod read_catalogue;
pub mod read_tables;
pub mod read_values;
mod replace;
pub mod server;
pub mod session;
pub mod statements;
pub mod statements_bound;
mod tree;

use async_trait::async_trait;

use self::catalogue::ForeignKey;
pub use self::catalogue::check_table;
pub use self::declare::{TABLE_OPTIONS, declare};
use self::insert::Inserter;
use self::literals::Literals;
use self::locks::SessionName;
use self::server::Server;
use self::server::errors::{SETTING_DENIED, TABLE_DENIED};
use self::session::MySqlSession;
use super::connection::{Connection, InsertPlan, Insertion};
use super::edits::Editor;
use super::name::TableName;
use super::session::{Datum, Row, Session};
use super::statements::Runner;
use crate::fault::{Result, crashed, refused};
use crate::request::Database;
use crate::sink::{Column, Table};
use crate::transaction::Transaction;
use crate::values::encoder;

const COMMIT_BYTES: usize = 4 << 20;

struct MySqlConnection {
    session: MySqlSession,
    /// Its schema and its prefix are known once the table is resolved, and the checkpoint claimed.
    name: SessionName,
    /// Statements for the end of the transaction, which undo its named locks and its settings.
    releases: Vec<String>,
    /// As `check_replaceable` found them. The search opens every table of a MariaDB server.
    referrers: Vec<ForeignKey>,
    inserter: Option<Inserter>,
}

pub async fn connect(database: &Database, session_name: &str) -> Result<Box<dyn Connection>> {
    let session = MySqlSession::connect(Server::new(database)?).await?;
    let name = SessionName {
        schema: String::new(),
        name: session_name.to_owned(),
        prefix_bytes: session_name.len(),
    };
    Ok(Box::new(MySqlConnection::new(session, name)))
}

impl MySqlConnection {
    fn new(session: MySqlSession, name: SessionName) -> Self {
        Self {
            session,
            name,
            releases: Vec::new(),
            referrers: Vec::new(),
            inserter: None,
        }
    }

    /// A session cannot set this for itself.
    fn check_durable(&self) -> Result<()> {
        match self.session.flush_setting {
            1 => Ok(()),
            other => Err(refused(format!(
                "The server could lose committed rows in a crash, as its \
                 innodb_flush_log_at_trx_commit is {other}. Set it to 1 in the server's \
                 configuration, run this, then recover: SET GLOBAL innodb_flush_log_at_trx_commit = 1;"
            ))),
        }
    }

    async fn lock_until_commit(&mut self, name: &str) -> Result<()> {
        let release = locks::lock(&mut self.session, &self.name.schema, name).await?;
        self.releases.push(release);
        Ok(())
    }

    async fn open_twin(&mut self, insertion: &Insertion<'_>) -> Result<Box<dyn Connection>> {
        let mut session = MySqlSession::connect(self.session.server().clone()).await?;
        self.name.give_to(&mut session).await?;
        let mut twin = Self::new(session, self.name.clone());
        twin.plan(insertion).await?;
        Ok(Box::new(twin))
    }
}

#[async_trait]
impl Session for MySqlConnection {
    async fn execute(&mut self, script: &str) -> Result<()> {
        self.session.execute(script).await
    }

    async fn query(&mut self, sql: &str, parameters: Vec<Datum>) -> Result<Vec<Row>> {
        self.session.query(sql, parameters).await
    }

    async fn change(&mut self, sql: &str, parameters: Vec<Datum>) -> Result<u64> {
        self.session.change(sql, parameters).await
    }

    fn max_statement_bytes(&self) -> usize {
        self.session.max_statement_bytes()
    }
}

#[async_trait]
impl Connection for MySqlConnection {
    fn runner(&mut self) -> &mut dyn Runner {
        self
    }

    fn editor(&mut self) -> &mut dyn Editor {
        &mut self.session
    }

    async fn describe(&mut self) -> Result<String> {
        let cipher = self.query("SHOW SESSION STATUS LIKE 'Ssl_cipher'", Vec::new());
        let is_encrypted = cipher.await?.iter().any(|row| !row.text(1).is_empty());
        let kind = match self.session.is_mariadb {
            true => "MariaDB",
            false => "MySQL",
        };
        Ok(format!(
            "Connected to {kind} {}. The link is {}encrypted.",
            self.session.version.split('-').next().unwrap_or_default(),
            if is_encrypted { "" } else { "not " }
        ))
    }

    async fn end_lesser_sessions(&mut self, prefix: &str) -> Result<()> {
        if !self.name.name.starts_with(prefix) {
            return Ok(());
        }
        self.name.prefix_bytes = prefix.len();
        self.name.give_to(&mut self.session).await?;
        self.name.end_lesser(&mut self.session).await
    }

    async fn resolve(&mut self, table: &TableName) -> Result<TableName> {
        let schema = table.schema.as_deref().or(self.session.server().database());
        let schema = schema.ok_or_else(|| {
            refused("The url names no database. Add one, or write the table as database.name.")
        })?;
        self.name.schema = schema.to_owned();
        Ok(TableName {
            schema: Some(schema.to_owned()),
            ..table.clone()
        })
    }

    async fn has_own_tables(&mut self, tables: &[TableName]) -> Result<bool> {
        let mut has_all = true;
        for table in tables {
            has_all &= self.exists(table).await?;
        }
        Ok(has_all)
    }

    async fn exists(&mut self, table: &TableName) -> Result<bool> {
        catalogue::exists(self, table).await
    }

    async fn table(&mut self, table: &TableName) -> Result<Option<Table>> {
        self.check_durable()?;
        catalogue::table(self, table).await
    }

    async fn has_rows(&mut self, table: &TableName) -> Result<bool> {
        let first_row = format!("SELECT 1 FROM {} LIMIT 1", table.sql());
        let rows = self.session.fetch_unless(&[TABLE_DENIED], first_row);
        Ok(rows.await?.is_none_or(|rows| !rows.is_empty()))
    }

    async fn begin(&mut self) -> Result<()> {
        self.check_durable()?;
        self.execute("BEGIN").await
    }

    async fn begin_alone(&mut self, name: &str) -> Result<()> {
        // Otherwise InnoDB refuses to create a table in which some row might not fit a page, as
        // any with 200 text columns is. A row that does not fit is refused either way.
        let lenient = "SET innodb_strict_mode = 0".to_owned();
        let allowed = self
            .session
            .fetch_unless(&[SETTING_DENIED], lenient)
            .await?;
        let restore = allowed.map(|_| "SET innodb_strict_mode = DEFAULT".to_owned());
        self.releases.extend(restore);
        self.lock_until_commit(name).await?;
        self.execute("BEGIN").await
    }

    async fn try_commit(&mut self) -> Result<std::result::Result<(), String>> {
        let releases = self.releases.drain(..).map(|it| format!("; {it}"));
        let script = format!("COMMIT{}", String::from_iter(releases));
        self.execute(&script).await.map(Ok)
    }

    async fn plan(&mut self, insertion: &Insertion<'_>) -> Result<InsertPlan> {
        self.inserter = Some(Inserter::new(&mut self.session, insertion).await?);
        Ok(InsertPlan {
            encode: encoder(Literals),
            commit_bytes: COMMIT_BYTES,
        })
    }

    async fn twin(&mut self, insertion: &Insertion<'_>) -> Result<Option<Box<dyn Connection>>> {
        if !catalogue::allows_two_writers(self, insertion.table).await? {
            return Ok(None);
        }
        // One writer is only slower, so a connection that is refused is no failure.
        Ok(self.open_twin(insertion).await.ok())
    }

    async fn insert(&mut self, rows: &mut Transaction) -> Result<()> {
        let inserter = self.inserter.as_mut().ok_or_else(crashed)?;
        inserter.insert(&mut self.session, rows).await
    }

    async fn check_replaceable(&mut self, table: &TableName) -> Result<()> {
        self.referrers = replace::referrers(&mut self.session, table).await?;
        Ok(())
    }

    async fn is_referenced(&mut self, _: &TableName) -> Result<bool> {
        Ok(!self.referrers.is_empty())
    }

    async fn stage_definition(
        &mut self,
        table: &TableName,
        _: &TableName,
        _: &[Column],
    ) -> Result<String> {
        replace::definition(&mut self.session, table).await
    }

    async fn create_stage(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[Column],
    ) -> Result<()> {
        replace::create_stage(&mut self.session, table, stage, columns).await
    }

    /// LOCK TABLES would commit. A row that somebody adds meanwhile counts as added afterwards.
    async fn empty(&mut self, table: &TableName) -> Result<()> {
        self.lock_until_commit(&table.sql()).await?;
        replace::empty(&mut self.session, table).await
    }

    async fn refill(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[String],
    ) -> Result<()> {
        replace::refill(&mut self.session, table, stage, columns).await
    }

    async fn replace_rows(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[String],
    ) -> Result<()> {
        self.empty(table).await?;
        if !columns.is_empty() {
            self.refill(table, stage, columns).await?;
        }
        replace::check_references(&mut self.session, &self.referrers).await
    }

    async fn close(self: Box<Self>) {
        self.session.close().await;
    }
}
