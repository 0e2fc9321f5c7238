//! A SQLite store has one data folder at a time. Its locks say which owners are alive, so a process
//! with another folder would take them all for dead.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use crate::{Location, Result, StoreError};

/// To be held for as long as the store is in use.
pub(crate) struct Tenancy {
    _lock: File,
    /// Another process had the store open when this one came.
    pub is_joint: bool,
}

/// `None` on PostgreSQL.
pub(crate) fn claim(location: &Location, folder: &str) -> Result<Option<Tenancy>> {
    let Some(database) = &location.file else {
        return Ok(None);
    };
    let (tenancy, tenant) = lock_beside(database, folder).map_err(sqlx::Error::Io)?;
    if tenant == folder {
        Ok(Some(tenancy))
    } else {
        Err(StoreError::OtherFolder)
    }
}

/// The first to come writes its folder's name in the file. Returns the name that stands there.
fn lock_beside(database: &Path, folder: &str) -> io::Result<(Tenancy, String)> {
    let path = database.canonicalize()?.with_added_extension("folder");
    let lock = File::options().append(true).create(true).open(&path)?;
    let is_joint = lock.try_lock().is_err();
    if !is_joint {
        fs::write(&path, folder)?;
    }
    lock.lock_shared()?;
    let tenancy = Tenancy {
        _lock: lock,
        is_joint,
    };
    Ok((tenancy, fs::read_to_string(path)?))
}
