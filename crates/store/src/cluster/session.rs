//! What all of one process's connections have in common: a name, and the lease that they write under.

use std::sync::atomic::{AtomicI64, Ordering};

use chacha20poly1305::aead::Generate;
use sqlx::AnyConnection;

use crate::OwnerId;

const NOBODY: i64 = 0;

pub(crate) struct Session {
    /// The `application_name`, by which another node ends the connections of one that is lost.
    pub name: String,
    owner: AtomicI64,
}

impl Session {
    pub fn new() -> Self {
        Self {
            name: format!("reprise store {:016x}", u64::generate()),
            owner: AtomicI64::new(NOBODY),
        }
    }

    pub fn write_as(&self, owner: Option<OwnerId>) {
        self.owner
            .store(owner.map_or(NOBODY, |it| it.0), Ordering::Relaxed);
    }

    /// Asked before every write, in place of the pool's ping, so it costs no round trip. A write
    /// that is under way when the lease goes is ended with its connection.
    pub async fn check_lease(&self, connection: &mut AnyConnection) -> sqlx::Result<()> {
        let owner = self.owner.load(Ordering::Relaxed);
        if owner == NOBODY {
            return sqlx::Connection::ping(connection).await;
        }
        sqlx::query("SELECT owner FROM nodes WHERE owner = $1 AND state = 'alive'")
            .bind(owner)
            .fetch_one(connection)
            .await
            .map(drop)
    }
}
