//! Rows that a mapping put aside, and what an operator does with them.

use serde::{Deserialize, Serialize};

use crate::word::words;

words! {
    RejectState {
        Open = "open",
/// A message that may be in the target already. It is outside `max_rejects`.
InDoubt = "in_doubt",
        Resent = "resent",
        Discarded = "discarded",
        /// A later load replaced the whole table, so the row has no place in it.
        Superseded = "superseded",
    }
}

impl RejectState {
    /// It can still be corrected, resent or discarded.
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Open | Self::InDoubt)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Reject {
    /// Its place among the source's rows, counting from 1.
    pub number: u64,
    pub attempt: u32,
    pub state: RejectState,
    /// Its line or key, such as `orders.csv line 412`.
    pub origin: String,
    pub column: Option<String>,
    pub reason: String,
    /// The source's fields, with any corrections.
    pub values: Vec<RejectValue>,
    /// The record as it stood, if it could not be split into fields. `values` is then a best
    /// guess, and must be corrected before a resend.
    pub text: Option<String>,
    pub is_corrected: bool,
    /// Who resent or discarded it.
    pub resolved_by: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RejectValue {
    pub name: String,
    /// `None` is NULL. Bytes are hexadecimal, after `\x`.
    pub value: Option<String>,
    /// What the source had.
    pub original: Option<String>,
}

/// A mapping's rejects by state. They add up to its count of rejected rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RejectCounts {
    pub open: u64,
    pub in_doubt: u64,
    pub resent: u64,
    pub discarded: u64,
    pub superseded: u64,
}

impl RejectCounts {
    pub fn of(&self, state: RejectState) -> u64 {
        match state {
            RejectState::Open => self.open,
            RejectState::InDoubt => self.in_doubt,
            RejectState::Resent => self.resent,
            RejectState::Discarded => self.discarded,
            RejectState::Superseded => self.superseded,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RejectFilter {
    pub state: Option<RejectState>,
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<u64>,
}

/// In the source's order. A page may be shorter than its limit where rows are large.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RejectPage {
    pub items: Vec<Reject>,
    pub next: Option<u64>,
    pub counts: RejectCounts,
}

/// Which rejects to act on. Only pending ones are touched.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RejectChoice {
    /// Every open one.
    All,
    AllInDoubt,
    Numbers(Vec<u64>),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Resent {
    pub written: u64,
    /// They stay open, each with its new reason.
    pub rejected_again: u64,
    /// Where the rows went, if the target is a file: a finished file is never changed.
    pub files: Vec<String>,
    pub counts: RejectCounts,
}

impl std::fmt::Display for Resent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Resent {}", crate::counted(self.written, "row"))?;
        if !self.files.is_empty() {
            write!(f, " to {}", self.files.join(", "))?;
        }
        match self.rejected_again {
            0 => f.write_str("."),
            again => write!(
                f,
                ". Rejected again, and still open: {}.",
                crate::grouped(again)
            ),
        }
    }
}
