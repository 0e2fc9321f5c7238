//! Backs a domain up and restores it, with no engine running in this process.

use std::{fs::File, path::Path};

use model::Timestamp;
use store::{
    Location,
    backup::{self, BackupError, Contents, Folders, Restoration, Restored},
};

use crate::{DataFolder, OpenError, opening::read_key};

#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(transparent)]
    Backup(#[from] BackupError),
}

/// Where a domain is, or is to be.
pub struct Whereabouts<'a> {
    pub data_dir: &'a Path,
    pub store_url: Option<&'a str>,
    pub key_file: Option<&'a Path>,
}

impl Whereabouts<'_> {
    pub async fn back_up(&self, file: &File, now: Timestamp) -> Result<Contents, CopyError> {
        let folder = DataFolder::at(self.data_dir)?;
        let location = self.location()?;
        let location = location.unwrap_or_else(|| Location::sqlite(&folder.store_file()));
        Ok(backup::save(&location, &folders(&folder), file, now).await?)
    }

    pub async fn restore(
        &self,
        file: &Path,
        (replaces, catches_up): (bool, bool),
        now: Timestamp,
    ) -> Result<Restored, CopyError> {
        let key = read_key(&DataFolder::at(self.data_dir)?.key_file(self.key_file))?;
        let folder = DataFolder::create(self.data_dir)?;
        let location = folder.locate(self.location()?)?;
        let order = Restoration {
            file,
            replaces,
            catches_up,
            now,
            ledger_definition: &connectors::own_ledger_definition(),
        };
        Ok(backup::restore(&location, &key, &folders(&folder), &order).await?)
    }

    fn location(&self) -> Result<Option<Location>, OpenError> {
        Ok(self.store_url.map(Location::parse).transpose()?)
    }
}

fn folders(folder: &DataFolder) -> Folders {
    Folders {
        logs: folder.logs(),
        outgoing: folder.outgoing(),
        ledgers: folder.ledgers(),
        recovery: folder.recovery(),
    }
}
