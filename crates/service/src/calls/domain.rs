//! The domain and its services, with the role that each call needs.

use async_trait::async_trait;
use model::{
    Administration, Caller, Result, Role::Administrator, ServiceName, ServiceView, SwitchedOff,
};

use crate::{Reprise, access::require};

#[async_trait]
impl Administration for Reprise {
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
