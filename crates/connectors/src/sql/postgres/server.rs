//! Where a PostgreSQL server is, and what its errors mean.

use model::{Failure, TlsMode};
use sqlx::postgres::{PgConnectOptions, PgDatabaseError, PgSslMode};
use sqlx::{ConnectOptions, PgConnection};

use crate::fault::{Result, refused};
use crate::request::Database;
use crate::sql::link::{broken, kept_waiting, lost, no_log_in, promptly};

const MAX_DETAIL_CHARS: usize = 400;

/// Given the server's name, an error's code and its text. `None` leaves it to the rules of a load.
pub type Judge = fn(&str, &str, &str) -> Option<Failure>;

#[derive(Clone)]
pub struct Server {
    pub options: PgConnectOptions,
    pub judge: Judge,
}

impl Server {
    pub fn new(database: &Database) -> Result<Self> {
        // The parser's own message may quote the url, which may hold what was meant as a password.
        let mut options: PgConnectOptions = database.url.parse().map_err(|_| {
            refused("The url is not valid. Write it as postgres://user@host:5432/database.")
        })?;
        if let Some(password) = &database.password {
            options = options.password(password.expose());
        }
        if let Some(mode) = database.tls.mode {
            options = options.ssl_mode(match mode {
                TlsMode::Disable => PgSslMode::Disable,
                TlsMode::Prefer => PgSslMode::Prefer,
                TlsMode::Require => PgSslMode::Require,
                TlsMode::VerifyCa => PgSslMode::VerifyCa,
                TlsMode::VerifyFull => PgSslMode::VerifyFull,
            });
        }
        if let Some(pem) = &database.tls.ca_certificate {
            options = options.ssl_root_cert_from_pem(pem.clone().into_bytes());
        }
        if let (Some(pem), Some(key)) = (&database.tls.client_certificate, &database.client_key) {
            options = options
                .ssl_client_cert_from_pem(pem)
                .ssl_client_key_from_pem(key.expose());
        }
        Ok(Self {
            options: options.disable_statement_logging(),
            judge: |_, _, _| None,
        })
    }

    pub fn named(&self, session_name: &str) -> Self {
        Self {
            options: self.options.clone().application_name(session_name),
            judge: self.judge,
        }
    }

    pub async fn connect(&self) -> sqlx::Result<PgConnection> {
        promptly(self.options.connect()).await
    }

    fn name(&self) -> String {
        let (host, port) = (self.options.get_host(), self.options.get_port());
        let database = self
            .options
            .get_database()
            .unwrap_or(self.options.get_username());
        format!("PostgreSQL at {host}:{port}/{database}")
    }

    pub fn failure(&self, error: &sqlx::Error) -> Failure {
        match reply_of(error) {
            Some(reply) => self.refusal(reply.code(), &said(reply)),
            None => broken(&self.name(), error),
        }
    }

    pub fn refusal(&self, code: &str, said: &str) -> Failure {
        let server = self.name();
        match code {
            _ if is_passing(code) => lost(&server, said),
            _ if code.starts_with("28") => no_log_in(&server, said),
            _ if let Some(failure) = (self.judge)(&server, code, said) => failure,
            "55P03" | "40P01" | "40001" => kept_waiting(&server, said),
            _ => refused(format!(
                "{server} refused the load: {said}. Mend that, then recover."
            )),
        }
    }
}

pub fn reply_of(error: &sqlx::Error) -> Option<&PgDatabaseError> {
    error.as_database_error()?.try_downcast_ref()
}

/// The server is starting, stopping, full, read-only for now, or ended the session.
fn is_passing(code: &str) -> bool {
    code.starts_with("08")
        || code.starts_with("57")
        || matches!(code, "53300" | "25006" | "25P03" | "25P04")
}

/// The server's message with its detail, which may quote a whole row.
pub fn said(reply: &PgDatabaseError) -> String {
    with_detail(reply.message(), reply.detail())
}

pub fn with_detail(message: &str, detail: Option<&str>) -> String {
    let text = match detail {
        Some(detail) => format!("{message} ({})", detail.trim_end_matches('.')),
        None => message.to_owned(),
    };
    model::clipped(&text, MAX_DETAIL_CHARS)
}
