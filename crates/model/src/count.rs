//! What a mapping reports of its work.

use serde::{Deserialize, Serialize};

/// Committed work: `read` is the sum of the other four.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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

/// How far into its source a mapping is. For a table both figures are estimates, and
/// `total_bytes` is 0 where the size is not known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Progress {
    pub done_bytes: u64,
    pub total_bytes: u64,
}

/// The first and the last of some rows, by their places in the source, such as `orders.csv line 2`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Covered {
    pub first: String,
    pub last: String,
}

/// What one attempt committed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AttemptRows {
    pub attempt: u32,
    pub rows: Rows,
    pub covered: Option<Covered>,
}

impl AttemptRows {
    pub fn none(attempt: u32) -> Self {
        Self {
            attempt,
            rows: Rows::default(),
            covered: None,
        }
    }
}
