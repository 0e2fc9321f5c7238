//! `workflow` tasks. The task's attempts share one child, which they stop and recover with them.

use definition::{Child, MAX_NESTING, Scope};
use model::{
    AttemptState, Failure, FailureClass, InstanceId, InstanceState, Params, Severity, TaskKind,
};
use serde::{Deserialize, Serialize};

use crate::{
    Attempt, Awaited, Effect, Halt, Instance, Sequel, SharedCause, start_task::Unworkable,
    step::Step, tasks::Standing, wait::instance_output,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChildRecord {
    pub workflow: String,
    pub params: Params,
    /// Of the name and the parameters as the definition has them.
    pub fingerprint: String,
    /// Each pass has one child, however often its start is repeated.
    pub pass: u32,
    /// `None` until its start is known to be saved.
    pub id: Option<InstanceId>,
    /// The unfinished child of the pass before, which is aborted first.
    pub replaces: Option<InstanceId>,
    /// A person recovered the child itself, so this attempt only watches it.
    pub only_watches: bool,
    /// The same, for the task's next attempt.
    pub was_recovered: bool,
    pub lacks_approval: bool,
    /// A task whose skipped failure may have left nulls in the parameters.
    pub skipped: Option<String>,
    /// What the child ended of, if other instances may have too.
    pub outage: Option<SharedCause>,
}

/// What a child knows of the instance that runs it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    pub id: InstanceId,
    /// The workflows above the child, ending with the parent's.
    pub lineage: Vec<String>,
    /// The last attempt of the parent's task that has started or recovered it. Each does so once.
    pub attempt: u32,
    /// As in its [`ChildRecord`].
    pub skipped: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChildStop {
    Cancel { by: String },
    Abort { by: String },
    TimeUp { why: String },
}

/// The child is no longer live, or could not be started or recovered.
#[derive(Debug, Clone)]
pub struct ChildEnd {
    pub state: InstanceState,
    /// It goes on from the child's name, as in `is failed. Task load failed: ...`.
    pub cause: String,
    /// Some `human` task in it, or in a workflow that it has yet to finish, is not finished.
    pub lacks_approval: bool,
    pub outage: Option<SharedCause>,
}

impl ChildRecord {
    pub(crate) fn noun(&self) -> String {
        match self.id {
            Some(id) => format!("instance {id} of {}", self.workflow),
            None => format!("an instance of {}", self.workflow),
        }
    }
}

impl Attempt {
    pub fn child(&self) -> Option<&ChildRecord> {
        match self.awaited()? {
            Awaited::Child(child) => Some(child),
            _ => None,
        }
    }
}

impl Instance {
    /// The workflows above a child of this instance.
    pub fn lineage(&self) -> Vec<String> {
        let above = self.parent.iter().flat_map(|parent| &parent.lineage);
        above.chain([&self.workflow]).cloned().collect()
    }

    /// The task's last attempt that had a child, and whether the task was since told to start afresh.
    pub fn last_child(&self, task: &str) -> Option<(&Attempt, &ChildRecord, bool)> {
        let mut afresh = false;
        let mut attempts = self.attempts.iter().rev().filter(|it| it.task == task);
        attempts.find_map(|attempt| {
            afresh |= attempt.sequel == Sequel::Afresh;
            Some((attempt, attempt.child()?, afresh))
        })
    }
}

impl Step<'_> {
    pub(crate) fn plan_child(
        &self,
        child: &Child,
        position: usize,
        scope: &Scope,
    ) -> Result<Awaited, Unworkable> {
        let (name, lineage) = (&child.link.name, self.instance.lineage());
        if lineage.contains(name) || lineage.len() >= MAX_NESTING {
            return Err(Unworkable::of_definition(format!(
                "workflows cannot run one another in a cycle, or more than {MAX_NESTING} deep: {} → {name}",
                lineage.join(" → ")
            )));
        }
        let fingerprint = child.fingerprint().to_string();
        let task = &self.instance.attempts[position].task;
        let (pass, replaces) = match self.instance.last_child(task) {
            Some((_, earlier, false)) if earlier.fingerprint == fingerprint => {
                return Ok(Awaited::Child(ChildRecord {
                    only_watches: earlier.was_recovered,
                    was_recovered: false,
                    outage: None,
                    ..earlier.clone()
                }));
            }
            Some((_, earlier, _)) => (earlier.pass + 1, earlier.id.or(earlier.replaces)),
            None => (1, None),
        };
        let params = child.params(scope)?;
        let skipped = self.skipped_before(self.definition_of(position));
        Ok(Awaited::Child(ChildRecord {
            workflow: name.clone(),
            skipped: skipped.filter(|_| !params.is_empty()),
            outage: None,
            params,
            fingerprint,
            pass,
            id: None,
            replaces,
            only_watches: false,
            was_recovered: false,
            lacks_approval: true,
        }))
    }

    fn edit_child(&mut self, position: usize) -> &mut ChildRecord {
        match self.edit(position).wait.as_mut().map(|it| &mut it.awaited) {
            Some(Awaited::Child(child)) => child,
            _ => unreachable!("only a `workflow` task hears of a child"),
        }
    }

    pub(crate) fn child_started(&mut self, position: usize, id: InstanceId) {
        if self.instance.attempts[position]
            .child()
            .is_some_and(|it| it.id.is_none())
        {
            let child = self.edit_child(position);
            (child.id, child.replaces) = (Some(id), None);
        }
    }

    pub(crate) fn child_lost(&mut self, position: usize) {
        let child = self.edit_child(position);
        let news = format!(
            "A new instance takes the place of {}, which cannot be recovered.",
            child.noun()
        );
        child.pass += 1;
        child.replaces = child.id.take();
        let task = self.instance.attempts[position].task.clone();
        self.record(Severity::Warning, Some(&task), news);
    }

    pub(crate) fn child_stop(&self, position: usize) -> Option<ChildStop> {
        let sequel = &self.instance.attempts[position].sequel;
        match (&self.instance.halt, sequel) {
            (Some(Halt::Abort { by }), _) => Some(ChildStop::Abort {
                by: self.as_parent(by),
            }),
            (Some(Halt::Cancel { by }), _) | (_, Sequel::Canceled { by }) => {
                Some(ChildStop::Cancel {
                    by: self.as_parent(by),
                })
            }
            _ => self.lateness(position).map(|_| ChildStop::TimeUp {
                why: format!("its parent {} ran out of time", self.instance.id),
            }),
        }
    }

    fn as_parent(&self, by: &str) -> String {
        format!("{by}, through {}", self.instance.workflow)
    }

    pub(crate) fn child_ended(&mut self, position: usize, end: ChildEnd) {
        let is_on_time = self.lateness(position).is_none();
        let child = self.edit_child(position);
        child.lacks_approval = end.lacks_approval;
        child.outage = end.outage.filter(|_| is_on_time);
        let (id, message) = (child.id, format!("{} {}", child.noun(), end.cause));
        let failure = Failure::new(FailureClass::Other, message);
        let now = self.context.now;
        self.edit(position).outputs = instance_output(id);
        match (
            end.state,
            self.ordered_end(position),
            self.lateness(position),
        ) {
            (InstanceState::Completed, ..) => {
                self.finish(position, AttemptState::Completed, instance_output(id));
            }
            (_, Some(state), _) => self.leave_line(position, state),
            (_, _, Some(lateness)) => self.fail(position, lateness),
            // Nothing retries, skips or handles what a person canceled.
            (InstanceState::Canceled, ..) => {
                self.leave_line(position, AttemptState::Canceled);
                let task = self.instance.attempts[position].task.clone();
                self.record(Severity::Warning, Some(&task), format!("Its {failure}"));
                let by = id.map(|id| format!("the cancel of instance {id}"));
                self.edit(position).sequel = Sequel::Canceled {
                    by: by.unwrap_or_default(),
                };
            }
            (InstanceState::Aborted, ..) => {
                self.close_with(position, AttemptState::Failed, now, failure);
                self.follow_recovery_mode(position);
            }
            (InstanceState::Interrupted, ..) => {
                let class = FailureClass::RuntimeProcess;
                self.close_with(
                    position,
                    AttemptState::Interrupted,
                    now,
                    Failure { class, ..failure },
                );
                self.follow_recovery_mode(position);
            }
            _ => self.fail(position, failure),
        }
    }

    /// The task that the child had stopped follows it again, and no other task does.
    pub(crate) fn child_recovered(&mut self, id: InstanceId) {
        let tasks = &self.context.workflow.tasks;
        let handlers = || (0..tasks.len()).filter(|task| tasks[*task].on_failure);
        let was_stopped_by_it = |task: &usize| {
            let latest = self.latest.attempt(self.instance, *task);
            let standing = Standing::of(latest);
            latest
                .and_then(Attempt::child)
                .is_some_and(|it| it.id == Some(id))
                && !tasks[*task].on_failure
                && (standing == Standing::Waiting
                    || (standing.is_settled() && standing != Standing::Finished))
        };
        let Some(position) = (0..tasks.len())
            .find(was_stopped_by_it)
            .and_then(|it| self.latest.0[it])
        else {
            return;
        };
        let is_stopped = self.instance.state.is_stopped();
        if self.instance.halt.is_some()
            || self.instance.turn.is_some()
            || (!is_stopped && self.instance.time_out.is_some())
            || handlers().any(|task| self.standing(task).is_under_way())
        {
            return;
        }
        self.edit_child(position).was_recovered = true;
        let attempt = self.edit(position);
        (attempt.sequel, attempt.retries_spent) = (Sequel::Again, 0);
        attempt.revival = Some(model::RecoveryWay::ByHand);
        let task = attempt.task.clone();
        for handler in handlers() {
            if let Some(position) = self.latest.0[handler] {
                self.edit(position).sequel = Sequel::Afresh;
            }
        }
        if is_stopped {
            (self.instance.deadline, self.instance.time_out) = (None, None);
            self.instance.recovered_with = None;
            self.instance.recoveries = self.instance.recoveries.saturating_add(1);
            self.set_state(InstanceState::Queued);
        }
        let news = format!("Instance {id} was recovered, so task {task} goes on with it.");
        self.record(Severity::Info, Some(&task), news);
    }

    /// Those that had stopped before the instance was aborted.
    pub(crate) fn abort_children(&mut self) {
        let Some(Halt::Abort { by }) = &self.instance.halt else {
            return;
        };
        let attempts = self
            .latest
            .0
            .iter()
            .flatten()
            .map(|it| &self.instance.attempts[*it]);
        let unfinished =
            attempts.filter(|it| it.kind == TaskKind::Workflow && !it.state.is_finished());
        let children = unfinished.filter_map(|it| self.instance.last_child(&it.task));
        let effects = children.filter_map(|(_, child, _)| {
            Some(Effect::AbortChild {
                id: child.id.or(child.replaces)?,
                by: self.as_parent(by),
            })
        });
        let effects: Vec<_> = effects.collect();
        self.out.effects.extend(effects);
    }
}
