//! A person's orders to go on.

use model::{AttemptState, InstanceState, Severity, VersionId};

use crate::{
    Refusal, Sequel,
    step::Step,
    tasks::{Standing, with_followers},
};

impl Step<'_> {
    pub(crate) fn recover(
        &mut self,
        by: &str,
        from: Option<&str>,
        version: VersionId,
    ) -> Result<(), Refusal> {
        if !self.instance.state.is_stopped() {
            return Err(Refusal(format!("The instance is {}.", self.instance.state)));
        }
        // Those of an abandoned instance, which were filled in from what may be another definition.
        self.leave_lines(AttemptState::Canceled);
        let workflow = self.context.workflow;
        let again = with_followers(workflow, from.and_then(|name| workflow.position(name)));
        for (task, definition) in workflow.tasks.iter().enumerate() {
            let Some(position) = self.latest.0[task] else {
                continue;
            };
            let attempt = &self.instance.attempts[position];
            let sequel = if again[task] || definition.on_failure {
                Sequel::Afresh
            } else if matches!(self.standing(task), Standing::Finished | Standing::Pending) {
                continue;
            } else if attempt.needs_new_definition {
                Sequel::Afresh
            } else {
                Sequel::Again
            };
            let attempt = self.edit(position);
            attempt.sequel = sequel;
            attempt.retries_spent = 0;
            attempt.revival = Some(model::RecoveryWay::ByHand);
        }
        self.instance.sessions.clear();
        self.instance.recoveries = self.instance.recoveries.saturating_add(1);
        self.requeue_with(version);
        let from = from
            .map(|task| format!(", from task {task}"))
            .unwrap_or_default();
        self.record(
            Severity::Info,
            None,
            format!("Recovery started by {by}{from}."),
        );
        Ok(())
    }

    /// Lets a stopped instance go on, with the definition that the context holds.
    pub(crate) fn requeue_with(&mut self, version: VersionId) {
        // Another definition may bring new parameters, which take their defaults.
        if let Ok(params) = self.context.workflow.bind(self.instance.params.clone()) {
            self.instance.params = params;
        }
        self.instance.version = version;
        self.instance.halt = None;
        (self.instance.turn, self.instance.left_behind) = (None, None);
        (self.instance.deadline, self.instance.time_out) = (None, None);
        self.instance.unreported = false;
        self.instance.recoveries_by_hand = self.instance.recoveries_by_hand.saturating_add(1);
        self.set_state(InstanceState::Queued);
    }

    pub(crate) fn retry_now(&mut self, by: &str) -> Result<(), Refusal> {
        let waiting = self.attempts_that_are(Standing::Waiting);
        if waiting.is_empty() {
            return Err(Refusal("No task is waiting for a retry.".into()));
        }
        if self.context.runner_is_off {
            let why = "No task starts while the task runner is disabled. Enable it first.";
            return Err(Refusal(why.into()));
        }
        self.record(Severity::Info, None, format!("Retry now, by {by}."));
        for position in waiting {
            self.spend_wait(position);
        }
        Ok(())
    }
}
