//! A connection outside the pools, so that a busy writer holds up neither a lease nor news.

use std::{io::ErrorKind, time::Duration};

use sqlx::{AnyConnection, Connection};
use url::Url;

use crate::{Store, StoreError};

const DEFAULT_PORT: u16 = 5432;
/// PostgreSQL's codes for shutting down, restarting after a crash, and starting up.
const FAREWELLS: [&str; 3] = ["57P01", "57P02", "57P03"];

/// What a failure tells of the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Absence {
    /// PostgreSQL itself has said that it is stopping or starting.
    Announced,
    /// Its own port, with no proxy before it, is closed.
    PortClosed,
    /// Something has hung up or refused, which may be a proxy.
    TurnedAway,
    /// Nothing has answered, or the failure is of another kind.
    Unknown,
}

/// It connects when it is first used, and again after any failure.
pub struct Line {
    url: Url,
    connection: Option<AnyConnection>,
    patience: Duration,
    is_direct: bool,
}

impl Store {
    /// Each use of it may take as long as `patience`.
    pub fn line(&self, patience: Duration) -> Line {
        Line {
            url: self.location.session_url(),
            connection: None,
            patience,
            is_direct: false,
        }
    }
}

impl Line {
    pub(super) async fn with<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut AnyConnection) -> sqlx::Result<T>,
    ) -> sqlx::Result<T> {
        let deadline = tokio::time::Instant::now() + self.patience;
        let late = |elapsed: tokio::time::error::Elapsed| sqlx::Error::Io(elapsed.into());
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => tokio::time::timeout_at(deadline, self.connect())
                .await
                .map_err(late)??,
        };
        let outcome = tokio::time::timeout_at(deadline, work(&mut connection));
        let outcome = outcome.await.map_err(late)??;
        self.connection = Some(connection);
        Ok(outcome)
    }

    async fn connect(&mut self) -> sqlx::Result<AnyConnection> {
        let mut connection = AnyConnection::connect(self.url.as_str()).await?;
        // A renewal that a crash undoes harms nobody, as every lease has a new period after one.
        let port: Option<i64> = sqlx::query_scalar(
            "SELECT CAST(inet_server_port() AS BIGINT), set_config('search_path', 'reprise', false), \
             set_config('synchronous_commit', 'off', false)",
        )
        .fetch_one(&mut connection)
        .await?;
        let dialed = self.url.port().unwrap_or(DEFAULT_PORT);
        self.is_direct = port.is_none_or(|port| port == i64::from(dialed));
        Ok(connection)
    }

    pub fn absence(&self, error: &StoreError) -> Absence {
        use ErrorKind::{ConnectionRefused, NotFound, TimedOut};
        match error {
            _ if error.is_farewell() => Absence::Announced,
            StoreError::Database(sqlx::Error::Io(error)) => match error.kind() {
                TimedOut | ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable => {
                    Absence::Unknown
                }
                ConnectionRefused | NotFound if self.is_direct => Absence::PortClosed,
                _ => Absence::TurnedAway,
            },
            _ => Absence::Unknown,
        }
    }
}

impl StoreError {
    /// Whether PostgreSQL has said that it is stopping or starting.
    pub fn is_farewell(&self) -> bool {
        let Self::Database(sqlx::Error::Database(error)) = self else {
            return false;
        };
        error.code().is_some_and(|code| FAREWELLS.contains(&&*code))
    }
}
