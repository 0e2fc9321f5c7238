//! Reads the binary log of a real server, with no target.

use std::sync::{Arc, LazyLock};

use connectors::Database;
use connectors::changes::log::{Drift, Event, Log, Place, Shape, Subscription, Tail};
use model::{CapturedTable, Failure, FailureClass};
use testkit::{Authority, Flavour, MySqlDatabase, MySqlServer};
use tokio::sync::{Mutex, MutexGuard};

pub const FLAVOURS: [Flavour; 2] = [Flavour::MariaDb, Flavour::MySql];
pub const PLAIN: &str = "CREATE TABLE t (id int PRIMARY KEY, note varchar(20))";

pub static AUTHORITY: LazyLock<Authority> = LazyLock::new(Authority::generate);

/// A server with TLS that one test at a time may stop, reset or set up otherwise.
pub async fn own_server(flavour: Flavour) -> MutexGuard<'static, MySqlServer> {
    fn start(flavour: Flavour) -> Mutex<MySqlServer> {
        Mutex::new(MySqlServer::start_with_tls(flavour, &AUTHORITY))
    }
    static MARIADB: LazyLock<Mutex<MySqlServer>> = LazyLock::new(|| start(Flavour::MariaDb));
    static MYSQL: LazyLock<Mutex<MySqlServer>> = LazyLock::new(|| start(Flavour::MySql));
    match flavour {
        Flavour::MariaDb => MARIADB.lock().await,
        Flavour::MySql => MYSQL.lock().await,
    }
}

pub fn at(url: &str) -> Database {
    Database {
        url: url.into(),
        ..Database::default()
    }
}

pub fn log_of(database: Database, tables: &[&str]) -> Box<dyn Log> {
    connectors::changes::mysql::open(subscription_to(database, tables)).unwrap()
}

/// Each table is its name, and then the columns to leave out, with spaces between.
pub fn subscription_to(database: Database, tables: &[&str]) -> Subscription {
    let tables = tables.iter().map(|table| {
        let mut words = table.split(' ').map(str::to_owned);
        CapturedTable {
            table: words.next().unwrap(),
            renamed: None,
            exclude: words.collect(),
        }
    });
    Subscription {
        database,
        tables: tables.collect(),
        id: format!("{:032x}", fastrand::u128(..)),
    }
}

pub fn assert_fails<T>(result: Result<T, Failure>, class: FailureClass, part: &str) {
    let failure = result
        .err()
        .unwrap_or_else(|| panic!("no failure with {part:?}"));
    assert_eq!(failure.class, class, "{failure}");
    assert!(failure.message.contains(part), "{failure}");
}

/// Each cell as its form and its text.
pub type Cells = Vec<(String, String)>;

/// The types of cells and buffers have no names outside the crate.
macro_rules! cells {
    ($buffer:expr, $at:expr, $width:expr) => {
        Cells::from_iter($buffer.cells[$at..$at + $width].iter().map(|cell| {
            let text = cell.of(&$buffer.text);
            let form = format!("{:?}", cell.form);
            match form.as_str() {
                _ if cell.is_null() => (form, "NULL".into()),
                "Bytes" => (form, hex::encode(text)),
                _ => (form, String::from_utf8(text.to_vec()).unwrap()),
            }
        }))
    };
}

pub fn line(cells: &Cells) -> String {
    Vec::from_iter(cells.iter().map(|it| it.1.as_str())).join("|")
}

pub struct Reading {
    pub source: MySqlDatabase,
    pub log: Box<dyn Log>,
    pub place: Place,
    /// The shapes and the inserted rows of the last reading, with the orders of their transactions.
    pub shapes: Vec<(usize, Arc<Shape>)>,
    pub inserted: Vec<(u64, Cells)>,
}

impl Reading {
    pub async fn new(flavour: Flavour, setup: &str, tables: &[&str]) -> Self {
        Self::of(MySqlDatabase::create(flavour).await, setup, tables).await
    }

    pub async fn on(server: &MySqlServer, setup: &str, tables: &[&str]) -> Self {
        Self::of(MySqlDatabase::create_on(server).await, setup, tables).await
    }

