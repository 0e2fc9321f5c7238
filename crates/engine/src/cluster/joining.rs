//! Takes a lease, a slot for ids and a name, and gives them back.

use std::time::{Duration, Instant};

use store::{Applicant, Member, OwnerId, Presence, Proof, Store};

use super::{Cluster, Roster, news::Note, report::Report};
use crate::{
    DataFolder, Duty, Engine, EngineConfig, OpenError, ids::Ids, opening::at, owner::Owners,
};

const PAUSE: Duration = Duration::from_millis(25);
/// A node that cannot say that it leaves is found out a lease later.
const LEAVING_TIME: Duration = Duration::from_secs(2);

pub(crate) async fn join(
    store: &Store,
    folder: &DataFolder,
    config: &EngineConfig,
) -> Result<(Owners, Ids, Cluster), OpenError> {
    let (options, greatest_id) = (config.options.clone(), store.greatest_id().await?);
    let join_folder = |members: &[Member]| {
        let taken = Vec::from_iter(members.iter().filter(|it| is_alive(it)).map(|it| it.owner));
        Owners::join(folder, &taken, greatest_id, config.clock.now()).map_err(at(&folder.owners()))
    };
    if !store.is_shared() {
        let (owners, ids) = join_folder(&[])?;
        let roster = Roster::new(Vec::new(), owners.me, Instant::now());
        return Ok((owners, ids, Cluster::new(options, None, roster)));
    }
    loop {
        let (owners, ids) = join_folder(&store.members().await?)?;
        let admitted = async {
            see_off_the_dead(store, &owners, config).await?;
            let applicant = Applicant {
                owner: owners.me,
                name: &config.node,
                slot: Ids::slot_of(owners.me.0),
                serves: config.duty == Duty::Serve,
                lease: options.lease,
                report: &Report::at_start(&options).json(),
            };
            Ok::<_, OpenError>(store.enrol(applicant).await?)
        };
        let admitted = admitted.await;
        if !matches!(admitted, Ok(true)) {
            owners.forget(owners.me);
        }
        if admitted? {
            let path = owners.lease_file(owners.me);
            let lease = guardian::Lease::create(path.clone()).map_err(at(&path))?;
            let read_at = Instant::now();
            let roster = Roster::new(store.members().await?, owners.me, read_at);
            return Ok((owners, ids, Cluster::new(options, Some(lease), roster)));
        }
    }
}

fn is_alive(member: &Member) -> bool {
    member.presence == Presence::Alive
}

/// What shows that a member is dead, if anything does.
pub(super) fn proof_against(
    member: &Member,
    owners: &Owners,
    store_up_for: Duration,
) -> Option<Proof> {
    if !is_alive(member) || member.owner == owners.me {
        None
    } else if member.silent_for > member.lease && store_up_for >= member.lease {
        Some(Proof::Expiry { store_up_for })
    } else {
        owners.last_beat(member.owner).map(|_| Proof::FreeLock)
    }
}

/// Returns once nobody is in the way who may be dead: a namesake, or one that died on this data
/// folder. A `run` has no time to watch later, so it sees every overdue `run` off as well.
async fn see_off_the_dead(
    store: &Store,
    owners: &Owners,
    config: &EngineConfig,
) -> Result<(), OpenError> {
    let serves = config.duty == Duty::Serve;
    let heir = if serves { owners.me } else { OwnerId(0) };
    let is_namesake = |it: &Member| serves && it.serves && it.name == config.node;
    let is_in_the_way = |it: &&Member| {
        let is_overdue = !serves && !it.serves && it.silent_for > it.lease / 2;
        is_alive(it) && (is_namesake(it) || is_overdue || owners.last_beat(it.owner).is_some())
    };
    let mut line = store.line(config.options.lease);
    let mut members = line.members().await?;
    let (since, at_first) = (Instant::now(), members.clone());
    let mut has_said_so = false;
    loop {
        let mut is_clear = true;
        for member in members.iter().filter(is_in_the_way) {
            let first = at_first.iter().find(|it| it.owner == member.owner);
            if first.is_none_or(|first| first.renewed_at != member.renewed_at) {
                // It is alive. If it is of this folder, it is a copy of the folder that runs it.
                if is_namesake(member) {
                    return Err(OpenError::NameTaken(config.node.clone()));
                }
                continue;
            }
            is_clear &= match proof_against(member, owners, since.elapsed()) {
                Some(proof) => line.declare_lost(member.owner, heir, proof).await?,
                None => false,
            };
            if !is_clear && !has_said_so && since.elapsed() > member.lease / 4 {
                tracing::info!(
                    "Waiting for the lease of an earlier {} to run out.",
                    member.name
                );
                has_said_so = true;
            }
        }
        if is_clear {
            return Ok(());
        }
        tokio::time::sleep(PAUSE).await;
        members = line.members().await?;
    }
}

impl Engine {
    /// Has the others told how this node stands, before its next beat is due.
    pub(crate) fn report_now(&self) {
        self.cluster.beat_now.notify_one();
    }

    /// Call once no task runs, since the others then take up at once whatever is left.
    pub(crate) async fn leave(&self) {
        if !self.store.is_shared() || self.cluster.left.is_cancelled() {
            return;
        }
        self.cluster.left.cancel();
        let leaving = async {
            self.store.resign(self.owners.me).await?;
            let mut line = self.store.line(LEAVING_TIME);
            self.store.post(&mut line, None, &[Note::Roster]).await
        };
        if !matches!(
            tokio::time::timeout(LEAVING_TIME, leaving).await,
            Ok(Ok(()))
        ) {
            tracing::warn!(
                "The store did not hear that this node leaves, so its lease must run out."
            );
        }
    }
}
