//! Several nodes on one PostgreSQL store. On SQLite there are no peers, and none of the background
//! duties here runs.

mod errands;
mod failover;
mod halts;
mod heartbeat;
mod joining;
mod news;
mod placement;
mod report;
mod roster;
mod tickets;
mod turns;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, atomic::AtomicU32},
    time::Duration,
};

use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

pub use self::turns::HeldTurn;
pub(crate) use self::{joining::join, placement::Prospect, roster::Roster, tickets::Ticket};
use crate::Engine;

pub const DEFAULT_LEASE: Duration = Duration::from_secs(8);
const BEATS_PER_LEASE: u32 = 8;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug, Clone)]
pub struct NodeOptions {
    pub labels: BTreeSet<String>,
    /// How many tasks it runs at once.
    pub max_tasks: Option<u32>,
    pub lease: Duration,
}

impl Default for NodeOptions {
    fn default() -> Self {
        Self {
            labels: BTreeSet::new(),
            max_tasks: None,
            lease: DEFAULT_LEASE,
        }
    }
}

impl NodeOptions {
    fn beat(&self) -> Duration {
        self.lease / BEATS_PER_LEASE
    }
}

pub(crate) struct Cluster {
    pub options: NodeOptions,
    /// The deadlines of commands, if the store is shared.
    pub lease: Option<guardian::Lease>,
    roster: watch::Sender<Arc<Roster>>,
    /// Instances that were placed here of late. It halves with each beat.
    placed: AtomicU32,
    /// `Some` while the lease cannot be renewed.
    pub store_absence: watch::Sender<Option<store::Outage>>,
    beat_now: Notify,
    /// Something may have been missed, so all is to be read anew.
    catch_up: Notify,
    tickets_moved: watch::Sender<()>,
    /// PostgreSQL has said that it is stopping, since the last renewal.
    heard_farewell: std::sync::atomic::AtomicBool,
    post: news::Post,
    errands: errands::Errands,
    pub halts: halts::Halts,
    lost: CancellationToken,
    left: CancellationToken,
}

impl Cluster {
    pub fn new(options: NodeOptions, lease: Option<guardian::Lease>, roster: Roster) -> Self {
        Self {
            options,
            lease,
            roster: watch::Sender::new(Arc::new(roster)),
            placed: AtomicU32::new(0),
            store_absence: watch::Sender::new(None),
            beat_now: Notify::new(),
            catch_up: Notify::new(),
            tickets_moved: watch::Sender::new(()),
            heard_farewell: Default::default(),
            post: Default::default(),
            errands: Default::default(),
            halts: Default::default(),
            lost: CancellationToken::new(),
            left: CancellationToken::new(),
        }
    }

    pub fn roster(&self) -> Arc<Roster> {
        self.roster.borrow().clone()
    }
}

/// Sets the background duties going.
pub(crate) fn begin(engine: &Arc<Engine>) -> std::io::Result<()> {
    if engine.store.is_shared() {
        heartbeat::spawn(engine.clone())?;
        tokio::spawn(news::send(engine.clone()));
        tokio::spawn(news::digest(engine.clone()));
        tokio::spawn(news::receive(engine.clone()));
        tokio::spawn(crate::mailer::alert_of_outages(engine.clone()));
        engine.cluster.post.send(None, news::Note::Roster);
    }
    Ok(())
}

pub(crate) use self::failover::run as watch_peers;

impl Engine {
    /// Returns once the others have taken this process for dead. It can write nothing from then on.
    pub async fn until_lost(&self) {
        self.cluster.lost.cancelled().await;
    }

    /// Whether this node can take orders just now.
    pub fn is_ready(&self) -> bool {
        let has_lease = self.cluster.store_absence.borrow().is_none();
        has_lease && self.require_store().is_ok() && !self.is_shutting_down()
    }

    pub fn is_shutting_down(&self) -> bool {
        self.draining.is_cancelled()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under this lock")
}
