//! An empty PostgreSQL database for one test.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::{AssertSqlSafe, Connection, Decode, PgConnection, Type};

use crate::postgres::{Postgres, program, url};

static SHARED_CLUSTER: LazyLock<Postgres> = LazyLock::new(Postgres::start);
static CAPTURED_CLUSTER: LazyLock<Postgres> = LazyLock::new(Postgres::start);
static CREATED: AtomicU32 = AtomicU32::new(0);

/// Each call connects anew, so it outlives cuts and restarts. A statement that fails panics.
pub struct Database {
    name: String,
    port: u16,
}

impl Database {
    /// A fresh database on the cluster that the tests of this process share.
    pub async fn create() -> Self {
        Self::create_on(&SHARED_CLUSTER).await
    }

    /// The same on a second cluster, for the sources of captures. A new replication slot waits for
    /// every open transaction of its cluster that has written, and other tests hold those.
    pub async fn create_captured() -> Self {
        Self::create_on(&CAPTURED_CLUSTER).await
    }

    pub async fn create_on(cluster: &Postgres) -> Self {
        Self::create_named(cluster, fresh_name()).await
    }

    pub async fn create_named(cluster: &Postgres, name: String) -> Self {
        let named = |name| Self {
            name,
            port: cluster.port(),
        };
        named("postgres".into())
            .execute(&format!("CREATE DATABASE {name}"))
            .await;
        named(name)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// As the superuser, who needs no password.
    pub fn url(&self) -> String {
        self.url_via(self.port)
    }

    /// The same database through another port, such as a [`crate::Proxy`]'s.
    pub fn url_via(&self, port: u16) -> String {
        url("postgres", port, &self.name)
    }

    /// Runs one statement, or several separated by semicolons.
    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&mut self.connect().await)
            .await
            .unwrap_or_else(|error| panic!("{sql}: {error}"));
    }

    /// The first column of every row.
    pub async fn column<T>(&self, sql: &str) -> Vec<T>
    where
        T: for<'row> Decode<'row, sqlx::Postgres> + Type<sqlx::Postgres> + Send + Unpin,
    {
        sqlx::query_scalar(AssertSqlSafe(sql))
            .fetch_all(&mut self.connect().await)
            .await
            .unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    /// The first column of the only row.
    pub async fn scalar<T>(&self, sql: &str) -> T
    where
        T: for<'row> Decode<'row, sqlx::Postgres> + Type<sqlx::Postgres> + Send + Unpin,
    {
        let mut values = self.column(sql).await;
        assert_eq!(values.len(), 1, "the number of rows from {sql}");
        values.remove(0)
    }

    /// Creates a user who needs `password` and may create, read and write tables here, and gives
    /// that user's URL. Users belong to the whole cluster, so each test needs a name of its own.
    pub async fn create_user(&self, name: &str, password: &str) -> String {
        let role = format!("\"{}\"", name.replace('"', "\"\""));
        let literal = password.replace('\'', "''");
        self.execute(&format!(
            "CREATE USER {role} PASSWORD '{literal}' IN ROLE pg_read_all_data, pg_write_all_data;
             GRANT ALL ON DATABASE {} TO {role};
             GRANT ALL ON SCHEMA public TO {role}",
            self.name
        ))
        .await;
        url(&credentials(name, password), self.port, &self.name)
    }

    pub fn dump_to(&self, file: &Path) {
        self.run_client("pg_dump", &["--no-owner"], file);
    }

    pub fn load_from(&self, file: &Path) {
        self.run_client("psql", &["-Xq", "--set=ON_ERROR_STOP=1"], file);
    }

    fn run_client(&self, name: &str, options: &[&str], file: &Path) {
        let mut client = Command::new(program(name));
        client.args(options).arg("--file").arg(file).arg(self.url());
        let output = client.output().expect("PostgreSQL's clients run");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{name}: {errors}");
    }

    /// A connection of the test's own, for example to hold a lock.
    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url())
            .await
            .expect("the test database accepts connections")
    }
}

pub(crate) fn fresh_name() -> String {
    format!("test_{}", CREATED.fetch_add(1, Ordering::Relaxed))
}

/// As a url spells them.
pub(crate) fn credentials(user: &str, password: &str) -> String {
    let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    format!("{}:{}", encode(user), encode(password))
}
