//! What `human` tasks ask, and what people answer.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Caller, Date, InstanceId, InstanceView, Page, Result, Role, Timestamp, word::words};

pub const MAX_NOTE_CHARS: usize = 2000;

words! {
    Verdict { Approved = "approved", Rejected = "rejected" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Approval {
    pub message: String,
    /// Names of users, groups and tokens. Empty is any operator.
    pub approvers: Vec<String>,
    pub decision: Option<Decision>,
}

impl Approval {
    pub fn has_approver(&self, name: &str, known_as: &[String]) -> bool {
        let is_meant = |it: &String| it == name || known_as.contains(it);
        self.approvers.is_empty() || self.approvers.iter().any(is_meant)
    }

    pub fn is_open_to(&self, caller: &Caller) -> bool {
        caller.role >= Role::Operator && self.has_approver(&caller.name, &caller.other_names())
    }

    /// `ana or ben`.
    pub fn deciders(&self) -> String {
        match self.approvers.is_empty() {
            true => "any operator".to_owned(),
            false => self.approvers.join(" or "),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Decision {
    pub verdict: Verdict,
    pub by: String,
    pub at: Timestamp,
    pub note: Option<String>,
}

/// `approved by ana: the totals match`.
impl std::fmt::Display for Decision {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} by {}", self.verdict, self.by)?;
        self.note.iter().try_for_each(|note| write!(f, ": {note}"))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct DecisionRequest {
    /// Needed only while several tasks are asking.
    pub task: Option<String>,
    /// The attempt that the approver has read. If the task has asked again since, nothing is decided.
    pub attempt: Option<u32>,
    pub note: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PendingApproval {
    pub instance: InstanceId,
    pub workflow: String,
    pub date: Date,
    pub task: String,
    pub attempt: u32,
    #[serde(flatten)]
    pub approval: Approval,
    pub asked_at: Timestamp,
    pub until: Option<Timestamp>,
}

impl InstanceView {
    pub fn pending_approvals(&self) -> impl Iterator<Item = PendingApproval> {
        let open = self.attempts.iter().filter(|it| it.state.is_live());
        open.filter_map(|attempt| {
            Some(PendingApproval {
                approval: attempt.approval.clone()?,
                instance: self.id,
                workflow: self.workflow.clone(),
                date: self.date,
                task: attempt.task.clone(),
                attempt: attempt.attempt,
                asked_at: attempt.started_at,
                until: attempt.waiting_until,
            })
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalFilter {
    /// It counts instances.
    pub limit: Option<u32>,
    pub cursor: Option<InstanceId>,
}

#[async_trait]
pub trait Approvals: Send + Sync {
    /// Those that wait for a decision, newest first.
    async fn approvals(
        &self,
        caller: &Caller,
        filter: ApprovalFilter,
    ) -> Result<Page<PendingApproval>>;
    async fn count_approvals(&self, caller: &Caller) -> Result<u64>;
    /// It needs an operator and, if the task names its approvers, one of those. No role overrides that.
    async fn decide(
        &self,
        caller: &Caller,
        id: InstanceId,
        verdict: Verdict,
        request: DecisionRequest,
    ) -> Result<InstanceView>;
}
