//! A state is true, a final one stays, and only a person revives what has stopped or was canceled.

use std::collections::BTreeSet;

use machine::{Event, Instance, Sequel};
use model::{AttemptState, InstanceState};

use super::{Change, Step};

#[derive(Default)]
pub struct States {
    is_canceled: bool,
    is_aborted: bool,
    canceled_tasks: BTreeSet<String>,
}

impl States {
    pub fn check(&mut self, before: &Instance, step: &Step, changes: &[Change]) {
        let (was, is) = (before.state, step.after.state);
        let mut is_by_hand = true;
        match &step.event {
            Event::Recover { .. } => (self.is_canceled, self.canceled_tasks) = Default::default(),
            Event::Skip { .. } => {
                self.is_canceled = false;
                self.forgive(step.asked_again());
            }
            Event::ChildRecovered(id) => {
                let parents = before.attempts.iter();
                let parents = parents.filter(|it| it.child().is_some_and(|it| it.id == Some(*id)));
                self.forgive(parents.map(|it| it.task.as_str()).chain(step.asked_again()));
            }
            Event::AwaitTurn { .. } => {}
            Event::Abort { .. } => self.is_aborted = true,
            Event::Cancel { .. } if was.is_live() => (self.is_canceled, is_by_hand) = (true, false),
            Event::CancelTask { task, .. } => _ = self.canceled_tasks.insert(task.clone()),
            _ => is_by_hand = false,
        }
        assert!(
            was == is || was.is_live() || (was.is_stopped() && is_by_hand),
            "an instance that was {was} became {is}"
        );
        for change in changes {
            let (task, new) = (&change.after.task, change.after);
            if let Some(old) = change.before.filter(|it| !it.state.is_live()) {
                assert_eq!(
                    (old.state, old.ended_at, &old.outputs, &old.error),
                    (new.state, new.ended_at, &new.outputs, &new.error),
                    "the end of {task} was overwritten"
                );
            }
            let is_barred =
                self.is_canceled || self.is_aborted || self.canceled_tasks.contains(task);
            let begins_work = new.state == AttemptState::Running
                && change
                    .before
                    .is_none_or(|it| it.state != AttemptState::Running);
            assert!(
                !(is_barred && (change.starts() || begins_work)),
                "{task} started after a cancel or an abort"
            );
            assert!(
                !(begins_work && before.time_out.is_some() && !change.node.is_handler),
                "{task} started with no time left"
            );
        }
        if !is.is_live() {
            self.check_end(&step.after);
        }
    }

    fn forgive<'a>(&mut self, tasks: impl IntoIterator<Item = &'a str>) {
        for task in tasks {
            self.canceled_tasks.remove(task);
        }
    }

    fn check_end(&self, instance: &Instance) {
        let any = |state| instance.attempts.iter().any(|it| it.state == state);
        let stands = |state| {
            let mut attempts = instance.attempts.iter();
            attempts.any(|it| it.state == state && it.sequel == Sequel::Stands)
        };
        let is_true = match instance.state {
            InstanceState::Aborted => true,
            _ if self.is_aborted => false,
            InstanceState::Canceled => true,
            _ if self.is_canceled => false,
            InstanceState::Failed => stands(AttemptState::Failed),
            InstanceState::Interrupted => stands(AttemptState::Interrupted),
            _ => true,
        };
        assert!(
            is_true && !any(AttemptState::Running) && !any(AttemptState::Waiting),
            "it is not true that the instance is {}",
            instance.state
        );
    }
}
