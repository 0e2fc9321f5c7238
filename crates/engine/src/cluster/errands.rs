//! What one node asks another to do. An errand is sent until it is answered, and done only once.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use machine::Sequel;
use model::{Error, ErrorKind, InstanceId, InstanceView, Result};
use serde::{Deserialize, Serialize};
use store::OwnerId;
use tokio::sync::{OwnedRwLockWriteGuard, oneshot};

use super::{lock, news::Note};
use crate::{
    Duty, Engine, Order,
    driver::{Reply, Seed},
    owner::Vitality,
};

const RESEND_INTERVAL: Duration = Duration::from_millis(500);
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
/// A node that is slower than this takes an edit in when it can, and the editor does not wait.
const EDIT_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Errand {
    Order(InstanceId, Order),
    /// Something has been edited or deployed.
    Reload,
    /// Start and recover none of this workflow, until `Reopen`.
    Close(String),
    /// Reload, then undo the `Close` with this id.
    Reopen(i64),
}

type ClosedGate = OwnedRwLockWriteGuard<()>;
pub(super) type Answer = Result<Option<InstanceView>>;

#[derive(Default)]
pub(super) struct Errands {
    asked: Mutex<HashMap<i64, oneshot::Sender<Answer>>>,
    /// Those of other nodes, with their answers once they are done.
    taken: Mutex<HashMap<i64, (Instant, Option<Answer>)>>,
    /// By the id of their `Close`, with who asked. `None` while it is being closed.
    closed: Mutex<HashMap<i64, (OwnerId, Option<ClosedGate>)>>,
}

impl Errands {
    pub fn answered(&self, id: i64, answer: Answer) {
        if let Some(asker) = lock(&self.asked).remove(&id) {
            let _ = asker.send(answer);
        }
    }

    pub fn tidy(&self, is_alive: impl Fn(OwnerId) -> bool) {
        lock(&self.taken).retain(|_, (at, _)| at.elapsed() < PATIENCE * 2);
        lock(&self.closed).retain(|_, (asker, _)| is_alive(*asker));
    }
}

/// No node starts or recovers the workflow until this is dropped.
pub(crate) struct Closed {
    engine: Arc<Engine>,
    _here: ClosedGate,
    elsewhere: Vec<(OwnerId, i64)>,
}

impl Drop for Closed {
    fn drop(&mut self) {
        for (peer, id) in self.elsewhere.drain(..) {
            let engine = self.engine.clone();
            tokio::spawn(async move {
                while let Some(Err(_)) = engine.errand(peer, Errand::Reopen(id)).await {
                    tokio::time::sleep(RESEND_INTERVAL).await;
                }
            });
        }
    }
}

impl Engine {
    /// `None` if that node is dead. It may have done the errand first.
    async fn errand(&self, to: OwnerId, errand: Errand) -> Option<Answer> {
        let id = self.ids.next(self.clock.now());
        self.errand_with_id(to, id, errand).await
    }

    async fn errand_with_id(&self, to: OwnerId, id: i64, errand: Errand) -> Option<Answer> {
        let (cluster, from, began) = (&self.cluster, self.owners.me, Instant::now());
        let (asker, mut answer) = oneshot::channel();
        lock(&cluster.errands.asked).insert(id, asker);
        let halt = match &errand {
            Errand::Order(instance, order @ (Order::Cancel { .. } | Order::Abort { .. })) => {
                Some((*instance, order))
            }
            _ => None,
        };
        let outcome = loop {
            if let Some((instance, order)) = halt {
                let halt = Note::Halt {
                    errand: id,
                    instance,
                    owner: to,
                    order: order.clone(),
                };
                cluster.post.send(None, halt);
            }
            let errand = errand.clone();
            cluster
                .post
                .send(Some(to), Note::Errand { from, id, errand });
            if let Ok(answer) = tokio::time::timeout(RESEND_INTERVAL, &mut answer).await {
                break answer.ok();
            }
            if !self.seems_alive(to) && matches!(self.vitality(to).await, Ok(Vitality::Dead { .. }))
            {
                break None;
            }
            if began.elapsed() > PATIENCE {
                let message = "Another node did not answer, so this may or may not have been done. \
                               Look at Services and Nodes, and try again.";
                break Some(Err(Error::new(ErrorKind::Unavailable, message)));
            }
        };
        lock(&cluster.errands.asked).remove(&id);
        if let Some((instance, _)) = halt.filter(|_| outcome.is_some()) {
            let errand = id;
            cluster
                .post
                .send(None, Note::HaltSettled { errand, instance });
        }
        outcome
    }

    pub(super) fn run_errand(self: &Arc<Self>, from: OwnerId, id: i64, errand: Errand) {
        let send = move |engine: &Self, answer| {
            let answer = Box::new(answer);
            engine
                .cluster
                .post
                .send(Some(from), Note::Answer { id, answer });
        };
        match lock(&self.cluster.errands.taken).entry(id) {
            Entry::Vacant(place) => drop(place.insert((Instant::now(), None))),
            Entry::Occupied(known) => {
                return known.get().1.iter().for_each(|it| send(self, it.clone()));
            }
        }
        if let Errand::Close(_) = errand {
            lock(&self.cluster.errands.closed).insert(id, (from, None));
        }
        let engine = self.clone();
        tokio::spawn(async move {
            let answer = engine.carry_out_errand(id, errand).await;
            let done = (Instant::now(), Some(answer.clone()));
            lock(&engine.cluster.errands.taken).insert(id, done);
            send(&engine, answer);
        });
    }

