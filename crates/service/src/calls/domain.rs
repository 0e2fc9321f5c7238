//! The domain and its services, with the role that each call needs.

use async_trait::async_trait;
use model::{
    Administration, Caller, DependencyGraph, DomainView, Export, Impact, ImportAction,
    ImportOptions, ImportReport, PartKind, Result,
    Role::{Administrator, Deployer},
    ServiceName, ServiceView, SwitchedOff, Withheld, checked_folder, counted,
};

use crate::{Reprise, access::require};

#[async_trait]
impl Administration for Reprise {
    async fn domain(&self, _: &Caller) -> Result<DomainView> {
        Ok(self.domain_view().await)
    }

    async fn dependencies(&self, _: &Caller) -> Result<DependencyGraph> {
        self.dependency_graph().await
    }

    async fn impact(&self, _: &Caller, kind: PartKind, name: &str) -> Result<Impact> {
        self.impact_of(kind, name).await
    }

    async fn move_workflow(&self, caller: &Caller, name: &str, folder: &str) -> Result<()> {
        require(caller, Deployer)?;
        let folder = checked_folder(folder)?;
        let turn = self.engine.take_turn_to_release().await;
        self.deployed(name).await?;
        let detail = format!("From /{} to /{folder}", self.folder_of(name));
        self.engine
            .set_folder(turn, name.to_owned(), folder)
            .await?;
        self.audit(caller, "Move workflow", name, detail).await;
        Ok(())
    }

    async fn export(&self, caller: &Caller, folder: &str) -> Result<Export> {
        require(caller, Administrator)?;
        let export = self.export_domain(folder).await?;
        let detail = counted(export.workflows.len() as u64, "workflow");
        self.audit(caller, "Export", "domain", detail).await;
        Ok(export)
    }

    async fn plan_export(&self, caller: &Caller) -> Result<Export> {
        require(caller, Administrator)?;
        let mut export = self.export_domain("").await?;
        for workflow in &mut export.workflows {
            workflow.files.clear();
        }
        Ok(export)
    }

    async fn import(
        &self,
        caller: &Caller,
        file: Vec<u8>,
        options: ImportOptions,
    ) -> Result<ImportReport> {
        require(caller, Administrator)?;
        let report = self.import_file(caller, file, options).await?;
        if !report.dry_run {
            for item in &report.items {
                let done = match item.action {
                    ImportAction::Add => "Added",
                    ImportAction::Replace => "Replaced",
                    _ => continue,
                };
                let detail = format!("{done} the {}", item.kind);
                self.audit(caller, "Import", &item.name, detail).await;
            }
        }
        Ok(report)
    }

    async fn still_to_set(&self, caller: &Caller) -> Result<Vec<Withheld>> {
        require(caller, Administrator)?;
        self.awaited().await
    }

    async fn services(&self, _: &Caller) -> Result<Vec<ServiceView>> {
        self.service_views().await
    }

    async fn disabled_services(&self, _: &Caller) -> Result<Vec<SwitchedOff>> {
        Ok(self.engine.disabled_services())
    }

    async fn disable_service(
        &self,
        caller: &Caller,
        name: ServiceName,
        note: &str,
    ) -> Result<ServiceView> {
        require(caller, Administrator)?;
        let note = self.checked_note(note)?;
        let off = match self.engine.switched_off(name) {
            Some(_) if note.is_empty() => return self.service_view(name).await,
            Some(off) => SwitchedOff { note, ..off },
            None => SwitchedOff {
                service: name,
                by: caller.name.clone(),
                since: self.engine.clock.now(),
                note,
            },
        };
        self.engine.set_switch(name, Some(off.clone())).await?;
        tracing::warn!("{}", off.warning());
        self.audit(caller, "Disable service", name, &off.note).await;
        self.service_view(name).await
    }

    async fn enable_service(&self, caller: &Caller, name: ServiceName) -> Result<ServiceView> {
        require(caller, Administrator)?;
        if self.engine.switched_off(name).is_some() {
            self.engine.set_switch(name, None).await?;
            tracing::info!("The {} was enabled by {}.", name.noun(), caller.name);
            self.audit(caller, "Enable service", name, "").await;
        }
        self.service_view(name).await
    }
}
