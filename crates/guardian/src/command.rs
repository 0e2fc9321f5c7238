//! A command, the ways to stop it, and the ways that it ends.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) const ATTEMPT_VARIABLE: &str = "REPRISE_ATTEMPT_ID";
pub(crate) const OUTPUT_VARIABLE: &str = "REPRISE_OUTPUT";

/// One attempt's shell script. It has no `Debug`, because it holds secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct Command {
    /// Globally unique. The command has it in `$REPRISE_ATTEMPT_ID`, where [`crate::sweep`] looks.
    pub attempt_id: String,
    pub script: String,
    pub dir: PathBuf,
    /// Added to the server's environment, less its `REPRISE_*` variables.
    pub env: Vec<(String, String)>,
    /// Gets stdout and stderr, masked. It and its folder are created with the first byte.
    pub log: PathBuf,
    /// `$REPRISE_OUTPUT`, which is removed afterwards. The command creates it, so its folder must
    /// exist and be private to the user.
    pub output_file: PathBuf,
    /// Masked in the log and the last line.
    pub secrets: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stop {
    No,
    /// SIGTERM to the whole tree, and SIGKILL 5 seconds later.
    Terminate,
    Kill,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ended {
    Exited {
        status: i32,
        /// The `key=value` lines of `$REPRISE_OUTPUT`, or what is wrong with them.
        outputs: Result<BTreeMap<String, String>, String>,
        /// The last line printed that is not blank, masked and shortened.
        last_line: Option<String>,
    },
    /// By a signal that did not come from a [`Stop`].
    Signaled { signal: i32 },
    /// By a [`Stop`], whatever status the command then gave.
    Stopped,
    /// Nothing ran, for this reason.
    NotStarted(String),
    /// The command was cut short, and may have done any part of its work.
    GuardianDied,
    /// Likewise, because the server's lease ran out.
    LeaseLapsed,
}
