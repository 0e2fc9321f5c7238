//! The rejects of one mapping of one instance, as operators find and see them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{InstanceId, RejectCounts, RejectPage};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InboxId {
    pub instance: InstanceId,
    pub task: String,
    /// A mapping that is run again with `--from` makes a new pass. `None` is the latest.
    pub pass: Option<u32>,
}

/// From the store alone, so `open` is as it was when somebody last looked at the inbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct InboxSummary {
    pub instance: InstanceId,
    pub workflow: String,
    pub task: String,
    pub pass: u32,
    pub rejected: u64,
    pub open: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct InboxFilter {
    /// Those with no open reject too.
    pub all: bool,
    /// It counts instances.
    pub limit: Option<u32>,
    pub cursor: Option<InstanceId>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Inbox {
    pub instance: InstanceId,
    pub workflow: String,
    pub task: String,
    pub pass: u32,
    pub source: String,
    pub target: String,
    /// A sentence on what a resend does here, or on why there can be none just now.
    pub resending: String,
    pub can_resend: bool,
    #[serde(flatten)]
    pub page: RejectPage,
}

/// New values by field. `None` is NULL.
pub type Corrections = BTreeMap<String, Option<String>>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Discarded {
    pub discarded: u64,
    pub counts: RejectCounts,
}
