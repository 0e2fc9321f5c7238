//! Workflow versions, parsed once, and which of them are deployed.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard},
};

use definition::Workflow;
use machine::{Circumstances, Deployed, Instance};
use model::{Disabled, Error, ErrorKind, InstanceView, Result, VersionId};
use store::{Origin, Standing, Store, StoredVersion};
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use crate::Engine;

pub struct Version {
    pub id: VersionId,
    pub workflow: Workflow,
    pub stored: StoredVersion,
}

pub(crate) struct Catalog {
    entries: Mutex<Entries>,
    pub releasing: Arc<tokio::sync::Mutex<()>>,
    pub reloading: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Entries {
    parsed: HashMap<VersionId, Arc<Version>>,
    /// Of all who miss a version at once, as after a restart, only one reads it.
    reading: HashMap<VersionId, Arc<tokio::sync::Mutex<()>>>,
    /// What is deployed or, in a `run`, the file that it was given.
    current: BTreeMap<String, VersionId>,
    standings: BTreeMap<String, Standing>,
    gates: HashMap<String, Arc<RwLock<()>>>,
}

impl Catalog {
    pub fn new(deployed: Vec<(String, VersionId)>, standings: BTreeMap<String, Standing>) -> Self {
        Self {
            entries: Mutex::new(Entries {
                current: deployed.into_iter().collect(),
                standings,
                ..Entries::default()
            }),
            releasing: Arc::default(),
            reloading: Default::default(),
        }
    }

    pub async fn reload(&self, store: &Store) -> store::Result<()> {
        // One at a time, so that an older reading never replaces a newer one.
        let _turn = self.reloading.lock().await;
        let (deployed, standings) = (store.deployed().await?, store.standings().await?);
        let mut entries = self.entries();
        (entries.current, entries.standings) = (deployed.into_iter().collect(), standings);
        Ok(())
    }

    /// Under one lock, so that nobody sees half of a release.
    pub fn take_in(&self, versions: &[Arc<Version>], standings: BTreeMap<String, Standing>) {
        let mut entries = self.entries();
        for version in versions {
            entries.parsed.insert(version.id, version.clone());
            entries
                .current
                .insert(version.workflow.name.clone(), version.id);
        }
        for (name, standing) in standings {
            if standing.deleted.is_some() {
                entries.current.remove(&name);
            }
            entries.standings.insert(name, standing);
        }
    }

    /// Starts and recoveries hold it to read, and a delete or a disable to write. Whoever takes
    /// several takes them in the order of their names.
    pub fn gate(&self, workflow: &str) -> Arc<RwLock<()>> {
        let mut entries = self.entries();
        match entries.gates.get(workflow) {
            Some(gate) => gate.clone(),
            None => entries
                .gates
                .entry(workflow.to_owned())
                .or_default()
                .clone(),
        }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().expect("nothing panics under this lock")
    }
}

/// An instance's own version, and the workflow's current one.
pub(crate) struct Versions {
    pub original: Arc<Version>,
    pub current: Option<Arc<Version>>,
    pub deleted: bool,
}

impl Versions {
    pub fn circumstances(&self) -> Circumstances<'_> {
        let original = &self.original;
        let changed = self
            .current
            .as_ref()
            .filter(|current| current.workflow.fingerprint != original.workflow.fingerprint);
        Circumstances {
            original: &original.workflow,
            changed: changed.map(|current| Deployed {
                workflow: &current.workflow,
                moved: current.stored.dir != original.stored.dir,
            }),
            later: None,
            deleted: self.deleted,
            child_retries: false,
        }
    }
}

impl Engine {
    pub fn standing(&self, workflow: &str) -> Standing {
        let entries = self.catalog.entries();
        entries.standings.get(workflow).cloned().unwrap_or_default()
    }

    /// Of each workflow that was ever deployed.
    pub fn standings(&self) -> BTreeMap<String, Standing> {
        self.catalog.entries().standings.clone()
    }

    pub fn disabled(&self, workflow: &str) -> Option<Disabled> {
        self.standing(workflow).disabled
    }

    /// Whether the workflow has been deleted since this version.
    pub fn is_retired(&self, version: &Version) -> bool {
        let entries = self.catalog.entries();
        let standing = entries.standings.get(&version.workflow.name);
        let last = standing.and_then(|it| it.retired_through);
        version.stored.origin == Origin::Deploy && last.is_some_and(|last| version.id.0 <= last.0)
    }

    /// Nobody deletes or disables the workflow until the guard is dropped.
    pub(crate) async fn hold_open(&self, workflow: &str) -> OwnedRwLockReadGuard<()> {
        self.catalog.gate(workflow).read_owned().await
    }

    pub(crate) fn may_start(&self, version: &Version) -> Result<()> {
        let name = &version.workflow.name;
        if self.is_retired(version) {
            return Err(Error::refused(format!("{name} has been deleted.")));
        }
        let entries = self.catalog.entries();
        match entries
            .standings
            .get(name)
            .and_then(|it| it.disabled.as_ref())
        {
            Some(Disabled { by, reason, .. }) if version.stored.origin == Origin::Deploy => {
                Err(Error::refused(format!(
                    "{name} was disabled by {by} ({reason}). Enable it under Manage → Workflows, \
                     or with `reprise workflow enable {name}`."
                )))
            }
            _ => Ok(()),
        }
    }

    pub fn deployed_names(&self) -> Vec<String> {
        self.catalog.entries().current.keys().cloned().collect()
    }

    pub async fn current_version(&self, workflow: &str) -> Result<Option<Arc<Version>>> {
        let id = self.catalog.entries().current.get(workflow).copied();
        Ok(match id {
            Some(id) => Some(self.version(id).await?),
            None => None,
        })
    }

    pub async fn version(&self, id: VersionId) -> Result<Arc<Version>> {
        let parsed = || self.catalog.entries().parsed.get(&id).cloned();
        if let Some(version) = parsed() {
            return Ok(version);
        }
        let reading = self
            .catalog
            .entries()
            .reading
            .entry(id)
            .or_default()
            .clone();
        let _turn = reading.lock().await;
        if let Some(version) = parsed() {
            return Ok(version);
        }
        let stored = self.store.version(id).await?;
        let mut parsed = definition::parse(stored.source.as_bytes()).map_err(|problems| {
            let message = format!(
                "Version {} of {} cannot be read: {}",
                id.0, stored.workflow, problems[0]
            );
            Error::new(ErrorKind::Unavailable, message)
        })?;
        parsed.workflow.pin(&stored.files);
        let version = Arc::new(Version {
            id,
            workflow: parsed.workflow,
            stored,
        });
        Ok(self
            .catalog
            .entries()
            .parsed
            .entry(id)
            .or_insert(version)
            .clone())
    }

    pub(crate) async fn versions_of(&self, instance: &Instance) -> Result<Versions> {
        let original = self.version(instance.version).await?;
        Ok(Versions {
            deleted: self.is_retired(&original),
            original,
            current: self.current_version(&instance.workflow).await?,
        })
    }

    pub async fn view(&self, instance: &Instance) -> Result<InstanceView> {
        let versions = self.versions_of(instance).await?;
        let settings = self.settings();
        let mut view = machine::describe(
            instance,
            versions.original.stored.number,
            versions.circumstances(),
            &settings.recovery,
            &settings.overrides,
        );
        settings.switches.explain(&mut view);
        settings.secrets.hide_in_view(&mut view);
        Ok(view)
    }
}
