//! The export file. It has no times and no versions' numbers, so equal domains give equal files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    QueueSettings, RecoveryOverrides, RecoverySettings, ScheduleSpec, SentFile, SmtpSecurity,
    TlsMode, word::words,
};

pub const EXPORT_FORMAT: u32 = 1;
pub const MAX_EXPORT_BYTES: usize = 32 * 1024 * 1024;
pub const EXPORT_DISPOSITION: &str = "attachment; filename=\"reprise-export.json\"";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Export {
    /// The format's version.
    pub reprise_export: u32,
    pub workflows: Vec<ExportedWorkflow>,
    pub connections: Vec<ExportedConnection>,
    /// Those that are in no workflow's file.
    pub schedules: Vec<ExportedSchedule>,
    pub variables: BTreeMap<String, String>,
    pub settings: ExportedSettings,
    /// What the domain has, and this file does not.
    pub withheld: Vec<Withheld>,
}

impl Export {
    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is text") + "\n"
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ExportedWorkflow {
    pub name: String,
    #[serde(default)]
    pub folder: String,
    /// Where it runs on the server.
    pub dir: String,
    /// Why it is disabled.
    pub disabled: Option<String>,
    #[serde(default)]
    pub schedule_paused: bool,
    pub text: String,
    #[serde(default)]
    pub files: Vec<SentFile>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ExportedConnection {
    pub name: String,
    pub url: String,
    pub tls_mode: Option<TlsMode>,
    pub ca_certificate: Option<String>,
    pub max_tasks: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(default)]
    pub recovery: RecoveryOverrides,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ExportedSchedule {
    pub workflow: String,
    pub name: String,
    #[serde(default)]
    pub paused: bool,
    pub spec: ScheduleSpec,
}

/// Each is `None` while it is as in a new domain.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ExportedSettings {
    pub recovery: Option<RecoverySettings>,
    pub queues: Option<QueueSettings>,
    pub smtp: Option<ExportedSmtp>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ExportedSmtp {
    pub host: String,
    pub port: u16,
    pub security: SmtpSecurity,
    pub sender_email: String,
    pub sender_alias: String,
    pub username: String,
    pub ca_certificate: String,
    pub hello_name: String,
}

words! {
    WithheldKind {
        Secret = "secret",
        ConnectionPassword = "connection_password",
        ClientCertificate = "client_certificate",
        SmtpPassword = "smtp_password",
        UrlPassword = "url_password",
        /// This and the next two are left out whole, because they hold a password or a secret.
        Workflow = "workflow",
        Schedule = "schedule",
        Variable = "variable",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Withheld {
    pub kind: WithheldKind,
    /// What it is, or what it belongs to.
    pub name: String,
    /// For a password in a workflow's url: its `user@host/database`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login: Option<String>,
}

impl Withheld {
    pub fn new(kind: WithheldKind, name: impl Into<String>) -> Self {
        Self {
            kind,
            name: name.into(),
            login: None,
        }
    }

    /// It is more than a password, so whoever exports should hear of it.
    pub fn is_whole(&self) -> bool {
        self.kind >= WithheldKind::Workflow
    }

    /// What it is, and how to give it to the importing domain.
    pub fn sentence(&self) -> String {
        let (name, kind) = (&self.name, self.kind);
        let login = self.login.as_deref().unwrap_or_default();
        let left_out = "is left out, because it holds a password or a secret's value";
        match kind {
            WithheldKind::Secret => format!("The secret {name}: set it under Manage → Secrets."),
            WithheldKind::ConnectionPassword => {
                format!("The password of the connection {name}: edit the connection.")
            }
            WithheldKind::ClientCertificate => format!(
                "The client certificate and key of the connection {name}: edit the connection."
            ),
            WithheldKind::SmtpPassword => {
                format!("The password for the SMTP server {name}: edit the SMTP settings.")
            }
            WithheldKind::UrlPassword => format!(
                "The password of {login} in the workflow {name}: deploy it with the password in its url."
            ),
            WithheldKind::Workflow => format!("The workflow {name} {left_out}: deploy it by hand."),
            WithheldKind::Schedule | WithheldKind::Variable => {
                format!("The {kind} {name} {left_out}: set it by hand.")
            }
        }
    }
}
