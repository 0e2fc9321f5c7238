//! What a workflow and its tasks need from outside: connections, log-ins, secrets and feeds.

use std::collections::BTreeSet;

use crate::{Action, EnvValue, Task, Workflow, database::Database, mapping::Source};

impl Task {
    fn databases(&self) -> impl Iterator<Item = &Database> {
        let databases = match &self.action {
            Action::Mapping(mapping) => [mapping.source.database(), mapping.target.database()],
            Action::Sql(sql) => [Some(&sql.database), None],
            _ => [None, None],
        };
        databases.into_iter().flatten()
    }

    /// `None` stands for one that a template chooses.
    pub fn connections(&self) -> impl Iterator<Item = Option<&str>> {
        self.databases().filter_map(|database| match database {
            Database::Connection(name) => Some(name.literal()),
            Database::Url { .. } => None,
        })
    }
}

impl Workflow {
    /// The connections that it names outright. A template may choose others.
    pub fn connections(&self) -> BTreeSet<&str> {
        let names = self.tasks.iter().flat_map(Task::connections).flatten();
        names.collect()
    }

    /// Those of [`connections`](Self::connections) that a mapping reads from.
    pub fn source_connections(&self) -> impl Iterator<Item = &str> {
        self.tasks.iter().filter_map(|task| match &task.action {
            Action::Mapping(mapping) => match mapping.source.database()? {
                Database::Connection(name) => name.literal(),
                Database::Url { .. } => None,
            },
            _ => None,
        })
    }

    /// The tasks that keep a place in their source from one instance to the next.
    pub fn tasks_with_feeds(&self) -> impl Iterator<Item = &str> {
        let has_feed = |task: &&Task| match &task.action {
            Action::Mapping(mapping) => !matches!(
                mapping.source,
                Source::Files { .. } | Source::Database { .. }
            ),
            _ => false,
        };
        self.tasks
            .iter()
            .filter(has_feed)
            .map(|task| task.name.as_str())
    }

    /// The secrets that its commands ask for.
    pub fn secrets(&self) -> BTreeSet<&str> {
        let env = self.tasks.iter().flat_map(|task| match &task.action {
            Action::Command(command) => command.env.as_slice(),
            _ => &[],
        });
        let names = env.filter_map(|(_, value)| match value {
            EnvValue::Secret(name) => Some(name.as_str()),
            EnvValue::Text(_) => None,
        });
        names.collect()
    }

    /// The log-in of each url that has one.
    pub fn logins(&self) -> BTreeSet<&str> {
        let databases = self.tasks.iter().flat_map(Task::databases);
        let logins = databases.filter_map(|database| match database {
            Database::Url { login, .. } => login.as_deref(),
            Database::Connection(_) => None,
        });
        logins.collect()
    }
}
