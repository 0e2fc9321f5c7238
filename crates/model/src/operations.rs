//! What operators do after a bad night: act on many instances, skip a task, hold a connection.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Caller, CauseGroup, Date, InstanceFilter, InstanceId, InstanceState, InstanceView,
    RecoverRequest, RecoveryPlan, Result, Timestamp, counted, utc, word::words,
};

/// As many ids as fit in one request.
pub const MAX_BULK: usize = 50_000;
pub const MAX_CAUSES: u32 = 50;

#[async_trait]
pub trait Operations {
    /// The commonest causes among the failed and interrupted instances that match, commonest first.
    async fn causes(&self, caller: &Caller, filter: InstanceFilter) -> Result<Vec<CauseGroup>>;
    /// Acts on each instance, oldest first. One that is refused does not stop the others.
    async fn in_bulk(&self, caller: &Caller, request: BulkRequest) -> Result<BulkReport>;

    /// Passes over a task that has failed, and lets its followers run.
    async fn skip(
        &self,
        caller: &Caller,
        id: InstanceId,
        request: SkipRequest,
    ) -> Result<InstanceView>;
    /// Says what `skip` would do, and changes nothing.
    async fn plan_skip(
        &self,
        caller: &Caller,
        id: InstanceId,
        request: SkipRequest,
    ) -> Result<SkipPlan>;

    async fn holds(&self, caller: &Caller) -> Result<Vec<HoldView>>;
    /// Holding it again changes only the note.
    async fn hold(&self, caller: &Caller, connection: &str, note: &str) -> Result<HoldView>;
    /// Succeeds if the connection is not held, too.
    async fn release(&self, caller: &Caller, connection: &str) -> Result<()>;
}

words! {
    BulkAction { Recover = "recover", Cancel = "cancel", Abort = "abort" }
}

impl BulkAction {
    pub const fn done(self) -> &'static str {
        match self {
            Self::Recover => "recovered",
            Self::Cancel => "canceled",
            Self::Abort => "aborted",
        }
    }

    /// What a filter that names no state stands for.
    pub fn usual_states(self) -> Vec<InstanceState> {
        let fits = |state: &InstanceState| match self {
            // What a person canceled is revived only when that is asked for.
            Self::Recover => state.is_stopped() && *state != InstanceState::Canceled,
            Self::Cancel => state.is_live(),
            Self::Abort => state.is_live() || state.is_stopped(),
        };
        InstanceState::ALL.iter().copied().filter(fits).collect()
    }

    pub const fn effect(self) -> &'static str {
        match self {
            Self::Recover => {
                "The instances of one workflow run oldest first, each once the one before it has \
                 ended. Commands and mail may be repeated."
            }
            Self::Cancel => {
                "Running commands finish, mappings stop at their next commit, and nothing new starts."
            }
            Self::Abort => {
                "Their commands are killed now, and they can never be recovered. Committed rows stay."
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Chosen {
    Ids(Vec<InstanceId>),
    Filter(Box<InstanceFilter>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BulkRequest {
    pub action: BulkAction,
    pub chosen: Chosen,
    /// For a recovery.
    pub how: RecoverRequest,
    pub dry_run: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BulkReport {
    pub action: BulkAction,
    pub dry_run: bool,
    /// Oldest first.
    pub items: Vec<BulkItem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BulkItem {
    pub id: InstanceId,
    /// This, `date` and `state` are `None` if there is no such instance.
    pub workflow: Option<String>,
    pub date: Option<Date>,
    /// After the action, unless it is a dry run.
    pub state: Option<InstanceState>,
    /// It was done, or in a dry run it would be.
    pub accepted: bool,
    /// What happens to it, or why it is refused.
    pub message: String,
    /// Its recovery needs a choice of definition.
    pub definition_changed: bool,
    /// Its recovery needs `out_of_order`.
    pub is_out_of_order: bool,
}

impl BulkReport {
    pub fn accepted(&self) -> impl Iterator<Item = &BulkItem> {
        self.items.iter().filter(|item| item.accepted)
    }

    /// `12 instances would be recovered, and 1 refused.`
    pub fn summary(&self) -> String {
        let accepted = self.accepted().count() as u64;
        let refused = match self.items.len() as u64 - accepted {
            0 => String::new(),
            count => format!(", and {} refused", crate::grouped(count)),
        };
        let would = if self.dry_run { " would be" } else { "" };
        format!(
            "{}{would} {}{refused}.",
            counted(accepted, "instance"),
            self.action.done()
        )
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SkipRequest {
    pub task: String,
    pub note: String,
    /// A stopped instance goes on under the rules of a recovery. `from` has no place here.
    pub how: RecoverRequest,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SkipPlan {
    /// Its refusal and its choices are those of the skip. It has no steps.
    #[serde(flatten)]
    pub plan: RecoveryPlan,
    /// What stays of the task's work.
    pub leaves: Option<String>,
}

/// A person's decision to go on without a task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Skip {
    pub task: String,
    pub attempt: u32,
    pub by: String,
    pub at: Timestamp,
    pub note: String,
}

impl Skip {
    pub fn sentence(&self) -> String {
        let Self { task, by, note, .. } = self;
        format!(
            "Task {task} was skipped by {by} at {}: “{note}”",
            utc(self.at)
        )
    }
}

/// A connection is out of use until a person releases it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Hold {
    pub connection: String,
    pub by: String,
    pub since: Timestamp,
    pub note: String,
}

impl Hold {
    /// `held by admin since 2027-01-02 03:00:00 UTC (“upgrade”)`.
    pub fn phrase(&self) -> String {
        let note = match self.note.as_str() {
            "" => String::new(),
            note => format!(" (“{note}”)"),
        };
        format!("held by {} since {}{note}", self.by, utc(self.since))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HoldView {
    #[serde(flatten)]
    pub hold: Hold,
    /// No task uses the connection any more, so maintenance can begin.
    pub quiet: bool,
    pub running: u32,
    pub waiting: u32,
}

impl HoldView {
    pub fn activity(&self) -> String {
        let tasks = |count: u32| counted(count.into(), "task");
        let waiting = tasks(self.waiting);
        match self.running {
            0 => format!("It is quiet, with {waiting} waiting."),
            running => format!(
                "It is not quiet yet: {} still running, {waiting} waiting.",
                tasks(running)
            ),
        }
    }

    pub fn sentence(&self) -> String {
        let hold = &self.hold;
        format!(
            "The connection {} is {}. {}",
            hold.connection,
            hold.phrase(),
            self.activity()
        )
    }
}
