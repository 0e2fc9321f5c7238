//! Records how an attempt ended, and decides what follows it.

use std::collections::BTreeMap;

use definition::Value;
use model::{
    AttemptState, Failure, FailureClass, RecoveryMode, Severity, TaskKind, Timestamp, elapsed,
};

use crate::{Count, Halt, Outcome, Sequel, step::Step, tasks::Standing};

impl Step<'_> {
    pub(crate) fn task_ended(&mut self, position: usize, outcome: Outcome) {
        if self.instance.attempts[position].state != AttemptState::Running {
            return;
        }
        let now = self.context.now;
        match (outcome, self.ordered_end(position)) {
            (Outcome::Completed { outputs }, _) => {
                let outputs = outputs
                    .into_iter()
                    .map(|(key, text)| (key, Value::String(text)));
                self.finish(position, AttemptState::Completed, outputs.collect());
            }
            (Outcome::Executed { rows, outputs }, _) => {
                if let Some(sql) = &mut self.edit(position).sql {
                    sql.rows = Some(rows);
                }
                self.finish(position, AttemptState::Completed, outputs);
            }
            (Outcome::Moved, _) => self.moved(position),
            // A command that a cancel let run on has failed by itself, and its error matters.
            (Outcome::Failed(failure), Some(AttemptState::Canceled)) => {
                self.close_with(position, AttemptState::Failed, now, failure);
            }
            (_, Some(state)) => self.close(position, state, now),
            (Outcome::Failed(failure), None) => self.fail(position, failure),
            _ if self.time_out_of(position).is_some() => self.fail_out_of_time(position),
            (Outcome::Listed(files), None) => self.listed(position, files),
            (Outcome::Stopped | Outcome::ShutDown, None) => self.shut_down(position),
            (Outcome::Drained, None) => self.give_way_to_drain(position),
            (
                Outcome::Held {
                    connection,
                    failure,
                },
                None,
            ) => self.give_way_to_hold(position, &connection, failure),
            (Outcome::StoreLost { tries }, None) => self.store_lost(position, tries),
        }
    }

    pub(crate) fn owner_died(&mut self, last_alive: Timestamp, counts: &[Count]) {
        counts.iter().for_each(|count| self.take_count(count));
        for position in self.attempts_that_are(Standing::Running) {
            let attempt = &self.instance.attempts[position];
            let heard_at = attempt.load.as_ref().and_then(|load| load.heard_at);
            let last_alive = heard_at.map_or(last_alive, |it| it.max(last_alive));
            let ended_at = last_alive.min(self.context.now).max(attempt.started_at);
            let message = format!("the process running it on {} died", attempt.node);
            if attempt.load.as_ref().is_some_and(|load| load.is_done) {
                let task = attempt.task.clone();
                let news = format!("The target had committed the whole load when {message}.");
                self.record(Severity::Info, Some(&task), news);
                self.close(position, AttemptState::Completed, ended_at);
                self.task_recovered(position);
            } else if let Some(state) = self.ordered_end(position) {
                self.close(position, state, ended_at);
            } else {
                let failure = Failure::new(FailureClass::RuntimeProcess, message);
                self.close_with(position, AttemptState::Interrupted, ended_at, failure);
                // No recovery follows a failure that is skipped, so `retry` is its only chance.
                if self.definition_of(position).skips_failure {
                    self.retry_or_give_way(position);
                } else {
                    self.follow_recovery_mode(position);
                }
            }
        }
    }

    pub(crate) fn finish(
        &mut self,
        position: usize,
        state: AttemptState,
        outputs: BTreeMap<String, Value>,
    ) {
        self.close(position, state, self.context.now);
        self.edit(position).outputs = outputs;
        self.task_recovered(position);
    }

    pub(crate) fn fail(&mut self, position: usize, failure: Failure) {
        self.close_with(position, AttemptState::Failed, self.context.now, failure);
        self.retry_or_give_way(position);
    }

    fn retry_or_give_way(&mut self, position: usize) {
        let now = self.context.now;
        let retry = &self.definition_of(position).retry;
        let is_out_of_time = self.time_out_of(position).is_some();
        let attempt = self.edit(position);
        if is_out_of_time || attempt.needs_new_definition || attempt.retries_spent >= retry.attempts
        {
            return self.follow_recovery_mode(position);
        }
        attempt.retries_spent += 1;
        attempt.sequel = Sequel::Retry {
            at: now + retry.interval,
        };
        let task = attempt.task.clone();
        let message = format!(
            "Retry {} of {} starts in {}.",
            attempt.retries_spent,
            retry.attempts,
            elapsed(retry.interval)
        );
        self.record(Severity::Info, Some(&task), message);
    }

    /// An orderly shutdown spends no attempt. What is in a transaction cannot be cut off half way.
    fn shut_down(&mut self, position: usize) {
        let now = self.context.now;
        let attempt = &self.instance.attempts[position];
        let is_in_transaction = attempt.sql.iter().any(|sql| sql.statements.transaction);
        let is_mapping = attempt.kind == TaskKind::Mapping;
        if is_mapping || attempt.kind == TaskKind::Move || is_in_transaction {
            self.close(position, AttemptState::Interrupted, now);
            let attempt = self.edit(position);
            attempt.sequel = Sequel::Again;
            let task = attempt.task.clone();
            let place = if is_mapping { " at a commit" } else { "" };
            let message = format!("Stopped{place} for a shutdown. It goes on after the restart.");
            return self.record(Severity::Info, Some(&task), message);
        }
        let work = if attempt.sql.is_some() {
            "statements"
        } else {
            "command"
        };
        let message =
            format!("Reprise shut down, and the {work} did not end within the grace period");
        let failure = Failure::new(FailureClass::RuntimeProcess, message);
        self.close_with(position, AttemptState::Interrupted, now, failure);
        if self.context.workflow.recovery == RecoveryMode::Automatic {
            self.edit(position).sequel = Sequel::Again;
            self.edit(position).revival = Some(model::RecoveryWay::Automatic);
        } else {
            self.follow_recovery_mode(position);
        }
    }

    /// The state that a person has ordered for this attempt, if any.
    pub(crate) fn ordered_end(&self, position: usize) -> Option<AttemptState> {
        match (
            &self.instance.halt,
            &self.instance.attempts[position].sequel,
        ) {
            (Some(Halt::Abort { .. }), _) => Some(AttemptState::Aborted),
            (Some(Halt::Cancel { .. }), _) | (_, Sequel::Canceled { .. }) => {
                Some(AttemptState::Canceled)
            }
            _ => None,
        }
    }

    pub(crate) fn close(&mut self, position: usize, state: AttemptState, ended_at: Timestamp) {
        let attempt = self.edit(position);
        attempt.state = state;
        attempt.ended_at = Some(ended_at);
        self.add_running_time(position, ended_at);
    }

    pub(crate) fn close_with(
        &mut self,
        position: usize,
        state: AttemptState,
        ended_at: Timestamp,
        failure: Failure,
    ) {
        self.close(position, state, ended_at);
        let attempt = self.edit(position);
        attempt.class = Some(failure.class);
        attempt.error = Some(failure.message);
        let (task, message) = (attempt.task.clone(), crate::describe::mishap(attempt));
        self.record(Severity::Error, Some(&task), message);
    }
}
