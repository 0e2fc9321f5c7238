//! Where a MySQL or MariaDB server is, and what its errors mean.

use model::{Failure, TlsMode};
use sqlx::ConnectOptions;
use sqlx::mysql::{MySqlConnectOptions, MySqlDatabaseError, MySqlSslMode};

use crate::fault::{Result, refused};
use crate::request::Database;
use crate::sql::link::{broken, kept_waiting, lost, no_log_in, promptly};

/// The numbers of the servers' errors.
pub mod errors {
    pub const DATABASE_DENIED: u16 = 1044;
    pub const NO_SUCH_SESSION: u16 = 1094;
    pub const NOT_OWN_SESSION: u16 = 1095;
    pub const ROW_TOO_WIDE: u16 = 1118;
    pub const TABLE_DENIED: u16 = 1142;
    pub const COLUMN_DENIED: u16 = 1143;
    pub const PACKET_TOO_LARGE: u16 = 1153;
    pub const LOCK_TIMEOUT: u16 = 1205;
    pub const DEADLOCK: u16 = 1213;
    pub const SETTING_DENIED: u16 = 1227;
    pub const PREVENTED_BY_OPTION: u16 = 1290;
    pub const NO_DEFAULT: u16 = 1364;
    pub const LOGS_STATEMENTS: u16 = 1665;
    pub const NAMED_LOCK_DEADLOCK: u16 = 3058;
    pub const NEEDS_TLS: u16 = 3159;
    pub const PARENT_NOT_UNIQUE: u16 = 6125;
    /// Too many connections, in all or of one user; a spent quota; an interrupted statement; a
    /// read-only, offline or idle server; and a killed session.
    pub const PASSING: [u16; 8] = [1040, 1203, 1226, 1317, 1836, 3032, 4031, 1927];
}

#[derive(Clone)]
pub struct Server {
    pub options: MySqlConnectOptions,
}

impl Server {
    pub fn new(database: &Database) -> Result<Self> {
        // The parser's own message may quote the url, which may hold what was meant as a password.
        let mut options: MySqlConnectOptions = database.url.parse().map_err(|_| {
            refused("The url is not valid. Write it as mysql://user@host:3306/database.")
        })?;
        if let Some(password) = &database.password {
            options = options.password(password.expose());
        }
        if let Some(mode) = database.tls.mode {
            options = options.ssl_mode(match mode {
                TlsMode::Disable => MySqlSslMode::Disabled,
                TlsMode::Prefer => MySqlSslMode::Preferred,
                TlsMode::Require => MySqlSslMode::Required,
                TlsMode::VerifyCa => MySqlSslMode::VerifyCa,
                TlsMode::VerifyFull => MySqlSslMode::VerifyIdentity,
            });
        }
        if let Some(pem) = &database.tls.ca_certificate {
            options = options.ssl_ca_from_pem(pem.clone().into_bytes());
        }
        if let (Some(pem), Some(key)) = (&database.tls.client_certificate, &database.client_key) {
            options = options
                .ssl_client_cert_from_pem(pem)
                .ssl_client_key_from_pem(key.expose());
        }
        // A session makes its own settings, in one round trip.
        let options = options
            .pipes_as_concat(false)
            .no_engine_substitution(false)
            .timezone(None)
            .set_names(false);
        Ok(Self {
            options: options.disable_statement_logging(),
        })
    }

    /// The one that the url names.
    pub fn database(&self) -> Option<&str> {
        self.options.get_database()
    }

    pub async fn connect(&self) -> sqlx::Result<sqlx::MySqlConnection> {
        promptly(self.options.connect()).await
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        let database = self.database().unwrap_or_default();
        match self.options.get_socket() {
            Some(socket) => format!("MySQL at {} ({database})", socket.display()),
            None => {
                let (host, port) = (self.options.get_host(), self.options.get_port());
                format!("MySQL at {host}:{port}/{database}")
            }
        }
    }

    pub fn failure(&self, error: &sqlx::Error) -> Failure {
        match reply_of(error) {
            Some(reply) => self.refusal(reply.number(), reply.code(), reply.message()),
            None => broken(&self.name(), error),
        }
    }

    /// What one of the server's own errors means.
    pub fn refusal(&self, number: u16, state: Option<&str>, message: &str) -> Failure {
        use errors::*;
        let (server, said) = (self.name(), message.trim_end_matches('.'));
        let advice = match number {
            LOCK_TIMEOUT | DEADLOCK | NAMED_LOCK_DEADLOCK => return kept_waiting(&server, said),
            PREVENTED_BY_OPTION if said.contains("only") => return lost(&server, said),
            PACKET_TOO_LARGE => "Raise max_allowed_packet",
            TABLE_DENIED | COLUMN_DENIED => "Grant the user that privilege",
            NO_DEFAULT => "Give that column a value with columns, or a default",
            LOGS_STATEMENTS => "Set binlog_format to ROW or MIXED",
            NEEDS_TLS => "Set the TLS mode to require or stricter",
            ROW_TOO_WIDE => {
                "Load fewer columns, or create the table yourself with innodb_strict_mode off"
            }
            number if PASSING.contains(&number) || state.is_some_and(|it| it.starts_with("08")) => {
                return lost(&server, said);
            }
            _ if state == Some("28000") => return no_log_in(&server, said),
            _ => "Mend that",
        };
        refused(format!(
            "{server} refused the load: {said}. {advice}, then recover."
        ))
    }
}

pub fn reply_of(error: &sqlx::Error) -> Option<&MySqlDatabaseError> {
    error.as_database_error()?.try_downcast_ref()
}