    async fn carry_out_errand(self: &Arc<Self>, id: i64, errand: Errand) -> Answer {
        let closed = &self.cluster.errands.closed;
        match errand {
            Errand::Order(instance, order) => {
                return self.ask(instance, Seed::InStore, order).await.map(Some);
            }
            Errand::Reload => self.reload_or_catch_up().await?,
            Errand::Close(workflow) => {
                let guard = self.catalog.gate(&workflow).write_owned().await;
                // The asker may have given up meanwhile.
                if let Some((_, place)) = lock(closed).get_mut(&id) {
                    *place = Some(guard);
                }
            }
            Errand::Reopen(close) => {
                self.reload_or_catch_up().await?;
                lock(closed).remove(&close);
            }
        }
        Ok(None)
    }

    async fn reload_or_catch_up(&self) -> Result<()> {
        let reloaded = self.reload_all().await;
        reloaded.inspect_err(|_| self.cluster.catch_up.notify_one())
    }

    /// Takes in all that other processes may have edited or deployed.
    pub(super) async fn reload_all(&self) -> Result<()> {
        // The passwords come first, so that no start finds a version without them.
        self.reload_settings().await?;
        if self.duty == Duty::Serve {
            self.catalog.reload(&self.store).await?;
            self.reschedule();
            self.announce_here();
        }
        Ok(())
    }

    /// Passes an order on to the instance's owner. If that dies first, the order is taken here.
    pub(crate) fn forward(
        self: &Arc<Self>,
        id: InstanceId,
        owner: OwnerId,
        order: Order,
        reply: Reply,
    ) {
        let engine = self.clone();
        tokio::spawn(async move {
            let answer = match engine.errand(owner, Errand::Order(id, order.clone())).await {
                Some(answer) => answer.map(|view| view.expect("an order is answered with a view")),
                None => match engine.ask_after_takeover(id, order.clone()).await {
                    // Each node that is left tries the takeover, and this one may have lost.
                    Err(_) if engine.is_held_elsewhere(id).await => {
                        engine.ask_after_takeover(id, order).await
                    }
                    answer => answer,
                },
            };
            let _ = reply.send(answer);
        });
    }

    async fn is_held_elsewhere(&self, id: InstanceId) -> bool {
        let stored = self.stored(id).await;
        stored.is_ok_and(|it| it.lease.owner != self.owners.me)
    }

    async fn ask_after_takeover(
        self: &Arc<Self>,
        id: InstanceId,
        order: Order,
    ) -> Result<InstanceView> {
        // The takeover may have obeyed it, and only the cancel of one task is refused a second time.
        if let Order::Cancel {
            task: Some(task), ..
        } = &order
        {
            let view = self.ask(id, Seed::InStore, Order::Look).await?;
            let attempts = self.stored(id).await?.instance.attempts;
            let latest = attempts.iter().rfind(|it| it.task == *task);
            if latest.is_some_and(|it| matches!(it.sequel, Sequel::Canceled { .. })) {
                return Ok(view);
            }
        }
        self.ask(id, Seed::InStore, order).await
    }

    /// Returns once every other server works by what this process has saved.
    pub(crate) async fn spread_edit(self: &Arc<Self>) {
        let roster = self.refresh_roster().await;
        let roster = roster.unwrap_or_else(|_| self.cluster.roster());
        let mut servers = Vec::new();
        for peer in roster.alive() {
            let (engine, to) = (self.clone(), peer.member.owner);
            let reload = tokio::spawn(async move { engine.errand(to, Errand::Reload).await });
            servers.extend((peer.member.serves && !peer.is_silent()).then_some(reload));
        }
        let _ = tokio::time::timeout(EDIT_PATIENCE, join_all(servers)).await;
    }

    /// Returns once no start or recovery of the workflow is under way on any node.
    pub(crate) async fn close(self: &Arc<Self>, workflow: &str) -> Result<Closed> {
        let here = self.catalog.gate(workflow).write_owned().await;
        let roster = self.refresh_roster().await?;
        let servers = roster.alive().filter(|it| it.member.serves);
        let errands = servers.map(|it| (it.member.owner, self.ids.next(self.clock.now())));
        let closed = Closed {
            engine: self.clone(),
            _here: here,
            elsewhere: errands.collect(),
        };
        let close = |&(to, id): &(OwnerId, i64)| {
            self.errand_with_id(to, id, Errand::Close(workflow.to_owned()))
        };
        for answer in join_all(closed.elsewhere.iter().map(close))
            .await
            .into_iter()
            .flatten()
        {
            answer?;
        }
        Ok(closed)
    }
}
