//! `max_running`. Slots are counted in the store each time, so none can leak in a crash.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use machine::Instance;
use model::InstanceId;
use tokio::sync::Notify;

use crate::{Duty, Engine, Order, data_folder::Turn, driver::Seed};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// This process's queued instances, by workflow, each with its own version's limit.
#[derive(Default)]
pub(crate) struct Queue {
    waiting: Mutex<HashMap<String, BTreeMap<InstanceId, u32>>>,
    stirred: Notify,
}

impl Queue {
    /// Call after each save, with a `limit` if the instance wants a slot.
    pub fn update(&self, instance: &Instance, limit: Option<u32>) {
        if let Some(limit) = limit {
            self.waiting()
                .entry(instance.workflow.clone())
                .or_default()
                .insert(instance.id, limit);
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

    fn first(&self, workflow: &str) -> Option<(InstanceId, u32)> {
        self.waiting()
            .get(workflow)?
            .first_key_value()
            .map(|(id, limit)| (*id, *limit))
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<String, BTreeMap<InstanceId, u32>>> {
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
        let workflows: Vec<String> = engine.queue.waiting().keys().cloned().collect();
        for workflow in workflows {
            if let Err(error) = admit(&engine, &workflow).await {
                tracing::warn!("Queued instances of {workflow} cannot start just now: {error}");
                tokio::time::sleep(RETRY_PAUSE).await;
                engine.queue.stir();
            }
        }
    }
}

/// Whether an instance that had a slot when its owner died may keep it. A `run` does not count
/// such slots, so others may have started since.
pub(crate) async fn slot_is_kept(
    engine: &Engine,
    instance: &Instance,
    limit: u32,
) -> store::Result<bool> {
    let mut rivals = engine.store.slot_holders(&instance.workflow).await?;
    rivals.retain(|&(id, owner)| {
        id < instance.id || (id > instance.id && engine.owners.is_alive(owner))
    });
    Ok(rivals.len() < limit as usize)
}

async fn admit(
    engine: &Arc<Engine>,
    workflow: &str,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    while let Some((id, limit)) = engine.queue.first(workflow) {
        // Held until the start is saved, so that two processes cannot both take the last slot.
        let _turn = engine.folder.take(Turn::Admit).await?;
        let mut holders = engine.store.slot_holders(workflow).await?;
        if engine.duty == Duty::RunOne {
            // A server takes abandoned instances up. With none there, they must not block for ever.
            holders.retain(|(_, owner)| engine.owners.is_alive(*owner));
        }
        if holders.len() >= limit as usize {
            break;
        }
        match engine.ask(id, Seed::InStore, Order::Admit).await {
            Err(error) if error.kind == model::ErrorKind::Unavailable => return Err(error.into()),
            // Another process has it now.
            Err(_) => _ = engine.queue.remove(workflow, id),
            Ok(_) => {}
        }
    }
    Ok(())
}
