//! Named connections, which let one workflow file serve test and production.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Caller, IfUsed, Result, Secret, TlsMode, word::words};

pub const DEFAULT_MAX_TASKS: u32 = 8;
pub const MAX_TASKS: RangeInclusive<u32> = 1..=1000;
pub const CONNECTION_VARIABLE_PREFIX: &str = "REPRISE_CONNECTION_";
pub const PASSWORD_DROPPED: &str =
    "The stored password belongs to another host, port or user, so it is left out. Give it again.";

words! {
    /// What a url leads to.
    ConnectionKind {
        Sqlite = "sqlite",
        Postgres = "postgres",
        Mysql = "mysql", Amqp = "amqp", Amqps = "amqps", IbmMq = "ibmmq",
    }
}

impl ConnectionKind {
    pub fn of_scheme(scheme: &str) -> Option<Self> {
        match scheme {
            "postgresql" => Some(Self::Postgres),
            _ => scheme.parse().ok(),
        }
    }

    pub fn of_url(url: &str) -> Option<Self> {
        Self::of_scheme(url.split_once(':')?.0)
    }

    pub const fn label(self) -> &'static str {
        match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
            Self::Mysql => "MySQL",
            Self::Amqp | Self::Amqps => "AMQP 1.0",
            Self::IbmMq => "IBM MQ",
        }
    }

    pub const fn is_broker(self) -> bool {
        matches!(self, Self::Amqp | Self::Amqps | Self::IbmMq)
    }

    pub const fn can_browse(self) -> bool {
        matches!(self, Self::IbmMq)
    }

    /// `None` for a file, which has neither a log-in nor TLS.
    pub const fn default_port(self) -> Option<u16> {
        match self {
            Self::Sqlite => None,
            Self::Postgres => Some(5432),
            Self::Mysql => Some(3306),
            Self::Amqp => Some(5672),
            Self::Amqps => Some(5671),
            Self::IbmMq => Some(1414),
        }
    }
}

/// A connection's name as an environment variable spells it. Names with one key are one name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionKey(String);

impl ConnectionKey {
    pub fn of(name: &str) -> Self {
        Self(name.to_ascii_uppercase().replace(['-', '.'], "_"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The environment variable that would define the connection.
    pub fn variable(&self) -> String {
        format!("{CONNECTION_VARIABLE_PREFIX}{}", self.0)
    }
}

words! {
    ConnectionOrigin {
        Store = "store",
        /// It wins over a stored one, and cannot be edited.
        Environment = "environment",
    }
}

/// A connection without its password and its key. Empty text means "not set".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ConnectionView {
    pub name: String,
    pub kind: ConnectionKind,
    pub origin: ConnectionOrigin,
    pub url: String,
    pub password_set: bool,
    /// `None` leaves it to the url.
    pub tls_mode: Option<TlsMode>,
    pub ca_certificate: String,
    pub client_certificate: String,
    pub client_key_set: bool,
    pub max_tasks: u32,
    /// Only a node with this label runs the connection's tasks.
    pub label: String,
    /// The tasks that hold a slot.
    pub running: u32,
    pub waiting: u32,
    pub hold: Option<crate::HoldView>,
    /// The deployed workflows that name it.
    pub used_by: Vec<String>,
}

impl ConnectionView {
    /// The fields of replies that an edit does not have.
    pub const READ_ONLY: [&str; 10] = [
        "name",
        "kind",
        "origin",
        "password_set",
        "client_key_set",
        "running",
        "waiting",
        "hold",
        "used_by",
        "password_dropped",
    ];

    /// How it logs in, as labels with their text. A file has nothing to say.
    pub fn log_in_facts(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        let has = |is_set| if is_set { "Set" } else { "None" };
        let facts = [
            ("Password", has(self.password_set)),
            (
                "TLS mode",
                self.tls_mode.map_or(TlsMode::LEFT_TO_URL, TlsMode::label),
            ),
            ("CA certificate", has(!self.ca_certificate.is_empty())),
            ("Client certificate", has(self.client_key_set)),
        ];
        self.kind
            .default_port()
            .map(|_| facts)
            .into_iter()
            .flatten()
    }
}

/// Fields to lay over a stored connection. `None` keeps a field, and empty text clears it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ConnectionEdit {
    /// It may hold the password.
    pub url: Option<Secret>,
    /// `None` keeps the stored password, unless the host, the port or the user changed.
    pub password: Option<Secret>,
    /// `Some(None)`, which is null in JSON, leaves the mode to the url.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub tls_mode: Option<Option<TlsMode>>,
    pub ca_certificate: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<Secret>,
    pub max_tasks: Option<u32>,
    pub label: Option<String>,
}

fn given<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<TlsMode>>, D::Error> {
    Option::deserialize(field).map(Some)
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SavedConnection {
    #[serde(flatten)]
    pub connection: ConnectionView,
    /// The stored password belonged to another host, port or user, and no new one was given.
    pub password_dropped: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ConnectionTest {
    /// The server's version, and whether the link is encrypted.
    pub message: String,
}

#[async_trait]
pub trait Connections {
    async fn connections(&self, caller: &Caller) -> Result<Vec<ConnectionView>>;

    async fn connection(&self, caller: &Caller, name: &str) -> Result<ConnectionView>;

    /// Lays `edit` over the stored connection, or creates one.
    async fn set_connection(
        &self,
        caller: &Caller,
        name: &str,
        edit: ConnectionEdit,
    ) -> Result<SavedConnection>;

    async fn delete_connection(&self, caller: &Caller, name: &str, if_used: IfUsed) -> Result<()>;

    /// Connects with `edit` laid over the connection, if there is one, and saves nothing.
    async fn test_connection(
        &self,
        caller: &Caller,
        name: &str,
        edit: ConnectionEdit,
    ) -> Result<ConnectionTest>;
}
