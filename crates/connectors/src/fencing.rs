//! Shuts a load's attempts out, from outside them.

use model::Failure;

use crate::fault::Result;
use crate::halt::blocking;
use crate::request::{Fenced, Load, Site};
use crate::sink::{Phase, sink_for};

/// Waits out or ends any commit in flight from this attempt or an older one, and returns what each
/// attempt committed. A load with a greater pair can still go on.
///
/// Once any attempt has claimed the checkpoint, this one and older ones are shut out for good.
/// Before that it writes nothing, so the caller must itself end a load that has yet to claim.
pub async fn fence(load: &Load) -> Result<Fenced> {
    shut_out(load, false).await
}

/// Fences a load that will never go on, and removes the rows that it had staged.
pub async fn abandon(load: &Load) -> Result<Fenced> {
    shut_out(load, true).await
}

async fn shut_out(load: &Load, tidies: bool) -> Result<Fenced> {
    let mut sink = sink_for(&load.site, load.epoch, load.attempt)?;
    let fenced = async {
        let checkpoint = sink.fence().await?;
        match checkpoint.as_ref().map(|it| it.phase) {
            Some(_) if tidies => sink.tidy().await?,
            // No attempt follows a load that is done, and this one may have died before it tidied.
            Some(Phase::Done) => _ = sink.tidy().await,
            _ => {}
        }
        Ok::<_, Failure>(checkpoint.unwrap_or_default())
    };
    let checkpoint = fenced.await;
    sink.close().await;
    checkpoint.map(|it| Fenced {
        is_done: it.phase == Phase::Done,
        attempts: it.attempts,
    })
}

/// Makes the target forget which of a queue's messages it has, and removes the recovery files, of
/// which it returns the number. An attempt that is still running is shut out. A capture loses its
/// place, and what it keeps at its source.
pub async fn reset(site: &Site) -> Result<u64> {
    if crate::changes::capture_id(site).is_some() {
        return crate::changes::reset(site).await.map(|()| 0);
    }
    let Some(feed_id) = crate::queue::feed_id(site) else {
        return Ok(0);
    };
    let mut sink = sink_for(site, 0, 0)?;
    let forgotten = sink.keeper().forget_feed().await;
    sink.close().await;
    let dir = site.recovery_dir.clone();
    forgotten?;
    blocking(move || crate::queue::remove_recovery_files(&dir, &feed_id)).await
}
