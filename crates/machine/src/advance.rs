//! After every event: start what can start, and work out the instance's state.

use model::{AttemptState, InstanceState};

use crate::{Halt, failure_session::retry_due, step::Step, tasks::Standing};

impl Step<'_> {
    pub(crate) fn advance(&mut self) {
        if !self.instance.state.is_live() || self.awaits_turn() {
            return;
        }
        self.end_quiet_sessions();
        self.give_up_spent_waits();
        let admitted = self.instance.state != InstanceState::Queued;
        let may_go_on = admitted && self.context.may_start_tasks;
        let deadline = may_go_on.then(|| self.keep_deadline()).flatten();
        if may_go_on && self.instance.halt.is_none() {
            self.fail_overdue_waits();
            while self.start_ready_tasks() {}
            self.out.wants_slots = self.attempts_that_are(Standing::InLine);
        }
        let end_of_wait = self.watch(may_go_on);
        self.set_state(self.present_state());
        let reminder = self.remind_of_holds();
        let retries = self.attempts_that_are(Standing::Waiting).into_iter();
        let retries = retries
            .filter_map(|position| retry_due(&self.instance.attempts[position], self.policy()))
            .filter(|_| may_go_on);
        let deadline = deadline.filter(|_| self.instance.state.is_live());
        let limits = deadline.into_iter().chain(end_of_wait).chain(reminder);
        self.out.wake_at = retries.chain(self.next_session_end()).chain(limits).min();
    }

    /// Returns whether any task started. One that ends on the spot can make others ready.
    fn start_ready_tasks(&mut self) -> bool {
        let handlers_due = self.handlers_are_due();
        let mut started = false;
        for task in 0..self.context.workflow.tasks.len() {
            if self.instance.halt.is_some() {
                // A `terminate` task has just run.
                return false;
            }
            if self.is_ready(task, handlers_due) || self.wait_is_over(task) {
                self.start_task(task);
                started = true;
            }
        }
        started
    }

    pub(crate) fn is_ready(&self, task: usize, handlers_due: bool) -> bool {
        let definition = &self.context.workflow.tasks[task];
        let mut before = definition.after.iter().map(|&task| self.standing(task));
        self.standing(task) == Standing::Pending
            && if definition.on_failure {
                // A clean-up that fails must not keep the next handler from paging someone.
                handlers_due && before.all(Standing::is_settled)
            } else {
                before.all(|standing| standing == Standing::Finished)
            }
    }

    fn wait_is_over(&self, task: usize) -> bool {
        let latest = self.latest.attempt(self.instance, task);
        latest
            .and_then(|attempt| retry_due(attempt, self.policy()))
            .is_some_and(|due| due <= self.context.now)
    }

    fn handlers_are_due(&self) -> bool {
        let workflow = self.context.workflow;
        let is_busy = |task| self.standing(task).is_under_way() || self.is_ready(task, false);
        self.latest.culprit(self.instance, workflow).is_some()
            && !(0..workflow.tasks.len())
                .any(|task| !workflow.tasks[task].on_failure && is_busy(task))
    }

    fn present_state(&self) -> InstanceState {
        let workflow = self.context.workflow;
        let tasks = || 0..workflow.tasks.len();
        let any = |standing| tasks().any(|task| self.standing(task) == standing);
        if any(Standing::Running) {
            return InstanceState::Running;
        }
        match self.instance.halt {
            // A child has yet to stop.
            Some(_) if any(Standing::Awaiting) => return self.instance.state,
            Some(Halt::Abort { .. }) => return InstanceState::Aborted,
            Some(Halt::Cancel { .. }) => return InstanceState::Canceled,
            None => {}
        }
        let handlers_due = self.handlers_are_due();
        if self.instance.state == InstanceState::Queued {
            InstanceState::Queued
        } else if tasks().any(|task| self.is_ready(task, handlers_due)) {
            InstanceState::Running
        } else if any(Standing::Waiting) || any(Standing::InLine) || any(Standing::Awaiting) {
            InstanceState::Waiting
        } else if let Some(culprit) = self.latest.culprit(self.instance, workflow) {
            match culprit.state {
                AttemptState::Interrupted => InstanceState::Interrupted,
                _ => InstanceState::Failed,
            }
        } else if any(Standing::Canceled) {
            InstanceState::Canceled
        } else {
            InstanceState::Completed
        }
    }
}
