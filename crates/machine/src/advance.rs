//! After every event: start what can start, and work out the instance's state.

use std::collections::BTreeSet;

use model::InstanceState;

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
        }
        let may_start = may_go_on && !self.context.runner_is_off;
        if may_start && self.instance.halt.is_none() {
            while self.start_ready_tasks() {}
            self.out.wants_slots = self.attempts_that_are(Standing::InLine);
        }
        let end_of_wait = self.watch(may_go_on);
        let state = self.present_state();
        self.set_state(state);
        let reminder = self.remind_of_holds();
        let retries = self.attempts_that_are(Standing::Waiting).into_iter();
        let retries = retries
            .filter_map(|position| retry_due(&self.instance.attempts[position], self.policy()))
            .filter(|_| may_start);
        let deadline = deadline.filter(|_| self.instance.state.is_live());
        let limits = deadline.into_iter().chain(end_of_wait).chain(reminder);
        self.out.wake_at = retries.chain(self.next_session_end()).chain(limits).min();
    }

    /// Returns whether any task started. One that ends on the spot can make others ready.
    fn start_ready_tasks(&mut self) -> bool {
        let handlers_due = self.handlers_are_due();
        let mut due: BTreeSet<_> = self.agenda().tasks_that_are(Standing::Waiting).collect();
        due.retain(|task| self.wait_is_over(*task));
        let mut from = 0;
        loop {
            let retry = due.range(from..).next().copied();
            let ready = self.next_ready(from, handlers_due);
            let Some(task) = ready.into_iter().chain(retry).min() else {
                return from > 0;
            };
            self.start_task(task);
            if self.instance.halt.is_some() {
                // It was a `terminate` task.
                return false;
            }
            from = task + 1;
        }
    }

    /// Handlers are a definition's last tasks, so here and below the first one found tells all.
    fn next_ready(&mut self, from: usize, handlers_due: bool) -> Option<usize> {
        let tasks = &self.context.workflow.tasks;
        let next = self.agenda().next_unblocked(from);
        next.filter(|task| handlers_due || !tasks[*task].on_failure)
    }

    fn any_main(&mut self, standing: Standing) -> bool {
        let tasks = &self.context.workflow.tasks;
        let first = self.agenda().tasks_that_are(standing).next();
        first.is_some_and(|task| !tasks[task].on_failure)
    }

    fn any(&mut self, standing: Standing) -> bool {
        self.agenda().tasks_that_are(standing).next().is_some()
    }

    fn wait_is_over(&self, task: usize) -> bool {
        let latest = self.latest.attempt(self.instance, task);
        latest
            .and_then(|attempt| retry_due(attempt, self.policy()))
            .is_some_and(|due| due <= self.context.now)
    }

    /// Whether any task but a handler is under way, or could start.
    pub(crate) fn has_main_work(&mut self) -> bool {
        Standing::UNDER_WAY.into_iter().any(|it| self.any_main(it))
            || self.next_ready(0, false).is_some()
    }

    fn handlers_are_due(&mut self) -> bool {
        (self.any_main(Standing::Failed) || self.any_main(Standing::Interrupted))
            && !self.has_main_work()
    }

    fn present_state(&mut self) -> InstanceState {
        if self.any(Standing::Running) {
            return InstanceState::Running;
        }
        let awaits = self.any(Standing::Awaiting);
        match self.instance.halt {
            // A child has yet to stop.
            Some(_) if awaits => return self.instance.state,
            Some(Halt::Abort { .. }) => return InstanceState::Aborted,
            Some(Halt::Cancel { .. }) => return InstanceState::Canceled,
            None => {}
        }
        let handlers_due = self.handlers_are_due();
        if self.instance.state == InstanceState::Queued {
            InstanceState::Queued
        } else if self.next_ready(0, handlers_due).is_some() {
            match self.context.runner_is_off {
                true => InstanceState::Waiting,
                false => InstanceState::Running,
            }
        } else if awaits || self.any(Standing::Waiting) || self.any(Standing::InLine) {
            InstanceState::Waiting
        } else if self.any_main(Standing::Failed) {
            InstanceState::Failed
        } else if self.any_main(Standing::Interrupted) {
            InstanceState::Interrupted
        } else if self.any(Standing::Canceled) {
            InstanceState::Canceled
        } else {
            InstanceState::Completed
        }
    }
}
