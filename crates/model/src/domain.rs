//! Looking after the domain as a whole.

use async_trait::async_trait;

use crate::{Caller, Result, ServiceName, ServiceView, SwitchedOff};

#[async_trait]
pub trait Administration {
    async fn services(&self, caller: &Caller) -> Result<Vec<ServiceView>>;
    /// It asks no store, so every page can afford it.
    async fn disabled_services(&self, caller: &Caller) -> Result<Vec<SwitchedOff>>;
    /// For one that is disabled already, only a new note is taken.
    async fn disable_service(
        &self,
        caller: &Caller,
        name: ServiceName,
        note: &str,
    ) -> Result<ServiceView>;
    async fn enable_service(&self, caller: &Caller, name: ServiceName) -> Result<ServiceView>;
}
