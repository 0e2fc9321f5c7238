//! The entries of the audit trail that only administrators see.

use model::{Caller, Result, Severity, Timestamp, UserAction};
use store::{Audit, Store};

use crate::Reprise;

/// For a command that may have the store and no engine.
pub(super) async fn record_in_store(
    store: &Store,
    caller: &Caller,
    command: &'static str,
    subject: &str,
    detail: &str,
) -> Result<()> {
    let entry = Audit {
        action: UserAction {
            user: caller.name.clone(),
            command: command.to_owned(),
            subject: subject.to_owned(),
            detail: detail.to_owned(),
        },
        severity: Severity::Info,
        is_access: true,
        instance: None,
        workflow: None,
    };
    Ok(store
        .add_audit(engine::id_without_slot(Timestamp::now()), &entry)
        .await?)
}

impl Reprise {
    pub(super) async fn audit_security(
        &self,
        caller: &Caller,
        command: &'static str,
        subject: &str,
        detail: &str,
    ) {
        self.audit_access(&caller.name, Severity::Info, command, subject, detail)
            .await;
    }
}
