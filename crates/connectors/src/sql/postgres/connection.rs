//! One PostgreSQL session, on which no call waits for ever.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Postgres, Row as _};
use tokio::time::sleep;

use super::server::Server;
use crate::fault::Result;
use crate::sql::LOCK_WAIT;
use crate::sql::link::{Probe, Watch, promptly};
use crate::sql::session::{Datum, Row, Session};

const CLOSE_POLL: Duration = Duration::from_millis(5);
const OWN_SESSION: &str =
    "FROM pg_stat_activity WHERE pid = $1 AND application_name = current_setting('application_name')
     AND pid <> pg_backend_pid()";

pub struct PostgresSession {
    pub connection: PgConnection,
    pub watch: Watch<OwnSession>,
}

pub struct OwnSession {
    pub server: Server,
    pub process_id: i32,
}

/// What every session begins with. Its last row has the id of the session's process.
pub fn settings() -> String {
    // Notices are off because nothing reads them during a COPY, and they would fill the socket.
    format!(
            "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
             SELECT set_config(name, '0', false) FROM unnest(ARRAY['idle_session_timeout', 'transaction_timeout'])
                AS name WHERE current_setting(name, true) IS NOT NULL;
             SET default_transaction_isolation = 'read committed'; SET lock_timeout = {};
             SET client_min_messages = error; SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET temp_buffers = '32MB';
             SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
             SELECT pg_backend_pid(), CASE current_setting('synchronous_commit')
                WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END",
            LOCK_WAIT.as_millis()
        )
}

impl PostgresSession {
    pub async fn connect(server: Server) -> Result<Self> {
        let mut connection = server
            .connect()
            .await
            .map_err(|error| server.failure(&error))?;
        let rows = promptly(connection.fetch_all(AssertSqlSafe(settings()))).await;
        let process_id =
            rows.and_then(|rows| rows.last().ok_or(sqlx::Error::RowNotFound)?.try_get(0));
        let process_id = process_id.map_err(|error| server.failure(&error))?;
        Ok(Self {
            connection,
            watch: Watch::new(OwnSession { server, process_id }),
        })
    }

    pub fn server(&self) -> &Server {
        &self.watch.probe.server
    }

    /// Runs statements that take no parameters, and leaves an error for the caller to judge.
    pub async fn try_script(&mut self, script: &str) -> sqlx::Result<Vec<PgRow>> {
        let rows = self.connection.fetch_all(AssertSqlSafe(script));
        self.watch.over(rows).await
    }

    pub async fn close(self) {
        self.watch.close(self.connection).await;
    }
}

impl Probe for OwnSession {
    async fn end_session(&self) -> sqlx::Result<()> {
        let mut other = self.server.connect().await?;
        let end = format!("SELECT pg_terminate_backend(pid) {OWN_SESSION}");
        let end = || sqlx::query(AssertSqlSafe(end.as_str())).bind(self.process_id);
        while end().fetch_optional(&mut other).await?.is_some() {
            sleep(CLOSE_POLL).await;
        }
        other.close().await
    }

    async fn is_waiting_for_us(&self) -> sqlx::Result<Option<bool>> {
        let mut other = self.server.connect().await?;
        let sql = format!("SELECT wait_event_type IS NOT DISTINCT FROM 'Client' {OWN_SESSION}");
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).bind(self.process_id);
        let answer = query.fetch_optional(&mut other).await?;
        other.close().await?;
        Ok(answer)
    }
}

#[async_trait]
impl Session for PostgresSession {
    async fn execute(&mut self, script: &str) -> Result<()> {
        let done = self
            .watch
            .over(self.connection.execute(AssertSqlSafe(script)))
            .await;
        done.map(drop)
            .map_err(|error| self.server().failure(&error))
    }

    async fn query(&mut self, sql: &str, parameters: Vec<Datum>) -> Result<Vec<Row>> {
        let query = bound(sql, parameters);
        let rows = self.watch.over(self.connection.fetch_all(query)).await;
        let rows = rows.and_then(|rows| rows.iter().map(row_of).collect());
        rows.map_err(|error| self.server().failure(&error))
    }

    async fn change(&mut self, sql: &str, parameters: Vec<Datum>) -> Result<u64> {
        let done = self
            .watch
            .over(self.connection.execute(bound(sql, parameters)))
            .await;
        done.map(|done| done.rows_affected())
            .map_err(|error| self.server().failure(&error))
    }
}

fn bound(sql: &str, parameters: Vec<Datum>) -> Query<'_, Postgres, PgArguments> {
    let bind = |query: Query<'static, Postgres, PgArguments>, datum| match datum {
        Datum::Null => query.bind(None::<String>),
        Datum::Integer(number) => query.bind(number),
        Datum::Text(text) => query.bind(text),
    };
    parameters
        .into_iter()
        .fold(sqlx::query(AssertSqlSafe(sql)), bind)
}

fn row_of(row: &PgRow) -> sqlx::Result<Row> {
    let datum = |index| {
        let number = row.try_get::<Option<i64>, _>(index);
        let number = number.or_else(|_| row.try_get::<bool, _>(index).map(|it| Some(it.into())));
        let datum = number.map(|it| it.map_or(Datum::Null, Datum::Integer));
        datum.or_else(|_| row.try_get(index).map(Datum::Text))
    };
    (0..row.len())
        .map(datum)
        .collect::<sqlx::Result<_>>()
        .map(Row)
}
