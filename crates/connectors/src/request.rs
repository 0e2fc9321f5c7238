//! What the engine asks of a load, and what it hears back.

use std::path::PathBuf;

use model::{FileOptions, Progress, Rows, Secret};

#[derive(Debug, Clone)]
pub struct Target {
    /// `sqlite:PATH`, `postgres://…` or `postgresql://…`, with no password in it.
    pub url: String,
    pub password: Option<Secret>,
    /// `name` or `schema.name`.
    pub table: String,
    /// Where a relative SQLite path starts.
    pub dir: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckpointKey {
    pub domain: String,
    pub workflow: String,
    pub task: String,
    pub scope: String,
}

#[derive(Debug, Clone)]
pub struct Load {
    /// An absolute path.
    pub file: PathBuf,
    pub options: FileOptions,
    pub target: Target,
    /// `None` lets the sink choose.
    pub commit_rows: Option<u64>,
    pub checkpoint: CheckpointKey,
    /// Each new attempt must have a greater (`epoch`, `attempt`) than all before it.
    pub epoch: u64,
    pub attempt: u32,
    /// What earlier attempts are known to have committed, at least, under this checkpoint.
    pub earlier: Vec<AttemptRows>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    No,
    /// A load that has not begun to write stops at once.
    AtNextCommit,
    /// A commit that was already sent may still land: [`crate::fence`] gives the true counts.
    Now,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AttemptRows {
    pub attempt: u32,
    pub rows: Rows,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Report {
    /// Earlier attempts are shut out, so their counts are final. One whose rows are gone has 0.
    Claimed {
        earlier: Vec<AttemptRows>,
        progress: Progress,
    },
    /// `rows` is this attempt's total so far.
    Committed { rows: Rows, progress: Progress },
    /// A line for the attempt's log.
    Note(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    Done,
    Stopped,
}
