//! The versions of a workflow, which outlast it.

use std::sync::Arc;

use engine::Version;
use model::{DEFAULT_PAGE_SIZE, Error, History, Result, VersionText, VersionView};
use store::StoredVersion;

use crate::Reprise;

fn view(stored: &StoredVersion) -> VersionView {
    VersionView {
        version: stored.number,
        deployed_by: stored.deployed_by.clone(),
        deployed_at: stored.created_at,
        dir: stored.dir.clone(),
        files: stored.files.clone(),
    }
}

impl Reprise {
    pub(crate) async fn history_page(&self, name: &str, before: Option<u32>) -> Result<History> {
        let deleted = self.engine.standing(name).deleted;
        if deleted.is_none() {
            self.deployed(name).await?;
        }
        let last = before.map_or(u32::MAX, |before| before.saturating_sub(1));
        let store = &self.engine.store;
        let versions = store.versions(name, last, DEFAULT_PAGE_SIZE).await?;
        let items: Vec<_> = versions.iter().map(|(_, stored)| view(stored)).collect();
        Ok(History {
            workflow: name.to_owned(),
            deleted,
            next: items.last().map(|it| it.version).filter(|last| *last > 1),
            items,
        })
    }

    pub(crate) async fn version_text(&self, name: &str, number: u32) -> Result<VersionText> {
        let stored = &self.numbered(name, number).await?.stored;
        Ok(VersionText {
            about: view(stored),
            source: stored.source.clone(),
        })
    }

    pub(crate) async fn numbered(&self, name: &str, number: u32) -> Result<Arc<Version>> {
        match self.engine.store.versions(name, number, 1).await?.pop() {
            Some((id, stored)) if stored.number == number => self.engine.version(id).await,
            _ => Err(Error::not_found(format!(
                "\"{name}\" has no version {number}. See `reprise workflow versions NAME`."
            ))),
        }
    }

    /// The deployed version or, of a deleted workflow, the last one.
    pub(crate) async fn last_version(&self, name: &str) -> Result<Option<Arc<Version>>> {
        match (
            self.engine.current_version(name).await?,
            self.engine.standing(name).retired_through,
        ) {
            (None, Some(id)) => self.engine.version(id).await.map(Some),
            (current, _) => Ok(current),
        }
    }
}
