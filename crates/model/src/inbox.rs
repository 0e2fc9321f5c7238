//! The rejects of one mapping of one instance, as operators find and see them.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Caller, InstanceId, Page, Reject, RejectChoice, RejectCounts, RejectFilter, RejectPage, Resent,
    Result,
};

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

#[async_trait]
pub trait Rejects {
    /// The mappings that have rejects, newest first. It asks no target.
    async fn inboxes(&self, caller: &Caller, filter: InboxFilter) -> Result<Page<InboxSummary>>;

    /// Asks the mapping's target, as the calls below do too.
    async fn rejects(&self, caller: &Caller, id: &InboxId, filter: RejectFilter) -> Result<Inbox>;

    async fn reject(&self, caller: &Caller, id: &InboxId, number: u64) -> Result<Reject>;

    /// Sets these fields of an open reject, and leaves the others.
    async fn correct_reject(
        &self,
        caller: &Caller,
        id: &InboxId,
        number: u64,
        values: Corrections,
    ) -> Result<Reject>;

    /// Each is written at most once, however often this is called.
    async fn resend_rejects(
        &self,
        caller: &Caller,
        id: &InboxId,
        choice: RejectChoice,
    ) -> Result<Resent>;

    async fn discard_rejects(
        &self,
        caller: &Caller,
        id: &InboxId,
        choice: RejectChoice,
    ) -> Result<Discarded>;
}
