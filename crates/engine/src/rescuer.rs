//! Keeps up with the other processes on the data folder, and takes up what dead ones left behind.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use model::Result;
use store::OwnerId;

use crate::{Duty, Engine, Order, adoption::sweep, driver::Seed, owner::Vitality};

const BEAT: Duration = Duration::from_secs(1);
/// How long a start waits for abandoned instances to show their true state.
const SETTLING_TIME: Duration = Duration::from_secs(1);

pub(crate) async fn take_up_all(engine: &Arc<Engine>) -> store::Result<()> {
    let owners = engine.store.owners_of_live_instances().await?;
    let rescues = owners.into_iter().map(|owner| {
        let engine = engine.clone();
        tokio::spawn(async move {
            while let Err(error) = rescue(&engine, owner).await {
                tracing::warn!("Abandoned instances cannot be taken up just now: {error}");
                tokio::time::sleep(BEAT).await;
            }
        })
    });
    // The slow ones go on in the background.
    let _ = tokio::time::timeout(SETTLING_TIME, join_all(rescues)).await;
    Ok(())
}

pub(crate) async fn run(engine: Arc<Engine>) {
    tokio::spawn(beat(engine.clone()));
    let mut had_company = false;
    while !engine.draining.is_cancelled() {
        let others = engine.owners.others().unwrap_or_default();
        // One more round after the last has left shows what it did at its end.
        if had_company || !others.is_empty() {
            if let Err(error) = keep_up(&engine, &others).await {
                tracing::debug!("Cannot keep up with other processes just now: {error}");
            }
            engine.queue.stir();
            engine.mailer.wake();
        }
        had_company = !others.is_empty();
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

async fn keep_up(engine: &Arc<Engine>, others: &[OwnerId]) -> Result<()> {
    engine.reload_settings().await?;
    for &owner in others
        .iter()
        .filter(|owner| !engine.owners.is_alive(**owner))
    {
        if engine.store.live_instances_of(owner).await?.is_empty() {
            engine.owners.forget(owner);
        } else if engine.duty == Duty::Serve {
            rescue(engine, owner).await?;
        }
    }
    Ok(())
}

/// Returns once each of a dead owner's instances is saved as this process's.
async fn rescue(engine: &Arc<Engine>, owner: OwnerId) -> Result<()> {
    let Vitality::Dead { last_alive } = engine.owners.vitality(owner) else {
        return Ok(());
    };
    let abandoned = engine.store.live_instances_of(owner).await?;
    sweep(engine, owner, &abandoned).await?;
    let adoptions = abandoned.into_iter().rev().map(|stored| {
        engine.ask(
            stored.instance.id,
            Seed::Swept(Box::new(stored), last_alive),
            Order::Look,
        )
    });
    join_all(adoptions)
        .await
        .into_iter()
        .try_for_each(|outcome| outcome.map(drop))
}
