//! When the read of a queue is over.

use std::time::{Duration, Instant};

use model::QueueOptions;
use serde::{Deserialize, Serialize};

use super::broker::Wanted;
use crate::fault::{Result, refused};

/// What an instance has used of its limits, as the checkpoint stores it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Token {
    QueueV1 { taken: u64, milliseconds: u64 },
}

pub struct Ending {
    options: QueueOptions,
    /// Messages that were neither duplicates nor in doubt, in earlier attempts too.
    pub taken: u64,
    earlier_time: Duration,
    began: Instant,
    /// Set while calls to the broker give nothing. Waiting for the target is not idling.
    idle_since: Option<Instant>,
}

impl Ending {
    pub fn new(options: &QueueOptions) -> Self {
        Self {
            options: options.clone(),
            taken: 0,
            earlier_time: Duration::ZERO,
            began: Instant::now(),
            idle_since: None,
        }
    }

    fn time(&self) -> Duration {
        self.earlier_time + self.began.elapsed()
    }

    fn left(&self) -> usize {
        let count = self.options.message_count.unwrap_or(u64::MAX);
        usize::try_from(count.saturating_sub(self.taken)).unwrap_or(usize::MAX)
    }

    pub fn has_all_messages(&self) -> bool {
        self.left() == 0
    }

    pub fn wanted(&self, at_most: usize, wait: Duration) -> Wanted {
        let in_all = self.left();
        Wanted {
            now: at_most.min(in_all),
            in_all,
            wait,
        }
    }

    pub fn after_receiving(&mut self, messages: usize) {
        self.idle_since = (messages == 0).then(|| self.idle_since.unwrap_or_else(Instant::now));
    }

    pub fn is_met(&self) -> bool {
        let idle = self.idle_since.map(|since| since.elapsed());
        self.has_all_messages()
            || self
                .options
                .time_limit
                .is_some_and(|limit| self.time() >= limit)
            || self
                .options
                .idle_time
                .is_some_and(|limit| idle >= Some(limit))
    }

    pub fn token(&self) -> String {
        let token = Token::QueueV1 {
            taken: self.taken,
            milliseconds: self.time().as_millis() as u64,
        };
        serde_json::to_string(&token).expect("a token is plain data")
    }

    pub fn resume(&mut self, token: &str) -> Result<()> {
        let Token::QueueV1 {
            taken,
            milliseconds,
        } = serde_json::from_str(token).map_err(|_| {
            refused("The checkpoint's position is not that of a queue. Start a new instance.")
        })?;
        (self.taken, self.earlier_time) = (taken, Duration::from_millis(milliseconds));
        Ok(())
    }
}
