//! What a workflow file says about a mapping, and what a mapping reports.

use serde::{Deserialize, Serialize};

/// How to read a source file. A key that is left out is worked out from the file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct FileOptions {
    /// One ASCII character.
    pub delimiter: Option<u8>,
    /// A WHATWG label, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The header's line, counting from 1.
    pub header_row: Option<u64>,
    /// A `strftime` pattern, such as `%d/%m/%Y`.
    pub date_format: Option<String>,
    /// Unquoted fields that stand for NULL, beside the empty one.
    pub nulls: Vec<String>,
}

/// Committed work: `read` is the sum of the other four.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rows {
    pub read: u64,
    pub written: u64,
    pub rejected: u64,
    pub filtered: u64,
    pub duplicates: u64,
}

impl std::iter::Sum for Rows {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, rows| Self {
            read: sum.read + rows.read,
            written: sum.written + rows.written,
            rejected: sum.rejected + rows.rejected,
            filtered: sum.filtered + rows.filtered,
            duplicates: sum.duplicates + rows.duplicates,
        })
    }
}

/// How far into its source a mapping has committed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub done_bytes: u64,
    pub total_bytes: u64,
}
