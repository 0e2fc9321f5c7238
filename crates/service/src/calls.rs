//! Each call of the service, with the role that it needs. Every role may read.

mod approvals;
mod deployments;
mod domain;
mod hosts;
mod logs;
mod metrics;
mod nodes;
mod operations;
mod preferences;
mod schedules;
mod security;
mod statistics;
mod webhook;

use async_trait::async_trait;
use engine::Order;
use model::{
    AlertStatus, Caller, ConnectionEdit, ConnectionTest, ConnectionView, Corrections,
    DEFAULT_PAGE_SIZE, Discarded, EventView, IfUsed, Inbox, InboxFilter, InboxId, InboxSummary,
    InstanceId, InstanceView, LogChunk, LogRequest, MailId, MailView, Page, Preview,
    PreviewRequest, QueueSettings, RecoverRequest, RecoveryPlan, RecoverySettings, Reject,
    RejectChoice, RejectFilter, Resent, Reset, Result, Revision,
    Role::{Administrator, Deployer, Operator},
    SavedConnection, Secret, SecretView, Service, SmtpEdit, SmtpSettings, StartRequest,
    VariableView, WorkflowView,
};

use crate::{
    Reprise,
    access::require,
    changes,
    inbox::{checked, page_size},
};

fn inbox_name(id: &InboxId) -> String {
    format!("{}, task {}", id.instance, id.task)
}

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

    async fn connections(&self, _: &Caller) -> Result<Vec<ConnectionView>> {
        self.connection_views().await
    }

    async fn connection(&self, _: &Caller, name: &str) -> Result<ConnectionView> {
        self.find_connection(name).await
    }

    async fn set_connection(
        &self,
        caller: &Caller,
        name: &str,
        edit: ConnectionEdit,
    ) -> Result<SavedConnection> {
        require(caller, Administrator)?;
        let before = self.find_connection(name).await.ok();
        let (password, key) = (edit.password.is_some(), edit.client_key.is_some());
        let saved = self.save_connection(name, edit).await?;
        let facts = |it: &ConnectionView| {
            serde_json::json!({
                "url": it.url, "password_set": it.password_set, "tls_mode": it.tls_mode,
                "ca_certificate": it.ca_certificate, "client_certificate": it.client_certificate,
                "max_tasks": it.max_tasks,
                "label": it.label,
            })
        };
        let detail = changes::between(&before.as_ref().map(facts), &facts(&saved.connection));
        let detail = changes::noting(
            "client_key",
            key,
            changes::noting("password", password, detail),
        );
        let command = before.map_or("Create connection", |_| "Edit connection");
        self.audit(caller, command, name, detail).await;
        Ok(saved)
    }

    async fn delete_connection(&self, caller: &Caller, name: &str, if_used: IfUsed) -> Result<()> {
        require(caller, Administrator)?;
        self.remove_connection(name, if_used).await?;
        self.audit(caller, "Delete connection", name, "").await;
        Ok(())
    }

    async fn test_connection(
        &self,
        caller: &Caller,
        name: &str,
        edit: ConnectionEdit,
    ) -> Result<ConnectionTest> {
        // As saved, it sends what an operator's start would. An edit could send it elsewhere, or bare.
        let as_saved = edit == ConnectionEdit::default();
        require(caller, if as_saved { Operator } else { Administrator })?;
        self.try_connection(name, edit).await
    }

    async fn secrets(&self, _: &Caller) -> Result<Vec<SecretView>> {
        self.secret_views().await
    }

    async fn set_secret(&self, caller: &Caller, name: &str, value: Secret) -> Result<()> {
        require(caller, Deployer)?;
        self.store_secret(name, value).await?;
        self.audit(caller, "Set secret", name, "").await;
        Ok(())
    }

    async fn delete_secret(&self, caller: &Caller, name: &str, if_used: IfUsed) -> Result<()> {
        require(caller, Deployer)?;
        self.remove_secret(name, if_used).await?;
        self.audit(caller, "Delete secret", name, "").await;
        Ok(())
    }

    async fn variables(&self, _: &Caller) -> Result<Vec<VariableView>> {
        let all = self.engine.variables();
        Ok(all
            .iter()
            .map(|(name, value)| self.variable_view(name, value))
            .collect())
    }

    async fn variable(&self, _: &Caller, name: &str) -> Result<VariableView> {
        self.find_variable(name)
    }

    async fn set_variable(
        &self,
        caller: &Caller,
        name: &str,
        value: String,
    ) -> Result<VariableView> {
        require(caller, Deployer)?;
        let saved = self.store_variable(name, value).await?;
        // Its value is encrypted in the store, and the trail is not.
        self.audit(caller, "Set variable", name, "").await;
        Ok(saved)
    }

    async fn delete_variable(&self, caller: &Caller, name: &str) -> Result<()> {
        require(caller, Deployer)?;
        let found = self.find_variable(name)?;
        self.engine.delete_variable(found.name).await?;
        self.audit(caller, "Delete variable", name, "").await;
        Ok(())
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

    async fn inboxes(&self, _: &Caller, filter: InboxFilter) -> Result<Page<InboxSummary>> {
        self.inbox_page(filter).await
    }

    async fn rejects(&self, _: &Caller, id: &InboxId, filter: RejectFilter) -> Result<Inbox> {
        page_size("limit", filter.limit.unwrap_or(DEFAULT_PAGE_SIZE))?;
        self.engine.rejects(id, &filter).await
    }

    async fn reject(&self, _: &Caller, id: &InboxId, number: u64) -> Result<Reject> {
        self.find_reject(id, number).await
    }

    async fn correct_reject(
        &self,
        caller: &Caller,
        id: &InboxId,
        number: u64,
        values: Corrections,
    ) -> Result<Reject> {
        require(caller, Operator)?;
        self.find_reject(id, number).await?;
        let reject = self.engine.correct_reject(id, number, values).await?;
        let detail = format!("reject {number}");
        self.audit(caller, "Correct reject", inbox_name(id), detail)
            .await;
        Ok(reject)
    }

    async fn resend_rejects(
        &self,
        caller: &Caller,
        id: &InboxId,
        choice: RejectChoice,
    ) -> Result<Resent> {
        require(caller, Operator)?;
        let resent = self
            .engine
            .resend_rejects(id, checked(choice)?, &caller.name)
            .await?;
        self.audit(caller, "Resend rejects", inbox_name(id), &resent)
            .await;
        Ok(resent)
    }

    async fn discard_rejects(
        &self,
        caller: &Caller,
        id: &InboxId,
        choice: RejectChoice,
    ) -> Result<Discarded> {
        require(caller, Operator)?;
        let done = self
            .engine
            .discard_rejects(id, checked(choice)?, &caller.name)
            .await?;
        let detail = model::counted(done.discarded, "row");
        self.audit(caller, "Discard rejects", inbox_name(id), detail)
            .await;
        Ok(done)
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

    async fn recovery_settings(&self, _: &Caller) -> Result<RecoverySettings> {
        Ok(self.engine.recovery_settings())
    }

    async fn set_recovery_settings(
        &self,
        caller: &Caller,
        settings: RecoverySettings,
    ) -> Result<RecoverySettings> {
        require(caller, Administrator)?;
        let before = self.engine.recovery_settings();
        let saved = self.save_recovery_settings(settings).await?;
        let detail = changes::between(&before, &saved);
        self.audit(caller, "Edit settings", "recovery", detail)
            .await;
        Ok(saved)
    }

    async fn reset_recovery_settings(&self, caller: &Caller) -> Result<RecoverySettings> {
        let RecoverySettings {
            send_email_alert,
            emails_to_alert,
            ..
        } = self.engine.recovery_settings();
        let settings = RecoverySettings {
            send_email_alert,
            emails_to_alert,
            ..RecoverySettings::default()
        };
        self.set_recovery_settings(caller, settings).await
    }

    async fn queue_settings(&self, _: &Caller) -> Result<QueueSettings> {
        Ok(self.engine.queue_settings())
    }

    async fn set_queue_settings(
        &self,
        caller: &Caller,
        settings: QueueSettings,
    ) -> Result<QueueSettings> {
        require(caller, Administrator)?;
        crate::settings::checked_queue_settings(settings)?;
        let detail = changes::between(&self.engine.queue_settings(), &settings);
        self.engine.set_queue_settings(settings).await?;
        self.audit(caller, "Edit settings", "queues", detail).await;
        Ok(settings)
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

    async fn smtp_settings(&self, _: &Caller) -> Result<SmtpSettings> {
        Ok(self.engine.mail_server().settings)
    }

    async fn set_smtp_settings(&self, caller: &Caller, edit: SmtpEdit) -> Result<SmtpSettings> {
        require(caller, Administrator)?;
        let (before, password) = (self.engine.mail_server().settings, edit.password.is_some());
        let saved = self.save_smtp_settings(edit).await?;
        let detail = changes::noting("password", password, changes::between(&before, &saved));
        self.audit(caller, "Edit settings", "SMTP", detail).await;
        Ok(saved)
    }

    async fn test_smtp(
        &self,
        caller: &Caller,
        edit: SmtpEdit,
        to: Vec<String>,
    ) -> Result<Vec<String>> {
        require(caller, Administrator)?;
        let reached = self.send_test_mail(caller, edit, to).await?;
        self.audit(caller, "Send test mail", reached.join(", "), "")
            .await;
        Ok(reached)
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
        self.audit(caller, "Retry mail", "outbox", "").await;
        Ok(())
    }

    async fn discard_mail(&self, caller: &Caller, id: MailId) -> Result<()> {
        require(caller, Operator)?;
        self.engine.discard_mail(id, &caller.name).await?;
        self.audit(caller, "Discard mail", id.0, "").await;
        Ok(())
    }
}
