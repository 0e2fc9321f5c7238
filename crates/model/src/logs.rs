//! The event log, the audit trail, an instance's bundle, and how long each is kept.

mod audit_sheet;
mod filter;
mod retention;

use std::{fmt, str::FromStr};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub use self::{audit_sheet::*, filter::*, retention::*};
use crate::{
    Caller, FileInParts, InstanceId, Result, Severity, Timestamp,
    word::{as_text, words},
};

/// The command under which the audit trail has a start.
pub const START_COMMAND: &str = "Start workflow";

words! {
    EventKind {
        /// What a server says of itself.
        Domain = "domain",
        Instance = "instance",
        Task = "task",
        /// An entry of the audit trail.
        User = "user",
    }
}

/// A place in the event log. Ids grow with time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String))]
pub struct EventId(pub i64);

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        InstanceId(self.0).fmt(f)
    }
}

impl FromStr for EventId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = text.parse().map(|InstanceId(id)| Self(id));
        id.map_err(|_| "an event's id has 13 letters and digits")
    }
}

as_text!(EventId);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LogEvent {
    pub id: EventId,
    pub at: Timestamp,
    pub kind: EventKind,
    pub severity: Severity,
    pub node: Option<String>,
    pub workflow: Option<String>,
    pub instance: Option<InstanceId>,
    pub task: Option<String>,
    pub message: String,
    /// The parts of a user event's message.
    pub action: Option<UserAction>,
}

/// Who changed what.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UserAction {
    pub user: String,
    /// Like `Pause schedule`.
    pub command: String,
    pub subject: String,
    pub detail: String,
}

impl fmt::Display for UserAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.user, self.command)?;
        for (gap, text) in [(" ", &self.subject), (". ", &self.detail)] {
            if !text.is_empty() {
                write!(f, "{gap}{text}")?;
            }
        }
        Ok(())
    }
}

/// An event that has an `action`.
pub type AuditEntry = LogEvent;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct EventPage {
    /// Newest first.
    pub items: Vec<LogEvent>,
    /// The cursor of the next, older page.
    pub next: Option<EventId>,
    /// Set if the search stopped at its bound before the page was full. It looked back to this
    /// time, and `next` looks further.
    pub searched_to: Option<Timestamp>,
    /// Give it as `after` to get what comes next. Some events may come again.
    pub follow: EventId,
}

/// The values that filters can take, each sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct EventChoices {
    pub nodes: Vec<String>,
    /// Empty except for an administrator.
    pub commands: Vec<String>,
}

#[async_trait]
pub trait Logs {
    /// Only an administrator sees log-ins and the administration of users.
    async fn event_log(&self, caller: &Caller, filter: EventFilter) -> Result<EventPage>;
    async fn event_choices(&self, caller: &Caller) -> Result<EventChoices>;
    /// The user events, for an administrator.
    async fn audit_trail(&self, caller: &Caller, filter: EventFilter) -> Result<EventPage>;
    /// The newest changes that every role may see, without starts.
    async fn commands(&self, caller: &Caller, limit: u32) -> Result<Vec<AuditEntry>>;
    /// Everything about an instance, as a zip.
    async fn bundle(&self, caller: &Caller, id: InstanceId) -> Result<Box<dyn FileInParts>>;

    async fn retention(&self, caller: &Caller) -> Result<RetentionView>;
    /// It applies from the next cleaning.
    async fn set_retention(&self, caller: &Caller, edit: RetentionEdit) -> Result<RetentionView>;
    /// Says what a cleaning would remove with `edit` laid over the settings, and removes nothing.
    async fn preview_cleaning(&self, caller: &Caller, edit: RetentionEdit) -> Result<Removal>;
    /// Starts a cleaning, and waits a few seconds for its end.
    async fn clean(&self, caller: &Caller) -> Result<RetentionView>;
}
