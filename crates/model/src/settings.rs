//! The domain's recovery and mail settings.

use std::{ops::RangeInclusive, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Caller, FailureClass, QueueSettings, Result, Secret, word::words};

pub const RETRY_INTERVAL_SECONDS: RangeInclusive<u32> = 20..=3600;
pub const MAX_RECOVERY_ATTEMPTS: u32 = 10_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct RecoverySettings {
    pub attempts: RecoveryAttempts,
    pub retry_interval_seconds: u32,
    pub send_email_alert: bool,
    pub emails_to_alert: Vec<String>,
}

impl Default for RecoverySettings {
    fn default() -> Self {
        Self {
            attempts: RecoveryAttempts::default(),
            retry_interval_seconds: 30,
            send_email_alert: false,
            emails_to_alert: Vec::new(),
        }
    }
}

impl RecoverySettings {
    pub fn retry_interval(&self) -> Duration {
        Duration::from_secs(self.retry_interval_seconds.into())
    }
}

macro_rules! recovery_attempts {
    ($($class:ident => $field:ident = $default:literal),+ $(,)?) => {
        /// How many times one failure session may start a task again, for each class.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        #[serde(deny_unknown_fields)]
        pub struct RecoveryAttempts { $(pub $field: u32),+ }

        impl Default for RecoveryAttempts {
            fn default() -> Self {
                Self { $($field: $default),+ }
            }
        }

        impl std::ops::Index<FailureClass> for RecoveryAttempts {
            type Output = u32;

            fn index(&self, class: FailureClass) -> &u32 {
                match class { $(FailureClass::$class => &self.$field),+ }
            }
        }

        impl std::ops::IndexMut<FailureClass> for RecoveryAttempts {
            fn index_mut(&mut self, class: FailureClass) -> &mut u32 {
                match class { $(FailureClass::$class => &mut self.$field),+ }
            }
        }
    };
}

recovery_attempts! {
    AgentConnection => agent_connection = 3,
    AgentProcess => agent_process = 3,
    RuntimeConnection => runtime_connection = 3,
    RuntimeProcess => runtime_process = 3,
    TargetConnection => target_connection = 3,
    TrackingDatabase => tracking_database = 3,
    ReadAudit => read_audit = 3,
    Other => other = 0,
}

words! {
    #[derive(Default)]
    SmtpSecurity {
        #[default]
        Tls = "tls",
        StartTls = "starttls",
        None = "none",
    }
}

impl SmtpSecurity {
    pub const fn default_port(self) -> u16 {
        match self {
            Self::Tls => 465,
            Self::StartTls => 587,
            Self::None => 25,
        }
    }
}

/// The mail server, without its password. Empty text means "not set".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SmtpSettings {
    pub host: String,
    pub port: u16,
    pub security: SmtpSecurity,
    pub sender_email: String,
    pub sender_alias: String,
    /// Empty: the sender's address.
    pub username: String,
    /// PEM text, trusted beside the system's certificates.
    pub ca_certificate: String,
    /// Empty: this machine's name.
    pub hello_name: String,
    pub password_set: bool,
}

impl Default for SmtpSettings {
    fn default() -> Self {
        Self {
            host: String::new(),
            port: SmtpSecurity::default().default_port(),
            security: SmtpSecurity::default(),
            sender_email: String::new(),
            sender_alias: String::new(),
            username: String::new(),
            ca_certificate: String::new(),
            hello_name: String::new(),
            password_set: false,
        }
    }
}

/// Fields to lay over the stored SMTP settings. `None` keeps a field, and empty text clears it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SmtpEdit {
    pub host: Option<String>,
    /// `None` with a new `security` gives that mode's usual port.
    pub port: Option<u16>,
    pub security: Option<SmtpSecurity>,
    pub sender_email: Option<String>,
    pub sender_alias: Option<String>,
    /// `None` keeps the stored password, unless the host or the port changed.
    pub password: Option<Secret>,
    pub username: Option<String>,
    pub ca_certificate: Option<String>,
    pub hello_name: Option<String>,
    /// Ignored, so that what was read can be sent back.
    pub password_set: Option<bool>,
}

#[async_trait]
pub trait Settings {
    async fn recovery_settings(&self, caller: &Caller) -> Result<RecoverySettings>;

    async fn set_recovery_settings(
        &self,
        caller: &Caller,
        settings: RecoverySettings,
    ) -> Result<RecoverySettings>;

    /// Restores the counts and the interval, and keeps the two alert fields.
    async fn reset_recovery_settings(&self, caller: &Caller) -> Result<RecoverySettings>;

    async fn queue_settings(&self, caller: &Caller) -> Result<QueueSettings>;

    /// It applies from each mapping's next attempt.
    async fn set_queue_settings(
        &self,
        caller: &Caller,
        settings: QueueSettings,
    ) -> Result<QueueSettings>;

    async fn smtp_settings(&self, caller: &Caller) -> Result<SmtpSettings>;

    async fn set_smtp_settings(&self, caller: &Caller, edit: SmtpEdit) -> Result<SmtpSettings>;

    /// Sends a real mail with `edit` laid over the stored settings, and saves nothing.
    /// An empty `to` means the stored alert addresses. Returns the addresses that were mailed.
    async fn test_smtp(
        &self,
        caller: &Caller,
        edit: SmtpEdit,
        to: Vec<String>,
    ) -> Result<Vec<String>>;
}
