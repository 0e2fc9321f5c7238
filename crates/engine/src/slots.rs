//! `max_tasks`: how many of this process's tasks may use a connection at once.
//!
//! Each connection has a line. A task goes ahead when, on each of its connections, the running tasks
//! and those before it in line leave a slot over. So none is starved, and none holds one connection
//! while it waits for another.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use model::{ConnectionKey, DEFAULT_MAX_TASKS, Revision};
use tokio::sync::{oneshot, watch};

/// The node's own limit is one more line, under a name that no connection can have.
pub(crate) const THIS_NODE: &str = "";

#[derive(Clone, Default)]
pub struct ConnectionSlots {
    lines: Arc<Mutex<Lines>>,
    /// The console shows the counts.
    revision: watch::Sender<Revision>,
}

/// A connection that has no slot to spare.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Busy {
    pub connection: String,
    pub max_tasks: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SlotUse {
    pub running: u32,
    pub waiting: u32,
}

/// A slot of each of a task's connections, until it is dropped.
#[must_use]
pub struct Slots {
    owner: ConnectionSlots,
    ticket: Ticket,
    keys: BTreeSet<ConnectionKey>,
    /// They last as long as the task runs, too.
    pub(crate) uses: Vec<crate::holds::Counted>,
    /// Its place among the tasks of all nodes.
    pub(crate) ticket_in_store: Option<crate::cluster::Ticket>,
}

type Ticket = u64;

#[derive(Default)]
struct Lines {
    limits: HashMap<ConnectionKey, u32>,
    by_key: HashMap<ConnectionKey, Line>,
    waiters: HashMap<Ticket, Waiter>,
    last_ticket: Ticket,
}

#[derive(Default)]
struct Line {
    running: u32,
    waiting: BTreeSet<Ticket>,
}

struct Waiter {
    keys: BTreeSet<ConnectionKey>,
    go: oneshot::Sender<()>,
}

impl ConnectionSlots {
    pub(crate) fn new(revision: watch::Sender<Revision>) -> Self {
        let lines = Arc::default();
        Self { lines, revision }
    }

    /// Takes a slot of every named connection, or of none. It never goes before a task that waits.
    pub fn try_take(&self, connections: &[String]) -> Result<Slots, Busy> {
        let keys = keys_of(connections);
        let ticket = self.change(|lines| {
            for name in connections {
                let key = ConnectionKey::of(name);
                if !lines.has_room(&key) {
                    let (connection, max_tasks) = (name.clone(), lines.limit(&key));
                    return Err(Busy {
                        connection,
                        max_tasks,
                    });
                }
            }
            Ok(lines.join(keys.clone()).0)
        })?;
        Ok(self.slots(ticket, keys))
    }

    /// Waits for a slot of every named connection. The place in line dates from this call, and is
    /// given up when the future is dropped.
    pub fn take(&self, connections: &[String]) -> impl Future<Output = Slots> + Send + use<> {
        let keys = keys_of(connections);
        let (ticket, go) = self.change(|lines| lines.join(keys.clone()));
        let slots = self.slots(ticket, keys);
        async move {
            go.await.expect("only its own `Slots` takes a waiter out");
            slots
        }
    }

    pub fn in_use(&self, connection: &ConnectionKey) -> SlotUse {
        self.change(|lines| {
            let line = lines.by_key.get(connection);
            line.map_or_else(SlotUse::default, |line| SlotUse {
                running: line.running,
                waiting: line.waiting.len() as u32,
            })
        })
    }

    /// A connection that is left out has the default. A lower limit stops no running task.
    pub fn set_limits(&self, limits: HashMap<ConnectionKey, u32>) {
        self.change(|lines| {
            lines.limits = limits;
            let keys: Vec<_> = lines.by_key.keys().cloned().collect();
            keys.iter().for_each(|key| lines.advance(key));
        });
    }

    fn slots(&self, ticket: Ticket, keys: BTreeSet<ConnectionKey>) -> Slots {
        self.announce(&keys);
        Slots {
            owner: self.clone(),
            ticket,
            keys,
            uses: Vec::new(),
            ticket_in_store: None,
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut Lines) -> T) -> T {
        change(&mut self.lines.lock().expect("nothing panics under this lock"))
    }

    fn announce(&self, changed: &BTreeSet<ConnectionKey>) {
        if !changed.is_empty() {
            self.revision.send_modify(|revision| revision.0 += 1);
        }
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        self.owner
            .change(|lines| lines.leave(self.ticket, &self.keys));
        self.owner.announce(&self.keys);
    }
}

fn keys_of(connections: &[String]) -> BTreeSet<ConnectionKey> {
    let keys = connections.iter().map(|name| ConnectionKey::of(name));
    keys.collect()
}

impl Lines {
    fn limit(&self, key: &ConnectionKey) -> u32 {
        self.limits.get(key).copied().unwrap_or(DEFAULT_MAX_TASKS)
    }

    fn has_room(&self, key: &ConnectionKey) -> bool {
        let claims = |line: &Line| line.running as usize + line.waiting.len();
        self.by_key.get(key).map_or(0, claims) < self.limit(key) as usize
    }

    /// The waiters that this connection has a slot for.
    fn front(&self, key: &ConnectionKey) -> impl Iterator<Item = Ticket> {
        let line = &self.by_key[key];
        let free = self.limit(key).saturating_sub(line.running);
        line.waiting.iter().copied().take(free as usize)
    }

    fn join(&mut self, keys: BTreeSet<ConnectionKey>) -> (Ticket, oneshot::Receiver<()>) {
        self.last_ticket += 1;
        let (ticket, (go, going)) = (self.last_ticket, oneshot::channel());
        for key in &keys {
            let line = self.by_key.entry(key.clone()).or_default();
            line.waiting.insert(ticket);
        }
        self.waiters.insert(ticket, Waiter { keys, go });
        self.admit_if_due(ticket);
        (ticket, going)
    }

    fn leave(&mut self, ticket: Ticket, keys: &BTreeSet<ConnectionKey>) {
        self.waiters.remove(&ticket);
        for key in keys {
            let line = self.line(key);
            if !line.waiting.remove(&ticket) {
                line.running -= 1;
            }
        }
        keys.iter().for_each(|key| self.advance(key));
    }

    /// An admission turns a place at the front into a slot, so it makes no other waiter due.
    fn advance(&mut self, key: &ConnectionKey) {
        for ticket in self.front(key).collect::<Vec<_>>() {
            self.admit_if_due(ticket);
        }
    }

    fn admit_if_due(&mut self, ticket: Ticket) {
        let is_at_front = |key| self.front(key).any(|other| other == ticket);
        if !self.waiters[&ticket].keys.iter().all(is_at_front) {
            return;
        }
        let waiter = self.waiters.remove(&ticket).expect("it was just read");
        for key in &waiter.keys {
            let line = self.line(key);
            line.waiting.remove(&ticket);
            line.running += 1;
        }
        // Nobody listens after `try_take`, or while a dropped waiter is on its way out.
        let _ = waiter.go.send(());
    }

    fn line(&mut self, key: &ConnectionKey) -> &mut Line {
        self.by_key.get_mut(key).expect("joining made the line")
    }
}
