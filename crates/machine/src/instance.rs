//! All that is known about an instance. The store keeps these types as JSON, so a new field
//! needs a default, and a renamed one needs a migration.

use std::collections::{BTreeMap, BTreeSet};

use definition::Value;
use model::{
    AttemptState, DatabaseName, Date, FailureClass, InstanceId, InstanceState, Params, Statements,
    TaskKind, Timestamp, VersionId,
};
use serde::{Deserialize, Serialize};

use crate::{FailureSession, LoadRecord, agenda::Memo};

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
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
    /// The tick that it runs for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scheduled_at: Option<Timestamp>,
    pub state: InstanceState,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub recoveries: u32,
    /// Skips that let it go on count too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recoveries_by_hand: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub turn: Option<Box<crate::Turn>>,
    /// The instance that it still waited for when a person ended its wait for a turn.
    #[serde(default, skip_serializing_if = "is_default")]
    pub left_behind: Option<InstanceId>,
    /// The choices of the recovery that it runs under, which hold for its children too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recovered_with: Option<Box<model::RecoverRequest>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub skips: Vec<model::Skip>,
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
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<Box<crate::Parent>>,
    /// When the workflow's `timeout` runs out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deadline: Option<Timestamp>,
    /// Why it has no time left.
    #[serde(default, skip_serializing_if = "is_default")]
    pub time_out: Option<String>,
    /// In the order that they started. Each is a row of its own in the store. Once an event has
    /// been applied, only the machine may change them.
    #[serde(skip)]
    pub attempts: Vec<Attempt>,
    #[serde(skip)]
    pub memo: Memo,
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
    pub hitch: Option<Hitch>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub outputs: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub load: Option<Box<LoadRecord>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sql: Option<Box<SqlRecord>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wait: Option<Box<crate::WaitRecord>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub moving: Option<Box<crate::MoveRecord>>,
    /// How much of the task's own `retry` is used up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries_spent: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sequel: Sequel,
    /// What set its task going again after it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revival: Option<model::RecoveryWay>,
}

/// Why an attempt has not begun its work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hitch {
    /// Its `when` could not be evaluated, or not be trusted, so the next attempt decides it.
    When,
    Template,
    /// It has no slot of this connection.
    Slot(String),
    Node(crate::NodeWait),
    /// One of its connections is held.
    Held {
        hold: Box<model::Hold>,
        reminded: bool,
    },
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
    /// Its failure is skipped, and the task's followers run.
    PassedOver,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SqlRecord {
    /// Attempts of one pass share a checkpoint, so only one of them takes effect.
    pub pass: u32,
    pub statements: Statements<DatabaseName>,
    /// Set once it has completed.
    pub rows: Option<u64>,
}

impl Attempt {
    /// Those that it needs a slot of. A capture with no end would never give one back.
    pub fn limiting_connections(&self) -> Vec<String> {
        match self.load.as_ref().map(|load| &load.mapping.source) {
            Some(model::Source::Changes { options, .. }) if options.idle_time.is_none() => {
                Vec::new()
            }
            _ => self.connections(),
        }
    }

    /// The named connections that it uses, with the source's first.
    pub fn connections(&self) -> Vec<String> {
        let of_load = self.load.iter().flat_map(|load| {
            let mapping = &load.mapping;
            [mapping.source.database(), mapping.target.database()]
        });
        let of_sql = self.sql.iter().map(|sql| &sql.statements.database);
        let databases = of_load.flatten().chain(of_sql);
        let names = databases.filter_map(|database| match database {
            DatabaseName::Connection(name) => Some(name.clone()),
            DatabaseName::Url { .. } => None,
        });
        names.collect()
    }
}

impl Instance {
    /// Whether it has started, unless it is over and did nothing but wait and decide.
    pub fn may_replace_work(&self) -> bool {
        use TaskKind::{Assignment, Human, Terminate, Wait};
        let has_worked = |it: &Attempt| {
            it.state != AttemptState::Skipped
                && !matches!(it.kind, Assignment | Human | Terminate | Wait)
        };
        let is_over = matches!(
            self.state,
            InstanceState::Completed | InstanceState::Aborted
        );
        self.started_at.is_some() && (!is_over || self.attempts.iter().any(has_worked))
    }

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
            scheduled_at: None,
            state: InstanceState::Queued,
            created_at: now,
            started_at: None,
            ended_at: None,
            recoveries: 0,
            recoveries_by_hand: 0,
            turn: None,
            left_behind: None,
            recovered_with: None,
            skips: Vec::new(),
            halt: None,
            sessions: Vec::new(),
            troubled: BTreeSet::new(),
            unreported: false,
            parent: None,
            deadline: None,
            time_out: None,
            attempts: Vec::new(),
            memo: Memo::default(),
        }
    }
}
