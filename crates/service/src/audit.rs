//! The trail of who changed what.

use std::fmt::Display;

use engine::masked_and_cut;
use model::{Caller, Severity, UserAction};
use store::Audit;

use crate::Reprise;

/// A name and a subject are indexed, and a failed log-in's name is whatever was typed.
const MAX_NAME_BYTES: usize = 300;
const MAX_DETAIL_BYTES: usize = 2_000;

impl Reprise {
    /// Records a change that was made, and returns once that is durable. `command` is like "Pause
    /// schedule", and `subject` names what it acted on. `detail` may be empty, and never holds a secret.
    pub(crate) async fn audit(
        &self,
        caller: &Caller,
        command: &'static str,
        subject: impl Display + Send,
        detail: impl Display + Send,
    ) {
        let entry = self.audit_entry(&caller.name, command, &subject, &detail);
        self.engine.audit(entry).await;
    }

    /// The same for a log-in or the administration of users, which only administrators see.
    pub(crate) async fn audit_access(
        &self,
        user: &str,
        severity: Severity,
        command: &'static str,
        subject: impl Display + Send,
        detail: impl Display + Send,
    ) {
        let entry = Audit {
            severity,
            is_access: true,
            instance: None,
            workflow: None,
            ..self.audit_entry(user, command, &subject, &detail)
        };
        self.engine.audit(entry).await;
    }

    fn audit_entry(
        &self,
        user: &str,
        command: &str,
        subject: &dyn Display,
        detail: &dyn Display,
    ) -> Audit {
        let clean = |text: &dyn Display, most| masked_and_cut(&self.engine, text.to_string(), most);
        let action = UserAction {
            user: clean(&user, MAX_NAME_BYTES),
            command: command.to_owned(),
            subject: clean(subject, MAX_NAME_BYTES),
            detail: clean(detail, MAX_DETAIL_BYTES),
        };
        let command = command.to_lowercase();
        let names = || action.subject.split([' ', '/', ',']);
        let is_about_workflow = ["workflow", "deploy", "schedule", "past dates"]
            .iter()
            .any(|word| command.contains(word));
        let is_workflow = |name: &&str| {
            is_about_workflow
                && (self.engine.standing(name).deleted.is_some()
                    || self.engine.deployed_names().iter().any(|it| it == name))
        };
        let instances = Vec::from_iter(names().filter_map(|word| word.parse().ok()));
        Audit {
            severity: Severity::Info,
            is_access: false,
            instance: instances.first().copied().filter(|_| instances.len() == 1),
            workflow: names().find(is_workflow).map(str::to_owned),
            action,
        }
    }
}
