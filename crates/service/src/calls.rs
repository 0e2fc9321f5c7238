//! Each call of the service, with the role that it needs. Every role may read.

mod approvals;
mod deployments;
mod domain;
mod hosts;
mod logs;
mod metrics;
mod nodes;
mod operations;
mod schedules;
mod security;
mod statistics;
mod webhook;

use async_trait::async_trait;
use engine::Order;
use model::{
    AlertStatus, Caller, ConnectionEdit, ConnectionTest, ConnectionView, Corrections,
    DEFAULT_PAGE_SIZE, Discarded, Error, EventView, IfUsed, Inbox, InboxFilter, InboxId,
    InboxSummary, InstanceFilter, InstanceId, InstanceView, LogChunk, LogRequest, MailId, MailView,
    Page, Preview, PreviewRequest, QueueSettings, RecoverRequest, RecoveryPlan, RecoverySettings,
    Reject, RejectChoice, RejectFilter, Resent, Reset, Result, Revision,
    Role::{Administrator, Operator},
    SavedConnection, Secret, SecretView, Service, SmtpEdit, SmtpSettings, StartRequest,
    VariableView, WorkflowView,
};

use crate::{
    Reprise,
    access::require,
    inbox::{checked, page_size},
};

#[async_trait]
impl Service for Reprise {
    async fn log_in(&self, user: &str, password: Secret) -> Result<Secret> {
        self.open_session(user, password).await
    }

    async fn log_out(&self, session: &Secret) -> Result<()> {
        self.close_session(session).await
    }

    async fn authenticate(&self, token: &Secret) -> Result<Caller> {
        self.caller_of(token).await
    }

    fn revision(&self) -> Revision {
        self.engine.revision()
    }

    async fn changed(&self, _: &Caller, seen: Revision) -> Option<Revision> {
        self.engine.changed(seen).await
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
        self.save_connection(name, edit).await
    }

    async fn delete_connection(&self, caller: &Caller, name: &str, if_used: IfUsed) -> Result<()> {
        require(caller, Administrator)?;
        self.remove_connection(name, if_used).await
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
        require(caller, Administrator)?;
        self.store_secret(name, value).await
    }

    async fn delete_secret(&self, caller: &Caller, name: &str, if_used: IfUsed) -> Result<()> {
        require(caller, Administrator)?;
        self.remove_secret(name, if_used).await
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
        require(caller, Administrator)?;
        self.store_variable(name, value).await
    }

    async fn delete_variable(&self, caller: &Caller, name: &str) -> Result<()> {
        require(caller, Administrator)?;
        self.engine
            .delete_variable(self.find_variable(name)?.name)
            .await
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

    async fn instances(&self, _: &Caller, filter: InstanceFilter) -> Result<Page<InstanceView>> {
        let limit = page_size("limit", filter.limit.unwrap_or(DEFAULT_PAGE_SIZE))?;
        let search = self.engine.search(&filter, limit + 1);
        let found = self.engine.store.search(&search).await?;
        let mut items = Vec::new();
        for stored in found.iter().take(limit as usize) {
            items.push(self.engine.view(&stored.instance).await?);
        }
        let next = items
            .last()
            .filter(|_| found.len() > items.len())
            .map(|last| last.id);
        Ok(Page { items, next })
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
        Ok(self.engine.store.events(id).await?)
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
        self.engine
            .order(
                id,
                Order::Cancel {
                    by: caller.name.clone(),
                    task: task.map(str::to_owned),
                },
            )
            .await
    }

    async fn abort(&self, caller: &Caller, id: InstanceId) -> Result<InstanceView> {
        require(caller, Operator)?;
        self.engine
            .order(
                id,
                Order::Abort {
                    by: caller.name.clone(),
                },
            )
            .await
    }

    async fn recover(
        &self,
        caller: &Caller,
        id: InstanceId,
        request: RecoverRequest,
    ) -> Result<InstanceView> {
        require(caller, Operator)?;
        self.engine
            .order(
                id,
                Order::Recover {
                    by: caller.name.clone(),
                    request,
                },
            )
            .await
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
        self.engine.correct_reject(id, number, values).await
    }

    async fn resend_rejects(
        &self,
        caller: &Caller,
        id: &InboxId,
        choice: RejectChoice,
    ) -> Result<Resent> {
        require(caller, Operator)?;
        self.engine
            .resend_rejects(id, checked(choice)?, &caller.name)
            .await
    }

    async fn discard_rejects(
        &self,
        caller: &Caller,
        id: &InboxId,
        choice: RejectChoice,
    ) -> Result<Discarded> {
        require(caller, Operator)?;
        self.engine
            .discard_rejects(id, checked(choice)?, &caller.name)
            .await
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
        self.save_recovery_settings(settings).await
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
        if !(1..=QueueSettings::MAX_COMMIT_ROWS).contains(&settings.commit_rows) {
            let most = model::grouped(QueueSettings::MAX_COMMIT_ROWS);
            return Err(Error::in_field(
                "commit_rows",
                format!("Give a number from 1 to {most}."),
            ));
        }
        self.engine
            .set_queue_settings(settings)
            .await
            .map(|()| settings)
    }

    async fn reset(&self, caller: &Caller, workflow: &str) -> Result<Reset> {
        require(caller, Administrator)?;
        // A workflow that only `run` has run is not deployed, and has instances all the same.
        let reset = self.engine.reset(workflow).await?;
        let latest = self.engine.store.instances(Some(workflow), &[], None, 1);
        if reset == Reset::default() && latest.await?.is_empty() {
            self.deployed(workflow).await?;
        }
        Ok(reset)
    }

    async fn smtp_settings(&self, _: &Caller) -> Result<SmtpSettings> {
        Ok(self.engine.mail_server().settings)
    }

    async fn set_smtp_settings(&self, caller: &Caller, edit: SmtpEdit) -> Result<SmtpSettings> {
        require(caller, Administrator)?;
        self.save_smtp_settings(edit).await
    }

    async fn test_smtp(
        &self,
        caller: &Caller,
        edit: SmtpEdit,
        to: Vec<String>,
    ) -> Result<Vec<String>> {
        require(caller, Administrator)?;
        self.send_test_mail(caller, edit, to).await
    }

    async fn alert_status(&self, _: &Caller) -> Result<AlertStatus> {
        self.status_of_alerts().await
    }

    async fn mails(&self, _: &Caller, instance: Option<InstanceId>) -> Result<Vec<MailView>> {
        self.mail_views(instance).await
    }

    async fn retry_mails(&self, caller: &Caller) -> Result<()> {
        require(caller, Operator)?;
        self.engine.retry_mails().await
    }

    async fn discard_mail(&self, caller: &Caller, id: MailId) -> Result<()> {
        require(caller, Operator)?;
        self.engine.discard_mail(id, &caller.name).await
    }
}
