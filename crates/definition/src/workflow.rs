//! A checked workflow.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use model::{RecoveryMode, TaskKind};

use crate::{Expression, Fingerprint, Mapping, Sql, Template, parameter::ParameterType};

#[derive(Debug, Clone)]
pub struct Workflow {
    pub name: String,
    pub name_location: model::Location,
    pub recovery: RecoveryMode,
    pub max_running: Option<u32>,
    /// Only a node that has it runs the workflow's tasks.
    pub label: Option<String>,
    /// The time limit of an instance, from its start or its recovery by hand.
    pub timeout: Option<Duration>,
    pub schedule: Option<crate::Schedule>,
    /// Each name with its default. One without a default is required.
    pub parameters: BTreeMap<String, Option<String>>,
    /// In file order, with the `on_failure` ones last.
    pub tasks: Vec<Task>,
    /// For each task, the positions of those that have it in their `after`.
    pub followers: Arc<[Vec<usize>]>,
    pub files: Vec<crate::ListedFile>,
    /// The names that it gives outright. A template may choose others.
    pub uses: Vec<crate::Use>,
    pub fingerprint: Fingerprint,
    pub(crate) parameter_types: BTreeMap<String, ParameterType>,
    pub(crate) positions: Arc<HashMap<String, usize>>,
    /// Every name that some assignment sets.
    pub(crate) variables: Arc<HashSet<String>>,
}

impl Workflow {
    pub fn position(&self, task: &str) -> Option<usize> {
        self.positions.get(task).copied()
    }
}

#[derive(Debug, Clone)]
pub struct Task {
    /// Letters, digits, `_` and `-`, so it is safe as a file name.
    pub name: String,
    pub on_failure: bool,
    /// Positions of the tasks that it follows, sorted, the implicit one included. They may point
    /// forward, and form no cycle. `on_failure` tasks follow only one another.
    pub after: Vec<usize>,
    pub when: Option<Expression>,
    pub retry: Retry,
    /// Only a task that [takes time](TaskKind::takes_time) or [waits](TaskKind::waits) has one.
    pub timeout: Option<Duration>,
    /// Once `retry` is spent, a failure is recorded and the task's followers run.
    pub skips_failure: bool,
    pub action: Action,
    /// Of the task itself, without `after`.
    pub fingerprint: Fingerprint,
}

impl Task {
    pub fn kind(&self) -> TaskKind {
        self.action.kind()
    }

    /// Whether its instance completes only if it does.
    pub fn is_essential(&self) -> bool {
        !self.on_failure && !self.skips_failure
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Retry {
    /// Tries beyond the first.
    pub attempts: u32,
    pub interval: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: 0,
            interval: Duration::from_secs(30),
        }
    }
}

#[derive(Debug, Clone)]
pub enum Action {
    Command(Command),
    /// Set each variable before evaluating the next: an entry may read the ones before it.
    Assignment(Vec<(String, Expression)>),
    Notification(Notification),
    Mapping(Box<Mapping>),
    Sql(Sql),
    Wait(crate::Wait),
    Move(crate::Move),
    Human(crate::Human),
    Workflow(crate::Child),
    /// With its reason.
    Terminate(Template),
}

impl Action {
    pub(crate) fn kind(&self) -> TaskKind {
        match self {
            Self::Command(_) => TaskKind::Command,
            Self::Assignment(_) => TaskKind::Assignment,
            Self::Notification(_) => TaskKind::Notification,
            Self::Mapping(_) => TaskKind::Mapping,
            Self::Sql(_) => TaskKind::Sql,
            Self::Wait(_) => TaskKind::Wait,
            Self::Move(_) => TaskKind::Move,
            Self::Human(_) => TaskKind::Human,
            Self::Workflow(_) => TaskKind::Workflow,
            Self::Terminate(_) => TaskKind::Terminate,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Command {
    pub script: String,
    pub env: Vec<(String, EnvValue)>,
}

#[derive(Debug, Clone)]
pub enum EnvValue {
    Text(Template),
    /// The name of a stored secret.
    Secret(String),
}

#[derive(Debug, Clone)]
pub struct Notification {
    /// One that is not literal may give any number of addresses, separated by commas.
    pub to: Vec<Template>,
    pub subject: Template,
    pub body: Template,
}
