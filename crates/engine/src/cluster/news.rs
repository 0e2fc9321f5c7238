//! What nodes tell each other. The store has the truth: news only says when to look, and whoever
//! may have missed some looks at everything.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, atomic::Ordering},
    time::Duration,
};

use machine::Instance;
use model::{Date, InstanceId, InstanceState};
use serde::{Deserialize, Serialize};
use store::{Letterbox, OwnerId};
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};

use super::{
    RETRY_PAUSE,
    errands::{Answer, Errand},
    lock,
};
use crate::{Engine, Order, driver::Seed};

/// However many instances a node runs, it tells of them no more often than this.
const DIGEST_INTERVAL: Duration = Duration::from_millis(50);
/// What comes within this time of a message shares the next one.
const SEND_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Serialize, Deserialize)]
pub(super) enum Note {
    Digest(OwnerId, Digest),
    Roster,
    TicketReturned,
    /// The instance has been saved as the receiver's.
    TakeUp(InstanceId),
    Errand {
        from: OwnerId,
        id: i64,
        errand: Errand,
    },
    /// To everybody: an errand to cancel or abort has yet to be answered by `owner`.
    Halt {
        errand: i64,
        instance: InstanceId,
        owner: OwnerId,
        order: Order,
    },
    /// To everybody: whoever sent that errand has been told how it went.
    HaltSettled {
        errand: i64,
        instance: InstanceId,
    },
    Answer {
        id: i64,
        answer: Box<Answer>,
    },
}

/// Something has changed that a console may show.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Digest {
    ended: Vec<InstanceId>,
    completed: HashMap<String, HashMap<Date, InstanceId>>,
    /// One of those that ended had counted towards a `max_running`.
    has_made_room: bool,
}

#[derive(Default)]
pub(super) struct Post {
    /// By receiver. `None` is everybody.
    unsent: Mutex<HashMap<Option<OwnerId>, Vec<Note>>>,
    has_unsent: Notify,
    digest: Mutex<Digest>,
    has_changed: Notify,
    /// Dropping a sender wakes those who wait for that instance's end.
    pub awaited: Mutex<HashMap<InstanceId, watch::Sender<()>>>,
}

impl Post {
    pub fn send(&self, to: Option<OwnerId>, note: Note) {
        lock(&self.unsent).entry(to).or_default().push(note);
        self.has_unsent.notify_one();
    }
}

impl Engine {
    /// Has the other nodes' consoles refresh.
    pub(crate) fn announce_elsewhere(&self) {
        if self.store.is_shared() {
            self.cluster.post.has_changed.notify_one();
        }
    }

    /// Call once it is durable. Nobody can be waiting for one that was never saved as live.
    pub(crate) fn spread_end(&self, instance: &Instance, was_seen_live: bool, had_slot: bool) {
        let post = &self.cluster.post;
        let mut digest = lock(&post.digest);
        digest.has_made_room |= had_slot;
        if was_seen_live {
            digest.ended.push(instance.id);
            lock(&post.awaited).remove(&instance.id);
        }
        if instance.state == InstanceState::Completed {
            let dates = digest.completed.entry(instance.workflow.clone());
            dates.or_default().insert(instance.date, instance.id);
        }
        post.has_changed.notify_one();
    }

    /// The channel closes when the instance may have ended, on any node.
    pub(crate) fn news_of_end(&self, id: InstanceId) -> watch::Receiver<()> {
        let mut awaited = lock(&self.cluster.post.awaited);
        awaited.entry(id).or_default().subscribe()
    }

    /// Call once the instance is saved as that node's.
    pub(crate) fn send_on(&self, id: InstanceId, to: OwnerId) {
        self.cluster.post.send(Some(to), Note::TakeUp(id));
    }

    fn hear(self: &Arc<Self>, note: Note) {
        match note {
            Note::Digest(from, _) if from == self.owners.me => {}
            Note::Digest(_, digest) => {
                for id in digest.ended {
                    lock(&self.cluster.post.awaited).remove(&id);
                }
                for (workflow, dates) in digest.completed {
                    for (date, id) in dates {
                        self.completions.announce(&workflow, date, id);
                    }
                }
                if digest.has_made_room {
                    self.queue.stir();
                }
                self.announce_here();
            }
            Note::Roster => self.cluster.beat_now.notify_one(),
            Note::TicketReturned => self.cluster.tickets_moved.send_replace(()),
            Note::TakeUp(id) => drop(self.ask(id, Seed::InStore, Order::Look)),
            Note::Errand { from, id, errand } => self.run_errand(from, id, errand),
            Note::Halt {
                errand,
                instance,
                owner,
                order,
            } => self.cluster.halts.hear(errand, instance, owner, order),
            Note::HaltSettled { errand, instance } => self.cluster.halts.settle(errand, instance),
            Note::Answer { id, answer } => self.cluster.errands.answered(id, *answer),
        }
    }
}

pub(super) async fn digest(engine: Arc<Engine>) {
    let post = &engine.cluster.post;
    loop {
        post.has_changed.notified().await;
        let digest = std::mem::take(&mut *lock(&post.digest));
        // One that has only just joined is not in the roster, so ends are always told.
        if !digest.ended.is_empty() || engine.cluster.roster().has_peers() {
            post.send(None, Note::Digest(engine.owners.me, digest));
        }
        tokio::time::sleep(DIGEST_INTERVAL).await;
    }
}

pub(super) async fn send(engine: Arc<Engine>) {
    let (post, options) = (&engine.cluster.post, &engine.cluster.options);
    let mut line = engine.store.line(options.lease / 2);
    let mut next_echo = Instant::now();
    loop {
        let _ = tokio::time::timeout_at(next_echo, post.has_unsent.notified()).await;
        let mut unsent = std::mem::take(&mut *lock(&post.unsent));
        if next_echo <= Instant::now() {
            // So a letterbox that hears nothing for long knows that it is broken.
            unsent.entry(Some(engine.owners.me)).or_default();
            next_echo = Instant::now() + options.beat();
        }
        for (to, notes) in unsent {
            while engine.store.post(&mut line, to, &notes).await.is_err() {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
        tokio::time::sleep(SEND_INTERVAL).await;
    }
}

pub(super) async fn receive(engine: Arc<Engine>) {
    let patience = engine.cluster.options.lease / 2;
    loop {
        let Err(error) = async {
            let letterbox = engine.store.letterbox(engine.owners.me, patience).await?;
            engine.cluster.catch_up.notify_one();
            read(&engine, letterbox).await
        }
        .await;
        if error.is_farewell() {
            engine.cluster.heard_farewell.store(true, Ordering::Relaxed);
        }
        tracing::debug!("News of other nodes cannot be heard just now: {error}");
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

async fn read(
    engine: &Arc<Engine>,
    mut letterbox: Letterbox,
) -> store::Result<std::convert::Infallible> {
    loop {
        let notes: Vec<Note> = letterbox.next().await?;
        notes.into_iter().for_each(|note| engine.hear(note));
    }
}
