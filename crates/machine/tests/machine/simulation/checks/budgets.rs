//! A task starts again by itself only within its `retry` and the recovery settings, and nothing
//! but a person or half an hour of running refills those.

use std::{collections::HashMap, time::Duration};

use machine::{Event, Outcome, Sequel};
use model::{AttemptState, FailureClass, between};

use super::{Change, Step};

const HALF_AN_HOUR: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
struct Spent {
    retries: u32,
    /// The recovery attempts, and how long the task has run since it last failed so.
    sessions: HashMap<FailureClass, (u32, Duration)>,
}

#[derive(Default)]
pub struct Budgets(HashMap<String, Spent>);

impl Budgets {
    pub fn check(&mut self, step: &Step, changes: &[Change]) {
        if let Event::Recover { .. } = step.event {
            return self.0.clear();
        }
        for task in step.asked_again() {
            self.0.remove(task);
        }
        for change in changes {
            let attempt = change.after;
            let spent = self.0.entry(attempt.task.clone()).or_default();
            if change.starts() {
                check_is_paid_for(step, change);
            }
            if change.ends() {
                let ran = between(attempt.started_at, attempt.ended_at.unwrap());
                spent.sessions.retain(|_, (_, ran_well)| {
                    *ran_well += ran;
                    *ran_well < HALF_AN_HOUR
                });
            }
            let goes_again = attempt.sequel == Sequel::Again
                && change.before.is_none_or(|it| it.sequel != Sequel::Again);
            match (&step.event, attempt.class) {
                _ if !goes_again => {}
                (Event::ChildRecovered(_), _) if attempt.child().is_some() => {
                    *spent = Spent::default()
                }
                (
                    Event::TaskEnded {
                        outcome: Outcome::ShutDown | Outcome::Stopped,
                        ..
                    },
                    _,
                ) if change.ends() => {}
                // Its next attempt does nothing but say so.
                _ if step.after.time_out.is_some() && !change.node.is_handler => {}
                (_, Some(class)) => spent.charge(step, change, class),
                (_, None) => {}
            }
        }
    }
}

fn check_is_paid_for(step: &Step, change: &Change) {
    let task = &change.after.task;
    let mut earlier = step.after.attempts[..change.position].iter();
    let sequel = earlier.rfind(|it| it.task == *task).map(|it| &it.sequel);
    assert!(
        matches!(sequel, None | Some(Sequel::Again | Sequel::Afresh)),
        "{task} started again outside its budget"
    );
}

impl Spent {
    fn charge(&mut self, step: &Step, change: &Change, class: FailureClass) {
        let (task, node) = (&change.after.task, change.node);
        let is_own_failure = change.after.state == AttemptState::Failed || node.skips;
        if is_own_failure && class != FailureClass::TrackingDatabase && self.retries < node.retries
        {
            self.retries += 1;
            return;
        }
        let (used, ran_well) = self.sessions.entry(class).or_default();
        (*used, *ran_well) = (*used + 1, Duration::ZERO);
        assert!(
            step.version.graph.recovery == "automatic" && *used <= step.settings.attempts[class],
            "{task} went over its budget, with recovery attempt {used} for {class}"
        );
    }
}
