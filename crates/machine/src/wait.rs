//! Tasks that wait: for files, for another workflow, for a person or for a child.
//!
//! Such an attempt is `waiting` from its start to its end, and no process runs it, so a crash does
//! nothing to it. Each transition says what is to be watched for, and any owner can do that.

use std::{collections::BTreeMap, time::Duration};

use definition::{EvalError, Scope, Value, Wait};
use model::{Approval, AttemptState, Failure, FailureClass, InstanceId, Timestamp, elapsed, utc};
use serde::{Deserialize, Serialize};

use crate::{Attempt, ChildEnd, ChildRecord, ChildStop, step::Step, tasks::Standing};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitRecord {
    /// The earlier of the task's and the instance's time limits.
    pub until: Option<Timestamp>,
    pub awaited: Awaited,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Awaited {
    Files {
        pattern: String,
        stable_for: Duration,
    },
    /// To complete for the instance's date.
    Workflow(String),
    Approval(Approval),
    Child(ChildRecord),
    /// Word that `workflow` asks for no approval, so that a `when` which may be false only for the
    /// failure of `skipped` can leave it out.
    Clearance {
        workflow: String,
        skipped: String,
    },
}

/// An attempt whose [`Awaited`] must be watched for, until an [`Arrival`] is reported.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Watch {
    pub attempt: usize,
    /// What its child is to be told. Telling it twice does no harm.
    pub stop: Option<ChildStop>,
}

#[derive(Debug, Clone)]
pub enum Arrival {
    /// Sorted, and whole.
    Files(Vec<String>),
    /// This instance of the awaited workflow has completed.
    Completed(InstanceId),
    ChildStarted(InstanceId),
    /// The child can never go on, so another must take its place.
    ChildLost,
    ChildEnded(ChildEnd),
    /// The answer to an [`Awaited::Clearance`].
    Cleared,
    Failed(Failure),
}

impl Awaited {
    pub(crate) fn of(wait: &Wait, scope: &Scope) -> Result<Self, EvalError> {
        Ok(match wait {
            Wait::Files {
                pattern,
                stable_for,
            } => Self::Files {
                pattern: pattern.render_name(scope)?,
                stable_for: *stable_for,
            },
            Wait::Workflow(link) => Self::Workflow(link.name.clone()),
        })
    }

    /// It goes on from "waiting for".
    fn noun(&self) -> String {
        match self {
            Self::Files { pattern, .. } => format!("a whole file at {pattern}"),
            Self::Workflow(name) => format!("{name} to complete for the same date"),
            Self::Approval(approval) => format!("approval by {}", approval.deciders()),
            Self::Child(child) => child.noun(),
            Self::Clearance { workflow, .. } => format!("a look for approvals in {workflow}"),
        }
    }
}

impl Attempt {
    pub fn awaited(&self) -> Option<&Awaited> {
        self.wait.as_ref().map(|wait| &wait.awaited)
    }

    pub(crate) fn is_overdue(&self, now: Timestamp) -> bool {
        let until = self.wait.as_ref().and_then(|wait| wait.until);
        until.is_some_and(|until| until <= now)
    }
}

pub(crate) fn reason(attempt: &Attempt) -> Option<String> {
    let wait = attempt.wait.as_ref().filter(|_| attempt.state.is_live())?;
    let limit = match wait.until {
        Some(until) => format!("until {}", utc(until)),
        None => "with no time limit".to_owned(),
    };
    let (task, noun) = (&attempt.task, wait.awaited.noun());
    Some(format!("Task {task} is waiting for {noun}, {limit}."))
}

pub(crate) fn file_outputs(files: Vec<String>) -> BTreeMap<String, Value> {
    BTreeMap::from([
        ("count".into(), files.len().into()),
        ("file".into(), files.first().cloned().into()),
        ("files".into(), files.into()),
    ])
}

pub(crate) fn instance_output(id: Option<InstanceId>) -> BTreeMap<String, Value> {
    BTreeMap::from([("instance".into(), id.map(String::from).into())])
}

impl Step<'_> {
    /// When a wait that the attempt at `position` begins now must end.
    pub(crate) fn end_of_wait(&self, position: usize) -> Option<Timestamp> {
        let task = self.definition_of(position);
        let own = task.timeout.map(|timeout| self.context.now + timeout);
        let of_instance = self.instance.deadline.filter(|_| !task.on_failure);
        own.into_iter().chain(of_instance).min()
    }

    pub(crate) fn begin_wait(&mut self, position: usize, awaited: Awaited) {
        let until = self.end_of_wait(position);
        let attempt = self.edit(position);
        attempt.state = AttemptState::Waiting;
        attempt.wait = Some(Box::new(WaitRecord { until, awaited }));
    }

    pub(crate) fn arrived(&mut self, position: usize, arrival: Arrival) {
        if Standing::of(self.instance.attempts.get(position)) != Standing::Awaiting {
            return;
        }
        let completed = AttemptState::Completed;
        match arrival {
            Arrival::Files(files) => self.finish(position, completed, file_outputs(files)),
            Arrival::Completed(id) => self.finish(position, completed, instance_output(Some(id))),
            Arrival::ChildStarted(id) => self.child_started(position, id),
            Arrival::ChildLost => self.child_lost(position),
            Arrival::ChildEnded(end) => self.child_ended(position, end),
            Arrival::Cleared => {
                let attempt = self.edit(position);
                (attempt.hitch, attempt.wait) = (None, None);
                self.finish(position, AttemptState::Skipped, BTreeMap::new());
            }
            Arrival::Failed(failure) => self.fail(position, failure),
        }
    }

    /// A child is told to stop instead, and its task ends when it has.
    pub(crate) fn fail_overdue_waits(&mut self) {
        for position in self.attempts_that_are(Standing::Awaiting) {
            let attempt = &self.instance.attempts[position];
            if attempt.child().is_none()
                && let Some(failure) = self.lateness(position)
            {
                self.fail(position, failure);
            }
        }
    }

    /// Set once the waiting attempt is out of time.
    pub(crate) fn lateness(&self, position: usize) -> Option<Failure> {
        let attempt = &self.instance.attempts[position];
        let lead = match self.time_out_of(position) {
            Some(why) => why.to_owned(),
            None if attempt.is_overdue(self.context.now) => {
                let timeout = self.definition_of(position).timeout?;
                format!("it ran past its timeout of {}", elapsed(timeout))
            }
            None => return None,
        };
        let message = format!("{lead}, waiting for {}", attempt.awaited()?.noun());
        Some(Failure::new(FailureClass::Other, message))
    }

    /// Returns when the next wait ends. While no task may go on, only orders to stop are passed on.
    pub(crate) fn watch(&mut self, may_go_on: bool) -> Option<Timestamp> {
        let mut ends = Vec::new();
        for position in self.attempts_that_are(Standing::Awaiting) {
            let attempt = &self.instance.attempts[position];
            let stop = attempt.child().and_then(|_| self.child_stop(position));
            ends.extend(attempt.wait.as_ref().and_then(|wait| wait.until));
            if attempt.approval().is_none() && (may_go_on || stop.is_some()) {
                let attempt = position;
                self.out.watches.push(Watch { attempt, stop });
            }
        }
        let ends = ends.into_iter();
        ends.filter(|end| may_go_on && *end > self.context.now)
            .min()
    }
}
