//! The recovery settings that a connection has in place of the domain's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{ConnectionKey, FailureClass, RecoverySettings, Timestamp};

/// What is left out follows the domain.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RecoveryOverrides {
    pub attempts: BTreeMap<FailureClass, u32>,
    pub retry_interval_seconds: Option<u32>,
    pub send_email_alert: Option<bool>,
    pub emails_to_alert: Option<Vec<String>>,
}

impl RecoveryOverrides {
    pub fn over(&self, domain: &RecoverySettings) -> RecoverySettings {
        let mut settings = domain.clone();
        for (class, count) in &self.attempts {
            settings.attempts[*class] = *count;
        }
        if let Some(seconds) = self.retry_interval_seconds {
            settings.retry_interval_seconds = seconds;
        }
        if let Some(sends) = self.send_email_alert {
            settings.send_email_alert = sends;
        }
        if let Some(addresses) = &self.emails_to_alert {
            settings.emails_to_alert.clone_from(addresses);
        }
        settings
    }

    /// The fields that it leaves to the domain, by their names in the API.
    pub fn left_to_domain(&self) -> Vec<String> {
        let classes = FailureClass::ALL.iter();
        let counts = classes.filter(|class| !self.attempts.contains_key(class));
        let others = [
            (
                "retry_interval_seconds",
                self.retry_interval_seconds.is_none(),
            ),
            ("send_email_alert", self.send_email_alert.is_none()),
            ("emails_to_alert", self.emails_to_alert.is_none()),
        ];
        let others = others.into_iter().filter(|(_, is_left)| *is_left);
        counts
            .map(|class| format!("attempts.{class}"))
            .chain(others.map(|(name, _)| name.to_owned()))
            .collect()
    }
}

/// Those of every connection that has any.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ConnectionOverrides(BTreeMap<String, RecoveryOverrides>);

impl ConnectionOverrides {
    pub fn get(&self, connection: &str) -> Option<&RecoveryOverrides> {
        self.0.get(ConnectionKey::of(connection).as_str())
    }

    pub fn set(&mut self, connection: &str, own: RecoveryOverrides) {
        let key = ConnectionKey::of(connection).as_str().to_owned();
        if own == RecoveryOverrides::default() {
            self.0.remove(&key);
        } else {
            self.0.insert(key, own);
        }
    }

    /// The settings of the first of these connections that has any, or else the domain's.
    pub fn settings(&self, governors: &[String], domain: &RecoverySettings) -> RecoverySettings {
        let own = governors.iter().find_map(|name| self.get(name));
        own.map_or_else(|| domain.clone(), |own| own.over(domain))
    }
}

/// The recovery settings that are in force for a connection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ConnectionRecovery {
    #[serde(flatten)]
    pub settings: RecoverySettings,
    /// The fields that follow the domain, such as `attempts.other`.
    pub from_domain: Vec<String>,
}

impl ConnectionRecovery {
    pub fn follows_domain(&self, field: &str) -> bool {
        self.from_domain.iter().any(|name| name == field)
    }

    /// The values that are the connection's own.
    pub fn own(&self) -> RecoveryOverrides {
        let (settings, is_own) = (&self.settings, |field: &str| !self.follows_domain(field));
        let classes = FailureClass::ALL.iter();
        RecoveryOverrides {
            attempts: classes
                .filter(|class| is_own(&format!("attempts.{class}")))
                .map(|class| (*class, settings.attempts[*class]))
                .collect(),
            retry_interval_seconds: is_own("retry_interval_seconds")
                .then_some(settings.retry_interval_seconds),
            send_email_alert: is_own("send_email_alert").then_some(settings.send_email_alert),
            emails_to_alert: is_own("emails_to_alert").then(|| settings.emails_to_alert.clone()),
        }
    }
}

impl RecoverySettings {
    /// Each field's name in the API, its label and its value as text.
    pub fn fields(&self) -> Vec<(String, &'static str, String)> {
        let count = |class: &FailureClass| {
            let count = crate::grouped(self.attempts[*class].into());
            (format!("attempts.{class}"), class.label(), count)
        };
        let interval = format!("{} s", self.retry_interval_seconds);
        let sends = if self.send_email_alert { "Yes" } else { "No" };
        let addresses = match self.emails_to_alert.as_slice() {
            [] => "None".to_owned(),
            addresses => addresses.join(", "),
        };
        let others = [
            ("retry_interval_seconds".into(), "Retry Interval", interval),
            ("send_email_alert".into(), "Send Email Alert", sends.into()),
            ("emails_to_alert".into(), "Emails to Alert", addresses),
        ];
        FailureClass::ALL.iter().map(count).chain(others).collect()
    }
}

/// One task's counter for one class of failure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FailureSessionView {
    pub task: String,
    pub class: FailureClass,
    /// The one that is due at `next_at`, or else the last one used.
    pub attempt: u32,
    pub allowed: u32,
    pub next_at: Option<Timestamp>,
}

/// `On Agent Connection Failure: attempt 2 of 3, next at 03:12:40 UTC`.
impl std::fmt::Display for FailureSessionView {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (label, attempt, allowed) = (self.class.label(), self.attempt, self.allowed);
        write!(f, "{label}: attempt {attempt} of {allowed}")?;
        match self.next_at {
            Some(at) => write!(f, ", next at {}", at.strftime("%H:%M:%S UTC")),
            None => Ok(()),
        }
    }
}
