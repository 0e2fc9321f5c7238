//! Takes up what dead nodes left, and makes up for news that was missed.

use std::{sync::Arc, time::Duration};

use model::Result;

use super::{RETRY_PAUSE, lock};
use crate::{Duty, Engine, Order, driver::Seed, rescuer::rescue_until_done};

/// News normally comes at once. This is for an instance that was handed to a node as it left.
const ROUND: Duration = Duration::from_secs(3);

pub(crate) async fn run(engine: Arc<Engine>) {
    let mut is_behind = false;
    while !engine.draining.is_cancelled() {
        let pause = if is_behind { RETRY_PAUSE } else { ROUND };
        is_behind |= tokio::time::timeout(pause, engine.cluster.catch_up.notified())
            .await
            .is_ok();
        let outcome = async {
            if is_behind {
                catch_up(&engine).await?;
            }
            make_round(&engine).await
        };
        match outcome.await {
            Ok(()) => is_behind = false,
            Err(error) => tracing::debug!("Cannot keep up with other nodes just now: {error}"),
        }
    }
}

async fn catch_up(engine: &Arc<Engine>) -> Result<()> {
    engine.cluster.tickets_moved.send_replace(());
    engine.reload_all().await?;
    engine.look_for_completions().await?;
    lock(&engine.cluster.post.awaited).clear();
    engine.mailer.wake();
    // Each instance then considers anew which node it belongs on.
    engine.tick_all();
    Ok(())
}

async fn make_round(engine: &Arc<Engine>) -> Result<()> {
    let (me, cluster) = (engine.owners.me, &engine.cluster);
    let roster = engine.refresh_roster().await?;
    cluster.errands.tidy(|owner| engine.seems_alive(owner));
    cluster.halts.tidy(super::errands::PATIENCE);
    lock(&cluster.post.awaited).retain(|_, news| news.receiver_count() > 0);
    engine.queue.stir();
    let with_work = engine.store.owners_of_live_instances().await?;
    if engine.duty == Duty::Serve && !engine.draining.is_cancelled() {
        for &owner in with_work.iter().filter(|it| !engine.seems_alive(**it)) {
            tokio::spawn(rescue_until_done(engine.clone(), owner));
        }
        for id in engine.store.live_ids_of(me).await? {
            if !engine.mailboxes().contains_key(&id) {
                drop(engine.ask(id, Seed::InStore, Order::Look));
            }
        }
    }
    for owner in engine.owners.others().unwrap_or_default() {
        let is_gone = !engine.seems_alive(owner) && !engine.owners.is_alive(owner);
        if is_gone && !with_work.contains(&owner) {
            engine.owners.forget(owner);
        }
    }
    let is_tidier = engine.is_senior() || !roster.alive().any(|it| it.member.serves);
    if is_tidier && roster.peers.iter().any(|it| !it.is_alive()) {
        engine.store.forget_members(&with_work).await?;
    }
    Ok(())
}
