//! A capture between real databases, and a comparison of them that owes nothing to it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use connectors::{CheckpointKey, Ended, Load, Report, Site, Stop};
use model::{
    CaptureOptions, CapturePhase, CaptureStatus, CapturedTable, DatabaseTarget, Failure, Mapping,
    MappingRules, Mode, Rows, Source, Target,
};
use rusqlite::types::Value;
use sqlx::{AssertSqlSafe, Connection, Executor, MySqlConnection, PgConnection, Row};
use tempfile::TempDir;
use testkit::{Database, Flavour, MySqlDatabase, eventually};
use tokio::sync::watch;
use tokio::task::JoinHandle;

pub use crate::rig::Kind;

/// Makes a test of each named `async fn(Capture)`, for each pair of source and target. The capture
/// is of the table `t`.
macro_rules! between {
    ($pairs:tt: $($test:ident),* $(,)?) => {
        $(mod $test { crate::capture_rig::between!(@each $test $pairs); })*
    };
    (@each $test:ident every_target) => {
        crate::capture_rig::between!(@each $test [
            postgres_to_postgres Postgres Postgres, postgres_to_mysql Postgres MySql,
            postgres_to_sqlite Postgres Sqlite, mariadb_to_mariadb MariaDb MariaDb
        ]);
    };
    (@each $test:ident from_postgres) => {
        crate::capture_rig::between!(@each $test [
            to_postgres Postgres Postgres, to_mariadb Postgres MariaDb, to_sqlite Postgres Sqlite
        ]);
    };
    (@each $test:ident [$($name:ident $source:ident $target:ident),*]) => {
        $(#[tokio::test] async fn $name() {
            use crate::capture_rig::{Capture, Kind};
            super::$test(Capture::new(Kind::$source, Kind::$target, &["t"]).await).await
        })*
    };
}
pub(crate) use between;

#[derive(Clone)]
pub struct Db {
    pub kind: Kind,
    pub database: connectors::Database,
    _folder: Option<Arc<TempDir>>,
}

impl Db {
    pub fn at(kind: Kind, url: &str) -> Self {
        let database = connectors::Database {
            url: url.into(),
            ..Default::default()
        };
        Self {
            kind,
            database,
            _folder: None,
        }
    }

    pub async fn source(kind: Kind) -> Self {
        match kind {
            Kind::Postgres => Self::at(kind, &Database::create_captured().await.url()),
            _ => Self::target(kind).await,
        }
    }

    pub async fn target(kind: Kind) -> Self {
        let url = match kind {
            Kind::Postgres => Database::create().await.url(),
            Kind::MariaDb => MySqlDatabase::create(Flavour::MariaDb).await.url(),
            Kind::MySql => MySqlDatabase::create(Flavour::MySql).await.url(),
            Kind::Sqlite => {
                let folder = TempDir::new().unwrap();
                let url = format!("sqlite:{}", folder.path().join("out.db").display());
                return Self {
                    _folder: Some(Arc::new(folder)),
                    ..Self::at(kind, &url)
                };
            }
        };
        Self::at(kind, &url)
    }

    /// In a session of its own.
    pub async fn run(&self, script: &str) {
        if self.kind != Kind::Sqlite {
            return drop(self.rows(script).await);
        }
        let script = script.to_owned();
        let ran = self.on_sqlite(move |it| it.execute_batch(&script)).await;
        ran.unwrap();
    }

    /// Each as `1|a|NULL`, in the database's own text.
    pub async fn rows(&self, query: &str) -> Vec<String> {
        let rows = self.try_rows(query).await;
        rows.unwrap_or_else(|error| panic!("{query}: {error}"))
    }

    async fn try_rows(&self, query: &str) -> Result<Vec<String>, String> {
        macro_rules! of_server {
            ($connection:ty, $value:ty, $settings:literal) => {{
                let mut connection = <$connection>::connect(&self.database.url).await.unwrap();
                connection.execute($settings).await.unwrap();
                let rows = connection.fetch_all(AssertSqlSafe(query)).await;
                let _ = connection.close().await;
                let rows = rows.map_err(|error| error.to_string())?;
                Ok(Vec::from_iter(rows.iter().map(|row| {
                    let values =
                        (0..row.len()).map(|it| row.get_unchecked::<Option<$value>, _>(it));
                    let values = values
                        .map(|it| String::from_utf8_lossy(it.map_or(&b"NULL"[..], AsRef::as_ref)));
                    Vec::from_iter(values).join("|")
                })))
            }};
        }
        let query = query.to_owned();
        match self.kind {
            Kind::Postgres => of_server!(PgConnection, &str, "SET TimeZone = 'UTC'"),
            Kind::MariaDb | Kind::MySql => {
                of_server!(MySqlConnection, &[u8], "SET time_zone = '+00:00'")
            }
            Kind::Sqlite => {
                let rows = self.on_sqlite(move |it| sqlite_rows(it, &query)).await;
                rows.map_err(|error| error.to_string())
            }
        }
    }

