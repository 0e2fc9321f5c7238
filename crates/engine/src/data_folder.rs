//! What is kept in the data folder, and its locks.

use std::{
    fs::{DirBuilder, File, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use store::Location;

use crate::opening::{OpenError, at};

/// A job that one process at a time may do.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    Open,
    Serve,
    Admit,
    Send(model::Channel),
    StartRun,
}

impl Turn {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Serve => "serve",
            Self::Admit => "admit",
            Self::Send(channel) => channel.as_str(),
            Self::StartRun => "run",
        }
    }
}

#[derive(Debug, Clone)]
pub struct DataFolder(PathBuf);

impl DataFolder {
    /// It need not exist.
    pub(crate) fn at(path: &Path) -> Result<Self, OpenError> {
        Ok(Self(std::path::absolute(path).map_err(at(path))?))
    }

    pub fn create(path: &Path) -> Result<Self, OpenError> {
        let folder = Self::at(path)?;
        for part in ["locks", "owners", "logs", "outgoing", "outputs", "ledgers"] {
            let mut builder = DirBuilder::new();
            builder
                .recursive(true)
                .mode(0o700)
                .create(folder.0.join(part))
                .map_err(at(path))?;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    /// Logs on their way to a store in PostgreSQL.
    pub(crate) fn outgoing(&self) -> PathBuf {
        self.0.join("outgoing")
    }

    pub(crate) fn key_file(&self, named: Option<&Path>) -> PathBuf {
        named.map_or_else(|| self.0.join("secret.key"), Path::to_owned)
    }

    pub(crate) fn store_file(&self) -> PathBuf {
        self.0.join("store.db")
    }

    /// The store that was named, or else the folder's own.
    pub(crate) fn locate(&self, named: Option<Location>) -> Result<Location, OpenError> {
        let path = self.store_file();
        // SQLite gives its other files this one's permissions. Closing a second handle
        // would drop its locks, so the file is only opened while it does not exist.
        if named.is_none() && !path.exists() {
            touch(&path).map_err(at(&path))?;
        }
        Ok(named.unwrap_or_else(|| Location::sqlite(&path)))
    }

    pub(crate) fn output_file(&self, attempt_id: &str) -> PathBuf {
        self.0.join("outputs").join(attempt_id)
    }

    /// An attempt's copies of the files of its version.
    pub(crate) fn copies(&self, attempt_id: &str) -> PathBuf {
        self.0.join("files").join(attempt_id)
    }

    /// Its text changes with each edit of the settings.
    pub(crate) fn edit_stamp(&self) -> PathBuf {
        self.0.join("edit.stamp")
    }

    /// The checkpoints and rejects of loads into files, unless the store is in PostgreSQL.
    pub(crate) fn ledgers(&self) -> PathBuf {
        self.0.join("ledgers")
    }

    /// Messages that were received and are not yet in their targets.
    pub(crate) fn recovery(&self) -> PathBuf {
        self.0.join("recovery")
    }

    pub(crate) fn owners(&self) -> PathBuf {
        self.0.join("owners")
    }

    fn lock_file(&self, turn: Turn) -> io::Result<File> {
        touch(&self.0.join("locks").join(turn.name()))
    }

    /// The turn lasts until the file is dropped, or the process dies.
    pub(crate) fn try_take(&self, turn: Turn) -> io::Result<Option<File>> {
        let file = self.lock_file(turn)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(crate) async fn take(&self, turn: Turn) -> io::Result<File> {
        if let Some(file) = self.try_take(turn)? {
            return Ok(file);
        }
        let file = self.lock_file(turn)?;
        tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?
    }
}

/// Opens a file that only this user may read, and creates it if need be.
pub(crate) fn touch(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(path)
}
