//! Keeps what the process says of itself as domain events. Saying it never waits for the store.

mod backlog;

use std::{
    sync::{Arc, LazyLock, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use model::{EventView, Severity, Timestamp};
use tokio::sync::Notify;

pub use self::backlog::Backlog;
use crate::Engine;

/// The `tracing` target of lines that repeat an instance's event or an entry of the audit trail.
pub const ALREADY_KEPT: &str = "engine::already_kept";

const MAX_MESSAGE_BYTES: usize = 2_000;
/// Lines that come together share a commit.
const GATHER: Duration = Duration::from_millis(200);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const LAST_WAIT: Duration = Duration::from_secs(2);

/// `tracing` belongs to the process, and speaks before there is an engine.
static BACKLOG: LazyLock<Mutex<Backlog>> = LazyLock::new(Mutex::default);
static ARRIVED: Notify = Notify::const_new();
/// Taken from the backlog. They keep their ids until a commit is known to have worked.
static UNSAVED: tokio::sync::Mutex<Vec<(i64, EventView)>> =
    tokio::sync::Mutex::const_new(Vec::new());

fn backlog() -> MutexGuard<'static, Backlog> {
    BACKLOG.lock().expect("nothing panics under this lock")
}

pub fn record_domain_event(severity: Severity, message: String) {
    backlog().push(severity, message, Instant::now());
    ARRIVED.notify_one();
}

/// Cuts the text after its secrets are masked, so that no half of one is left.
pub fn masked_and_cut(engine: &Engine, mut text: String, max_bytes: usize) -> String {
    engine.hide_secrets(&mut text);
    if text.len() > max_bytes {
        text.truncate(text.floor_char_boundary(max_bytes));
        text.push('…');
    }
    text
}

pub(crate) async fn run(engine: Arc<Engine>) {
    loop {
        // The count of lines that were left out is due even if no more come.
        let _ = tokio::time::timeout(backlog::PERIOD, ARRIVED.notified()).await;
        tokio::time::sleep(GATHER).await;
        while engine.save_domain_events().await.is_err() {
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}

impl Engine {
    /// For the last lines of a process that is about to end.
    pub async fn flush_domain_events(&self) {
        let _ = tokio::time::timeout(LAST_WAIT, self.save_domain_events()).await;
    }

    async fn save_domain_events(&self) -> store::Result<()> {
        let mut unsaved = UNSAVED.lock().await;
        loop {
            if unsaved.is_empty() {
                let (lines, now) = (backlog().take(Instant::now()), self.clock.now());
                unsaved.extend(lines.into_iter().map(|line| {
                    let at = now.checked_sub(self.clock.passing(line.at.elapsed()));
                    let event = EventView {
                        at: Timestamp::from_millisecond(at.unwrap_or(now).as_millisecond())
                            .unwrap_or(now),
                        severity: line.severity,
                        task: None,
                        message: masked_and_cut(self, line.message, MAX_MESSAGE_BYTES),
                    };
                    (self.ids.next(now), event)
                }));
            }
            if unsaved.is_empty() {
                return Ok(());
            }
            self.store.add_domain_events(&unsaved).await?;
            unsaved.clear();
            self.announce();
        }
    }
}
