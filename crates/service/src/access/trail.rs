//! The entries of the audit trail that only administrators see.

use model::{Caller, Severity};
use store::Store;

use crate::Reprise;

/// For a command that works on the store with no engine.
pub(super) async fn record_in_store(
    _: &Store,
    caller: &Caller,
    command: &'static str,
    subject: &str,
    detail: &str,
) {
    tracing::info!("{}: {command} {subject} {detail}", caller.name);
}

impl Reprise {
    pub(super) async fn record_access(
        &self,
        name: &str,
        _: Severity,
        command: &'static str,
        subject: &str,
        detail: impl std::fmt::Display + Send,
    ) {
        self.audit(&Caller::local(name), command, subject, detail)
            .await;
    }

    pub(super) async fn audit_security(
        &self,
        caller: &Caller,
        command: &'static str,
        subject: &str,
        detail: &str,
    ) {
        self.record_access(&caller.name, Severity::Info, command, subject, detail)
            .await;
    }
}
