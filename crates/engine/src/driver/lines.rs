//! Gets attempts a node, and the slots of their connections.

use std::{
    collections::{BTreeSet, HashMap},
    future::ready,
};

use futures_util::FutureExt;
use machine::{Event, Hitch, NodeWait};
use model::ConnectionKey;
use tokio_util::task::AbortOnDropHandle;

use super::{Driver, Message};
use crate::{Slots, cluster::Prospect, holds::Counted, slots::THIS_NODE};

/// By position among the instance's attempts.
#[derive(Default)]
pub(super) struct Lines {
    wanted: BTreeSet<usize>,
    /// Dropping one gives up its place.
    waiting: HashMap<usize, AbortOnDropHandle<()>>,
    /// They wait for a hold, and are in no line.
    parked: HashMap<usize, Counted>,
    /// Held until the attempt's start is saved.
    taken: HashMap<usize, Slots>,
}

impl Lines {
    /// Takes every attempt but these out of its line.
    pub fn keep(&mut self, wanted: &[usize]) {
        self.wanted = wanted.iter().copied().collect();
        let wanted = &self.wanted;
        self.waiting.retain(|attempt, _| wanted.contains(attempt));
        self.parked.retain(|attempt, _| wanted.contains(attempt));
    }

    pub fn are_wanted(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub fn hand_over(&mut self, attempt: usize) -> Option<Slots> {
        self.taken.remove(&attempt)
    }
}

impl Driver {
    /// An attempt whose connections have room begins in the same save, and is never seen waiting.
    pub(super) async fn join_lines(&mut self) {
        let (mut seen, mut stranded) = (BTreeSet::new(), Vec::new());
        // One that fails here may be followed at once by another.
        while let Some(&attempt) = self.lines.wanted.difference(&seen).next() {
            seen.insert(attempt);
            if self.park_if_held(attempt) {
                continue;
            }
            let labels = self
                .engine
                .labels_for(&self.version, &self.instance.attempts[attempt]);
            if !self.engine.may_take(&labels) {
                self.lines.waiting.remove(&attempt);
                stranded.extend(self.look_elsewhere(attempt, labels).await);
            } else if self.lines.waiting.contains_key(&attempt) {
                if self.waits_only_for_room()
                    && self.move_to(self.engine.other_node_with_room(&labels))
                {
                    return;
                }
            } else if self.join_line(attempt, &labels).await {
                return;
            }
        }
        if let Some((_, labels)) = stranded.first()
            && self.is_free_to_move()
            && self.move_to(self.engine.other_node(labels))
        {
            return;
        }
        for (attempt, _) in stranded {
            let wait = NodeWait::OtherTasks;
            self.note(Event::NodeAwaited { attempt, wait });
        }
    }

    fn is_free_to_move(&self) -> bool {
        self.may_move() && self.lines.waiting.is_empty()
    }

    fn waits_only_for_room(&self) -> bool {
        let (attempts, room) = (&self.instance.attempts, Some(Hitch::Node(NodeWait::Room)));
        let mut waiting = self.lines.waiting.keys();
        self.may_move() && waiting.all(|it| attempts[*it].hitch == room)
    }

    /// For an attempt that this node cannot take. Returns it if another could.
    async fn look_elsewhere(
        &mut self,
        attempt: usize,
        labels: Vec<String>,
    ) -> Option<(usize, Vec<String>)> {
        match self.engine.prospect(&labels).await {
            Prospect::Elsewhere => return Some((attempt, labels)),
            Prospect::Later => {
                let wait = NodeWait::Return { labels };
                self.note(Event::NodeAwaited { attempt, wait });
            }
            Prospect::None => self.note(Event::NoNode { attempt, labels }),
        }
        None
    }

