//! A `when` that was decided stands, and a task sees the values that its predecessors gave.

use std::collections::BTreeMap;

use machine::{Effect, Event, Hitch, Job, Outcome};
use model::{AttemptState, TaskKind};

use super::{Change, Step};

#[derive(Default)]
pub struct Values {
    /// The tasks whose `when` has been true. False once it may, but need not, be decided anew.
    decided: BTreeMap<String, bool>,
    given: BTreeMap<String, String>,
}

impl Values {
    pub fn check(&mut self, step: &Step, changes: &[Change]) {
        for task in step.asked_again() {
            self.given.remove(task);
            if let Event::Recover { .. } = step.event {
                self.decided.remove(task);
            } else {
                self.decided
                    .entry(task.to_owned())
                    .and_modify(|it| *it = false);
            }
        }
        for change in changes {
            if change.starts() {
                self.check_when(step, change);
                self.check_environment(step, change);
            }
            if change.ends() && change.after.state == AttemptState::Completed {
                let value = match (&step.event, change.after.kind) {
                    (_, TaskKind::Assignment) => &step.variables["stamp"],
                    (
                        Event::TaskEnded {
                            outcome: Outcome::Completed { outputs },
                            ..
                        },
                        TaskKind::Command,
                    ) => &outputs["stamp"],
                    _ => continue,
                };
                self.given.insert(change.after.task.clone(), value.clone());
            }
        }
    }

    fn check_when(&mut self, step: &Step, change: &Change) {
        let (task, attempt) = (&change.after.task, change.after);
        let is_true =
            !change.node.has_when || step.variables.get("flag").is_some_and(|it| it == "on");
        let decided = self.decided.remove(task);
        if attempt.state == AttemptState::Skipped || attempt.hitch == Some(Hitch::When) {
            assert!(
                decided != Some(true),
                "the `when` of {task} was decided again"
            );
            assert!(
                !is_true || attempt.state != AttemptState::Skipped,
                "{task} was left out"
            );
        } else {
            // What may need an approval asks for it, where its `when` is not to be trusted.
            let may_ask = matches!(attempt.kind, TaskKind::Human | TaskKind::Workflow);
            assert!(
                is_true || decided.is_some() || may_ask,
                "{task} ran against its `when`"
            );
            self.decided.insert(task.clone(), true);
        }
    }

    fn check_environment(&self, step: &Step, change: &Change) {
        for effect in &step.effects {
            if let Effect::Run {
                attempt,
                job: Job::Command { env, .. },
                ..
            } = effect
                && *attempt == change.position
                && let Some((giver, _)) = &change.node.reads
            {
                let given = self.given.get(giver).map_or("nothing", String::as_str);
                assert_eq!(env[0].1, given, "{} saw a wrong value", change.after.task);
            }
        }
    }
}
