//! How a mapping reads a message queue, and what it reports of that.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::word::words;

pub const DEFAULT_QUEUE_COMMIT_ROWS: u64 = 100;
pub const DEFAULT_QUEUE_MAX_REJECTS: u64 = 100;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct QueueOptions {
    pub format: MessageFormat,
    /// False browses, and leaves every message in the queue.
    pub destructive_read: bool,
    /// A field of the body, or one of `message.*`, that stands in for the message's id.
    pub message_key: Option<String>,
    /// As for a file, for strings that go to columns of dates and numbers.
    pub date_format: Option<String>,
    pub decimal_mark: Option<crate::DecimalMark>,
    /// The first of these three that is met ends the read.
    pub idle_time: Option<Duration>,
    pub message_count: Option<u64>,
    pub time_limit: Option<Duration>,
}

impl Default for QueueOptions {
    fn default() -> Self {
        Self {
            format: MessageFormat::Json,
            destructive_read: true,
            message_key: None,
            date_format: None,
            decimal_mark: None,
            idle_time: None,
            message_count: None,
            time_limit: None,
        }
    }
}

impl QueueOptions {
    pub fn is_endless(&self) -> bool {
        self.idle_time.is_none() && self.message_count.is_none() && self.time_limit.is_none()
    }
}

words! {
    /// A JSON object is a row. Text or bytes are the one column `body`.
    MessageFormat { Json = "json", Text = "text", Bytes = "bytes" }
}

/// What an attempt has done with a queue, beside its counts of rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct QueueStatus {
    /// From the broker and from recovery files, committed or not.
    pub received: u64,
    /// Committed from recovery files.
    pub recovered: u64,
    /// Among the rejected rows.
    pub in_doubt: u64,
    /// How many commits the queue has had into this target, over all instances.
    pub checkpoint: u64,
    /// The newest file that holds messages which are not yet committed.
    pub recovery_file: Option<String>,
}

/// The domain's, for mappings that do not say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct QueueSettings {
    #[cfg_attr(feature = "openapi", schema(minimum = 1, maximum = 1000000))]
    pub commit_rows: u64,
}

impl QueueSettings {
    pub const MAX_COMMIT_ROWS: u64 = 1_000_000;
}

impl Default for QueueSettings {
    fn default() -> Self {
        Self {
            commit_rows: DEFAULT_QUEUE_COMMIT_ROWS,
        }
    }
}

/// What a reset discarded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Reset {
    pub queues: u64,
    pub recovery_files: u64,
    pub captures: u64,
}
