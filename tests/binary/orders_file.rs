//! A CSV file of orders, and a keyless table to load it into.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use testkit::Database;

use crate::site::{Ran, Site};

pub fn orders(rows: u64) -> String {
    let mut text = String::from("id,amount,note\n");
    for id in 1..=rows {
        writeln!(text, "{id},{}.50,\"order, number {id}\"", id % 1000).unwrap();
    }
    text
}

pub enum Target {
    Sqlite(PathBuf),
    Postgres(Database),
}

const CREATE: &str = "CREATE TABLE orders (id bigint, amount numeric(10, 2), note text)";

fn create_in(path: &Path) {
    let database = rusqlite::Connection::open(path).unwrap();
    database.execute_batch(CREATE).unwrap();
}

impl Target {
    pub fn sqlite(site: &Site) -> Self {
        let path = site.path("warehouse.db");
        create_in(&path);
        Self::Sqlite(path)
    }

    pub async fn postgres(database: Database) -> Self {
        database.execute(CREATE).await;
        Self::Postgres(database)
    }

    pub async fn create_table(&self) {
        match self {
            Self::Postgres(database) => database.execute(CREATE).await,
            Self::Sqlite(path) => create_in(path),
        }
    }

    pub fn url(&self) -> String {
        match self {
            Self::Sqlite(_) => "sqlite:warehouse.db".into(),
            Self::Postgres(database) => database.url(),
        }
    }

    /// The value of a task's `mapping` key, which loads `orders.csv`.
    pub fn mapping(&self, commit_rows: u64) -> String {
        let url = self.url();
        format!(
            "{{ source: {{ file: orders.csv }}, target: {{ url: '{url}', table: orders }}, commit_rows: {commit_rows} }}"
        )
    }

    async fn scalar(&self, expression: &str) -> u64 {
        let sql = format!("SELECT {expression} FROM orders");
        let value: i64 = match self {
            Self::Postgres(database) => database.scalar(&sql).await,
            Self::Sqlite(path) => {
                let connection = rusqlite::Connection::open(path).unwrap();
                connection.busy_timeout(Duration::from_secs(60)).unwrap();
                connection.query_row(&sql, [], |row| row.get(0)).unwrap()
            }
        };
        value.try_into().unwrap()
    }

    pub async fn count(&self) -> u64 {
        self.scalar("count(*)").await
    }

    /// Requires that the table holds orders 1 to `rows`, each once and whole.
    pub async fn assert_holds(&self, rows: u64) {
        assert_eq!(self.count().await, rows, "rows in the table");
        let whole = format!(
            "id BETWEEN 1 AND {rows} AND amount = id % 1000 + 0.5 AND note = 'order, number ' || id"
        );
        assert_eq!(
            self.scalar(&format!("count(DISTINCT CASE WHEN {whole} THEN id END)"))
                .await,
            rows,
            "different, whole rows"
        );
    }
}

/// Runs `flow.yaml`, which kills itself at a named point, as in `load_committed:3`.
#[track_caller]
pub fn run_until(site: &Site, crash_point: &str) {
    let mut command = site.command(&["run", "flow.yaml"]);
    let killed = Ran::of(command.env("REPRISE_TEST_CRASH_AT", crash_point));
    assert_eq!(killed.code, None, "{}", killed.stderr);
}
