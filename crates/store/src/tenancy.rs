//! A SQLite store has one data folder at a time. Its locks say which owners are alive, so a process
//! with another folder would take them all for dead.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use crate::{Location, Result, StoreError};

/// On SQLite, returns the lock to hold for as long as the store is in use.
pub(crate) fn claim(location: &Location, folder: &str) -> Result<Option<File>> {
    let Some(database) = &location.file else {
        return Ok(None);
    };
    let (lock, tenant) = lock_beside(database, folder).map_err(sqlx::Error::Io)?;
    if tenant == folder {
        Ok(Some(lock))
    } else {
        Err(StoreError::OtherFolder)
    }
}

/// The first to come writes its folder's name in the file. Returns the name that stands there.
fn lock_beside(database: &Path, folder: &str) -> io::Result<(File, String)> {
    let path = database.canonicalize()?.with_added_extension("folder");
    let lock = File::options().append(true).create(true).open(&path)?;
    if lock.try_lock().is_ok() {
        fs::write(&path, folder)?;
    }
    lock.lock_shared()?;
    Ok((lock, fs::read_to_string(path)?))
}
