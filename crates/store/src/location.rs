//! Where the store is, and how to connect to it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use model::Secret;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use sqlx::{AnyPool, any::AnyPoolOptions};
use url::Url;

use crate::{
    Result, StoreError,
    cluster::{Session, probe_sockets_to},
    dialect::Dialect,
};

const READERS: u32 = 4;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// It has no `Display`, because it may hold a password.
#[derive(Clone)]
pub struct Location {
    pub(crate) dialect: Dialect,
    url: Url,
    /// The database, if it is SQLite.
    pub(crate) file: Option<PathBuf>,
    pub(crate) session: Arc<Session>,
}

impl Location {
    pub fn sqlite(path: &Path) -> Self {
        let file = Some(path.to_owned());
        let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let url =
            Url::parse(&format!("sqlite:{path}?mode=rwc")).expect("every special byte is escaped");
        Self {
            dialect: Dialect::Sqlite,
            url,
            file,
            session: Arc::new(Session::new()),
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        if let Some(path) = text.strip_prefix("sqlite:") {
            return match path.strip_prefix("//").unwrap_or(path) {
                "" | ":memory:" => Err(StoreError::Location(
                    "The store must be a file: sqlite:PATH.",
                )),
                path => Ok(Self::sqlite(Path::new(path))),
            };
        }
        match Url::parse(text) {
            // A stray @ means that a raw password has spilled out of its place, into text that errors quote.
            Ok(url)
                if matches!(url.scheme(), "postgres" | "postgresql")
                    && !url[url::Position::BeforePath..].contains('@') =>
            {
                Ok(Self {
                    dialect: Dialect::Postgres,
                    url,
                    file: None,
                    session: Arc::new(Session::new()),
                })
            }
            _ => Err(StoreError::Location(
                "The store must be sqlite:PATH or postgres://USER:PASSWORD@HOST/DATABASE, \
                 with the password's special characters percent-encoded.",
            )),
        }
    }

    pub fn password(&self) -> Option<Secret> {
        let in_query = self.url.query_pairs().find(|(name, _)| name == "password");
        let in_authority = self
            .url
            .password()
            .map(|text| percent_decode_str(text).decode_utf8_lossy());
        in_query
            .map(|(_, value)| value)
            .or(in_authority)
            .map(Secret::new)
    }

    /// The url without its password, if the store is in PostgreSQL.
    pub fn postgres_url(&self) -> Option<String> {
        let mut url = Some(self.url.clone()).filter(|_| self.dialect == Dialect::Postgres)?;
        // Refused only for a url with no host, which has no password there either.
        let _ = url.set_password(None);
        let options = self.url.query().unwrap_or_default().split('&');
        let options: Vec<_> = options.filter(|it| !it.starts_with("password=")).collect();
        url.set_query(
            Some(options.join("&"))
                .filter(|it| !it.is_empty())
                .as_deref(),
        );
        Some(url.into())
    }

    pub(crate) fn session_url(&self) -> Url {
        let mut url = self.url.clone();
        if self.dialect == Dialect::Postgres {
            url.query_pairs_mut()
                .append_pair("application_name", &self.session.name);
        }
        url
    }

    /// A connection outside the pools, for long work. It does not count as using the store.
    pub(crate) async fn connect_alone(&self) -> Result<sqlx::AnyConnection> {
        sqlx::any::install_default_drivers();
        let connect = <sqlx::AnyConnection as sqlx::Connection>::connect(self.url.as_str());
        let mut connection = tokio::time::timeout(CONNECT_TIMEOUT, connect)
            .await
            .map_err(|_| sqlx::Error::PoolTimedOut)??;
        let set_up = match self.dialect {
            Dialect::Sqlite => "PRAGMA busy_timeout = 8000; PRAGMA synchronous = FULL".to_owned(),
            Dialect::Postgres => format!(
                "{}; SET idle_in_transaction_session_timeout = 0; SET statement_timeout = 0",
                self.dialect.set_up()
            ),
        };
        let set_up = sqlx::raw_sql(sqlx::AssertSqlSafe(set_up));
        set_up.execute(&mut connection).await?;
        Ok(connection)
    }

    /// Returns the pools for reading and for writing.
    pub(crate) async fn connect(&self) -> Result<(AnyPool, AnyPool)> {
        sqlx::any::install_default_drivers();
        let dialect = self.dialect;
        let url = self.session_url();
        if dialect == Dialect::Postgres {
            // A pool hides the cause behind its time-out, and at the start someone is there to read it.
            let direct = <sqlx::AnyConnection as sqlx::Connection>::connect(url.as_str());
            let direct = tokio::time::timeout(CONNECT_TIMEOUT, direct)
                .await
                .map_err(|_| sqlx::Error::PoolTimedOut)??;
            sqlx::Connection::close(direct).await?;
        }
        let location = self.clone();
        let options = AnyPoolOptions::new()
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(dialect == Dialect::Postgres)
            .after_connect(move |connection, _| {
                let location = location.clone();
                Box::pin(async move { location.set_up(connection).await })
            });
        let writes = options
            .clone()
            .max_connections(1)
            .idle_timeout(None)
            .max_lifetime(None);
        let writes = match dialect {
            Dialect::Sqlite => writes,
            Dialect::Postgres => self.under_lease(writes),
        };
        let writes = writes.connect(url.as_str()).await?;
        Ok((
            options
                .max_connections(READERS)
                .connect_lazy(url.as_str())?,
            writes,
        ))
    }

    async fn set_up(&self, connection: &mut sqlx::AnyConnection) -> sqlx::Result<()> {
        if self.dialect == Dialect::Postgres {
            probe_sockets_to(&self.url).await;
        }
        let set_up = sqlx::raw_sql(self.dialect.set_up());
        set_up.execute(connection).await.map(drop)
    }

    /// The pool then gives no connection to a process that has lost its lease.
    fn under_lease(&self, pool: AnyPoolOptions) -> AnyPoolOptions {
        let (on_new, on_idle) = (self.clone(), self.session.clone());
        pool.test_before_acquire(false)
            .after_connect(move |connection, _| {
                let location = on_new.clone();
                Box::pin(async move {
                    location.set_up(connection).await?;
                    location.session.check_lease(connection).await
                })
            })
            .before_acquire(move |connection, _| {
                let session = on_idle.clone();
                Box::pin(async move { session.check_lease(connection).await.map(|()| true) })
            })
    }
}
