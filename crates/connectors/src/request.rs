//! What the engine asks of a load, and what it hears back.

use std::path::PathBuf;

use model::{AttemptRows, Covered, Mapping, Progress, Rows, Secret, TlsOptions};

#[derive(Debug, Clone, Default)]
pub struct Database {
    /// `sqlite:PATH`, `postgres://…`, `mysql://…` or a broker's, with no password in it.
    pub url: String,
    pub password: Option<Secret>,
    pub tls: TlsOptions,
    /// The client certificate's key, as PEM text.
    pub client_key: Option<Secret>,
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

/// One pass of a mapping, and all that is needed to find its checkpoint and its rejects.
#[derive(Debug, Clone)]
pub struct Site {
    pub mapping: Mapping<Database>,
    /// Where the relative paths of files start.
    pub dir: PathBuf,
    pub checkpoint: CheckpointKey,
    /// Holds the checkpoint and the rejects if the target is a file. It is created when needed.
    pub own_ledger: Database,
    /// The folder of recovery files. It is created when needed.
    pub recovery_dir: PathBuf,
}

#[derive(Debug, Clone)]
pub struct Load {
    pub site: Site,
    /// Each new attempt must have a greater (`epoch`, `attempt`) than all before it.
    pub epoch: u64,
    pub attempt: u32,
    /// What earlier attempts are known to have committed, at least, under this checkpoint.
    pub earlier: Vec<AttemptRows>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    No,
    /// A load that has not begun to write, or that is one commit, stops at once.
    AtNextCommit,
    /// A commit that was already sent may still land: [`crate::fence`] gives the true counts.
    Now,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Report {
    /// Earlier attempts are shut out, so their counts are final. One whose rows are gone has 0.
    Claimed {
        earlier: Vec<AttemptRows>,
        progress: Progress,
    },
    /// A load that is one commit has read this many rows. None of them is committed yet.
    Advanced {
        read: u64,
        progress: Progress,
    },
    /// `rows` and `covered` are this attempt's so far.
    Committed {
        rows: Rows,
        covered: Option<Covered>,
        progress: Progress,
    },
    /// Rows that were staged have taken the place of the table's rows, or of the file.
    Published,
    /// The messages of a commit are durable in a recovery file, and not yet committed.
    Filed,
    /// The last commit had rejects that count towards `max_rejects`.
    Rejected,
    /// The broker is being told of the last commit.
    Acknowledged,
    Queue(model::QueueStatus),
    /// About once a second, and when a table or a phase begins or ends.
    Capture(model::CaptureStatus),
    /// A line for the attempt's log.
    Note(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    Done,
    Stopped,
}

/// What a checkpoint held when its attempt was shut out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Fenced {
    pub attempts: Vec<AttemptRows>,
    pub is_done: bool,
}
