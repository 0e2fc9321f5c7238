//! A task starts after its predecessors and its own last attempt, finishes once unless it is asked
//! again, and gets past an approval only by an approver's yes.

use std::collections::BTreeSet;

use machine::{Event, Sequel};
use model::{AttemptState, InstanceState, TaskKind, Verdict};

use super::{Change, Step};

#[derive(Default)]
pub struct Order {
    finished: BTreeSet<String>,
    /// Approvals that were asked for, and have had no yes since.
    owed: BTreeSet<String>,
}

impl Order {
    pub fn check(&mut self, step: &Step, changes: &[Change]) {
        for task in step.asked_again() {
            self.finished.remove(task);
        }
        for change in changes {
            if change.starts() {
                self.check_start(step, change);
            }
            let was_passed_over = change
                .before
                .is_some_and(|it| it.sequel == Sequel::PassedOver);
            let passes_over = change.after.sequel == Sequel::PassedOver && !was_passed_over;
            if passes_over {
                check_skip(step, change);
            }
            if passes_over || (change.ends() && change.after.state.is_finished()) {
                self.finish(step, change);
            }
        }
        if step.after.state == InstanceState::Completed {
            let mut main = step.version.graph.nodes.iter().filter(|it| !it.is_handler);
            assert!(
                main.all(|it| self.finished.contains(&it.name)),
                "it completed with only {:?} finished",
                self.finished
            );
            assert!(
                self.owed.is_empty(),
                "it completed with no approval of {:?}",
                self.owed
            );
        }
    }

    fn check_start(&mut self, step: &Step, change: &Change) {
        let (task, node) = (&change.after.task, change.node);
        let earlier = &step.after.attempts[..change.position];
        let last_of = |task: &String| earlier.iter().rfind(|it| it.task == *task);
        assert!(
            last_of(task).is_none_or(|it| !it.state.is_live()),
            "{task} started beside its earlier attempt"
        );
        assert_eq!(
            change.after.number,
            last_of(task).map_or(1, |it| it.number + 1)
        );
        assert!(
            !self.finished.contains(task),
            "{task} had finished, and ran again"
        );
        for before in &node.after {
            let has_ended = match node.is_handler {
                true => last_of(before).is_some(),
                false => self.finished.contains(before),
            };
            assert!(has_ended, "{task} started before {before}");
        }
        assert!(
            !node.is_handler || earlier.iter().any(|it| it.class.is_some()),
            "the handler {task} started with no failure"
        );
        if change.after.approval().is_some() {
            self.owed.insert(task.clone());
        }
    }

    fn finish(&mut self, step: &Step, change: &Change) {
        let task = &change.after.task;
        let is_approved = matches!(
            &step.event,
            Event::Decide { by, verdict: Verdict::Approved, request, .. }
                if by == "approver" && request.task.as_ref() == Some(task)
        );
        let needs_approval = self.owed.remove(task)
            || (change.after.kind == TaskKind::Human
                && change.after.state != AttemptState::Skipped);
        assert!(
            is_approved || !needs_approval,
            "the approval {task} was skipped"
        );
        self.finished.insert(task.clone());
    }
}

fn check_skip(step: &Step, change: &Change) {
    let name = &change.after.task;
    let is_by_hand = matches!(&step.event, Event::Skip { task, .. } if task == name);
    assert!(
        is_by_hand || change.node.skips,
        "nobody asked to skip {name}"
    );
    assert!(
        change.after.child().is_none_or(|it| !it.lacks_approval),
        "an approval in the child of {name} was skipped"
    );
}
