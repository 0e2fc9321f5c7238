//! Which recovery settings govern an attempt's failure.

use model::{ConnectionOverrides, DatabaseName, FailureClass, RecoverySettings, Source};

use crate::{Attempt, step::Step};

#[derive(Clone, Copy)]
pub(crate) struct Policy<'a> {
    pub domain: &'a RecoverySettings,
    pub overrides: &'a ConnectionOverrides,
}

impl Policy<'_> {
    pub fn of(self, attempt: &Attempt) -> RecoverySettings {
        self.for_class(attempt, attempt.class)
    }

    pub fn for_class(self, attempt: &Attempt, class: Option<FailureClass>) -> RecoverySettings {
        self.overrides
            .settings(&attempt.governors(class), self.domain)
    }
}

impl Attempt {
    /// The connections whose settings may govern such a failure. The first that has any does.
    pub fn governors(&self, class: Option<FailureClass>) -> Vec<String> {
        let mut connections = self.connections();
        match self.load.as_ref().map(|load| &load.mapping.source) {
            Some(Source::Changes {
                database: DatabaseName::Connection(_),
                ..
            }) => connections.truncate(1),
            _ if class == Some(FailureClass::TargetConnection) => connections.reverse(),
            _ => {}
        }
        connections
    }
}

impl<'a> Step<'a> {
    pub(crate) fn policy(&self) -> Policy<'a> {
        Policy {
            domain: self.context.settings,
            overrides: self.context.overrides,
        }
    }

    pub(crate) fn settings_of(&self, position: usize) -> RecoverySettings {
        self.policy().of(&self.instance.attempts[position])
    }
}
