//! Execution Statistics: the order and the pages of the list of instances.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{InstanceId, InstanceView, Timestamp, word::words};

/// No index serves a search for text, or an order other than by start. So one page of those looks
/// at no more instances than this.
pub const LIST_WINDOW: u32 = 2_000;
pub const MAX_SEARCH_CHARS: usize = 200;

words! {
    /// A minus puts the greatest first.
    #[derive(Default)]
    InstanceSort {
        #[default]
        Newest = "-started",
        Oldest = "started",
        Longest = "-duration",
        Shortest = "duration",
        Workflow = "workflow",
        WorkflowReversed = "-workflow",
        State = "state",
        StateReversed = "-state",
    }
}

impl InstanceSort {
    pub fn is_descending(self) -> bool {
        self.as_str().starts_with('-')
    }

    pub fn is_by_start(self) -> bool {
        matches!(self, Self::Newest | Self::Oldest)
    }
}

/// Where a page ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ListCursor {
    pub id: InstanceId,
    /// In an order other than by start: the newest instance when the first page was made, and what
    /// the last row was sorted by. So neither new instances nor a change to that row moves a page.
    pub place: Option<(InstanceId, String)>,
}

impl From<InstanceId> for ListCursor {
    fn from(id: InstanceId) -> Self {
        Self { id, place: None }
    }
}

impl FromStr for ListCursor {
    type Err = crate::BadInstanceId;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.splitn(3, '.').collect::<Vec<_>>()[..] {
            [id, newest, key] => Ok(Self {
                id: id.parse()?,
                place: Some((newest.parse()?, key.to_owned())),
            }),
            _ => text.parse::<InstanceId>().map(Self::from),
        }
    }
}

impl fmt::Display for ListCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some((newest, key)) => write!(f, "{}.{newest}.{key}", self.id),
            None => self.id.fmt(f),
        }
    }
}

impl From<ListCursor> for String {
    fn from(cursor: ListCursor) -> Self {
        cursor.to_string()
    }
}

impl TryFrom<String> for ListCursor {
    type Error = crate::BadInstanceId;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct InstanceList {
    pub items: Vec<InstanceView>,
    /// The cursor of the next page. A search may have one even after a page with no items.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub next: Option<ListCursor>,
    /// Set if a search or a sort looked at only 2,000 instances: when the last of them was created.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub looked_until: Option<Timestamp>,
}