    async fn of(source: MySqlDatabase, setup: &str, tables: &[&str]) -> Self {
        source.execute(setup).await;
        let mut log = log_of(at(&source.url()), tables);
        let place = log.begin().await.unwrap();
        log.attach(&place).await.unwrap();
        Self {
            source,
            log,
            place,
            shapes: Vec::new(),
            inserted: Vec::new(),
        }
    }

    /// What the script, which runs while no tail is open, puts in the log.
    pub async fn after(&mut self, script: &str) -> Vec<String> {
        self.source.execute(script).await;
        self.changes().await.unwrap()
    }

    pub async fn tail(&mut self) -> Box<dyn Tail> {
        self.log.tail(&self.place).await.unwrap()
    }

    pub async fn changes(&mut self) -> Result<Vec<String>, Failure> {
        let mut tail = self.log.tail(&self.place).await?;
        let changes = self.read(&mut *tail).await;
        tail.close().await;
        changes
    }

    /// Reads to the log's end. Each change is a line that starts with the index of its table.
    pub async fn read(&mut self, tail: &mut dyn Tail) -> Result<Vec<String>, Failure> {
        let end = self.log.gauge(&self.place).await?.unwrap().end;
        self.read_to(end, tail).await
    }

    pub async fn read_to(&mut self, end: u64, tail: &mut dyn Tail) -> Result<Vec<String>, Failure> {
        let (mut lines, mut open) = (Vec::new(), None);
        (self.shapes, self.inserted) = (Vec::new(), Vec::new());
        while self.place.order < end {
            let gulp = tail.next().await?;
            assert!(gulp.values.text.len() < 2 << 20);
            for event in gulp.events {
                let row = |table: usize, at: u32| {
                    let shape = self.shapes.iter().rfind(|it| it.0 == table).unwrap();
                    cells!(gulp.values, at as usize, shape.1.fields.len())
                };
                match event {
                    Event::Begin { order, .. } => {
                        assert!(order >= self.place.order && open.replace(order).is_none());
                    }
                    Event::Commit { end: place } => {
                        assert!(open.take().unwrap() < place.order);
                        self.place = place;
                    }
                    Event::Idle { place } => {
                        assert!(open.is_none() && place.order >= self.place.order);
                        self.place = place;
                    }
                    Event::Shape { table, shape } => self.shapes.push((table, shape)),
                    Event::Insert { table, new } => {
                        lines.push(format!("{table} + {}", line(&row(table, new))));
                        self.inserted.push((open.unwrap(), row(table, new)));
                    }
                    Event::Update { table, old, new } => {
                        let [old, new] = [old.unwrap(), new].map(|it| line(&row(table, it)));
                        lines.push(format!("{table} {old} > {new}"));
                    }
                    Event::Delete { table, old } => {
                        lines.push(format!("{table} - {}", line(&row(table, old))));
                    }
                    Event::Truncate { table } => lines.push(format!("{table} truncate")),
                    Event::Drift { table, drift } => {
                        lines.push(format!("{table} {}", said(&drift)))
                    }
                }
            }
        }
        Ok(lines)
    }

    pub async fn snapshot(&mut self, table: usize) -> (Place, Arc<Shape>, Vec<Cells>) {
        let mut snapshot = self.log.snapshot(table).await.unwrap();
        let (place, shape) = (snapshot.place().clone(), snapshot.table().shape.clone());
        let (mut rows, width) = (Vec::new(), shape.fields.len());
        while let Some(batch) = snapshot.next().await.unwrap() {
            rows.extend((0..batch.lines.len()).map(|row| cells!(batch, row * width, width)));
        }
        snapshot.close().await;
        (place, shape, rows)
    }
}

pub fn said(drift: &Drift) -> String {
    match drift {
        Drift::None => "none".into(),
        Drift::Followed(_) => "followed".into(),
        Drift::NeedsCopy(why) => format!("copy: {why}"),
        Drift::Unfollowable(what) => format!("stop: {what}"),
    }
}

/// Each of `lines` starts with the one of `starts` in its place.
#[track_caller]
pub fn assert_start(lines: Vec<String>, starts: &[&str]) {
    let is_right = lines
        .iter()
        .zip(starts)
        .all(|(line, start)| line.starts_with(start));
    assert!(
        is_right && lines.len() == starts.len(),
        "{lines:#?} is not {starts:#?}"
    );
}
