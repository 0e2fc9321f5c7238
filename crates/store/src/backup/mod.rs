//! A whole domain in one file, which a store of either kind can take.

mod archive;
mod files;
mod ledgers;
mod restore;
mod rewind;
mod save;
mod tables;

use std::{io, path::PathBuf};

use model::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use self::ledgers::discard as discard_ledgers;
pub use self::{
    restore::{Restoration, Restored, restore},
    save::save,
};
use crate::StoreError;

/// The parts of a data folder that a backup covers.
pub struct Folders {
    pub logs: PathBuf,
    /// It has a folder for each domain.
    pub outgoing: PathBuf,
    pub ledgers: PathBuf,
    pub recovery: PathBuf,
}

/// What a backup holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    pub domain: String,
    pub taken_at: Timestamp,
    pub instances: u64,
    /// Of all tables.
    pub rows: u64,
    pub log_bytes: u64,
    pub ledgers: u64,
    pub recovery_files: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{}: {cause}", .path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("The backup cannot be written: {0}")]
    Unwritable(io::Error),
    #[error(
        "There is no store to back up. Give the --data-dir and the --store that the server has."
    )]
    NoStore,
    #[error("The file is cut short, damaged, or no backup of Reprise ({0}). Use another copy.")]
    Damaged(String),
    #[error("A later release of Reprise made this backup. Restore it with that release.")]
    TooNew,
    #[error(
        "The key file is not the one that the backup's store was set up with. \
         Put that file in its place, or name it in REPRISE_KEY_FILE."
    )]
    WrongKey,
    #[error("The store is in use. Stop every node and every `reprise run` first.")]
    InUse,
    #[error(
        "The store holds data. Restore into an empty one, or add --replace to destroy what it holds."
    )]
    HoldsData,
    #[error("The table {table} cannot be copied: {cause}")]
    Table { table: String, cause: String },
}

impl From<sqlx::Error> for BackupError {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error.into())
    }
}

type Result<T> = std::result::Result<T, BackupError>;

fn at(path: &std::path::Path) -> impl Fn(io::Error) -> BackupError {
    move |cause| BackupError::File {
        path: path.to_owned(),
        cause,
    }
}

fn damaged(cause: impl std::fmt::Display) -> BackupError {
    BackupError::Damaged(cause.to_string())
}

async fn execute(connection: &mut sqlx::AnyConnection, sql: &str) -> sqlx::Result<()> {
    let script = sqlx::raw_sql(sqlx::AssertSqlSafe(sql));
    script.execute(connection).await.map(drop)
}
