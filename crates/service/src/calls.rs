//! Each call of the service, with the role that it needs. Those on instances and their mail are here.

mod approvals;
mod connections;
mod deployments;
mod domain;
mod hosts;
mod logs;
mod metrics;
mod nodes;
mod operations;
mod preferences;
mod rejects;
mod schedules;
mod security;
mod settings;
mod statistics;
mod values;
mod webhook;

use async_trait::async_trait;
use engine::Order;
use model::{
    AlertStatus, Caller, EventView, InstanceId, InstanceView, LogChunk, LogRequest, MailId,
    MailView, Preview, PreviewRequest, RecoverRequest, RecoveryPlan, Reset, Result, Revision,
    Role::{Deployer, Operator},
    Secret, Service, StartRequest, WorkflowView,
};

use crate::{Reprise, access::require, changes};

#[async_trait]
impl Service for Reprise {
    async fn log_in(&self, user: &str, password: Secret, from: model::Visitor) -> Result<Secret> {
        self.open_session(user, password, from).await
    }

    async fn log_out(&self, session: &Secret) -> Result<()> {
        self.close_session(session).await
    }

    async fn authenticate(&self, token: &Secret) -> Result<Caller> {
        self.caller_of(token).await
    }

    fn is_ready(&self) -> bool {
        self.engine.is_ready()
    }

    fn revision(&self) -> Revision {
        self.engine.revision()
    }

    async fn changed(&self, caller: &Caller, seen: Revision) -> Option<Revision> {
        self.change_for(caller, seen).await
    }

    async fn workflows(&self, _: &Caller) -> Result<Vec<WorkflowView>> {
        self.workflow_views().await
    }

    async fn workflow(&self, _: &Caller, name: &str) -> Result<WorkflowView> {
        self.find_workflow(name).await
    }

    async fn start(
        &self,
        caller: &Caller,
        workflow: &str,
        request: StartRequest,
    ) -> Result<InstanceView> {
        require(caller, Operator)?;
        self.start_version(caller, self.deployed(workflow).await?, request)
            .await
    }

    async fn wait(&self, _: &Caller, id: InstanceId) -> Result<InstanceView> {
        self.engine.wait(id).await
    }

    async fn instance(&self, _: &Caller, id: InstanceId) -> Result<InstanceView> {
        let instance = self.engine.stored(id).await?.instance;
        let mut view = self.engine.view(&instance).await?;
        for sentence in self.engine.state_of_awaited(&instance).await? {
            for text in [&mut view.cause, &mut view.reason].into_iter().flatten() {
                *text += &format!(" {sentence}");
            }
        }
        let children = self.engine.retrying_children(&instance).await?;
        let retries = children.iter().filter_map(|it| it.waiting_until);
        view.waiting_until = retries.chain(view.waiting_until).min();
        Ok(view)
    }

    async fn events(&self, _: &Caller, id: InstanceId) -> Result<Vec<EventView>> {
        self.engine.stored(id).await?;
        let mut events = self.engine.store.events(id).await?;
        // A value may have become a secret since it was written.
        for event in &mut events {
            self.engine.hide_secrets(&mut event.message);
        }
        Ok(events)
    }

    async fn log(&self, _: &Caller, request: LogRequest) -> Result<LogChunk> {
        self.read_log(request).await
    }

    async fn cancel(
        &self,
        caller: &Caller,
        id: InstanceId,
        task: Option<&str>,
    ) -> Result<InstanceView> {
        require(caller, Operator)?;
        let order = Order::Cancel {
            by: caller.name.clone(),
            task: task.map(str::to_owned),
        };
        let instance = self.engine.order(id, order).await?;
        let detail = task.map(|task| format!("task {task}"));
        self.audit(caller, "Cancel instance", id, detail.unwrap_or_default())
            .await;
        Ok(instance)
    }

    async fn abort(&self, caller: &Caller, id: InstanceId) -> Result<InstanceView> {
        require(caller, Operator)?;
        let by = caller.name.clone();
        let instance = self.engine.order(id, Order::Abort { by }).await?;
        self.audit(caller, "Abort instance", id, "").await;
        Ok(instance)
    }

    async fn recover(
        &self,
        caller: &Caller,
        id: InstanceId,
        request: RecoverRequest,
    ) -> Result<InstanceView> {
        require(caller, Operator)?;
        let detail = changes::between(&RecoverRequest::default(), &request);
        let by = caller.name.clone();
        let instance = self
            .engine
            .order(id, Order::Recover { by, request })
            .await?;
        self.audit(caller, "Recover instance", id, detail).await;
        Ok(instance)
    }

    async fn plan_recovery(
        &self,
        _: &Caller,
        id: InstanceId,
        request: RecoverRequest,
    ) -> Result<RecoveryPlan> {
        let instance = self.engine.stored(id).await?.instance;
        Ok(self.engine.plan(&instance, &request).await?.0)
    }

    async fn preview(
        &self,
        caller: &Caller,
        workflow: &str,
        task: &str,
        request: PreviewRequest,
    ) -> Result<Preview> {
        require(caller, Operator)?;
        let version = self.deployed(workflow).await?;
        self.preview_draft(engine::Draft::Deployed(&version), task, request)
            .await
    }

    async fn reset(&self, caller: &Caller, workflow: &str) -> Result<Reset> {
        require(caller, Deployer)?;
        // A workflow that only `run` has run is not deployed, and has instances all the same.
        let reset = self.engine.reset(workflow).await?;
        let latest = self.engine.store.instances(Some(workflow), &[], None, 1);
        if reset == Reset::default() && latest.await?.is_empty() {
            self.deployed(workflow).await?;
        }
        let detail = changes::between(&(), &reset);
        self.audit(caller, "Reset workflow", workflow, detail).await;
        Ok(reset)
    }

    async fn alert_status(&self, _: &Caller) -> Result<AlertStatus> {
        self.status_of_alerts().await
    }

    async fn mails(&self, _: &Caller, instance: Option<InstanceId>) -> Result<Vec<MailView>> {
        self.mail_views(instance).await
    }

    async fn retry_mails(&self, caller: &Caller) -> Result<()> {
        require(caller, Operator)?;
        self.engine.retry_mails().await?;
        self.audit(caller, "Retry messages", "outbox", "").await;
        Ok(())
    }

    async fn discard_mail(&self, caller: &Caller, id: MailId) -> Result<()> {
        require(caller, Operator)?;
        self.engine.discard_mail(id, &caller.name).await?;
        self.audit(caller, "Discard message", id.0, "").await;
        Ok(())
    }
}
