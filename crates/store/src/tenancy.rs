//! One data folder at a time. Its locks say which owners are alive, so a process with another
//! folder would take them all for dead.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use sqlx::AnyPool;

use crate::{Location, Result, StoreError};

/// On PostgreSQL, the names of its sessions show which folder is using the store.
pub(crate) fn session_name(folder: &str) -> String {
    format!("reprise store {folder}")
}

/// On SQLite, returns the lock to hold for as long as the store is in use.
pub(crate) async fn claim(
    location: &Location,
    pool: &AnyPool,
    folder: &str,
) -> Result<Option<File>> {
    let (lock, is_ours) = match &location.file {
        Some(database) => {
            let (lock, tenant) = lock_beside(database, folder).map_err(sqlx::Error::Io)?;
            (Some(lock), tenant == folder)
        }
        None => (None, other_sessions(pool, folder).await? == 0),
    };
    if is_ours {
        Ok(lock)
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

async fn other_sessions(pool: &AnyPool, folder: &str) -> sqlx::Result<i64> {
    sqlx::query_scalar(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() \
         AND application_name LIKE $1 AND application_name <> $2",
    )
    .bind(session_name("%"))
    .bind(session_name(folder))
    .fetch_one(pool)
    .await
}
