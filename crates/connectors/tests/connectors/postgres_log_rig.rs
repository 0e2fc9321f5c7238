//! A PostgreSQL source whose log is read with no target, as lines of text.

use std::sync::Arc;

use connectors::changes::log::{Drift, Event, Gulp, Log, Place, Shape, Subscription, Tail};
use connectors::changes::postgres;
use model::{Failure, FailureClass};
use testkit::{Database, Postgres};

use crate::capture_rig::captured;

pub const KEYED: &str = "CREATE TABLE t (id int PRIMARY KEY, note text)";
/// 100 KB of text that does not compress.
pub const LONG: &str = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 3200) AS n)";

pub struct Source {
    pub database: Database,
    pub subscription: Subscription,
}

impl Source {
    pub async fn new(script: &str, tables: &[&str]) -> Self {
        Self::of(Database::create_captured().await, script, tables).await
    }

    /// With the table `t` of [`KEYED`].
    pub async fn on(server: &Postgres) -> Self {
        Self::of(Database::create_on(server).await, KEYED, &["t"]).await
    }

    pub async fn of(database: Database, script: &str, tables: &[&str]) -> Self {
        database.execute(script).await;
        let subscription = Subscription {
            database: connectors::Database {
                url: database.url(),
                ..Default::default()
            },
            tables: tables.iter().map(|it| captured(it)).collect(),
            id: format!("{:032x}", fastrand::u128(..)),
        };
        Self {
            database,
            subscription,
        }
    }

    /// Of the slot and of the publication.
    pub fn name(&self) -> String {
        format!("reprise_{}", self.subscription.id)
    }

    pub async fn run(&self, script: &str) {
        let script = script.replace("$NAME", &self.name());
        self.database.execute(&script).await;
    }

    pub async fn count(&self, from: &str) -> i64 {
        let from = from.replace("$NAME", &self.name());
        (self
            .database
            .scalar(&format!("SELECT count(*) FROM {from}")))
        .await
    }

    pub async fn confirmed(&self) -> u64 {
        let sql = format!(
            "SELECT (confirmed_flush_lsn - '0/0')::int8 FROM pg_replication_slots WHERE slot_name = '{}'",
            self.name()
        );
        self.database.scalar::<i64>(&sql).await as u64
    }

    pub fn open(&self) -> Box<dyn Log> {
        postgres::open(self.subscription.clone()).unwrap()
    }

    pub async fn begin(&self) -> Reading {
        let mut log = self.open();
        let lacks = log.check().await.unwrap();
        assert!(lacks.iter().all(|it| !it.is_blocking), "{lacks:?}");
        let place = log.begin().await.unwrap();
        log.attach(&place).await.unwrap();
        Reading { log, place }
    }

    /// Each as its problem and then its fix, after `risk: ` if it does not block.
    pub async fn lacks(&self) -> Vec<String> {
        let lacks = self.open().check().await.unwrap();
        Vec::from_iter(lacks.into_iter().map(|it| {
            let kind = if it.is_blocking { "" } else { "risk: " };
            format!("{kind}{} {}", it.problem, it.fix.unwrap_or_default())
        }))
    }
}

pub struct Reading {
    pub log: Box<dyn Log>,
    pub place: Place,
}

/// What a tail gave.
#[derive(Default)]
pub struct Given {
    /// Such as `update 0: 1|NULL -> 2|a`, with `~` for a value that is unchanged.
    pub changes: Vec<String>,
    /// The forms of the last new row's cells.
    pub forms: Vec<String>,
    pub shapes: Vec<(usize, Arc<Shape>)>,
    /// Of the transaction of each change.
    pub orders: Vec<u64>,
    order: u64,
}

pub struct Copied {
    /// Sorted.
    pub rows: Vec<String>,
    pub forms: Vec<String>,
    pub shape: Arc<Shape>,
    pub place: Place,
}

impl Reading {
    pub async fn tail(&mut self) -> Box<dyn Tail> {
        self.log.tail(&self.place).await.unwrap()
    }

    /// Reads a new tail to the log's end, and confirms nothing.
    pub async fn try_read(&mut self) -> Result<Given, Failure> {
        let mut tail = self.log.tail(&self.place).await?;
        let given = self.read_on(&mut *tail).await;
        tail.close().await;
        given
    }

    pub async fn changes(&mut self) -> Vec<String> {
        self.try_read().await.unwrap().changes
    }

