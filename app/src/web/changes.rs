//! Tells open pages when to fetch themselves again, as server-sent events.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use axum::response::{IntoResponse, Sse, sse::Event};
use futures_util::stream;
use model::{Caller, Revision, Service};
use tokio::time::{sleep, timeout};

use super::context::{caller, service};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// While changes never stop, each page waits this long for each open page, and at least a second.
/// So all of them together fetch about ten times a second, however many they are.
const PAUSE_PER_PAGE: Duration = Duration::from_millis(100);
const BUSY_PAUSE: Duration = Duration::from_secs(1);
/// Keeps proxies from closing the stream, and lets a page notice that its session has ended.
const HEARTBEAT: Duration = Duration::from_secs(10);

static OPEN_PAGES: AtomicU32 = AtomicU32::new(0);

struct Watcher {
    service: Arc<dyn Service>,
    caller: Caller,
    seen: Option<Revision>,
    pause: Duration,
}

impl Watcher {
    fn new() -> Self {
        OPEN_PAGES.fetch_add(1, Ordering::Relaxed);
        Self {
            service: service(),
            caller: caller(),
            seen: None,
            pause: SHORTEST_PAUSE,
        }
    }

    /// The first call returns at once. `None` means a shutdown, or that the caller's session is over.
    async fn next(&mut self) -> Option<Revision> {
        if let Some(seen) = self.seen {
            sleep(self.pause).await;
            self.pause = if self.service.revision() == seen {
                SHORTEST_PAUSE
            } else {
                let shared = PAUSE_PER_PAGE * OPEN_PAGES.load(Ordering::Relaxed);
                (self.pause * 2).min(shared.clamp(BUSY_PAUSE, HEARTBEAT))
            };
            let change = self.service.changed(&self.caller, seen);
            timeout(HEARTBEAT, change).await.unwrap_or(Some(seen))?;
        }
        self.seen = Some(self.service.revision());
        self.seen
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        OPEN_PAGES.fetch_sub(1, Ordering::Relaxed);
    }
}

pub async fn announce() -> impl IntoResponse {
    let events = stream::unfold(Watcher::new(), |mut watcher| async {
        let Revision(number) = watcher.next().await?;
        let event = Event::default().data(number.to_string());
        Some((Ok::<_, Infallible>(event), watcher))
    });
    // Without this header, nginx holds the events back.
    ([("x-accel-buffering", "no")], Sse::new(events))
}
