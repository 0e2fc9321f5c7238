//! A checked workflow.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use model::{FileOptions, RecoveryMode, TaskKind};

use crate::{Expression, Fingerprint, Template, parameter::ParameterType};

#[derive(Debug, Clone)]
pub struct Workflow {
    pub name: String,
    pub recovery: RecoveryMode,
    pub max_running: Option<u32>,
    /// Each name with its default. One without a default is required.
    pub parameters: BTreeMap<String, Option<String>>,
    /// In file order, with the `on_failure` ones last.
    pub tasks: Vec<Task>,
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
    /// Only commands and mappings have one.
    pub timeout: Option<Duration>,
    pub action: Action,
    /// Of the task itself, without `after`.
    pub fingerprint: Fingerprint,
}

impl Task {
    pub fn kind(&self) -> TaskKind {
        self.action.kind()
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
    Mapping(Mapping),
}

impl Action {
    pub(crate) fn kind(&self) -> TaskKind {
        match self {
            Self::Command(_) => TaskKind::Command,
            Self::Assignment(_) => TaskKind::Assignment,
            Self::Notification(_) => TaskKind::Notification,
            Self::Mapping(_) => TaskKind::Mapping,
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

#[derive(Debug, Clone)]
pub struct Mapping {
    pub file: Template,
    pub options: FileOptions,
    /// It has no password. Values in a PostgreSQL url are percent-encoded as they are rendered,
    /// so that a parameter cannot send the password to another host.
    pub url: Template,
    /// For PostgreSQL: `user@host:port/db` as written, the key of its password.
    pub login: Option<String>,
    pub table: Template,
    pub commit_rows: Option<u64>,
    /// Of the source and the target alone.
    pub endpoints: Fingerprint,
}
