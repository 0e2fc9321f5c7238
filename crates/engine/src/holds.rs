//! Connections that are held for maintenance.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use machine::Outcome;
use model::{ConnectionKey, Hold, HoldView, Result};
use store::Setting;

use crate::Engine;

/// Counts tasks by connection, apart from `max_tasks`: an endless capture takes no slot, and a task
/// that waits for a hold is in no line, where it would keep others from its other connection.
#[derive(Default)]
pub(crate) struct Tally(Mutex<HashMap<ConnectionKey, Arc<()>>>);

/// A task is counted until this is dropped.
pub(crate) type Counted = Arc<()>;

impl Tally {
    pub fn add(&self, connection: &str) -> Counted {
        self.counts()
            .entry(ConnectionKey::of(connection))
            .or_default()
            .clone()
    }

    pub fn count(&self, key: &ConnectionKey) -> u32 {
        self.counts()
            .get(key)
            .map_or(0, |it| Arc::strong_count(it) as u32 - 1)
    }

    fn counts(&self) -> MutexGuard<'_, HashMap<ConnectionKey, Arc<()>>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

fn find<'a>(holds: &'a [Hold], connections: &[String]) -> Option<&'a Hold> {
    holds.iter().find(|hold| {
        let key = ConnectionKey::of(&hold.connection);
        connections
            .iter()
            .any(|name| ConnectionKey::of(name) == key)
    })
}

impl Engine {
    pub fn holds(&self) -> Vec<HoldView> {
        self.settings()
            .holds
            .iter()
            .map(|hold| self.hold_view(hold.clone()))
            .collect()
    }

    pub fn hold_view(&self, hold: Hold) -> HoldView {
        let key = ConnectionKey::of(&hold.connection);
        let elsewhere = self.hold_elsewhere(&key);
        let running = self.connected.count(&key) + elsewhere.running;
        HoldView {
            quiet: running == 0 && !elsewhere.is_unheard,
            running,
            waiting: self.parked.count(&key) + elsewhere.waiting,
            hold,
        }
    }

    /// The hold on any of these connections.
    pub fn hold_on(&self, connections: &[String]) -> Option<Hold> {
        find(&self.settings().holds, connections).cloned()
    }

    /// `None` releases the connection. Calls must not overlap.
    pub async fn set_hold(self: &Arc<Self>, connection: &str, hold: Option<Hold>) -> Result<()> {
        let key = ConnectionKey::of(connection);
        let mut holds = self.settings().holds.clone();
        holds.retain(|it| ConnectionKey::of(&it.connection) != key);
        holds.extend(hold);
        let store = self.store.clone();
        self.edit(async move { store.set_setting(Setting::Holds, &holds, &[]).await })
            .await
    }

    /// Returns the name of the first of these connections to be held.
    pub(crate) async fn until_held(&self, connections: &[String]) -> String {
        if connections.is_empty() {
            return std::future::pending().await;
        }
        let mut settings = self.settings.subscribe();
        loop {
            if let Some(hold) = self.hold_on(connections) {
                return hold.connection;
            }
            settings
                .changed()
                .await
                .expect("the engine holds the sender");
        }
    }

    /// Runs an attempt. If one of its connections is held meanwhile, a stop or a failure is put
    /// down to that, even if it shows only after the release.
    pub(crate) async fn minding_holds(
        &self,
        connections: &[String],
        mut work: impl Future<Output = Outcome> + Unpin,
    ) -> Outcome {
        let connection = tokio::select! {
            biased;
            connection = self.until_held(connections) => connection,
            outcome = &mut work => return outcome,
        };
        match work.await {
            Outcome::Stopped => Outcome::Held {
                connection,
                failure: None,
            },
            Outcome::Failed(failure) => Outcome::Held {
                connection,
                failure: Some(failure),
            },
            outcome => outcome,
        }
    }
}
