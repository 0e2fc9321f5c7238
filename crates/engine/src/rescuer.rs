//! Keeps up with the other processes on the data folder, and takes up what dead ones left behind.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use model::Result;
use store::OwnerId;

use crate::{
    Duty, Engine, Order, admission::Holders, adoption::sweep, driver::Seed, owner::Vitality,
};

const BEAT: Duration = Duration::from_secs(1);
/// How long a start waits for abandoned instances to show their true state.
const SETTLING_TIME: Duration = Duration::from_secs(1);

pub(crate) async fn take_up_all(engine: &Arc<Engine>, owners: Vec<OwnerId>) {
    let rescues = owners
        .into_iter()
        .map(|owner| tokio::spawn(rescue_until_done(engine.clone(), owner)));
    // The slow ones go on in the background.
    let _ = tokio::time::timeout(SETTLING_TIME, join_all(rescues)).await;
}

pub(crate) async fn run(engine: Arc<Engine>) {
    tokio::spawn(beat(engine.clone()));
    if engine.store.is_shared() {
        return crate::cluster::watch_peers(engine).await;
    }
    while !engine.draining.is_cancelled() {
        let others = engine.owners.others().unwrap_or_default();
        if !others.is_empty() {
            if let Err(error) = keep_up(&engine, others).await {
                tracing::debug!("Cannot keep up with other processes just now: {error}");
            }
            engine.queue.stir();
            engine.mailer.wake();
        }
        tokio::time::sleep(BEAT).await;
    }
}

/// A task of its own, so that a slow store does not make a live process look long dead.
async fn beat(engine: Arc<Engine>) {
    loop {
        if let Err(error) = engine.owners.beat(engine.clock.now()) {
            tracing::debug!("The owner's file cannot be touched: {error}");
        }
        tokio::time::sleep(BEAT).await;
    }
}

async fn keep_up(engine: &Arc<Engine>, mut others: Vec<OwnerId>) -> Result<()> {
    // Deaths are noted first, so that all that the dead did is seen below.
    others.retain(|owner| !engine.owners.is_alive(*owner));
    engine.reload_settings().await?;
    if !others.is_empty() || engine.duty == Duty::RunOne {
        engine.look_for_completions().await?;
    }
    if others.is_empty() {
        return Ok(());
    }
    let with_work_left = engine.store.owners_of_live_instances().await?;
    for owner in others {
        if !with_work_left.contains(&owner) {
            engine.owners.forget(owner);
        } else if engine.duty == Duty::Serve {
            tokio::spawn(rescue_until_done(engine.clone(), owner));
        }
    }
    Ok(())
}

/// Returns at once if the owner is being rescued already.
pub(crate) async fn rescue_until_done(engine: Arc<Engine>, owner: OwnerId) {
    let rescues = || {
        engine
            .rescues
            .lock()
            .expect("nothing panics under this lock")
    };
    if !rescues().insert(owner) {
        return;
    }
    while let Err(error) = rescue(&engine, owner).await {
        tracing::warn!("Abandoned instances cannot be taken up just now: {error}");
        tokio::time::sleep(BEAT).await;
    }
    rescues().remove(&owner);
}

/// Returns once each of a dead owner's instances is saved as this process's.
async fn rescue(engine: &Arc<Engine>, owner: OwnerId) -> Result<()> {
    let Vitality::Dead { last_alive } = engine.vitality(owner).await? else {
        return Ok(());
    };
    if !engine.is_heir_of(owner) {
        return Ok(());
    }
    let abandoned = engine.store.live_instances_of(owner).await?;
    let swept = sweep(engine, owner, &abandoned).await.is_ok();
    let holders = Arc::new(Holders::default());
    let adoptions = abandoned.into_iter().rev().map(|stored| {
        let id = stored.instance.id;
        // Each then sweeps for itself, so that a process that will not die holds up only its own.
        let seed = if swept {
            Seed::Swept(Box::new(stored), last_alive, holders.clone())
        } else {
            Seed::InStore
        };
        engine.ask(id, seed, Order::Look)
    });
    join_all(adoptions)
        .await
        .into_iter()
        .try_for_each(|outcome| outcome.map(drop))
}
