//! What the API returns and the console shows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    AttemptState, Covered, Date, FailureClass, InstanceId, InstanceState, MailId, MailKind, Params,
    Progress, RecoveryMode, Rows, Severity, TaskKind, Timestamp, word::words,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Page<T> {
    #[cfg_attr(feature = "openapi", schema(inline))]
    pub items: Vec<T>,
    /// The cursor of the next, older page.
    pub next: Option<InstanceId>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct InstanceView {
    pub id: InstanceId,
    pub workflow: String,
    pub version: u32,
    pub state: InstanceState,
    /// Stopped, and Recover needs no choice of definition.
    pub recoverable: bool,
    /// Why it is in this state and, if it is stopped and not recoverable, why not.
    pub reason: Option<String>,
    /// The first half of `reason`: what happened, or what it waits for.
    pub cause: Option<String>,
    /// The second half of `reason`: why it cannot be recovered.
    pub not_recoverable: Option<String>,
    /// By hand and automatic.
    pub recoveries: u32,
    pub recovery: RecoveryMode,
    #[cfg_attr(feature = "openapi", schema(value_type = std::collections::BTreeMap<String, String>))]
    pub params: Params,
    pub date: Date,
    pub started_by: String,
    /// The instance that runs this one as a task.
    pub parent: Option<Relative>,
    /// When the workflow's `timeout` runs out.
    pub deadline: Option<Timestamp>,
    /// The tick that it runs for.
    pub scheduled_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// When the next retry is due.
    pub waiting_until: Option<Timestamp>,
    /// A cancel or an abort was accepted, and tasks are still ending.
    pub stopping: bool,
    /// The definition's tasks in order, with the `on_failure` ones last.
    pub tasks: Vec<TaskView>,
    /// In the order that they started.
    pub attempts: Vec<AttemptView>,
    /// The tasks that failed and were passed over. Their attempts have the errors.
    pub skipped_failures: Vec<String>,
    /// Each time that a person skipped a task, with their note.
    pub skips: Vec<crate::Skip>,
    /// One for each mapping that has started.
    pub receipts: Vec<Receipt>,
    /// Those that are open.
    pub failure_sessions: Vec<crate::FailureSessionView>,
}

/// A parent or a child.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Relative {
    pub id: InstanceId,
    pub workflow: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TaskView {
    pub name: String,
    pub kind: TaskKind,
    pub on_failure: bool,
    /// The tasks that it follows, by their positions among the tasks.
    pub after: Vec<usize>,
    /// `None` until it starts, and `waiting` between attempts or for a connection.
    pub state: Option<AttemptState>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AttemptView {
    pub task: String,
    pub kind: TaskKind,
    /// Counts from 1 for each task.
    pub attempt: u32,
    pub state: AttemptState,
    pub node: String,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub failure_class: Option<FailureClass>,
    pub error: Option<String>,
    /// What this attempt of a mapping committed.
    pub rows: Option<Rows>,
    /// The rows that earlier attempts had committed when this one started.
    pub resumed_after_rows: Option<u64>,
    pub progress: Option<Progress>,
    /// How many rows a running load that is one commit has read.
    pub uncommitted_rows: Option<u64>,
    /// The `rows` of a `sql` task that completed.
    pub sql_rows: Option<u64>,
    /// Set for a mapping that reads a queue.
    pub queue: Option<crate::QueueStatus>,
    /// Set for the latest attempt of a capture that has reported.
    pub capture: Option<crate::CaptureStatus>,
    /// Why it is `waiting`.
    pub reason: Option<String>,
    /// When a task that waits runs out of time.
    pub waiting_until: Option<Timestamp>,
    /// Of a `human` task.
    pub approval: Option<crate::Approval>,
    /// Of a `workflow` task.
    pub child: Option<Relative>,
    /// A command's outputs, a `sql` task's first row, or an assignment's variables.
    pub outputs: BTreeMap<String, String>,
}

/// The account of a mapping's latest pass over its source.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Receipt {
    pub task: String,
    pub source: String,
    pub target: String,
    /// What all of its attempts committed.
    pub rows: Rows,
    /// In each attempt, read = written + rejected + filtered + duplicates.
    pub adds_up: bool,
    /// No attempt is under way, and the target has confirmed the counts of each.
    pub is_final: bool,
    /// The whole source is in the target.
    pub is_done: bool,
    /// Its rows are those copied and those changed, and its source has no end.
    pub is_capture: bool,
    /// The written rows that readers do not see, as only a whole load replaces a table or a file.
    pub staged_rows: u64,
    pub attempts: Vec<ReceiptAttempt>,
    /// The rows that recovery did not have to read again.
    pub saved_rows: u64,
    /// How long the attempts that committed those rows ran.
    pub saved_milliseconds: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReceiptAttempt {
    pub attempt: u32,
    pub state: AttemptState,
    pub rows: Rows,
    /// Among the source's rows, counting from 1. Both are `None` if it committed nothing.
    pub first_row: Option<u64>,
    pub last_row: Option<u64>,
    pub covered: Option<Covered>,
    /// `None` until it ends.
    pub milliseconds: Option<u64>,
}

/// What Recover would do, and what stands in its way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RecoveryPlan {
    pub id: InstanceId,
    /// Why the request, as it was made, would be refused.
    pub refusal: Option<String>,
    /// A changed definition is deployed, so the request must choose one.
    pub definition_changed: bool,
    /// Why the current definition cannot be chosen.
    pub current_definition_refusal: Option<String>,
    /// A later instance with the same parameters has started, so the request needs `out_of_order`.
    pub later_instance: Option<InstanceId>,
    /// Empty when no request could recover the instance.
    pub steps: Vec<PlannedStep>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PlannedStep {
    pub task: String,
    pub kind: TaskKind,
    pub action: PlannedAction,
    /// One sentence, which warns where an effect may be repeated.
    pub detail: String,
    /// It appends rows that this instance has loaded before.
    pub repeats_rows: bool,
}

words! {
    PlannedAction {
        Keep = "keep",
        /// A mapping goes on from its checkpoint.
        Resume = "resume",
        /// It ran before, and begins again. The step's detail says if that may repeat an effect.
        RunAgain = "run_again",
        Run = "run",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct EventView {
    pub at: Timestamp,
    pub severity: Severity,
    pub task: Option<String>,
    pub message: String,
}

/// Whole characters from an attempt's log, between two byte offsets.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LogChunk {
    pub text: String,
    pub start: u64,
    pub end: u64,
    pub size: u64,
    /// It is empty because retention has removed the instance's logs.
    #[serde(default)]
    pub is_cleaned: bool,
}

impl LogChunk {
    pub const CLEANED: &str =
        "This instance's logs were cleaned, as they were past their retention.";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WorkflowView {
    pub name: String,
    pub version: u32,
    pub recovery: RecoveryMode,
    pub max_running: Option<u32>,
    /// Each name with its default. One without a default is required.
    pub parameters: BTreeMap<String, Option<String>>,
    pub tasks: Vec<TaskView>,
    pub dir: String,
    /// The file as it was deployed, without its passwords.
    pub source: String,
    pub files: Vec<crate::FileStamp>,
    pub deployed_by: String,
    pub deployed_at: Timestamp,
    /// Its place among the console's folders. Empty text is the top.
    pub folder: String,
    /// The file that it was last deployed from.
    pub came_from: Option<String>,
    pub disabled: Option<crate::Disabled>,
    pub latest: Option<LatestInstance>,
}

impl WorkflowView {
    /// Searches its name, its tasks' names and its folder.
    pub fn matches(&self, search: &str) -> bool {
        let tasks = self.tasks.iter().map(|task| &task.name);
        let texts = tasks.chain([&self.name, &self.dir, &self.folder]);
        crate::has_words(&texts.map(String::as_str).collect::<Vec<_>>(), search)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LatestInstance {
    pub id: InstanceId,
    pub state: InstanceState,
    pub created_at: Timestamp,
    /// Set if it stopped with rows in a table, which a new instance would load again.
    pub warning: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Deployed {
    #[serde(flatten)]
    pub workflow: WorkflowView,
    /// False when the definition means the same as the one that it replaces.
    pub changed: bool,
    /// The folder of the version that it replaces, if that was another.
    pub moved_from: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct MailView {
    pub id: MailId,
    pub kind: MailKind,
    /// Among an instance's mails, it is another one if one alert covered a whole outage.
    /// `None` for an alert about a tick that started nothing.
    pub instance: Option<InstanceId>,
    /// Empty for an alert that has not been tried: it goes to the alert addresses of that moment.
    pub to: Vec<String>,
    pub subject: String,
    pub queued_at: Timestamp,
    pub sent_at: Option<Timestamp>,
    pub tries: u32,
    pub next_try_at: Option<Timestamp>,
    /// Why the last try failed.
    pub error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AlertStatus {
    /// Why no alert can be sent at all: they are off, there is no server, or it is failing.
    pub problem: Option<String>,
    /// Mails that have been tried and are still in the outbox.
    pub unsent: u64,
}
