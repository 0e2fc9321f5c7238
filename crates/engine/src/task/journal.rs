//! Turns a load's reports into lines of its log and counts for its driver.

use std::{
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use connectors::Report;
use machine::{Count, Event};
use model::{AttemptRows, Progress, Rows, counted, elapsed, row_counts, span};

use super::{RunningAttempt, log::Log};
use crate::{crash_point::crash_point, driver::Message};

/// The store's copy of the counts is for display, so it need not follow every commit.
const COUNT_INTERVAL: Duration = Duration::from_millis(100);
const LOG_INTERVAL: Duration = Duration::from_secs(2);

/// A queue may be read for months.
const QUEUE_LOG_INTERVAL: Duration = Duration::from_secs(60);

/// A capture runs for months, and has news all the time.
const CAPTURE_COUNT_INTERVAL: Duration = Duration::from_secs(1);
const CAPTURE_LOG_INTERVAL: Duration = Duration::from_secs(15 * 60);

pub(super) struct Journal {
    pub running: RunningAttempt,
    pub log: Log,
    attempt: u32,
    /// Set for a capture.
    capture_id: Option<String>,
    started: Instant,
    tally: Mutex<Tally>,
}

struct Tally {
    own: AttemptRows,
    earlier: Rows,
    uncommitted: u64,
    has_rejects: bool,
    queue: Option<model::QueueStatus>,
    capture: Option<model::CaptureStatus>,
    /// `None` until the checkpoint is claimed.
    progress: Option<Progress>,
    is_sent: bool,
    logged_at: Instant,
}

impl Journal {
    pub fn new(running: RunningAttempt, attempt: u32, capture_id: Option<String>) -> Self {
        let started = Instant::now();
        Self {
            log: Log::open(&running.engine, &running.log),
            tally: Mutex::new(Tally {
                own: AttemptRows::none(attempt),
                earlier: Rows::default(),
                uncommitted: 0,
                has_rejects: false,
                queue: None,
                capture: None,
                progress: None,
                is_sent: true,
                logged_at: started,
            }),
            running,
            attempt,
            capture_id,
            started,
        }
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().expect("nothing panics under this lock")
    }

    pub fn has_claimed(&self) -> bool {
        self.tally().progress.is_some()
    }

    pub fn hear(&self, report: Report) {
        match report {
            Report::Note(line) => self.log.write(&line),
            Report::Claimed { earlier, progress } => {
                crash_point("load_claimed");
                self.claimed(earlier, progress);
            }
            Report::Advanced { read, progress } => {
                crash_point("load_advanced");
                let mut tally = self.tally();
                tally.uncommitted = read;
                self.advance(&mut tally, progress);
            }
            Report::Committed {
                rows,
                covered,
                progress,
            } => {
                crash_point("load_committed");
                let mut tally = self.tally();
                (tally.own.rows, tally.own.covered, tally.uncommitted) = (rows, covered, 0);
                self.advance(&mut tally, progress);
            }
            Report::Rejected => {
                let mut tally = self.tally();
                (tally.has_rejects, tally.is_sent) = (true, false);
            }
            Report::Capture(status) => {
                if let Some(id) = &self.capture_id {
                    self.running.engine.capture_board.count(id, status.changes);
                }
                let mut tally = self.tally();
                (tally.capture, tally.is_sent) = (Some(status), false);
            }
            Report::Filed => crash_point("queue_filed"),
            Report::Acknowledged => crash_point("queue_acknowledged"),
            Report::Queue(status) => {
                let mut tally = self.tally();
                (tally.queue, tally.is_sent) = (Some(status), false);
            }
            Report::Published => {
                crash_point("load_published");
                self.log
                    .write("The new rows have taken the place of the old.");
            }
        }
    }

    fn claimed(&self, earlier: Vec<AttemptRows>, progress: Progress) {
        let mut tally = self.tally();
        tally.earlier = earlier.iter().map(|it| it.rows).sum();
        tally.progress = Some(progress);
        if tally.earlier.read > 0 {
            let rows = counted(tally.earlier.read, "row");
            let mut places = earlier.iter().filter_map(|it| it.covered.as_ref());
            let place = places.next_back().map(|it| format!(" ({})", it.last));
            let place = place.unwrap_or_default();
            self.log.write(&format!(
                "Going on from the checkpoint, after {rows}{place}."
            ));
        }
        self.send(Count {
            rows: earlier,
            exact: 1..self.attempt,
            progress: Some(progress),
            ..Count::default()
        });
    }

    fn advance(&self, tally: &mut Tally, progress: Progress) {
        (tally.progress, tally.is_sent) = (Some(progress), false);
        let interval = if self.capture_id.is_some() {
            CAPTURE_LOG_INTERVAL
        } else if tally.queue.is_some() {
            QUEUE_LOG_INTERVAL
        } else {
            LOG_INTERVAL
        };
        if tally.logged_at.elapsed() < interval {
            return;
        }
        tally.logged_at = Instant::now();
        let percent = (progress.done_bytes * 100).checked_div(progress.total_bytes);
        let share = percent.map(|percent| format!(" {percent}% of the source is done."));
        let share = share.unwrap_or_default();
        self.log.write(&match tally.uncommitted {
            0 => format!("Committed: {}.{share}", row_counts(tally.own.rows)),
            read => format!(
                "Read {}, to be committed as one.{share}",
                counted(read, "row")
            ),
        });
    }

    /// Takes the target's own word for what was committed.
    pub fn correct(&self, count: Count) {
        if let Some(own) = count.rows.iter().find(|it| it.attempt == self.attempt) {
            self.tally().own = own.clone();
        }
        self.send(count);
    }

    /// This attempt has reported every commit that it made.
    pub fn confirm(&self) {
        self.send(Count {
            exact: self.attempt..self.attempt + 1,
            ..Count::default()
        });
    }

    pub async fn keep_sending(&self) -> std::convert::Infallible {
        let interval = match self.capture_id {
            Some(_) => CAPTURE_COUNT_INTERVAL,
            None => COUNT_INTERVAL,
        };
        loop {
            tokio::time::sleep(interval).await;
            self.send_tally();
        }
    }

    pub fn send_tally(&self) {
        let mut tally = self.tally();
        if !std::mem::replace(&mut tally.is_sent, true) {
            self.send(Count {
                rows: vec![tally.own.clone()],
                progress: tally.progress,
                uncommitted: tally.uncommitted,
                has_rejects: tally.has_rejects,
                queue: tally.queue.clone(),
                capture: tally.capture.clone(),
                ..Count::default()
            });
        }
    }

    fn send(&self, count: Count) {
        let attempt = self.running.position;
        let event = Event::Counted(Count { attempt, ..count });
        let _ = self.running.mailbox.send(Message::Event(event));
    }

    pub fn summary(&self) -> String {
        let tally = self.tally();
        let (rows, took) = (tally.own.rows, elapsed(self.started.elapsed()));
        let mut text = match &tally.own.covered {
            Some(covered) => format!(
                "This attempt committed {} in {took}: {}.",
                span(covered),
                row_counts(rows)
            ),
            None if rows.read > 0 => format!("This attempt took {took}: {}.", row_counts(rows)),
            None => format!("This attempt committed no rows, and took {took}."),
        };
        if let Some(queue) = tally.queue.as_ref().filter(|it| it.recovered > 0) {
            text += &format!(
                " {} came from a recovery file.",
                counted(queue.recovered, "message")
            );
        }
        if tally.earlier.read > 0 {
            let all = [tally.earlier, rows].into_iter().sum();
            text += &format!(" All attempts: {}.", row_counts(all));
        }
        text
    }
}
