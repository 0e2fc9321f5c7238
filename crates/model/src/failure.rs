use crate::word::words;

words! {
    /// What went wrong, as far as the recovery settings care.
    FailureClass {
        AgentConnection = "agent_connection",
        AgentProcess = "agent_process",
        RuntimeConnection = "runtime_connection",
        RuntimeProcess = "runtime_process",
        TargetConnection = "target_connection",
        TrackingDatabase = "tracking_database",
        ReadAudit = "read_audit",
        Other = "other",
    }
}

impl FailureClass {
    /// Its label in Edit Recovery Settings.
    pub const fn label(self) -> &'static str {
        match self {
            Self::AgentConnection => "On Agent Connection Failure",
            Self::AgentProcess => "On Agent Process Failure",
            Self::RuntimeConnection => "On Runtime Service Connection Failure",
            Self::RuntimeProcess => "On Runtime Service Process Failure",
            Self::TargetConnection => "On Transformation Target Connection Failure",
            Self::TrackingDatabase => "On Tracking Database Connection Failure",
            Self::ReadAudit => "On Read Audit Failure",
            Self::Other => "On Other Failure",
        }
    }

    pub const fn cause(self) -> &'static str {
        match self {
            Self::AgentConnection => "The source's host cannot be reached.",
            Self::AgentProcess => "A reader that was running stopped or fell silent.",
            Self::RuntimeConnection => "No live node can take the task.",
            Self::RuntimeProcess => "The process running the task died.",
            Self::TargetConnection => "The target cannot be reached, or dropped the connection.",
            Self::TrackingDatabase => "Reprise's own store cannot be reached.",
            Self::ReadAudit => "The source's file or change log cannot be read just now.",
            Self::Other => "Anything else, such as a command's exit status or bad data.",
        }
    }
}

/// Why an attempt did not complete. The message says what happened, where, and what to do.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub class: FailureClass,
    pub message: String,
}

impl Failure {
    pub fn new(class: FailureClass, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { class, message }
    }
}