    async fn on_sqlite<T: Send + 'static>(
        &self,
        work: impl FnOnce(&rusqlite::Connection) -> T + Send + 'static,
    ) -> T {
        let path = self.database.url["sqlite:".len()..].to_owned();
        let worked = tokio::task::spawn_blocking(move || {
            let connection = rusqlite::Connection::open(path).unwrap();
            connection.busy_timeout(Duration::from_secs(60)).unwrap();
            work(&connection)
        });
        worked.await.unwrap()
    }

    async fn sorted(&self, table: &str) -> Result<Vec<String>, String> {
        let mut rows = self.try_rows(&format!("SELECT * FROM {table}")).await?;
        rows.sort();
        Ok(rows)
    }
}

fn sqlite_rows(connection: &rusqlite::Connection, query: &str) -> rusqlite::Result<Vec<String>> {
    let mut statement = connection.prepare(query)?;
    let width = statement.column_count();
    let rows = statement.query_map([], |row| {
        let values = (0..width).map(|it| match row.get_unwrap(it) {
            Value::Null => "NULL".to_owned(),
            Value::Integer(number) => number.to_string(),
            Value::Real(number) => number.to_string(),
            Value::Text(text) => text,
            Value::Blob(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        });
        Ok(Vec::from_iter(values).join("|"))
    })?;
    rows.collect()
}

pub struct Capture {
    pub source: Db,
    pub target: Db,
    pub site: Site,
    attempts: u32,
}

pub fn captured(table: &str) -> CapturedTable {
    CapturedTable {
        table: table.into(),
        renamed: None,
        exclude: Vec::new(),
    }
}

impl Capture {
    pub async fn new(source: Kind, target: Kind, tables: &[&str]) -> Self {
        Self::between(Db::source(source).await, Db::target(target).await, tables)
    }

    pub fn between(source: Db, target: Db, tables: &[&str]) -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let mapping = Mapping {
            source: Source::Changes {
                database: source.database.clone(),
                tables: tables.iter().map(|it| captured(it)).collect(),
                options: CaptureOptions::default(),
            },
            target: Target::Database(DatabaseTarget {
                database: target.database.clone(),
                schema: None,
                mode: Mode::Append,
            }),
            rules: MappingRules::default(),
            with: Default::default(),
        };
        let site = Site {
            mapping,
            dir: Default::default(),
            checkpoint: CheckpointKey {
                domain: "default".into(),
                workflow: "mirror".into(),
                task: format!("capture {}", MADE.fetch_add(1, Ordering::Relaxed)),
                scope: "first".into(),
            },
            own_ledger: Default::default(),
            recovery_dir: Default::default(),
        };
        Self {
            source,
            target,
            site,
            attempts: 0,
        }
    }

    pub fn tables(&mut self) -> &mut Vec<CapturedTable> {
        match &mut self.site.mapping.source {
            Source::Changes { tables, .. } => tables,
            _ => panic!("the source is not a change log"),
        }
    }

    pub fn target_settings(&mut self) -> &mut DatabaseTarget<connectors::Database> {
        match &mut self.site.mapping.target {
            Target::Database(target) => target,
            _ => panic!("the target is not a database"),
        }
    }

    pub fn next_attempt(&mut self) -> Load {
        self.attempts += 1;
        Load {
            site: self.site.clone(),
            epoch: 1,
            attempt: self.attempts,
            earlier: Vec::new(),
        }
    }

    pub fn start(&mut self) -> Live {
        Live::of(self.next_attempt())
    }

    /// An attempt that ends by itself once it has caught up.
    pub fn start_until_idle(&mut self) -> Live {
        let mut load = self.next_attempt();
        if let Source::Changes { options, .. } = &mut load.site.mapping.source {
            options.idle_time = Some(Duration::from_millis(50));
        }
        Live::of(load)
    }

    /// A checkpoint that is done takes no more attempts, so the next is of a new instance.
    pub async fn catch_up(&mut self) -> Result<(), Failure> {
        assert_eq!(self.start_until_idle().end().await?, Ended::Done);
        self.site.checkpoint.scope = format!("after attempt {}", self.attempts);
        Ok(())
    }

    pub async fn assert_equal(&self, table: &str) {
        let source = self.source.sorted(table).await.unwrap();
        let target = self.target.sorted(table).await.unwrap();
        let differing = source.iter().zip(&target).find(|(one, other)| one != other);
        assert_eq!((differing, target.len()), (None, source.len()), "{table}");
    }

    pub async fn until_equal(&self, table: &str) {
        eventually(&format!("{table} to equal its source"), async || {
            let source = self.source.sorted(table).await.unwrap();
            (self.target.sorted(table).await == Ok(source)).then_some(())
        })
        .await
    }
}

