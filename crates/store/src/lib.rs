//! All SQL on Reprise's own store, written once for SQLite and PostgreSQL.

mod access;
mod backlog;
pub mod backup;
mod captures;
mod census;
mod cleaning;
mod cluster;
mod dialect;
mod directory;
mod domain;
mod error;
mod event_log;
mod event_search;
mod importing;
mod inboxes;
mod instances;
mod key;
mod location;
mod log_pieces;
mod migrate;
mod notes;
mod outages;
mod outbox;
mod preferences;
mod ranges;
mod releases;
mod rows;
mod save;
pub mod schedules;
mod sealed;
mod search;
mod settings;
mod start_keys;
mod statistics;
mod tenancy;
mod tokens;
mod versions;
mod waits;
mod window;
mod writer;

use std::sync::Arc;

use model::Timestamp;
use prometheus_client::metrics::histogram::Histogram;
use sqlx::AnyPool;
use tokio::sync::{mpsc, watch};

pub use captures::{KnownDatabase, RegisteredCapture};
pub use cleaning::Aging;
pub use cluster::{Absence, Applicant, Letterbox, Line, Member, Presence, Proof};
pub use directory::{Directory, Group, Identity, Memberships, Provider, User};
pub use domain::Switch;
pub use error::{Result, StoreError};
pub use event_log::Audit;
pub use event_search::{EventSearch, FoundEvents};
pub use importing::{Imported, ImportedSchedule};
pub use instances::{Lease, OwnerId, Stored};
pub use key::Key;
pub use location::Location;
pub use log_pieces::{LogBytes, LogId, LogPiece, left_out_line};
pub use notes::Note;
pub use outbox::{Letter, OutboxMail};
pub use ranges::{RangePlan, StoredRange};
pub use releases::{NewVersion, Release, Standing};
pub use save::{Save, Saved};
pub use schedules::{HISTORY_LENGTH, ScheduleSave, StoredSchedule};
pub use sealed::Connection;
pub use search::Search;
pub use settings::Setting;
pub use start_keys::StartKey;
pub use statistics::{AlertRecord, Counted, Series, Total};
pub use tokens::{Credential, TokenChange};
pub use versions::{Origin, StoredVersion};
pub use window::Window;
pub use writer::Outage;

#[derive(Clone)]
pub struct Store {
    reads: AnyPool,
    /// One connection with a fair queue, so that a busy writer cannot starve a setting.
    writes: AnyPool,
    saves: mpsc::UnboundedSender<save::Queued>,
    outage: watch::Receiver<Option<Outage>>,
    commit_times: Histogram,
    dialect: dialect::Dialect,
    location: Location,
    key: Arc<Key>,
    domain: Arc<str>,
    node_name: Arc<str>,
    _tenancy: Arc<Option<tenancy::Tenancy>>,
}

impl Store {
    /// Connects, migrates, and checks that `key` is the one that sealed the store's secrets.
    ///
    /// `folder` names the data folder. A SQLite store that is in use from another one is refused.
    pub async fn open(location: &Location, key: Key, folder: &str) -> Result<Self> {
        let (reads, writes) = location.connect().await?;
        let tenancy = tenancy::claim(location, folder)?;
        migrate::run(&writes, location.dialect, &key, tenancy.as_ref()).await?;
        let domain = settings::identify(&writes, &key).await?;
        let commit_times = Histogram::new(writer::COMMIT_SECONDS);
        let (saves, outage) = writer::spawn(writes.clone(), location.dialect, commit_times.clone());
        Ok(Self {
            reads,
            writes,
            saves,
            outage,
            commit_times,
            dialect: location.dialect,
            location: location.clone(),
            key: Arc::new(key),
            domain: domain.into(),
            node_name: Arc::default(),
            _tenancy: Arc::new(tenancy),
        })
    }

    /// A random name for this store, which keeps its checkpoints apart from another's in a target.
    pub fn domain(&self) -> &str {
        &self.domain
    }

    /// `Some` while saves are failing.
    pub fn outage(&self) -> watch::Receiver<Option<Outage>> {
        self.outage.clone()
    }

    pub fn commit_times(&self) -> Histogram {
        self.commit_times.clone()
    }

    pub async fn close(&self) {
        self.reads.close().await;
        self.writes.close().await;
    }
}

fn time_from(milliseconds: i64) -> Result<Timestamp> {
    Timestamp::from_millisecond(milliseconds).map_err(StoreError::damaged)
}
