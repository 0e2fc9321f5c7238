//! Sends the store what is new in this process's logs, many logs to a statement.

use std::{
    collections::HashMap,
    fs, io,
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use store::{LogId, LogPiece};
use tokio::sync::{Notify, oneshot};

use super::{blocking, read};
use crate::Engine;

/// The store keeps this much of a log's start, and of its end.
const HEAD_BYTES: u64 = 4 << 20;
const TAIL_BYTES: u64 = 12 << 20;
const PIECE_BYTES: u64 = 1 << 20;
const ROUND_BYTES: usize = 8 << 20;
const INTERVAL: Duration = Duration::from_millis(500);
const ROUND_TIMEOUT: Duration = Duration::from_secs(30);
/// After this an attempt ends without waiting for the rest of its log, which follows.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Shipments {
    open: Mutex<HashMap<LogId, Shipment>>,
    stirred: Notify,
}

struct Shipment {
    sent: u64,
    /// Set once the log is whole. Dropping it tells the attempt that all is sent.
    closing: Option<oneshot::Sender<()>>,
    looked_at: Instant,
}

impl Shipments {
    fn all(&self) -> MutexGuard<'_, HashMap<LogId, Shipment>> {
        self.open.lock().expect("nothing panics under this lock")
    }

    pub(super) fn has(&self, log: &LogId) -> bool {
        self.all().contains_key(log)
    }

    pub(super) fn open(&self, log: LogId, sent: u64) {
        let shipment = Shipment {
            sent,
            closing: None,
            looked_at: Instant::now(),
        };
        self.all().insert(log, shipment);
    }

    pub(super) fn close(&self, log: &LogId) -> oneshot::Receiver<()> {
        let (closing, closed) = oneshot::channel();
        if let Some(shipment) = self.all().get_mut(log) {
            shipment.closing = Some(closing);
        }
        self.stirred.notify_one();
        closed
    }
}

impl Engine {
    /// Does an attempt's work, and sends its log meanwhile. Whoever sees the attempt ended can
    /// therefore read all of it.
    pub(crate) async fn shipping_log<T>(&self, log: LogId, work: impl Future<Output = T>) -> T {
        if !self.store.is_shared() {
            return work.await;
        }
        self.shipments.open(log.clone(), 0);
        let outcome = work.await;
        if !self.log_file(&log).exists() {
            self.shipments.all().remove(&log);
            return outcome;
        }
        let (closed, mut outage) = (self.shipments.close(&log), self.store.outage());
        tokio::select! {
            _ = tokio::time::timeout(PATIENCE, closed) => {}
            _ = outage.wait_for(Option::is_some) => {}
        }
        outcome
    }
}

pub(super) async fn run(engine: Arc<Engine>) {
    let mut was_failing = false;
    loop {
        let outcome = tokio::time::timeout(ROUND_TIMEOUT, round(&engine)).await;
        let outcome = outcome.unwrap_or_else(|elapsed| Err(elapsed.into()));
        if let Err(error) = &outcome {
            if !was_failing {
                tracing::warn!(
                    "Logs cannot be sent to the store, and Reprise keeps trying: {error}"
                );
            }
            tokio::time::sleep(INTERVAL).await;
        }
        was_failing = outcome.is_err();
        if !matches!(outcome, Ok(true)) {
            let stirred = engine.shipments.stirred.notified();
            let _ = tokio::time::timeout(INTERVAL / 2, stirred).await;
        }
    }
}

/// What one round has read of a log.
struct Step {
    log: LogId,
    reached: u64,
    is_last: bool,
    is_read: bool,
}

/// Returns whether there may be more to send at once.
async fn round(engine: &Arc<Engine>) -> io::Result<bool> {
    let mut due = Vec::new();
    for (log, it) in engine.shipments.all().iter() {
        if it.closing.is_some() || it.looked_at.elapsed() >= INTERVAL {
            due.push((it.looked_at, log.clone(), it.sent, it.closing.is_some()));
        }
    }
    if due.is_empty() {
        return Ok(false);
    }
    due.sort_by_key(|it| it.0);
    let reader = engine.clone();
    let (steps, pieces) = blocking(move || {
        let (mut steps, mut pieces, mut total) = (Vec::new(), Vec::new(), 0);
        for (_, log, sent, is_closed) in due {
            // A file that is missing or unreadable must not hold the others up.
            let found = next_piece(&reader.log_file(&log), sent).ok();
            let is_read = found.is_some();
            let (first_byte, bytes, size) =
                found.map_or((sent, Vec::new(), sent), |it| (it.start, it.bytes, it.size));
            let reached = first_byte + bytes.len() as u64;
            total += bytes.len();
            steps.push(Step {
                log: log.clone(),
                reached,
                is_last: is_closed && reached == size,
                is_read,
            });
            if !bytes.is_empty() {
                pieces.push(LogPiece {
                    log,
                    first_byte,
                    bytes,
                });
            }
            if total >= ROUND_BYTES {
                break;
            }
        }
        Ok((steps, pieces))
    })
    .await?;
    let ends = pieces
        .iter()
        .map(|it| (it.log.clone(), it.first_byte + it.bytes.len() as u64));
    let too_long = Vec::from_iter(ends.filter(|it| it.1 > HEAD_BYTES + TAIL_BYTES));
    if !pieces.is_empty() {
        let added = engine.store.add_log_pieces(pieces).await;
        added.map_err(io::Error::other)?;
    }
    for (log, end) in too_long {
        let trimmed = engine.store.trim_log(&log, HEAD_BYTES..end - TAIL_BYTES);
        trimmed.await.map_err(io::Error::other)?;
    }
    for step in steps {
        take(engine, step);
    }
    Ok(true)
}

fn take(
    engine: &Engine,
    Step {
        log,
        reached,
        is_last,
        is_read,
    }: Step,
) {
    if is_last {
        // A file that stays by mistake is sent again as a leftover.
        let _ = is_read.then(|| put_away(engine, &log, reached));
        engine.shipments.all().remove(&log);
    } else if let Some(shipment) = engine.shipments.all().get_mut(&log) {
        (shipment.sent, shipment.looked_at) = (reached, Instant::now());
    }
}

fn put_away(engine: &Engine, log: &LogId, size: u64) -> io::Result<()> {
    if size <= HEAD_BYTES + TAIL_BYTES {
        return fs::remove_file(engine.log_file(log));
    }
    // It is all there is of the log's middle.
    let kept = engine.kept_log(log);
    kept.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(engine.log_file(log), kept)
}

/// What would be trimmed anyway is passed over.
fn next_piece(path: &Path, sent: u64) -> io::Result<store::LogBytes> {
    if sent < HEAD_BYTES {
        return read(path, Some(sent), PIECE_BYTES.min(HEAD_BYTES - sent));
    }
    let tail = path.metadata()?.len().saturating_sub(TAIL_BYTES);
    read(path, Some(sent.max(tail)), PIECE_BYTES)
}
