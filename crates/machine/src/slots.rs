//! An attempt that uses named connections waits in line until it has a slot of each.
//!
//! It is saved as `running` before it does anything, so one that a crash finds in line has done
//! nothing, and stays in line.

use std::collections::BTreeMap;

use model::AttemptState;

use crate::{Attempt, Effect, Hitch, Job, NodeWait, step::Step};

impl Step<'_> {
    pub(crate) fn run_or_line_up(&mut self, position: usize, job: Job) {
        let lines_up = self.context.lines_up;
        let attempt = self.edit(position);
        match attempt.connections().pop() {
            Some(connection) => {
                attempt.state = AttemptState::Waiting;
                attempt.hitch = Some(Hitch::Slot(connection));
            }
            None if lines_up => {
                attempt.state = AttemptState::Waiting;
                attempt.hitch = Some(Hitch::Node(NodeWait::Room));
            }
            None => self.run(position, job),
        }
    }

    pub(crate) fn connection_busy(&mut self, position: usize, connection: String) {
        let attempt = &self.instance.attempts[position];
        let hitch = Some(Hitch::Slot(connection));
        if attempt.state == AttemptState::Waiting && attempt.hitch != hitch {
            self.edit(position).hitch = hitch;
        }
    }

    pub(crate) fn slots_taken(&mut self, position: usize, addresses: BTreeMap<String, String>) {
        if self.instance.attempts[position].state != AttemptState::Waiting {
            return;
        }
        let (now, node) = (self.context.now, self.context.node);
        let attempt = self.edit(position);
        attempt.state = AttemptState::Running;
        attempt.hitch = None;
        attempt.started_at = now;
        node.clone_into(&mut attempt.node);
        let job = match &mut attempt.load {
            Some(load) => {
                load.addresses = addresses;
                Some(Job::Load)
            }
            None if attempt.sql.is_some() => Some(Job::Sql),
            None if attempt.moving.is_some() => Some(Job::Move),
            None => self.command_in_line(position),
        };
        if let Some(job) = job {
            self.run(position, job);
        }
    }

    fn run(&mut self, position: usize, job: Job) {
        if let Some(load) = &mut self.edit(position).load {
            load.exact = false;
        }
        self.out.effects.push(Effect::Run {
            attempt: position,
            job,
            timeout: self.definition_of(position).timeout,
        });
    }

    pub(crate) fn leave_line(&mut self, position: usize, state: AttemptState) {
        let now = self.context.now;
        let attempt = self.edit(position);
        attempt.state = state;
        attempt.ended_at = Some(now);
    }

    pub(crate) fn leave_lines(&mut self, state: AttemptState) {
        for position in 0..self.instance.attempts.len() {
            let attempt = &self.instance.attempts[position];
            // A task that runs a child ends when the child has stopped.
            let follows_child = attempt.child().is_some() && self.instance.state.is_live();
            if attempt.state == AttemptState::Waiting && !follows_child {
                self.leave_line(position, state);
            }
        }
    }
}

pub(crate) fn reason_to_wait(attempt: &Attempt) -> Option<String> {
    match (attempt.state, &attempt.hitch) {
        (AttemptState::Waiting, Some(Hitch::Slot(connection))) => Some(format!(
            "Task {} is waiting for the connection {connection}, until its max_tasks has room.",
            attempt.task
        )),
        (AttemptState::Waiting, Some(Hitch::Held { hold, .. })) => {
            Some(crate::hold::reason(&attempt.task, hold))
        }
        (AttemptState::Waiting, Some(Hitch::Node(wait))) => Some(wait.reason(&attempt.task)),
        _ => crate::wait::reason(attempt),
    }
}