    /// Returns whether the instance goes to another node instead, since this one is full.
    async fn join_line(&mut self, attempt: usize, labels: &[String]) -> bool {
        let engine = self.engine.clone();
        let connections = self.instance.attempts[attempt].limiting_connections();
        let mut lines = connections.clone();
        lines.extend(
            engine
                .cluster
                .options
                .max_tasks
                .map(|_| THIS_NODE.to_owned()),
        );
        let (busy, mut turn) = match engine.connection_slots.try_take(&lines) {
            Ok(mut slots) => {
                let mut ticket = engine.ticket_for(&connections);
                let first_word = match &mut ticket {
                    Some(ticket) => ticket.is_granted_at_once().await,
                    None => Ok(()),
                };
                slots.ticket_in_store = ticket;
                let Err(line) = first_word else {
                    self.leave_line(attempt, slots);
                    return false;
                };
                let is_it =
                    |name: &&String| Some(ConnectionKey::of(name).as_str()) == line.as_deref();
                let busy = connections.iter().find(is_it).unwrap_or(&connections[0]);
                (busy.clone(), ready(slots).boxed())
            }
            Err(busy) => {
                if busy.connection == THIS_NODE
                    && self.is_free_to_move()
                    && self.move_to(engine.other_node_with_room(labels))
                {
                    return true;
                }
                (
                    busy.connection,
                    engine.connection_slots.take(&lines).boxed(),
                )
            }
        };
        let (mailbox, labels) = (self.mailbox.clone(), labels.to_vec());
        let looks_around = busy == THIS_NODE && engine.store.is_shared();
        let wait = tokio::spawn(async move {
            let mut slots = loop {
                tokio::select! {
                    slots = &mut turn => break slots,
                    () = engine.until_room_elsewhere(&labels), if looks_around => {
                        let _ = mailbox.send(Message::Event(Event::Tick));
                    }
                }
            };
            // The node's own slots come first, so that whoever is at the front in the store can run.
            let ticket = slots.ticket_in_store.take();
            slots.ticket_in_store = ticket.or_else(|| engine.ticket_for(&connections));
            if let Some(ticket) = &mut slots.ticket_in_store {
                ticket.granted().await;
            }
            let _ = mailbox.send(Message::Slots(attempt, slots));
        });
        self.lines
            .waiting
            .insert(attempt, AbortOnDropHandle::new(wait));
        self.note(match busy.as_str() {
            THIS_NODE => Event::NodeAwaited {
                attempt,
                wait: NodeWait::Room,
            },
            _ => Event::ConnectionBusy {
                attempt,
                connection: busy,
            },
        });
        false
    }

    fn park_if_held(&mut self, position: usize) -> bool {
        let attempt = &self.instance.attempts[position];
        let Some(hold) = self.engine.hold_on(&attempt.connections()) else {
            self.lines.parked.remove(&position);
            return false;
        };
        self.lines.waiting.remove(&position);
        self.lines
            .parked
            .insert(position, self.engine.parked.add(&hold.connection));
        if !attempt.waits_for(&hold) {
            self.note(Event::ConnectionHeld {
                attempt: position,
                hold,
            });
        }
        true
    }

    pub(super) fn leave_line(&mut self, attempt: usize, mut slots: Slots) {
        // A cancel or a shutdown may have come first.
        if !self.lines.wanted.contains(&attempt) || self.engine.draining.is_cancelled() {
            return;
        }
        if self.engine.is_drained() {
            self.lines.waiting.remove(&attempt);
            return;
        }
        let names = self.instance.attempts[attempt].connections();
        slots.uses = Vec::from_iter(names.iter().map(|it| self.engine.connected.add(it)));
        // Asked once it is counted, so that a connection that is held and quiet stays quiet.
        if self.park_if_held(attempt) {
            return;
        }
        self.lines.taken.insert(attempt, slots);
        let connections = names.into_iter();
        let addresses = connections
            .filter_map(|name| self.engine.address_of(&name).map(|address| (name, address)))
            .collect();
        self.note(Event::SlotsTaken { attempt, addresses });
        // A command whose templates no longer work has failed, and will not claim its slots.
        if self.instance.attempts[attempt].state != model::AttemptState::Running {
            self.lines.taken.remove(&attempt);
        }
    }
}
