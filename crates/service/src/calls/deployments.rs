//! Deploying, versions, disabling and deleting, with the role that each needs.

use async_trait::async_trait;
use model::{
    Caller, Change, DeployOptions, DeployRequest, Deployments, Disabled, History, InstanceId,
    Result,
    Role::{Deployer, Operator},
    VersionDifference, VersionText, WorkflowChange,
};

use crate::{Reprise, access::require};

impl Reprise {
    async fn audit_release(&self, caller: &Caller, it: &WorkflowChange) {
        let command = match it.change {
            Change::Removed => "Delete workflow",
            _ if it.previous == Some(it.version) => return,
            _ => "Deploy workflow",
        };
        let detail = format!("version {}", it.version);
        self.audit(caller, command, &it.name, detail).await;
    }
}

#[async_trait]
impl Deployments for Reprise {
    async fn deploy_all(
        &self,
        caller: &Caller,
        request: DeployRequest,
    ) -> Result<Vec<WorkflowChange>> {
        require(caller, Deployer)?;
        let dry_run = request.options.dry_run;
        let changes = self.deploy_request(caller, request).await?;
        if !dry_run {
            for change in &changes {
                self.audit_release(caller, change).await;
            }
        }
        Ok(changes)
    }

    async fn delete_workflow(
        &self,
        caller: &Caller,
        name: &str,
        options: DeployOptions,
    ) -> Result<WorkflowChange> {
        require(caller, Deployer)?;
        let dry_run = options.dry_run;
        let change = self.remove_workflow(caller, name, options).await?;
        if !dry_run {
            self.audit_release(caller, &change).await;
        }
        Ok(change)
    }

    async fn disable_workflow(&self, caller: &Caller, name: &str, reason: &str) -> Result<()> {
        require(caller, Operator)?;
        let reason = self.checked_reason(reason)?;
        let disabled = Disabled {
            by: caller.name.clone(),
            at: self.engine.clock.now(),
            reason,
        };
        let reason = disabled.reason.clone();
        self.set_disabled(name, Some(disabled)).await?;
        self.audit(caller, "Disable workflow", name, reason).await;
        Ok(())
    }

    async fn enable_workflow(&self, caller: &Caller, name: &str) -> Result<()> {
        require(caller, Operator)?;
        self.set_disabled(name, None).await?;
        self.audit(caller, "Enable workflow", name, "").await;
        Ok(())
    }

    async fn history(&self, _: &Caller, name: &str, before: Option<u32>) -> Result<History> {
        self.history_page(name, before).await
    }

    async fn version(&self, _: &Caller, name: &str, number: u32) -> Result<VersionText> {
        self.version_text(name, number).await
    }

    async fn difference(
        &self,
        _: &Caller,
        name: &str,
        from: u32,
        to: u32,
    ) -> Result<VersionDifference> {
        let (from, to) = (
            self.numbered(name, from).await?,
            self.numbered(name, to).await?,
        );
        self.compare(&from, (&*to).into()).await
    }

    async fn instance_difference(
        &self,
        _: &Caller,
        id: InstanceId,
    ) -> Result<Option<VersionDifference>> {
        let instance = self.engine.stored(id).await?.instance;
        let current = self.engine.current_version(&instance.workflow).await?;
        let Some(current) = current.filter(|it| it.id != instance.version) else {
            return Ok(None);
        };
        let original = self.engine.version(instance.version).await?;
        self.compare(&original, (&*current).into()).await.map(Some)
    }

    fn conceal_passwords(&self, text: &str) -> String {
        definition::conceal_passwords(text)
    }
}
