//! Brings the statistics up to date: every second, and sooner for whoever is about to read them.

use std::{sync::Arc, time::Duration};

use model::Revision;
use store::Counted;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};

use crate::Engine;

const IDLE_PAUSE: Duration = Duration::from_secs(1);
/// However many pages ask, the store is written no more often than this.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const READERS_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Counter {
    wanted: Notify,
    /// All that this process had changed by then is counted.
    counted: watch::Sender<Revision>,
}

impl Engine {
    /// Waits a moment for the changes so far to be counted, and returns whether they are.
    pub async fn counted(&self) -> bool {
        let Revision(needed) = self.revision();
        let mut counted = self.counter.counted.subscribe();
        if counted.borrow().0 >= needed {
            return true;
        }
        self.counter.wanted.notify_one();
        let caught_up = async { counted.wait_for(|it| it.0 >= needed).await.is_ok() };
        timeout(READERS_PATIENCE, caught_up).await.unwrap_or(false)
    }
}

pub(crate) async fn run(engine: Arc<Engine>) {
    let counter = &engine.counter;
    let hide = |text: &mut String| engine.hide_secrets(text);
    let (mut was_behind, mut is_failing) = (false, false);
    while !engine.draining.is_cancelled() {
        let (revision, began) = (engine.revision(), Instant::now());
        let outcome = engine.store.count_changes(&hide).await;
        let was_failing = std::mem::replace(&mut is_failing, outcome.is_err());
        match outcome {
            Ok(Counted::Part) => {
                was_behind = true;
                // As long as it has worked, so that saves keep their share of the store.
                sleep(began.elapsed().min(IDLE_PAUSE)).await;
                continue;
            }
            Ok(counted) => {
                let is_news_here = counter.counted.send_replace(revision) != revision;
                // Open pages have heard of no change that this would be a part of.
                if std::mem::take(&mut was_behind) || (counted == Counted::All && !is_news_here) {
                    engine.announce();
                }
            }
            Err(_) if was_failing => {}
            Err(error) => {
                tracing::warn!(
                    "The statistics cannot be counted, and Reprise keeps trying: {error}"
                );
            }
        }
        sleep(SHORTEST_PAUSE).await;
        let _ = timeout(IDLE_PAUSE, counter.wanted.notified()).await;
    }
}
