//! A file, a target of any kind, and ways to load one into the other.

use std::path::PathBuf;

use connectors::{CheckpointKey, Load, Site};
use model::{FileOptions, Mapping, MappingRules, Mode, Source, TableTarget, Target};
use tempfile::TempDir;
use testkit::{Database, Flavour, MySqlDatabase};

pub use crate::running::*;

/// Makes a test of each named `async fn(Rig)` for each kind of database.
macro_rules! on_every_database {
    ($($test:ident),* $(,)?) => {
        mod on_sqlite {
            $(#[tokio::test] async fn $test() { super::$test(crate::rig::Rig::sqlite()).await })*
        }
        crate::rig::on_every_server!($($test),*);
    };
}

macro_rules! on_every_server {
    ($($test:ident),* $(,)?) => {
        mod on_postgres {
            $(#[tokio::test] async fn $test() { super::$test(crate::rig::Rig::postgres().await).await })*
        }
        crate::rig::on_mariadb_and_mysql!($($test),*);
    };
}

macro_rules! on_mariadb_and_mysql {
    ($($test:ident),* $(,)?) => {
        mod on_mariadb {
            $(#[tokio::test] async fn $test() { super::$test(crate::rig::Rig::mariadb().await).await })*
        }
        mod on_mysql {
            $(#[tokio::test] async fn $test() { super::$test(crate::rig::Rig::mysql().await).await })*
        }
    };
}
pub(crate) use {on_every_database, on_every_server, on_mariadb_and_mysql};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Sqlite,
    Postgres,
    MariaDb,
    MySql,
}

enum Server {
    None,
    Postgres(Database),
    MySql(MySqlDatabase),
}

pub struct Rig {
    folder: TempDir,
    server: Server,
}

impl Rig {
    fn new(server: Server) -> Self {
        let folder = TempDir::new().unwrap();
        Self { folder, server }
    }

    pub fn sqlite() -> Self {
        Self::new(Server::None)
    }

    pub async fn postgres() -> Self {
        Self::on(Database::create().await)
    }

    pub async fn mariadb() -> Self {
        Self::on_mysql(MySqlDatabase::create(Flavour::MariaDb).await)
    }

    pub async fn mysql() -> Self {
        Self::on_mysql(MySqlDatabase::create(Flavour::MySql).await)
    }

    pub fn on(database: Database) -> Self {
        Self::new(Server::Postgres(database))
    }

    pub fn on_mysql(database: MySqlDatabase) -> Self {
        Self::new(Server::MySql(database))
    }

    pub fn kind(&self) -> Kind {
        match &self.server {
            Server::None => Kind::Sqlite,
            Server::Postgres(_) => Kind::Postgres,
            Server::MySql(database) if database.flavour() == Flavour::MariaDb => Kind::MariaDb,
            Server::MySql(_) => Kind::MySql,
        }
    }

    /// Or MariaDB.
    pub fn is_mysql(&self) -> bool {
        matches!(self.kind(), Kind::MariaDb | Kind::MySql)
    }

    pub fn database(&self) -> &Database {
        match &self.server {
            Server::Postgres(database) => database,
            _ => panic!("the rig is not on PostgreSQL"),
        }
    }

    pub fn mysql_database(&self) -> &MySqlDatabase {
        match &self.server {
            Server::MySql(database) => database,
            _ => panic!("the rig is not on MySQL or MariaDB"),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, content: impl AsRef<[u8]>) {
        std::fs::write(self.path("in.csv"), content).unwrap();
    }

    /// The rig's database, as a mapping names it.
    pub fn address(&self) -> connectors::Database {
        connectors::Database {
            url: match &self.server {
                Server::None => "sqlite:out.db".into(),
                Server::Postgres(database) => database.url(),
                Server::MySql(database) => database.url(),
            },
            dir: self.folder.path().into(),
            ..Default::default()
        }
    }

    /// An attempt to load `in.csv` into the table `t`.
    pub fn attempt(&self, attempt: u32) -> Load {
        let mapping = Mapping {
            source: Source::Files {
                pattern: "in.csv".into(),
                options: FileOptions::default(),
            },
            target: Target::Table(TableTarget {
                database: self.address(),
                table: "t".into(),
                mode: Mode::Append,
                key: Vec::new(),
                allow_empty: false,
            }),
            rules: MappingRules::default(),
            with: Default::default(),
        };
        let site = Site {
            mapping,
            dir: self.folder.path().into(),
            checkpoint: CheckpointKey {
                domain: "default".into(),
                workflow: "orders".into(),
                task: "load".into(),
                scope: "first".into(),
            },
            recovery_dir: self.path("recovery"),
            own_ledger: connectors::Database {
                url: "sqlite:ledger.db".into(),
                ..self.address()
            },
        };
        Load {
            site,
            epoch: 1,
            attempt,
            earlier: Vec::new(),
        }
    }

    pub fn by_hundreds(&self, attempt: u32) -> Load {
        self.attempt(attempt).every(Some(100))
    }

    /// Loads `content` under a checkpoint of its own.
    pub async fn load(&self, content: impl AsRef<[u8]>, options: FileOptions) -> Outcome {
        self.write(content);
        let mut load = self.attempt(1).reading(options);
        load.site.checkpoint.scope = fastrand::u128(..).to_string();
        run(load).await
    }

    pub fn connect_sqlite(&self) -> rusqlite::Connection {
        let connection = rusqlite::Connection::open(self.path("out.db")).unwrap();
        connection
            .busy_timeout(std::time::Duration::from_secs(60))
            .unwrap();
        connection
    }

    pub async fn execute(&self, sql: &str) {
        match &self.server {
            Server::None => self.connect_sqlite().execute_batch(sql).unwrap(),
            Server::Postgres(database) => database.execute(sql).await,
            Server::MySql(database) => database.execute(sql).await,
        }
    }

    /// `expression` as text for each row of `rest`, with `NULL` for NULL.
    pub async fn select(&self, expression: &str, rest: &str) -> Vec<String> {
        let text = if self.is_mysql() { "CHAR" } else { "TEXT" };
        let sql = format!("SELECT coalesce(CAST({expression} AS {text}), 'NULL') FROM {rest}");
        match &self.server {
            Server::Postgres(database) => return database.column(&sql).await,
            Server::MySql(database) => return database.column(&sql).await,
            Server::None => {}
        }
        let connection = self.connect_sqlite();
        let mut statement = connection.prepare(&sql).unwrap();
        let values = statement.query_map([], |row| row.get(0)).unwrap();
        values.map(Result::unwrap).collect()
    }

    pub async fn table_count(&self) -> usize {
        let tables = match self.server {
            Server::None => "sqlite_schema WHERE type = 'table'",
            Server::Postgres(_) => "pg_tables WHERE schemaname = 'public'",
            Server::MySql(_) => "information_schema.tables WHERE table_schema = database()",
        };
        self.select("1", tables).await.len()
    }

    /// Creates `t`, with no key, and writes a file of [`numbered`] rows for it.
    pub async fn prepare(&self, rows: u64) {
        self.execute("CREATE TABLE t (id bigint, note text)").await;
        self.write(numbered(rows));
    }

    pub async fn assert_holds_once(&self, rows: u64) {
        let summary = "count(*) || ' ' || count(DISTINCT id) || ' ' || coalesce(max(id), 0)";
        assert_eq!(
            self.select(summary, "t").await,
            [format!("{rows} {rows} {rows}")]
        );
    }
}

/// Changes to a load.
pub trait Edit: Sized {
    fn mapping(&mut self) -> &mut Mapping<connectors::Database>;

    fn target(&mut self) -> &mut TableTarget<connectors::Database> {
        match &mut self.mapping().target {
            Target::Table(target) => target,
            _ => panic!("the target is not a table"),
        }
    }

    fn ruled(mut self, set: impl FnOnce(&mut MappingRules)) -> Self {
        set(&mut self.mapping().rules);
        self
    }

    fn at(mut self, url: &str) -> Self {
        self.target().database.url = url.into();
        self
    }

    fn every(self, commit_rows: Option<u64>) -> Self {
        self.ruled(|rules| rules.commit_rows = commit_rows)
    }

    fn of_files(mut self, pattern: &str, options: FileOptions) -> Self {
        let pattern = pattern.into();
        self.mapping().source = Source::Files { pattern, options };
        self
    }

    fn reading(self, options: FileOptions) -> Self {
        self.of_files("in.csv", options)
    }
}

impl Edit for Load {
    fn mapping(&mut self) -> &mut Mapping<connectors::Database> {
        &mut self.site.mapping
    }
}

/// The row with the id N is on line N + 1.
pub fn numbered(rows: u64) -> String {
    (1..=rows).fold("id,note\n".into(), |text, id| {
        text + &format!("{id},note {id}\n")
    })
}

/// Enough bytes for several tuned commits, and for a second writer.
pub fn bulky(rows: u64) -> String {
    numbered(rows).replace("note ", &"x".repeat(1000))
}

pub fn options(set: impl FnOnce(&mut FileOptions)) -> FileOptions {
    let mut options = FileOptions::default();
    set(&mut options);
    options
}