    pub async fn read_on(&mut self, tail: &mut dyn Tail) -> Result<Given, Failure> {
        let end = self.log.gauge(&self.place).await?.unwrap().end;
        let mut given = Given::default();
        while self.place.order < end {
            let gulp = tail.next().await?;
            for event in &gulp.events {
                match event {
                    Event::Commit { end: place } | Event::Idle { place } => {
                        assert!(place.order >= self.place.order);
                        self.place = place.clone();
                    }
                    _ => given.add(event, &gulp),
                }
            }
        }
        Ok(given)
    }

    pub async fn copy(&mut self, table: usize) -> Copied {
        let mut snapshot = self.log.snapshot(table).await.unwrap();
        let (table, place) = (snapshot.table().clone(), snapshot.place().clone());
        let (mut rows, mut forms, width) = (Vec::new(), Vec::new(), table.shape.fields.len());
        while let Some(values) = snapshot.next().await.unwrap() {
            assert_eq!(values.lines.len() * width, values.cells.len());
            let gulp = Gulp {
                values,
                ..Gulp::default()
            };
            for at in (0..gulp.values.cells.len()).step_by(width) {
                rows.push(row(&gulp, at, width));
                forms = forms_of(&gulp, at, width);
            }
        }
        snapshot.close().await;
        rows.sort();
        Copied {
            rows,
            forms,
            shape: table.shape,
            place,
        }
    }

    /// Of the only table.
    pub async fn drift(&mut self, stamp: &str) -> Drift {
        self.log.drift(&[stamp]).await.unwrap().remove(0)
    }

    /// Neither a new attempt nor a new tail may go on.
    pub async fn assert_lost(&mut self, source: &Source, why: &str) {
        self.log = source.open();
        let attached = self.log.attach(&self.place).await.err();
        for failure in [attached, self.try_read().await.err()] {
            let failure = failure.expect(why);
            assert_failed(&failure, FailureClass::Other, "new snapshot needed");
            assert!(failure.message.contains(why), "{failure}");
        }
    }
}

impl Given {
    fn add(&mut self, event: &Event, gulp: &Gulp) {
        let width = |table| {
            let latest = self.shapes.iter().rfind(|it| it.0 == table);
            latest.expect("a shape comes first").1.fields.len()
        };
        let shown = |table, at: u32| row(gulp, at as usize, width(table));
        let change = match *event {
            Event::Insert { table, new } => {
                self.forms = forms_of(gulp, new as usize, width(table));
                format!("insert {table}: {}", shown(table, new))
            }
            Event::Update { table, old, new } => {
                let old = old.map(|it| shown(table, it) + " -> ").unwrap_or_default();
                format!("update {table}: {old}{}", shown(table, new))
            }
            Event::Delete { table, old } => format!("delete {table}: {}", shown(table, old)),
            Event::Truncate { table } => format!("truncate {table}"),
            Event::Drift { table, ref drift } => format!("drift {table}: {drift:?}"),
            Event::Shape { table, ref shape } => return self.shapes.push((table, shape.clone())),
            Event::Begin { order, .. } => return self.order = order,
            Event::Commit { .. } | Event::Idle { .. } => return,
        };
        self.changes.push(change);
        self.orders.push(self.order);
    }
}

fn row(gulp: &Gulp, at: usize, width: usize) -> String {
    let cells = (at..at + width).map(|index| match gulp.values.cells[index] {
        _ if gulp.unchanged.contains(&(index as u32)) => "~".into(),
        cell if cell.is_null() => "NULL".into(),
        cell => match cell.of(&gulp.values.text) {
            bytes if let Ok(text) = str::from_utf8(bytes) => text.to_owned(),
            bytes => hex::encode(bytes),
        },
    });
    Vec::from_iter(cells).join("|")
}

fn forms_of(gulp: &Gulp, at: usize, width: usize) -> Vec<String> {
    let cells = gulp.values.cells[at..at + width].iter();
    cells.map(|it| format!("{:?}", it.form)).collect()
}

#[track_caller]
pub fn assert_failed(failure: &Failure, class: FailureClass, part: &str) {
    assert_eq!(failure.class, class, "{failure}");
    assert!(failure.message.contains(part), "{failure}");
}

/// Each text has its part, and there are no others.
#[track_caller]
pub fn assert_each_has(texts: &[String], parts: &[&str]) {
    assert_eq!(texts.len(), parts.len(), "{texts:#?}");
    for (text, part) in texts.iter().zip(parts) {
        assert!(text.contains(part), "{text:?} lacks {part:?}");
    }
}
