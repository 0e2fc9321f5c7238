//! How a mapping captures changed data, and what it reports of that.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Mode, word::words};

pub const DEFAULT_MAX_HELD_LOG_BYTES: u64 = 1 << 30;

/// One entry of `changes`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CapturedTable {
    /// `name` or `schema.name`.
    pub table: String,
    /// Its name in the target, if that is another.
    #[serde(rename = "as")]
    pub renamed: Option<String>,
    pub exclude: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CaptureOptions {
    /// The capture ends once it has caught up, and no change has come for this long.
    pub idle_time: Option<Duration>,
    /// An alert is sent when the source keeps more log than this for the capture.
    pub max_held_log_bytes: u64,
}

impl Default for CaptureOptions {
    fn default() -> Self {
        Self {
            idle_time: None,
            max_held_log_bytes: DEFAULT_MAX_HELD_LOG_BYTES,
        }
    }
}

/// Where captured tables go.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatabaseTarget<D> {
    pub database: D,
    /// `None` is the connection's default schema.
    pub schema: Option<String>,
    /// Only `replace` lets a first copy take the place of rows that a table already has.
    pub mode: Mode,
}

words! {
    #[derive(Default)]
    CapturePhase {
        #[default]
        Checking = "checking",
        Copying = "copying",
        /// Tables were copied at different times, and some are still ahead of the stream.
        CatchingUp = "catching_up",
        /// Readers of the target see whole source transactions.
        Streaming = "streaming",
    }
}

words! {
    CopyState { Waiting = "waiting", Copying = "copying", Copied = "copied" }
}

/// What an attempt has done with a change log, beside its counts of rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CaptureStatus {
    pub phase: CapturePhase,
    pub tables: Vec<TableStatus>,
    /// How far the log is in the target, in the source's own notation.
    pub position: Option<String>,
    /// How long ago the source committed the oldest change that the target lacks.
    pub lag_milliseconds: Option<u64>,
    pub lag_bytes: Option<u64>,
    /// The log that the source must keep for this capture.
    pub held_log_bytes: Option<u64>,
    /// Those that this attempt has committed from the log. Copied rows are not among them.
    pub changes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TableStatus {
    /// As the workflow names it.
    pub table: String,
    pub target: String,
    pub state: CopyState,
    pub copied_rows: u64,
    /// The source's own guess, or 0.
    pub estimated_rows: u64,
}

/// Something that a capture needs, and does not have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Lack {
    /// Whole sentences.
    pub problem: String,
    /// The statement that mends it, where there is one.
    pub fix: Option<String>,
    /// False if the capture runs all the same, at the risk that `problem` names.
    pub is_blocking: bool,
}

/// One table, compared as it was at one point of the source's log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TableComparison {
    pub table: String,
    pub target: String,
    pub source_rows: u64,
    pub target_rows: u64,
    pub source_checksum: String,
    pub target_checksum: String,
    pub differing_rows: u64,
    /// The first [`MAX_LISTED_DIFFERENCES`] of them.
    pub differences: Vec<Difference>,
    /// Why it could not be compared, or why its differences may only be changes not yet applied.
    pub problem: Option<String>,
}

impl TableComparison {
    pub fn is_equal(&self) -> bool {
        self.problem.is_none() && self.differing_rows == 0
    }
}

pub const MAX_LISTED_DIFFERENCES: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Difference {
    /// Such as `id = 7`. In a table with no key, it is the whole row.
    pub key: String,
    pub kind: DifferenceKind,
}

words! {
    /// What is wrong with a row of the target.
    DifferenceKind { Missing = "missing", Extra = "extra", Changed = "changed" }
}
