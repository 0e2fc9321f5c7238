//! All that is known about an instance. The store keeps these types as JSON, so a new field
//! needs a default, and a renamed one needs a migration.

use std::collections::{BTreeMap, BTreeSet};

use definition::Value;
use model::{
    AttemptState, Date, FailureClass, InstanceId, InstanceState, Params, Progress, Rows, TaskKind,
    Timestamp, VersionId,
};
use serde::{Deserialize, Serialize};

use crate::FailureSession;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    pub id: InstanceId,
    pub workflow: String,
    pub version: VersionId,
    pub params: Params,
    pub date: Date,
    pub started_by: String,
    pub state: InstanceState,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub recoveries: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub halt: Option<Halt>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sessions: Vec<FailureSession>,
    /// Tasks that raised an alert and have not recovered since.
    #[serde(default, skip_serializing_if = "is_default")]
    pub troubled: BTreeSet<String>,
    /// A server took it over from a dead `run`, and no `run` has reported its end since.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreported: bool,
    /// In the order that they started. Each is a row of its own in the store.
    #[serde(skip)]
    pub attempts: Vec<Attempt>,
}

/// A person's order to stop the whole instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    Cancel { by: String },
    Abort { by: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub task: String,
    pub kind: TaskKind,
    pub number: u32,
    pub state: AttemptState,
    pub node: String,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub class: Option<FailureClass>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<String>,
    /// The definition itself is at fault, so running it again would fail the same way.
    #[serde(default, skip_serializing_if = "is_default")]
    pub needs_new_definition: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub outputs: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub load: Option<LoadRecord>,
    /// How much of the task's own `retry` is used up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries_spent: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sequel: Sequel,
}

/// What follows a task's latest attempt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sequel {
    /// Nothing: the attempt speaks for its task.
    #[default]
    Stands,
    /// A person canceled the task, while it ran or while it waited.
    Canceled { by: String },
    /// The task's own `retry`.
    Retry { at: Timestamp },
    /// A wait under the recovery settings. Its end is never stored, so that edits apply at once.
    Recovery,
    /// The task goes on as soon as it may.
    Again,
    /// The task is as if it had never run, so its `when` is decided anew.
    Afresh,
}

/// Where an attempt of a mapping wrote, and the store's copy of what it committed there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadRecord {
    /// Attempts of one pass share a checkpoint. Running a finished mapping again starts a new pass.
    pub pass: u32,
    pub url: String,
    pub login: Option<String>,
    pub table: String,
    pub rows: Rows,
    pub progress: Option<Progress>,
    /// Nothing can have been committed beyond `rows`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exact: bool,
}

impl Instance {
    pub fn queued(
        id: InstanceId,
        workflow: String,
        version: VersionId,
        params: Params,
        date: Date,
        started_by: String,
        now: Timestamp,
    ) -> Self {
        Self {
            id,
            workflow,
            version,
            params,
            date,
            started_by,
            state: InstanceState::Queued,
            created_at: now,
            started_at: None,
            ended_at: None,
            recoveries: 0,
            halt: None,
            sessions: Vec::new(),
            troubled: BTreeSet::new(),
            unreported: false,
            attempts: Vec::new(),
        }
    }

    /// The latest attempt of `task` that reached for a target.
    pub fn latest_load(&self, task: &str) -> Option<(&Attempt, &LoadRecord)> {
        let mut of_task = self.attempts.iter().rev().filter(|a| a.task == task);
        of_task.find_map(|attempt| Some((attempt, attempt.load.as_ref()?)))
    }

    /// What attempts `1..=through` of `task` committed in one pass.
    pub fn rows_of_pass(&self, task: &str, pass: u32, through: u32) -> Rows {
        self.attempts
            .iter()
            .filter(|attempt| attempt.task == task && attempt.number <= through)
            .filter_map(|attempt| attempt.load.as_ref())
            .filter(|load| load.pass == pass)
            .map(|load| load.rows)
            .sum()
    }

    /// Positions of the attempts that left a load unfinished, one for each task.
    pub fn unfinished_loads(&self) -> impl Iterator<Item = usize> {
        (0..self.attempts.len()).filter(|&position| {
            let attempt = &self.attempts[position];
            attempt.load.is_some()
                && attempt.state != AttemptState::Completed
                && self
                    .latest_load(&attempt.task)
                    .is_some_and(|(latest, _)| latest.number == attempt.number)
        })
    }

    /// Whether the target may hold more from `task` than the store knows.
    pub fn counts_may_lag(&self, task: &str) -> bool {
        let of_task = self.attempts.iter().filter(|attempt| attempt.task == task);
        of_task
            .filter_map(|attempt| attempt.load.as_ref())
            .any(|load| !load.exact)
    }

    /// The rows that an unfinished load of `task` has committed.
    pub fn rows_part_done(&self, task: &str) -> Rows {
        match self.latest_load(task) {
            Some((attempt, load)) if attempt.state != AttemptState::Completed => {
                self.rows_of_pass(task, load.pass, attempt.number)
            }
            _ => Rows::default(),
        }
    }
}
