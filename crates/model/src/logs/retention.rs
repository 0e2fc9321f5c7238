//! How long things are kept, and what a cleaning removes.

use serde::{Deserialize, Serialize};

use crate::{Error, Problem, Result, Timestamp, counted, grouped, size};

/// Each is a number of days, and 0 keeps for ever.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Retention {
    /// Attempts' logs and domain events.
    #[cfg_attr(feature = "openapi", schema(maximum = 36500))]
    pub logs_days: u32,
    /// Instances, with their attempts, events and mails.
    #[cfg_attr(feature = "openapi", schema(maximum = 36500))]
    pub history_days: u32,
    #[cfg_attr(feature = "openapi", schema(maximum = 36500))]
    pub audit_days: u32,
}

impl Default for Retention {
    /// History outlasts a year, so that last year's run of a yearly job can be looked at.
    fn default() -> Self {
        Self {
            logs_days: 90,
            history_days: 400,
            audit_days: 730,
        }
    }
}

/// A field that is left out keeps its value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RetentionEdit {
    #[cfg_attr(feature = "openapi", schema(maximum = 36500))]
    pub logs_days: Option<u32>,
    #[cfg_attr(feature = "openapi", schema(maximum = 36500))]
    pub history_days: Option<u32>,
    #[cfg_attr(feature = "openapi", schema(maximum = 36500))]
    pub audit_days: Option<u32>,
}

impl Retention {
    pub const MAX_DAYS: u32 = 36_500;
    pub const ADVICE: &str = "Give a number of days from 1 to 36,500, or 0 to keep for ever.";

    /// By their names in the API.
    pub fn fields(self) -> [(&'static str, u32); 3] {
        [
            ("logs_days", self.logs_days),
            ("history_days", self.history_days),
            ("audit_days", self.audit_days),
        ]
    }

    pub fn with(self, edit: RetentionEdit) -> Result<Self> {
        let edited = Self {
            logs_days: edit.logs_days.unwrap_or(self.logs_days),
            history_days: edit.history_days.unwrap_or(self.history_days),
            audit_days: edit.audit_days.unwrap_or(self.audit_days),
        };
        let too_long = edited
            .fields()
            .into_iter()
            .filter(|it| it.1 > Self::MAX_DAYS);
        let problems = too_long.map(|(name, _)| Problem::in_field(name, Self::ADVICE));
        Error::if_any(problems.collect()).map(|()| edited)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RetentionView {
    #[serde(flatten)]
    pub days: Retention,
    pub last_cleaning: Option<Cleaning>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Cleaning {
    pub node: String,
    pub started_at: Timestamp,
    /// `None` while it is under way.
    pub ended_at: Option<Timestamp>,
    pub removed: Removal,
    /// Why it stopped early. The next one takes up the rest.
    pub error: Option<String>,
}

/// What a cleaning removed, or would remove.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Removal {
    pub instances: u64,
    /// Those that are old enough to go, and stay because something relies on them.
    pub instances_kept: u64,
    /// On the node that counted.
    pub log_files: u64,
    pub log_bytes: u64,
    pub domain_events: u64,
    pub audit_entries: u64,
    /// A preview stopped counting at its bound, so more may go.
    pub is_partial: bool,
}

impl Removal {
    /// Like `3 instances and 1 log file (2 KB)`. `None` if it is nothing.
    pub fn phrase(&self) -> Option<String> {
        let logs = format!(" ({})", size(self.log_bytes));
        let parts = [
            (self.instances, "instance", ""),
            (self.log_files, "log file", logs.as_str()),
            (self.domain_events, "domain event", ""),
            (self.audit_entries, "audit record", ""),
        ];
        let parts = parts.iter().filter(|(count, ..)| *count > 0);
        let mut parts: Vec<_> = parts.map(|it| counted(it.0, it.1) + it.2).collect();
        let last = parts.pop()?;
        Some(match parts.is_empty() {
            true => last,
            false => format!("{} and {last}", parts.join(", ")),
        })
    }

    pub fn kept_sentence(&self) -> Option<String> {
        match self.instances_kept {
            0 => None,
            1 => Some("1 old instance stays, because something relies on it.".into()),
            count => Some(format!(
                "{} old instances stay, because something relies on them.",
                grouped(count)
            )),
        }
    }
}
