//! An instance's `timeout`. Once it has run out, only the `on_failure` tasks run.

use model::{Failure, FailureClass, InstanceState, Severity, TaskKind, Timestamp, elapsed};

use crate::{Sequel, Urgency, step::Step, tasks::Standing};

impl Step<'_> {
    /// Does nothing if the clock is running already.
    pub(crate) fn start_clock(&mut self) {
        let limit = self.context.workflow.timeout;
        let deadline = limit.map(|limit| self.context.now + limit);
        self.instance.deadline = self.instance.deadline.or(deadline);
    }

    /// Returns the deadline, if it is still ahead.
    pub(crate) fn keep_deadline(&mut self) -> Option<Timestamp> {
        let deadline = self.instance.deadline?;
        if deadline > self.context.now {
            return Some(deadline);
        }
        let limit = elapsed(self.context.workflow.timeout?);
        self.time_up(format!("the instance ran past its timeout of {limit}"));
        None
    }

    pub(crate) fn time_up(&mut self, why: String) {
        if self.instance.state == InstanceState::Queued {
            // It has no turn in which a task could fail.
            let canceled = self.cancel("its parent's timeout".into());
            return canceled.expect("a queued instance is live");
        }
        let tasks = &self.context.workflow.tasks;
        let main = || (0..tasks.len()).filter(|task| !tasks[*task].on_failure);
        if !self.instance.state.is_live()
            || self.instance.time_out.is_some()
            || !self.has_main_work()
        {
            return;
        }
        self.record(Severity::Error, None, format!("Out of time: {why}."));
        self.instance.time_out = Some(why);
        for task in main() {
            let Some(position) = self.latest.0[task] else {
                continue;
            };
            match self.standing(task) {
                // A command is given a moment to clean up. A database rolls back by itself.
                Standing::Running if tasks[task].kind() == TaskKind::Command => {
                    self.stop(position, Urgency::Gently);
                }
                Standing::Running => self.stop(position, Urgency::Now),
                Standing::InLine => self.fail_out_of_time(position),
                // Its next attempt fails as it starts, and says why.
                Standing::Waiting => self.edit(position).sequel = Sequel::Again,
                _ => {}
            }
        }
    }

    /// Why the attempt's task has no time left, if it has none.
    pub(crate) fn time_out_of(&self, position: usize) -> Option<&str> {
        let why = self.instance.time_out.as_deref();
        why.filter(|_| !self.definition_of(position).on_failure)
    }

    pub(crate) fn fail_out_of_time(&mut self, position: usize) {
        let why = self.instance.time_out.clone().unwrap_or_default();
        self.fail(position, Failure::new(FailureClass::Other, why));
    }
}
