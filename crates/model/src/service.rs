use async_trait::async_trait;

use crate::{
    AlertStatus, Caller, ConnectionEdit, ConnectionTest, ConnectionView, Corrections, Discarded,
    EventView, IfUsed, Inbox, InboxFilter, InboxId, InboxSummary, InstanceId, InstanceView,
    LogChunk, LogRequest, MailId, MailView, Page, Preview, PreviewRequest, QueueSettings,
    RecoverRequest, RecoveryPlan, RecoverySettings, Reject, RejectChoice, RejectFilter, Resent,
    Reset, Result, Revision, SavedConnection, Secret, SecretView, SmtpEdit, SmtpSettings,
    StartRequest, VariableView, WorkflowView,
};

/// All that the console, the API and `run` can do.
///
/// A change is durable once its call returns `Ok`. Permissions are checked here and nowhere else.
#[async_trait]
pub trait Service:
    crate::Approvals
    + crate::Captures
    + crate::Deployments
    + crate::Operations
    + crate::Personal
    + crate::Schedules
    + crate::Security
    + crate::Logs
    + crate::Statistics
    + crate::Administration
    + crate::Nodes
    + crate::Metrics
    + crate::Webhooks
    + Send
    + Sync
{
    /// Returns a token for a cookie, good for [`SESSION_SECONDS`](crate::SESSION_SECONDS).
    async fn log_in(&self, user: &str, password: Secret, from: crate::Visitor) -> Result<Secret>;
    async fn log_out(&self, session: &Secret) -> Result<()>;
    /// Takes a session's token or an API token.
    async fn authenticate(&self, token: &Secret) -> Result<Caller>;

    /// Whether this node can take orders just now.
    fn is_ready(&self) -> bool;

    /// The present revision. Read it before the data that it stands for.
    fn revision(&self) -> Revision;
    /// Waits until the revision is not `seen`. Returns `None` once the server is shutting down,
    /// or the caller is no longer [current](crate::Security::is_current).
    async fn changed(&self, caller: &Caller, seen: Revision) -> Option<Revision>;

    async fn workflows(&self, caller: &Caller) -> Result<Vec<WorkflowView>>;
    async fn workflow(&self, caller: &Caller, name: &str) -> Result<WorkflowView>;

    async fn connections(&self, caller: &Caller) -> Result<Vec<ConnectionView>>;
    async fn connection(&self, caller: &Caller, name: &str) -> Result<ConnectionView>;
    /// Lays `edit` over the stored connection, or creates one.
    async fn set_connection(
        &self,
        caller: &Caller,
        name: &str,
        edit: ConnectionEdit,
    ) -> Result<SavedConnection>;
    async fn delete_connection(&self, caller: &Caller, name: &str, if_used: IfUsed) -> Result<()>;
    /// Connects with `edit` laid over the connection, if there is one, and saves nothing.
    async fn test_connection(
        &self,
        caller: &Caller,
        name: &str,
        edit: ConnectionEdit,
    ) -> Result<ConnectionTest>;

    async fn secrets(&self, caller: &Caller) -> Result<Vec<SecretView>>;
    async fn set_secret(&self, caller: &Caller, name: &str, value: Secret) -> Result<()>;
    async fn delete_secret(&self, caller: &Caller, name: &str, if_used: IfUsed) -> Result<()>;

    async fn variables(&self, caller: &Caller) -> Result<Vec<VariableView>>;
    async fn variable(&self, caller: &Caller, name: &str) -> Result<VariableView>;
    async fn set_variable(
        &self,
        caller: &Caller,
        name: &str,
        value: String,
    ) -> Result<VariableView>;
    async fn delete_variable(&self, caller: &Caller, name: &str) -> Result<()>;

    async fn start(
        &self,
        caller: &Caller,
        workflow: &str,
        request: StartRequest,
    ) -> Result<InstanceView>;
    /// Returns once the instance is no longer live.
    async fn wait(&self, caller: &Caller, id: InstanceId) -> Result<InstanceView>;
    async fn instance(&self, caller: &Caller, id: InstanceId) -> Result<InstanceView>;
    /// The stops and starts that failures and people caused, oldest first.
    async fn events(&self, caller: &Caller, id: InstanceId) -> Result<Vec<EventView>>;
    async fn log(&self, caller: &Caller, request: LogRequest) -> Result<LogChunk>;

    /// Cancels the instance, or one task that is running or waiting.
    async fn cancel(
        &self,
        caller: &Caller,
        id: InstanceId,
        task: Option<&str>,
    ) -> Result<InstanceView>;
    /// Returns once everything is killed. The reason says how many rows stay committed.
    async fn abort(&self, caller: &Caller, id: InstanceId) -> Result<InstanceView>;
    /// Recovers a stopped instance, or ends a waiting one's wait.
    async fn recover(
        &self,
        caller: &Caller,
        id: InstanceId,
        request: RecoverRequest,
    ) -> Result<InstanceView>;
    /// Says what `recover` would do, and changes nothing.
    async fn plan_recovery(
        &self,
        caller: &Caller,
        id: InstanceId,
        request: RecoverRequest,
    ) -> Result<RecoveryPlan>;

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
    /// Reads a deployed mapping's first rows, and writes nothing.
    async fn preview(
        &self,
        caller: &Caller,
        workflow: &str,
        task: &str,
        request: PreviewRequest,
    ) -> Result<Preview>;

    async fn recovery_settings(&self, caller: &Caller) -> Result<RecoverySettings>;
    async fn set_recovery_settings(
        &self,
        caller: &Caller,
        settings: RecoverySettings,
    ) -> Result<RecoverySettings>;
    /// Restores the counts and the interval, and keeps the two alert fields.
    async fn reset_recovery_settings(&self, caller: &Caller) -> Result<RecoverySettings>;

    async fn queue_settings(&self, caller: &Caller) -> Result<QueueSettings>;
    /// It applies from each mapping's next attempt.
    async fn set_queue_settings(
        &self,
        caller: &Caller,
        settings: QueueSettings,
    ) -> Result<QueueSettings>;
    /// Discards what the workflow's queue mappings and captures keep from one instance to the next.
    async fn reset(&self, caller: &Caller, workflow: &str) -> Result<Reset>;

    async fn smtp_settings(&self, caller: &Caller) -> Result<SmtpSettings>;
    async fn set_smtp_settings(&self, caller: &Caller, edit: SmtpEdit) -> Result<SmtpSettings>;
    /// Sends a real mail with `edit` laid over the stored settings, and saves nothing.
    /// An empty `to` means the stored alert addresses. Returns the addresses that were mailed.
    async fn test_smtp(
        &self,
        caller: &Caller,
        edit: SmtpEdit,
        to: Vec<String>,
    ) -> Result<Vec<String>>;

    async fn alert_status(&self, caller: &Caller) -> Result<AlertStatus>;
    /// One instance's mails, or with `None` the newest unsent ones of the domain.
    async fn mails(&self, caller: &Caller, instance: Option<InstanceId>) -> Result<Vec<MailView>>;
    /// Makes every unsent mail due now.
    async fn retry_mails(&self, caller: &Caller) -> Result<()>;
    async fn discard_mail(&self, caller: &Caller, id: MailId) -> Result<()>;
}
