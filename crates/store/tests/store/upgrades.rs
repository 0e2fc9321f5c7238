//! A start that is refused leaves an older store as the older release needs it.

use store::StoreError;

use crate::{KEY, open, open_with, raw};

const FORMAT: &str = "SELECT CAST(max(number) AS TEXT) FROM migrations";

/// Returns the format that the store then claims to have.
async fn forget_last_migration(url: &str) -> Vec<String> {
    let forget = "DELETE FROM migrations WHERE number = (SELECT max(number) FROM migrations)";
    raw(url, forget).await;
    raw(url, FORMAT).await
}

pub async fn wrong_key_is_refused_before_the_store_is_migrated(url: &str) {
    open(url).await;
    let older = forget_last_migration(url).await;
    let refused = open_with(url, &KEY.to_uppercase(), "here").await;
    assert!(matches!(refused, Err(StoreError::WrongKey)));
    assert_eq!(raw(url, FORMAT).await, older);
}

#[tokio::test]
async fn sqlite_store_is_not_migrated_while_it_is_in_use() {
    let dir = tempfile::tempdir().unwrap();
    let url = &format!("sqlite:{}/store.db", dir.path().display());
    let _in_use = open(url).await;
    let older = forget_last_migration(url).await;
    let refused = open_with(url, KEY, "here").await;
    assert!(matches!(refused, Err(StoreError::OlderNodes(_))));
    let refused = open_with(url, KEY, "elsewhere").await;
    assert!(matches!(refused, Err(StoreError::OtherFolder)));
    assert_eq!(raw(url, FORMAT).await, older);
}
