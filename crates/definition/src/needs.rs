//! What a task needs from outside its own workflow.

use std::collections::BTreeSet;

use crate::{Action, Task, Workflow, database::Database};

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

    /// Whether its instance completes only if it does.
    pub fn is_essential(&self) -> bool {
        !self.on_failure && !self.skips_failure
    }
}

impl Workflow {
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
