//! Looking after the domain as a whole.

use async_trait::async_trait;

use crate::{
    Caller, DependencyGraph, DomainView, Export, Impact, ImportOptions, ImportReport, PartKind,
    Result, ServiceName, ServiceView, SwitchedOff, Withheld,
};

#[async_trait]
pub trait Administration {
    async fn domain(&self, caller: &Caller) -> Result<DomainView>;

    async fn dependencies(&self, caller: &Caller) -> Result<DependencyGraph>;
    /// What stops if this goes down.
    async fn impact(&self, caller: &Caller, kind: PartKind, name: &str) -> Result<Impact>;

    /// Empty text is the top. It makes no new version.
    async fn move_workflow(&self, caller: &Caller, name: &str, folder: &str) -> Result<()>;

    /// Of the workflows, it holds those in `folder`.
    async fn export(&self, caller: &Caller, folder: &str) -> Result<Export>;
    /// What a whole export would hold, but for the carried files. It is not recorded as an export.
    async fn plan_export(&self, caller: &Caller) -> Result<Export>;
    /// One transaction. A dry run reports conflicts, where an import is refused for them.
    async fn import(
        &self,
        caller: &Caller,
        file: Vec<u8>,
        options: ImportOptions,
    ) -> Result<ImportReport>;
    /// What imports came without, and nobody has set since.
    async fn still_to_set(&self, caller: &Caller) -> Result<Vec<Withheld>>;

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
