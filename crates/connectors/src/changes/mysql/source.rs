//! The server and the tables of one capture, and a session with it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use model::{Failure, FailureClass};
use tokio::sync::OnceCell;
use xxhash_rust::xxh3::xxh3_64;

use super::charsets::Charsets;
use super::definition::Definition;
use crate::changes::log::Subscription;
use crate::fault::{Result, refused};
use crate::request::Database;
use crate::sql::Dialect;
use crate::sql::mysql::server::Server;
use crate::sql::mysql::session::MySqlSession;
use crate::sql::name::TableName;
use crate::sql::session::Session;
use crate::sql::source::of_source;

/// A firewall may have forgotten a session that was idle for longer.
const MAX_IDLE: Duration = Duration::from_secs(60);

pub struct Table {
    pub name: TableName,
    pub exclude: Vec<String>,
}

pub struct Source {
    pub database: Database,
    pub server: Server,
    pub tables: Vec<Table>,
    /// The server ends a reader when another comes with its id.
    pub reader_id: u32,
    /// The latest that was read of each table.
    pub definitions: Mutex<HashMap<usize, Arc<Definition>>>,
    traits: OnceCell<Arc<Traits>>,
}

/// What does not change while a server runs.
pub struct Traits {
    pub is_mariadb: bool,
    pub charsets: Charsets,
    ignores_case: bool,
}

impl Table {
    pub fn schema(&self) -> &str {
        self.name.schema.as_deref().unwrap_or_default()
    }

    pub fn excludes(&self, column: &str) -> bool {
        self.exclude.iter().any(|it| is_same_word(it, column))
    }
}

pub fn is_same_word(one: &str, other: &str) -> bool {
    let lower = char::to_lowercase;
    (one.chars().flat_map(lower)).eq(other.chars().flat_map(lower))
}

/// People give their servers small ids, so readers take the upper half.
pub fn reader_id(seed: u64) -> u32 {
    seed as u32 | 1 << 31
}

impl Source {
    pub fn new(subscription: Subscription) -> Result<Self> {
        let server = Server::new(&subscription.database)?;
        let tables = subscription.tables.into_iter().map(|table| {
            let mut name = TableName::parse(&table.table, Dialect::MySql)?;
            name.schema = name.schema.or(server.database().map(str::to_owned));
            let exclude = table.exclude;
            match name.schema {
                Some(_) => Ok(Table { name, exclude }),
                None => Err(refused(format!(
                    "The source's url names no database. Add it, or write database.{}.",
                    name.name
                ))),
            }
        });
        Ok(Self {
            tables: tables.collect::<Result<_>>()?,
            reader_id: reader_id(xxh3_64(subscription.id.as_bytes())),
            database: subscription.database,
            server,
            definitions: Mutex::default(),
            traits: OnceCell::new(),
        })
    }

    pub async fn connect(&self) -> Result<MySqlSession> {
        let session = MySqlSession::connect(self.server.clone()).await;
        session.map_err(unreached)
    }

    pub async fn traits(&self, session: &mut MySqlSession) -> Result<&Arc<Traits>> {
        let read = async { Traits::read(session).await.map(Arc::new) };
        self.traits.get_or_try_init(|| read).await
    }
}

impl Traits {
    async fn read(session: &mut MySqlSession) -> Result<Self> {
        let sql = "SELECT @@lower_case_table_names";
        let rows = session.query(sql, Vec::new()).await?;
        Ok(Self {
            is_mariadb: session.is_mariadb,
            ignores_case: rows.iter().any(|row| row.flag(0)),
            charsets: Charsets::read(session).await?,
        })
    }

    /// Of schemas or tables.
    pub fn is_same_name(&self, one: &str, other: &str) -> bool {
        one == other || (self.ignores_case && is_same_word(one, other))
    }

    pub fn is_table(&self, table: &Table, schema: &str, name: &str) -> bool {
        self.is_same_name(&table.name.name, name) && self.is_same_name(table.schema(), schema)
    }
}

/// Gives a session's failure the class of a source's, before any reader runs.
pub fn unreached(failure: Failure) -> Failure {
    of_reader(failure, FailureClass::AgentConnection)
}

pub fn of_reader(failure: Failure, lost: FailureClass) -> Failure {
    match crate::sql::link::is_lock_wait(&failure) {
        true => of_source(failure, FailureClass::ReadAudit),
        false => of_source(failure, lost),
    }
}

/// A session that is opened when it is needed, and again after a call that failed or was dropped.
#[derive(Default)]
pub struct Link {
    session: Option<MySqlSession>,
    idle_since: Option<Instant>,
}

impl Link {
    /// [`Self::done`] must follow.
    pub async fn session(&mut self, source: &Source) -> Result<&mut MySqlSession> {
        if (self.idle_since.take()).is_none_or(|it| it.elapsed() >= MAX_IDLE) {
            self.close().await;
        }
        let session = match self.session.take() {
            Some(session) => session,
            None => source.connect().await?,
        };
        Ok(self.session.insert(session))
    }

    pub fn done<T>(&mut self, result: Result<T>) -> Result<T> {
        self.idle_since = result.is_ok().then(Instant::now);
        result.map_err(unreached)
    }

    pub async fn close(&mut self) {
        if let Some(session) = self.session.take() {
            session.close().await;
        }
    }
}
