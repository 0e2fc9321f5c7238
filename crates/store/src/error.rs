use model::ErrorKind;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Location(&'static str),
    #[error("Reprise's store cannot be reached: {}", cause(.0))]
    Database(#[from] sqlx::Error),
    #[error("Reprise's store holds a record that cannot be read: {0}")]
    Damaged(String),
    #[error("The store has format {found}, and this Reprise reads up to {known}. Upgrade Reprise.")]
    TooNew { found: i64, known: i64 },
    #[error(
        "This Reprise must migrate the store, which an older release is still using on {0}. \
         Stop every node and every `reprise run` first."
    )]
    OlderNodes(String),
    #[error(
        "The key file is not the one that this store was set up with. \
         Restore that file, or name it in REPRISE_KEY_FILE."
    )]
    WrongKey,
    #[error(
        "The store is in use from another data folder. \
         Stop that Reprise first, or give both the same --data-dir. \
         Several nodes need a store in PostgreSQL."
    )]
    OtherFolder,
}

/// Without the driver's own details.
fn cause(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(error) => error.message().to_owned(),
        sqlx::Error::PoolTimedOut => "it is down, or took no connection in time".to_owned(),
        other => other.to_string(),
    }
}

impl StoreError {
    pub(crate) fn damaged(cause: impl std::fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::damaged(error)
    }
}

impl From<StoreError> for model::Error {
    fn from(error: StoreError) -> Self {
        Self::new(ErrorKind::Unavailable, error.to_string())
    }
}

pub type Result<T> = std::result::Result<T, StoreError>;
