//! The other processes on the store, as of the last look.

use std::{
    sync::{Arc, atomic::AtomicU32},
    time::{Duration, Instant},
};

use model::{NodeState, NodeView, Result};
use store::{Member, OwnerId, Presence};

use super::report::Report;
use crate::{Duty, Engine, owner::Vitality};

/// For this long, work that only a stopped node can take waits for it to come back.
const RESTART_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Peer {
    pub member: Member,
    pub report: Report,
    /// Instances that were handed to it since its report was read.
    pub handed: AtomicU32,
}

impl Peer {
    pub fn is_alive(&self) -> bool {
        self.member.presence == Presence::Alive
    }

    /// It has missed several beats, and may be dead.
    pub fn is_silent(&self) -> bool {
        self.is_alive() && self.member.silent_for > self.member.lease / 2
    }

    pub fn is_restarting(&self) -> bool {
        self.member.presence == Presence::Left && self.member.silent_for < RESTART_TIME
    }

    /// `None` for a `run`, and for a server that has yet to report.
    pub fn view(&self, is_drained: bool) -> Option<NodeView> {
        let mut view = self.report.view.clone().filter(|_| self.member.serves)?;
        view.state = match (self.member.presence, view.state) {
            (Presence::Lost, _) => NodeState::Lost,
            (Presence::Left, _) => NodeState::Stopped,
            _ if self.is_silent() => NodeState::Silent,
            // Only the node itself can say that it has heard, and is done.
            (_, NodeState::Up) if is_drained => NodeState::Draining,
            (_, NodeState::Draining | NodeState::Drained) if !is_drained => NodeState::Up,
            (_, state) => state,
        };
        view.is_drained = is_drained;
        if !self.is_alive() {
            (view.running_tasks, view.usage) = (0, None);
        }
        view.last_heard_at =
            (!self.is_alive() || self.is_silent()).then_some(self.member.renewed_at);
        Some(view)
    }

    /// It serves, and means to go on.
    pub fn is_in_service(&self) -> bool {
        self.is_alive() && self.member.serves && !self.report.is_stopping
    }
}

pub(crate) struct Roster {
    /// Oldest first, with those that are gone.
    pub peers: Vec<Peer>,
    read_at: Instant,
}

impl Roster {
    /// `read_at` is from before the reading.
    pub fn new(members: Vec<Member>, me: OwnerId, read_at: Instant) -> Self {
        let others = members.into_iter().filter(|it| it.owner != me);
        let peers = others.map(|member| Peer {
            report: serde_json::from_str(&member.report).unwrap_or_default(),
            handed: AtomicU32::new(0),
            member,
        });
        Self {
            peers: peers.collect(),
            read_at,
        }
    }

    pub fn alive(&self) -> impl Iterator<Item = &Peer> {
        self.peers.iter().filter(|it| it.is_alive())
    }

    pub fn has_peers(&self) -> bool {
        self.alive().next().is_some()
    }

    pub fn find(&self, owner: OwnerId) -> Option<&Peer> {
        self.peers.iter().find(|it| it.member.owner == owner)
    }

    /// All that the placing of work depends on, other than load.
    fn outline(&self) -> Vec<(OwnerId, [bool; 4])> {
        let present = self
            .peers
            .iter()
            .filter(|it| it.is_alive() || it.is_restarting());
        let outline = |it: &Peer| {
            let flags = [
                it.is_alive(),
                it.is_silent(),
                it.is_in_service(),
                it.member.serves,
            ];
            (it.member.owner, flags)
        };
        present.map(outline).collect()
    }

    /// All that a console may show of them.
    fn reports(&self) -> impl Iterator<Item = impl PartialEq> {
        self.peers
            .iter()
            .map(|it| (&it.report.view, &it.report.connections))
    }
}

impl Engine {
    pub(crate) async fn refresh_roster(&self) -> Result<Arc<Roster>> {
        if self.store.is_shared() {
            let read_at = Instant::now();
            self.take_in_members(self.store.members().await?, read_at);
        }
        Ok(self.cluster.roster())
    }

    pub(super) fn take_in_members(&self, members: Vec<Member>, read_at: Instant) {
        let fresh = Roster::new(members, self.owners.me, read_at);
        let (mut is_reshaped, mut is_news) = (false, false);
        self.cluster.roster.send_if_modified(|known| {
            if known.read_at <= fresh.read_at {
                is_reshaped = known.outline() != fresh.outline();
                is_news = is_reshaped || !known.reports().eq(fresh.reports());
                *known = Arc::new(fresh);
            }
            is_reshaped
        });
        if is_reshaped {
            self.cluster.catch_up.notify_one();
        }
        if is_news {
            self.announce_here();
        }
    }

    /// As of the last beat. Nothing is taken from an owner on this word alone.
    pub(crate) fn seems_alive(&self, owner: OwnerId) -> bool {
        if owner == self.owners.me || !self.store.is_shared() {
            return self.owners.is_alive(owner);
        }
        self.cluster
            .roster()
            .find(owner)
            .is_some_and(Peer::is_alive)
    }

    /// On a shared store only the lease counts, as that is what every write depends on.
    pub(crate) async fn vitality(&self, owner: OwnerId) -> Result<Vitality> {
        if owner == self.owners.me || !self.store.is_shared() {
            return Ok(self.owners.vitality(owner));
        }
        // A death is final, so only a life or a stranger needs another look.
        let mut roster = self.cluster.roster();
        if roster.find(owner).is_none_or(Peer::is_alive) {
            roster = self.refresh_roster().await?;
        }
        Ok(match roster.find(owner) {
            Some(peer) if peer.is_alive() => Vitality::Alive,
            peer => Vitality::Dead {
                last_alive: self
                    .owners
                    .last_beat(owner)
                    .or(peer.map(|it| it.member.renewed_at)),
            },
        })
    }

    /// Whether this is the oldest server, which does what only one should. Two may think so for a moment.
    pub(crate) fn is_senior(&self) -> bool {
        let is_older = |it: &Peer| it.is_in_service() && it.member.owner.0 < self.owners.me.0;
        self.duty == Duty::Serve && !self.cluster.roster().peers.iter().any(is_older)
    }

    /// Whether it falls to this server to take up what a dead owner left.
    pub(crate) fn is_heir_of(&self, owner: OwnerId) -> bool {
        let roster = self.cluster.roster();
        match roster.find(owner).map(|it| it.member.heir) {
            Some(heir) if heir == self.owners.me => true,
            Some(heir) if roster.find(heir).is_some_and(Peer::is_in_service) => false,
            _ => self.is_senior(),
        }
    }
}
