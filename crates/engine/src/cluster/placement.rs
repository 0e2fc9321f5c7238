//! Which node an instance belongs on.

use std::{collections::BTreeSet, sync::atomic::Ordering};

use machine::Attempt;
use model::{ConnectionKey, TaskKind};
use store::OwnerId;

use super::roster::{Peer, Roster};
use crate::{Duty, Engine, Version, slots::THIS_NODE};

/// What is in store for a task that this node cannot take.
pub(crate) enum Prospect {
    Elsewhere,
    /// A node that has its labels is drained, silent or restarting.
    Later,
    None,
}

fn has_all(own: &BTreeSet<String>, wanted: &[String]) -> bool {
    wanted.iter().all(|label| own.contains(label))
}

/// A node that is full comes after every other.
fn burden(tasks: u32, placed: u32, max_tasks: Option<u32>) -> (bool, u32) {
    (max_tasks.is_some_and(|most| tasks >= most), tasks + placed)
}

impl Peer {
    fn burden(&self) -> (bool, u32) {
        let tasks = self.report.tasks + self.handed.load(Ordering::Relaxed);
        burden(tasks, self.report.placed, self.report.max_tasks)
    }

    fn take(&self) -> OwnerId {
        self.handed.fetch_add(1, Ordering::Relaxed);
        self.member.owner
    }
}

impl Engine {
    pub(crate) fn may_take(&self, labels: &[String]) -> bool {
        !self.is_drained() && self.has_labels(labels)
    }

    /// A `run` works where it is started, whatever the labels.
    pub(crate) fn has_labels(&self, labels: &[String]) -> bool {
        self.duty == Duty::RunOne || has_all(&self.cluster.options.labels, labels)
    }

    /// A task that waits for a connection fills the node's slot as much as one that runs.
    pub(super) fn own_tasks(&self) -> u32 {
        let slots = self.connection_slots.in_use(&ConnectionKey::of(THIS_NODE));
        (slots.running + slots.waiting).max(self.this_node.running_tasks())
    }

    pub(crate) fn is_drained(&self) -> bool {
        self.duty == Duty::Serve && self.settings.borrow().drained.contains(&self.node)
    }

    pub(crate) async fn until_drained(&self) {
        let mut settings = self.settings.subscribe();
        while !self.is_drained() {
            settings
                .changed()
                .await
                .expect("the engine holds the sender");
        }
    }

    /// Whether even a task with no connection must wait until the driver has seen to it.
    pub(crate) fn lines_up(&self, version: &Version) -> bool {
        self.cluster.options.max_tasks.is_some()
            || !self.may_take(version.workflow.label.as_slice())
    }

    /// The workflow's, and those of the attempt's connections.
    pub(crate) fn labels_for(&self, version: &Version, attempt: &Attempt) -> Vec<String> {
        let (all, names) = (self.connections(), attempt.connections());
        let connections = names
            .iter()
            .filter_map(|name| all.get(&ConnectionKey::of(name)));
        let labels = connections.flat_map(|(it, _)| &it.label);
        let labels: BTreeSet<_> = labels.chain(&version.workflow.label).cloned().collect();
        labels.into_iter().collect()
    }

    fn least_burdened<'a>(&self, roster: &'a Roster, labels: &[String]) -> Option<&'a Peer> {
        let open = roster.peers.iter().filter(|it| {
            self.duty == Duty::Serve
                && it.is_in_service()
                && !it.is_silent()
                && has_all(&it.report.labels, labels)
                && !self.settings.borrow().drained.contains(&it.member.name)
        });
        open.min_by_key(|it| it.burden())
    }

    /// Another node that can take such work, which is then counted as having it.
    pub(crate) fn other_node(&self, labels: &[String]) -> Option<OwnerId> {
        self.least_burdened(&self.cluster.roster(), labels)
            .map(Peer::take)
    }

    /// Likewise, but only one that could start a task at once.
    pub(crate) fn other_node_with_room(&self, labels: &[String]) -> Option<OwnerId> {
        let roster = self.cluster.roster();
        let best = self.least_burdened(&roster, labels);
        best.filter(|it| !it.burden().0).map(Peer::take)
    }

    /// Returns once there is such a node, and no sooner than the next beat.
    pub(crate) async fn until_room_elsewhere(&self, labels: &[String]) {
        loop {
            tokio::time::sleep(self.cluster.options.beat()).await;
            let roster = self.cluster.roster();
            let best = self.least_burdened(&roster, labels);
            if best.is_some_and(|it| !it.burden().0) {
                return;
            }
        }
    }

    /// Where an instance that runs nothing should be, if not here. One that `is_new` here goes to
    /// any node with less to do, unless it would be over sooner than it could be moved.
    pub(crate) fn better_node(&self, version: &Version, is_new: bool) -> Option<OwnerId> {
        if !self.store.is_shared() {
            return None;
        }
        let (cluster, workflow) = (&self.cluster, &version.workflow);
        let labels = workflow.label.as_slice();
        if self.draining.is_cancelled() || !self.may_take(labels) {
            return self.other_node(labels);
        }
        use TaskKind::{Command, Mapping, Move, Sql};
        let mut kinds = workflow.tasks.iter().map(definition::Task::kind);
        if !is_new || !kinds.any(|it| matches!(it, Command | Mapping | Move | Sql)) {
            return None;
        }
        let placed = cluster.placed.load(Ordering::Relaxed);
        let own = burden(self.own_tasks(), placed, cluster.options.max_tasks);
        let roster = cluster.roster();
        let better = self
            .least_burdened(&roster, labels)
            .filter(|it| it.burden() < own);
        if better.is_none() {
            self.note_placed();
        }
        better.map(Peer::take)
    }

    pub(crate) fn note_placed(&self) {
        self.cluster.placed.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) async fn prospect(&self, labels: &[String]) -> Prospect {
        let judge = |roster: &Roster| {
            let may_return = |it: &Peer| {
                it.member.serves
                    && (it.is_alive() || it.is_restarting())
                    && has_all(&it.report.labels, labels)
            };
            if self.least_burdened(roster, labels).is_some() {
                Prospect::Elsewhere
            } else if has_all(&self.cluster.options.labels, labels)
                || roster.peers.iter().any(may_return)
            {
                Prospect::Later
            } else {
                Prospect::None
            }
        };
        match judge(&self.cluster.roster()) {
            // A node may have joined this moment, and nothing fails on an old word.
            Prospect::None => self
                .refresh_roster()
                .await
                .map_or(Prospect::Later, |it| judge(&it)),
            prospect => prospect,
        }
    }
}
