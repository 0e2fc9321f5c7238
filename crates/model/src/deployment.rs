//! Deploying workflows, their versions, and taking them out of service.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Caller, Change, InstanceId, Result, Timestamp, VersionDifference, counted};

#[async_trait]
pub trait Deployments: Sync {
    /// All or nothing. Each problem's `field` is the `path` of the file that has it.
    async fn deploy_all(
        &self,
        caller: &Caller,
        request: DeployRequest,
    ) -> Result<Vec<WorkflowChange>>;
    async fn deploy_one(
        &self,
        caller: &Caller,
        file: Submission,
        options: DeployOptions,
    ) -> Result<WorkflowChange> {
        let request = DeployRequest {
            workflows: vec![file],
            prune: Vec::new(),
            options,
        };
        Ok(self.deploy_all(caller, request).await?.remove(0))
    }
    /// For a deleted workflow, it tries again to remove what the delete left behind.
    async fn delete_workflow(
        &self,
        caller: &Caller,
        name: &str,
        options: DeployOptions,
    ) -> Result<WorkflowChange>;
    /// Nothing starts a disabled workflow. Its instances go on, and can be recovered.
    async fn disable_workflow(&self, caller: &Caller, name: &str, reason: &str) -> Result<()>;
    async fn enable_workflow(&self, caller: &Caller, name: &str) -> Result<()>;

    /// A page of versions below `before`, of a deleted workflow too.
    async fn history(&self, caller: &Caller, name: &str, before: Option<u32>) -> Result<History>;
    async fn version(&self, caller: &Caller, name: &str, number: u32) -> Result<VersionText>;
    async fn difference(
        &self,
        caller: &Caller,
        workflow: &str,
        from: u32,
        to: u32,
    ) -> Result<VersionDifference>;
    /// From the instance's version to the deployed one, if there is another.
    async fn instance_difference(
        &self,
        caller: &Caller,
        id: InstanceId,
    ) -> Result<Option<VersionDifference>>;

    /// Typed text as a page may hold it: with stars for the passwords in its urls.
    fn conceal_passwords(&self, text: &str) -> String;
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct DeployRequest {
    pub workflows: Vec<Submission>,
    /// What came from these folders, and is not among `workflows`, is deleted.
    pub prune: Vec<PrunedFolder>,
    pub options: DeployOptions,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct DeployOptions {
    pub dry_run: bool,
    /// Pauses the schedules that the files define.
    pub paused: bool,
    /// A connection, secret or workflow that does not exist gives a warning, and no error.
    pub allow_missing: bool,
}

/// One workflow file. It has no `Debug`, because it may hold passwords.
#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Submission {
    /// What errors call it.
    pub path: String,
    pub text: String,
    /// Its folder on the server. `None` keeps that of the version before.
    pub dir: Option<String>,
    /// Its folder is this far below `dir`, and is created if need be.
    pub subfolder: Option<String>,
    /// Its place among the console's folders. `None` keeps that, or for a workflow that has never
    /// had one takes `subfolder`.
    pub folder: Option<String>,
    /// Its lasting name for the sender, such as its full path. `None` keeps the one before.
    pub came_from: Option<String>,
    /// What `files` lists. With `None` they are read from `dir`, or without that too are kept
    /// from the version before.
    pub files: Option<Vec<SentFile>>,
    /// Refused unless this version is the deployed one. 0 stands for none.
    pub based_on: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct SentFile {
    pub path: String,
    pub base64: String,
    #[serde(default)]
    pub executable: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct PrunedFolder {
    /// What the `came_from` of its files starts with.
    pub came_from: String,
    /// Its place on the server. A workflow that runs outside it is another folder's.
    pub dir: String,
    /// The `came_from` of the YAML files in it that are no workflows.
    #[serde(default)]
    pub other_files: Vec<String>,
}

/// What a deploy or a delete does to one workflow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WorkflowChange {
    pub name: String,
    pub change: Change,
    pub version: u32,
    /// The version that was deployed until then.
    pub previous: Option<u32>,
    pub same_meaning: bool,
    pub dir: String,
    pub moved_from: Option<String>,
    /// Only a dry run gives it.
    pub difference: Option<VersionDifference>,
    /// The stopped instances that stop being recoverable, newest first.
    pub unrecoverable: Vec<InstanceId>,
    /// What else goes with a workflow that is removed.
    pub destroys: Vec<String>,
    pub warnings: Vec<String>,
    /// Why a removed workflow still keeps something at its sources or targets.
    pub leftovers: Option<String>,
}

impl WorkflowChange {
    /// A sentence on the instances that stop being recoverable, if any do.
    pub fn lost_recoveries(&self) -> Option<String> {
        const MAX_NAMED: usize = 20;
        let count = counted(self.unrecoverable.len() as u64, "stopped instance");
        let named = self.unrecoverable.iter().take(MAX_NAMED);
        let mut ids: Vec<_> = named.map(InstanceId::to_string).collect();
        ids.extend((self.unrecoverable.len() > MAX_NAMED).then(|| "and more".to_owned()));
        let ids = ids.join(", ");
        (!self.unrecoverable.is_empty()).then(|| match self.change {
            Change::Removed => format!("{count} can then never be recovered: {ids}."),
            _ => format!("{count} can then be recovered only by choosing a definition: {ids}."),
        })
    }
}

/// A file that is part of a version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FileStamp {
    pub path: String,
    pub sha256: String,
    pub bytes: u64,
    pub executable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Disabled {
    pub by: String,
    pub at: Timestamp,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Deleted {
    pub by: String,
    pub at: Timestamp,
    /// Why it may still keep something at its sources or targets.
    pub leftovers: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct History {
    pub workflow: String,
    pub deleted: Option<Deleted>,
    /// Newest first.
    pub items: Vec<VersionView>,
    /// The `before` of the next, older page.
    pub next: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct VersionView {
    pub version: u32,
    pub deployed_by: String,
    pub deployed_at: Timestamp,
    pub dir: String,
    pub files: Vec<FileStamp>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct VersionText {
    #[serde(flatten)]
    pub about: VersionView,
    /// The file as it was deployed, without its passwords.
    pub source: String,
}
