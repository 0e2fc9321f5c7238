//! `max_running`. Slots are counted in the store each time, so none can leak in a crash.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use futures_util::future::join_all;
use machine::Instance;
use model::{ErrorKind, InstanceId, InstanceState};
use tokio::sync::{Notify, OnceCell};

use crate::{Duty, Engine, Order, data_folder::Turn, driver::Seed};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

struct Place {
    /// That of the instance's own version.
    limit: u32,
    /// A recovery that waits for its turn cannot start yet, but no later instance may take its slot.
    is_ready: bool,
}

/// This process's queued instances, by workflow.
#[derive(Default)]
pub(crate) struct Queue {
    waiting: Mutex<HashMap<String, BTreeMap<InstanceId, Place>>>,
    stirred: Notify,
}

impl Queue {
    /// Call after each save, with a `limit` if the instance wants a slot.
    pub fn update(&self, instance: &Instance, limit: Option<u32>) {
        if let Some(limit) = limit {
            let is_ready = instance.turn.is_none();
            self.waiting()
                .entry(instance.workflow.clone())
                .or_default()
                .insert(instance.id, Place { limit, is_ready });
            return self.stir();
        }
        if self.remove(&instance.workflow, instance.id) && !instance.state.is_live() {
            self.stir();
        }
    }

    /// Has the slots counted again.
    pub fn stir(&self) {
        self.stirred.notify_one();
    }

    /// Returns whether others of the workflow are still queued.
    fn remove(&self, workflow: &str, id: InstanceId) -> bool {
        let mut waiting = self.waiting();
        let Some(queued) = waiting.get_mut(workflow) else {
            return false;
        };
        queued.remove(&id);
        let others = !queued.is_empty();
        if !others {
            waiting.remove(workflow);
        }
        others
    }

    /// Each workflow that has a free slot, with the most that it can have.
    fn free_slots(&self, holders: &HashMap<String, usize>) -> Vec<(String, usize)> {
        let free = |(workflow, queued): (&String, &BTreeMap<_, Place>)| {
            let limit = queued.values().map(|place| place.limit).max()? as usize;
            let free = limit.saturating_sub(holders.get(workflow).copied().unwrap_or(0));
            (free > 0).then(|| (workflow.clone(), free))
        };
        self.waiting().iter().filter_map(free).collect()
    }

    /// The oldest of each workflow, for as many slots as are free. Older ones that are queued
    /// `elsewhere` go first.
    fn with_room(
        &self,
        holders: &HashMap<String, usize>,
        elsewhere: &HashMap<String, Vec<InstanceId>>,
    ) -> Vec<(String, InstanceId)> {
        let mut chosen = Vec::new();
        for (workflow, queued) in self.waiting().iter() {
            let taken = holders.get(workflow).copied().unwrap_or(0)..;
            let fitting = queued.iter().zip(taken);
            let rivals = elsewhere.get(workflow).map_or(&[][..], Vec::as_slice);
            let fitting = fitting.take_while(|((id, place), taken)| {
                taken + rivals.partition_point(|rival| rival < id) < place.limit as usize
            });
            let ready = fitting.filter(|((_, place), _)| place.is_ready);
            chosen.extend(ready.map(|((id, _), _)| (workflow.clone(), *id)));
        }
        chosen
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<String, BTreeMap<InstanceId, Place>>> {
        self.waiting.lock().expect("nothing panics under this lock")
    }
}

pub(crate) async fn run(engine: Arc<Engine>) {
    while engine
        .draining
        .run_until_cancelled(engine.queue.stirred.notified())
        .await
        .is_some()
    {
        if let Err(error) = admit(&engine).await {
            tracing::warn!("Queued instances cannot start just now: {error}");
            tokio::time::sleep(RETRY_PAUSE).await;
            engine.queue.stir();
        }
    }
}

/// Who holds slots. It is read when first needed, once for all the instances of a dead owner.
#[derive(Default)]
pub(crate) struct Holders(OnceCell<HashMap<String, Rivals>>);

/// Of one workflow, oldest first.
#[derive(Default)]
struct Rivals {
    all: Vec<InstanceId>,
    attended: Vec<InstanceId>,
}

impl Holders {
    /// Whether an instance that had a slot when its owner died may keep it. A `run` does not count
    /// such slots, so others may have started since.
    pub async fn leave_room_for(
        &self,
        engine: &Engine,
        instance: &Instance,
        limit: u32,
    ) -> store::Result<bool> {
        let by_workflow = self.0.get_or_try_init(|| Self::read(engine)).await?;
        Ok(by_workflow.get(&instance.workflow).is_none_or(|rivals| {
            let earlier = rivals.all.partition_point(|id| *id < instance.id);
            let not_later = rivals.attended.partition_point(|id| *id <= instance.id);
            earlier + rivals.attended.len() - not_later < limit as usize
        }))
    }

    async fn read(engine: &Engine) -> store::Result<HashMap<String, Rivals>> {
        let mut by_workflow = HashMap::<_, Rivals>::new();
        let mut alive = HashMap::new();
        for (workflow, id, owner) in engine.store.slot_holders().await? {
            let rivals = by_workflow.entry(workflow).or_default();
            rivals.all.push(id);
            if *alive
                .entry(owner)
                .or_insert_with(|| engine.seems_alive(owner))
            {
                rivals.attended.push(id);
            }
        }
        Ok(by_workflow)
    }
}

/// One turn, one count and one round of saves serve every workflow that has a queue.
async fn admit(engine: &Arc<Engine>) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    if engine.queue.waiting().is_empty() {
        return Ok(());
    }
    // Held until the starts are saved, so that two processes cannot both take the last slot.
    let _turn = engine.take_turn(Turn::Admit).await?;
    let started = [InstanceState::Running, InstanceState::Waiting];
    let mut holders = HashMap::new();
    for (workflow, owner, count) in engine.store.count_instances(&started).await? {
        // A server takes abandoned instances up. With none there, they must not block for ever.
        if engine.duty == Duty::Serve || engine.seems_alive(owner) {
            *holders.entry(workflow).or_default() += count;
        }
    }
    let mut elsewhere = HashMap::new();
    if engine.duty == Duty::Serve && engine.cluster.roster().has_peers() {
        for (workflow, free) in engine.queue.free_slots(&holders) {
            let rivals = engine
                .store
                .queued_elsewhere(&workflow, engine.owners.me, free)
                .await?;
            elsewhere.insert(workflow, rivals);
        }
    }
    let chosen = engine.queue.with_room(&holders, &elsewhere);
    let mut asks = Vec::with_capacity(chosen.len());
    for (_, id) in &chosen {
        asks.push(engine.ask(*id, Seed::InStore, Order::Admit));
    }
    for (outcome, (workflow, id)) in join_all(asks).await.into_iter().zip(chosen) {
        match outcome {
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error.into()),
            // Another process has it now, so its slot is for the next in line.
            Err(_) if engine.queue.remove(&workflow, id) => engine.queue.stir(),
            _ => {}
        }
    }
    Ok(())
}
