//! The tasks that order the work of others: `wait`, `move`, `human` and `workflow`.

use std::{collections::BTreeMap, time::Duration};

use model::{Location, Params};

use crate::{EvalError, Fingerprint, Scope, Template};

#[derive(Debug, Clone)]
pub enum Wait {
    Files {
        pattern: Template,
        /// How long the files must stay as they are to count as whole.
        stable_for: Duration,
    },
    /// To complete for the same business date.
    Workflow(Link),
}

#[derive(Debug, Clone)]
pub struct Move {
    pub from: Template,
    pub to: Template,
}

#[derive(Debug, Clone)]
pub struct Human {
    pub message: Template,
    /// Each may give any number of names, separated by commas. With none, any operator decides.
    pub approvers: Vec<Template>,
    pub notify: Vec<Template>,
}

/// Another workflow, run as one task.
#[derive(Debug, Clone)]
pub struct Child {
    pub link: Link,
    pub(crate) params: BTreeMap<String, (Template, Location)>,
}

/// Where a file names another workflow.
#[derive(Debug, Clone)]
pub struct Link {
    pub name: String,
    pub location: Location,
}

impl Child {
    pub fn params(&self, scope: &Scope) -> Result<Params, EvalError> {
        let params = self.params.iter();
        params
            .map(|(name, (value, _))| Ok((name.clone(), value.render(scope)?)))
            .collect()
    }

    /// Of the name and the parameters.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of_child(self)
    }
}
