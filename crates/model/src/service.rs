use async_trait::async_trait;

use crate::{
    AlertStatus, Caller, EventView, InstanceId, InstanceView, LogChunk, LogRequest, MailId,
    MailView, Preview, PreviewRequest, RecoverRequest, RecoveryPlan, Reset, Result, Revision,
    Secret, StartRequest, WorkflowView,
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
    + crate::Settings
    + crate::Rejects
    + crate::Values
    + crate::Connections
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

    /// Reads a deployed mapping's first rows, and writes nothing.
    async fn preview(
        &self,
        caller: &Caller,
        workflow: &str,
        task: &str,
        request: PreviewRequest,
    ) -> Result<Preview>;

    /// Discards what the workflow's queue mappings and captures keep from one instance to the next.
    async fn reset(&self, caller: &Caller, workflow: &str) -> Result<Reset>;

    async fn alert_status(&self, caller: &Caller) -> Result<AlertStatus>;
    /// One instance's mails, or with `None` the newest unsent ones of the domain.
    async fn mails(&self, caller: &Caller, instance: Option<InstanceId>) -> Result<Vec<MailView>>;
    /// Makes every unsent mail due now.
    async fn retry_mails(&self, caller: &Caller) -> Result<()>;
    async fn discard_mail(&self, caller: &Caller, id: MailId) -> Result<()>;
}
