//! Workflow versions, parsed once, and which of them are deployed.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard},
};

use definition::{Parsed, Workflow};
use machine::{Circumstances, Deployed, Instance};
use model::{Error, ErrorKind, InstanceView, Result, VersionId};
use store::{Origin, StoredVersion};

use crate::{Duty, Engine, secrets::SecretName};

pub struct Version {
    pub id: VersionId,
    pub workflow: Workflow,
    pub stored: StoredVersion,
}

#[derive(Default)]
pub(crate) struct Catalog(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    parsed: HashMap<VersionId, Arc<Version>>,
    /// What is deployed or, in a `run`, the file that it was given.
    current: BTreeMap<String, VersionId>,
}

impl Catalog {
    pub fn new(deployed: Vec<(String, VersionId)>) -> Self {
        Self(Mutex::new(Entries {
            current: deployed.into_iter().collect(),
            ..Entries::default()
        }))
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

/// An instance's own version, and the workflow's current one.
pub(crate) struct Versions {
    pub original: Arc<Version>,
    pub current: Option<Arc<Version>>,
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
        }
    }
}

impl Engine {
    /// Stores a checked file, and makes it the workflow's current version.
    pub async fn deploy(self: &Arc<Self>, parsed: Parsed, dir: String) -> Result<Arc<Version>> {
        let Parsed {
            workflow,
            source,
            passwords,
        } = parsed;
        let origin = match self.duty {
            Duty::Serve => Origin::Deploy,
            Duty::RunOne => Origin::Run,
        };
        let key = |login: &str| {
            SecretName::Login {
                origin,
                workflow: &workflow.name,
                login,
            }
            .key()
        };
        let passwords: Vec<_> = passwords
            .into_iter()
            .map(|(login, password)| (key(&login), password))
            .collect();
        let draft = StoredVersion {
            number: 0,
            workflow: workflow.name.clone(),
            origin,
            source,
            dir,
            created_at: self.clock.now(),
        };
        let engine = self.clone();
        self.edit(async move {
            let (id, stored) = engine.store.add_version(&draft, &passwords).await?;
            // The passwords come first, so that no start finds the version without them.
            let _ = engine.reload_settings().await;
            let version = Arc::new(Version {
                id,
                workflow,
                stored,
            });
            let mut entries = engine.catalog.entries();
            entries.parsed.insert(id, version.clone());
            // Of two deploys at once, the one that the store took last wins here too.
            let current = entries
                .current
                .entry(version.workflow.name.clone())
                .or_insert(id);
            current.0 = current.0.max(id.0);
            Ok(version)
        })
        .await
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
        if let Some(version) = self.catalog.entries().parsed.get(&id) {
            return Ok(version.clone());
        }
        let stored = self.store.version(id).await?;
        let parsed = definition::parse(stored.source.as_bytes()).map_err(|problems| {
            let message = format!(
                "Version {} of {} cannot be read: {}",
                id.0, stored.workflow, problems[0]
            );
            Error::new(ErrorKind::Unavailable, message)
        })?;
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
        Ok(Versions {
            original: self.version(instance.version).await?,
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
        settings.secrets.hide_in_view(&mut view);
        Ok(view)
    }
}
