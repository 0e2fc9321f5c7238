//! What a node says of itself with each renewal of its lease.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::Ordering,
};

use model::ConnectionKey;
use serde::{Deserialize, Serialize};

use super::NodeOptions;
use crate::{Engine, SlotUse};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Report {
    pub labels: BTreeSet<String>,
    pub max_tasks: Option<u32>,
    /// Those that run, and those that hold or await a slot under `max_tasks`.
    pub tasks: u32,
    /// Instances that were placed on it of late.
    pub placed: u32,
    pub is_stopping: bool,
    /// `None` until its first beat.
    pub view: Option<model::NodeView>,
    /// Those that it uses, and those that it knows to be held, by key.
    pub connections: BTreeMap<String, ConnectionUse>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ConnectionUse {
    with_slot: u32,
    in_line: u32,
    connected: u32,
    parked: u32,
    is_held: bool,
}

impl Report {
    pub fn at_start(options: &NodeOptions) -> Self {
        Self {
            labels: options.labels.clone(),
            max_tasks: options.max_tasks,
            ..Self::default()
        }
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("a report has only text as keys")
    }
}

/// What the other nodes make of a hold.
#[derive(Default)]
pub(crate) struct HoldElsewhere {
    pub running: u32,
    pub waiting: u32,
    /// One has yet to say that it knows of the hold, and so might still start a task.
    pub is_unheard: bool,
}

impl Engine {
    pub(crate) fn own_report(&self) -> Report {
        // Read first: a task that is counted later has seen the hold, and does not start.
        let settings = self.settings();
        let held = BTreeSet::from_iter(
            settings
                .holds
                .iter()
                .map(|it| ConnectionKey::of(&it.connection)),
        );
        let uses = settings.connections.keys().chain(&held).filter_map(|key| {
            let is_held = held.contains(key);
            let SlotUse { running, waiting } = self.connection_slots.in_use(key);
            let uses = ConnectionUse {
                with_slot: running,
                in_line: waiting,
                connected: self.connected.count(key),
                parked: self.parked.count(key),
                is_held,
            };
            (uses != ConnectionUse::default()).then(|| (key.as_str().to_owned(), uses))
        });
        Report {
            tasks: self.own_tasks(),
            view: Some(self.own_node()),
            placed: self.cluster.placed.load(Ordering::Relaxed),
            is_stopping: self.draining.is_cancelled(),
            connections: uses.collect(),
            ..Report::at_start(&self.cluster.options)
        }
    }

    /// On all nodes. The others' counts are as old as their last beat.
    pub fn slot_use(&self, key: &ConnectionKey) -> SlotUse {
        let mut all = self.connection_slots.in_use(key);
        for peer in self.cluster.roster().alive() {
            let uses = peer.report.connections.get(key.as_str());
            all.running += uses.map_or(0, |it| it.with_slot);
            all.waiting += uses.map_or(0, |it| it.in_line);
        }
        // Whoever has its node's slot and is past the limit waits for another node's task.
        if self.cluster.roster().has_peers()
            && let Some((connection, _)) = self.connections().get(key)
        {
            all.waiting += all.running.saturating_sub(connection.max_tasks);
            all.running = all.running.min(connection.max_tasks);
        }
        all
    }

    pub(crate) fn hold_elsewhere(&self, key: &ConnectionKey) -> HoldElsewhere {
        let mut all = HoldElsewhere::default();
        for peer in self.cluster.roster().alive() {
            let uses = peer.report.connections.get(key.as_str());
            let uses = uses.copied().unwrap_or_default();
            all.running += uses.connected;
            all.waiting += uses.parked;
            all.is_unheard |= !uses.is_held;
        }
        all
    }
}