pub struct Live {
    task: JoinHandle<Result<Ended, Failure>>,
    stop: watch::Sender<Stop>,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    status: CaptureStatus,
    rows: Rows,
    notes: Vec<String>,
    ended: Option<Result<Ended, Failure>>,
}

impl Live {
    pub fn of(load: Load) -> Self {
        let ((stop, stopping), seen) = (watch::channel(Stop::No), Arc::<Mutex<Seen>>::default());
        let (reports, ending) = (seen.clone(), seen.clone());
        let report = move |report| match (report, &mut *reports.lock().unwrap()) {
            (Report::Capture(status), seen) => seen.status = status,
            (Report::Committed { rows, .. }, seen) => seen.rows = rows,
            (Report::Note(note), seen) => seen.notes.push(note),
            _ => {}
        };
        let task = tokio::spawn(async move {
            let ended = connectors::load(load, stopping, report).await;
            ending.lock().unwrap().ended = Some(ended.clone());
            ended
        });
        Self { task, stop, seen }
    }

    /// Fails if the attempt ends first.
    pub async fn until(&self, what: &str, mut holds: impl AsyncFnMut() -> bool) {
        eventually(what, async || {
            let ended = self.seen.lock().unwrap().ended.clone();
            let holds = holds().await;
            assert!(
                holds || ended.is_none(),
                "it ended with {ended:?} before {what}"
            );
            holds.then_some(())
        })
        .await
    }

    pub async fn streaming(&self) {
        let is_streaming = async || self.status().phase == CapturePhase::Streaming;
        self.until("streaming", is_streaming).await
    }

    pub async fn end(&mut self) -> Result<Ended, Failure> {
        let ended = tokio::time::timeout(Duration::from_secs(90), &mut self.task);
        ended.await.expect("the attempt ends").unwrap()
    }

    pub async fn stop(mut self) -> Result<Ended, Failure> {
        self.stop.send_replace(Stop::AtNextCommit);
        self.end().await
    }

    /// Its sockets close with nothing more said.
    pub async fn crash(self) {
        self.task.abort();
        if let Ok(ended) = self.task.await {
            panic!("it had ended with {ended:?}");
        }
    }

    pub async fn failure(mut self) -> Failure {
        self.end().await.expect_err("the attempt fails")
    }

    pub fn status(&self) -> CaptureStatus {
        self.seen.lock().unwrap().status.clone()
    }

    pub fn rows(&self) -> Rows {
        self.seen.lock().unwrap().rows
    }

    pub fn notes(&self) -> Vec<String> {
        self.seen.lock().unwrap().notes.clone()
    }
}

#[track_caller]
pub fn assert_says(text: impl std::fmt::Display, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

/// A query with the column `n`, from 1 to `count`.
pub fn series(source: &Db, count: u32) -> String {
    match source.kind {
        Kind::Postgres => format!("generate_series(1, {count}) AS n"),
        _ => format!("(SELECT seq AS n FROM seq_1_to_{count}) AS numbers"),
    }
}

/// Creates `t`, with the ids from 1 to `count`.
pub async fn fill(source: &Db, count: u32) {
    let numbers = series(source, count);
    let script = format!(
        "CREATE TABLE t (id int PRIMARY KEY, note varchar(200));
         INSERT INTO t SELECT n, concat('note ', n) FROM {numbers}"
    );
    source.run(&script).await
}

/// Creates a table with no key, whose whole rows are in the log.
pub async fn create_keyless(source: &Db, table: &str, columns: &str) {
    source
        .run(&format!("CREATE TABLE {table} ({columns})"))
        .await;
    if source.kind == Kind::Postgres {
        let identity = format!("ALTER TABLE {table} REPLICA IDENTITY FULL");
        source.run(&identity).await;
    }
}
