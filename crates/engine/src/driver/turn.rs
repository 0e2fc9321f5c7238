//! Holds a recovery back until the instances ahead of it have ended.

use std::{sync::Arc, time::Duration};

use machine::{Ahead, Event};
use model::{Error, ErrorKind, InstanceId, InstanceState, RecoverRequest, Result};
use tokio_util::task::AbortOnDropHandle;

use super::{Driver, Seed};
use crate::{Engine, Order};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

impl Driver {
    pub(crate) async fn await_turn(
        &mut self,
        by: String,
        request: RecoverRequest,
        ahead: Ahead,
    ) -> Result<()> {
        if let Some(why) = self.engine.plan(&self.instance, &request).await?.0.refusal {
            return Err(Error::refused(why));
        }
        let event = Event::AwaitTurn { by, request, ahead };
        self.apply(event)?;
        // Its parent hears when the turn comes, so that parents go on in their children's order.
        self.was_revived = false;
        Ok(())
    }

    /// Call after each save.
    pub(super) fn watch_for_turn(&mut self) {
        let Some(turn) = self.instance.turn.as_ref().filter(|_| !self.dormant) else {
            self.turn_watch = None;
            return;
        };
        let (engine, id, ahead) = (&self.engine, self.instance.id, turn.ahead);
        self.turn_watch
            .get_or_insert_with(|| AbortOnDropHandle::new(spawn_watch(engine.clone(), id, ahead)));
    }

    /// The recovery is judged anew, since a definition may have been deployed during the wait.
    pub(crate) async fn take_turn(&mut self, mut obstacle: Option<String>) -> Result<()> {
        let Some(turn) = self.instance.turn.clone() else {
            return Ok(());
        };
        if obstacle.is_none() {
            let mut stopped = self.instance.clone();
            stopped.state = InstanceState::Failed;
            obstacle = self.engine.plan(&stopped, &turn.request).await?.0.refusal;
        }
        let goes_on = obstacle.is_none();
        self.note(Event::TurnCame { obstacle });
        if goes_on {
            self.recover(turn.by, turn.request).await?;
        }
        Ok(())
    }
}

fn spawn_watch(engine: Arc<Engine>, id: InstanceId, ahead: Ahead) -> tokio::task::JoinHandle<()> {
    tokio::spawn(async move {
        while !engine.draining.is_cancelled() {
            if let Ok(obstacle) = wait_for(&engine, ahead).await
                && engine
                    .ask(id, Seed::InStore, Order::TakeTurn { obstacle })
                    .await
                    .is_ok()
            {
                return;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    })
}

/// Returns why the turn will not come, if it will not.
async fn wait_for(engine: &Engine, ahead: Ahead) -> Result<Option<String>> {
    // Even one that gives up must see `ends` out, since the next in line waits only for this one.
    for id in [
        ahead.ends.filter(|it| Some(*it) != ahead.completes),
        ahead.completes,
    ]
    .into_iter()
    .flatten()
    {
        let state = match see_out(engine, id).await {
            Err(error) if error.kind == ErrorKind::NotFound => continue,
            ended => ended?,
        };
        if Some(id) == ahead.completes && state != InstanceState::Completed {
            return Ok(Some(format!(
                "The earlier instance {id}, which was to complete first, is {state}. Recover them together again, or this one alone."
            )));
        }
    }
    Ok(None)
}

/// Returns how the instance ended. If a person took it out of the line, whoever is behind it takes
/// over its wait.
async fn see_out(engine: &Engine, id: InstanceId) -> Result<InstanceState> {
    let state = engine.wait(id).await?.state;
    let mut last = (id, state);
    while matches!(last.1, InstanceState::Canceled | InstanceState::Aborted)
        && let Some(earlier) = engine.stored(last.0).await?.instance.left_behind
    {
        last = (earlier, engine.wait(earlier).await?.state);
    }
    Ok(state)
}
