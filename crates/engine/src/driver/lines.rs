//! Gets attempts the slots of their connections.

use std::collections::{BTreeSet, HashMap};

use machine::Event;
use tokio_util::task::AbortOnDropHandle;

use super::{Driver, Message};
use crate::{Slots, holds::Counted};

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

    pub fn hand_over(&mut self, attempt: usize) -> Option<Slots> {
        self.taken.remove(&attempt)
    }
}

impl Driver {
    /// An attempt whose connections have room begins in the same save, and is never seen waiting.
    pub(super) fn join_lines(&mut self) {
        let mut newcomers = self.lines.wanted.clone();
        newcomers.retain(|attempt| {
            !self.park_if_held(*attempt) && !self.lines.waiting.contains_key(attempt)
        });
        for attempt in newcomers {
            let connections = self.instance.attempts[attempt].limiting_connections();
            let connection = match self.engine.connection_slots.try_take(&connections) {
                Ok(slots) => {
                    self.leave_line(attempt, slots);
                    continue;
                }
                Err(busy) => busy.connection,
            };
            let turn = self.engine.connection_slots.take(&connections);
            let mailbox = self.mailbox.clone();
            let wait = tokio::spawn(async move {
                let _ = mailbox.send(Message::Slots(attempt, turn.await));
            });
            self.lines
                .waiting
                .insert(attempt, AbortOnDropHandle::new(wait));
            self.apply(Event::ConnectionBusy {
                attempt,
                connection,
            })
            .expect("only a person's order can be refused");
        }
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
            self.apply(Event::ConnectionHeld {
                attempt: position,
                hold,
            })
            .expect("only a person's order can be refused");
        }
        true
    }

    pub(super) fn leave_line(&mut self, attempt: usize, mut slots: Slots) {
        // A cancel or a shutdown may have come first.
        if !self.lines.wanted.contains(&attempt) || self.engine.draining.is_cancelled() {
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
        self.apply(Event::SlotsTaken { attempt, addresses })
            .expect("only a person's order can be refused");
    }
}
