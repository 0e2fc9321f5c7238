//! Passes a capture's board on through a store in PostgreSQL, so that every node shows the same.

use std::{convert::Infallible, sync::Arc, time::Duration};

use model::{Rate, Result, Timestamp, Verification, between};
use serde::{Deserialize, Serialize};
use store::Note;

use crate::Engine;

const RATE_INTERVAL: Duration = Duration::from_secs(1);
/// A comparison that is under way says so this often, and is taken for dead after `SILENCE`.
const BEAT: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(30);
/// Two rounds of measuring.
const HELD_LOG_LIFE: Duration = Duration::from_secs(75);

type HeldLog = Result<Option<u64>, String>;

#[derive(Serialize, Deserialize)]
struct Shared<T> {
    node: String,
    at: Timestamp,
    value: T,
}

impl<T> Shared<T> {
    fn age(&self) -> Duration {
        between(self.at, Timestamp::now())
    }
}

pub(crate) async fn send_rates(engine: Arc<Engine>) {
    while engine.store.is_shared() {
        tokio::time::sleep(RATE_INTERVAL).await;
        for (id, rates) in engine.capture_board.take_unsent_rates() {
            // They are only drawn, so a gap in an outage does no harm.
            let _ = engine.store.add_rates(&id, &rates).await;
        }
    }
}

impl Engine {
    pub(super) async fn rates_of(&self, id: &str) -> Result<Vec<Rate>> {
        Ok(match self.store.is_shared() {
            true => self.store.rates(id).await?,
            false => self.capture_board.with(id, |it| it.rates.clone().into()),
        })
    }

    /// The latest, on whichever node.
    pub(super) async fn verification_of(&self, id: &str) -> Result<Option<Verification>> {
        let own = self.capture_board.with(id, |it| it.verification.clone());
        let shared = self.shared::<Verification>(Note::Verification, id).await?;
        let shared = shared.map(|note| {
            let is_dead = note.value.ended_at.is_none() && note.age() > SILENCE;
            let mut verification = note.value;
            if is_dead {
                let node = note.node;
                verification.ended_at = Some(note.at);
                verification.error = Some(format!("The node {node} stopped before the end."));
            }
            verification
        });
        Ok(shared.into_iter().chain(own).max_by_key(|it| it.started_at))
    }

    pub(super) async fn share_verification(&self, id: &str, verification: &Verification) {
        self.share(Note::Verification, id, verification).await;
    }

    pub(super) async fn keep_sharing(&self, id: &str, verification: Verification) -> Infallible {
        loop {
            tokio::time::sleep(BEAT).await;
            self.share_verification(id, &verification).await;
        }
    }

    /// Not every node can reach every source, so another's figure is better than an error.
    pub(super) async fn held_log_of(&self, id: &str) -> Result<Option<HeldLog>> {
        let own = self.capture_board.with(id, |it| it.held_log.clone());
        Ok(match own {
            Some(Ok(_)) => own,
            _ => self.held_log_elsewhere(id).await?.or(own),
        })
    }

    pub(super) async fn share_held_log(&self, id: &str, held: &HeldLog) {
        if held.is_ok() || !matches!(self.held_log_elsewhere(id).await, Ok(Some(Ok(_)))) {
            self.share(Note::HeldLog, id, held).await;
        }
    }

    async fn held_log_elsewhere(&self, id: &str) -> Result<Option<HeldLog>> {
        let note = self.shared(Note::HeldLog, id).await?;
        let note = note.filter(|it| it.node != self.node && it.age() < HELD_LOG_LIFE);
        Ok(note.map(|it| it.value))
    }

    async fn shared<T>(&self, kind: Note, id: &str) -> Result<Option<Shared<T>>>
    where
        T: serde::de::DeserializeOwned,
    {
        match self.store.is_shared() {
            true => Ok(self.store.note(kind, id).await?),
            false => Ok(None),
        }
    }

    /// This node's own board has it whether or not the store takes it.
    async fn share(&self, kind: Note, id: &str, value: &(impl Serialize + Sync)) {
        let (node, at) = (self.node.clone(), Timestamp::now());
        if self.store.is_shared() {
            let note = Shared { node, at, value };
            let _ = self.store.set_note(kind, id, &note).await;
        }
    }
}
