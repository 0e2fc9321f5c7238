//! Sources, sinks and the one loop that joins them.
//!
//! A [`source::Source`] is read and converted on a thread of its own (`feed`), while the writers of
//! a [`sink::Sink`] commit in source order (`pump`). The target holds the checkpoint and the rejects.

mod batch;
pub mod changes;
mod converter;
mod fault;
mod feed;
mod fencing;
mod field;
mod file;
mod follow;
mod halt;
mod inbox;
mod layout;
mod load;
mod matching;
mod packet;
mod preview;
mod pump;
mod queue;
mod reconcile;
mod reject;
mod reject_source;
mod request;
mod resend;
mod sink;
mod source;
mod sql;
mod stream;
mod stretch;
mod transaction;
mod transform;
mod values;

pub use changes::{capture_id, check_capture, copy_again, held_log, verify};
pub use fencing::{abandon, fence, reset};
pub use file::{has_wildcards, matching_files};
pub use inbox::{correct_reject, discard_rejects, rejects};
pub use load::load;
pub use preview::preview;
pub use queue::{feed_id, parsing as queue_parsing, remove_recovery_files};
pub use request::*;
pub use resend::resend_rejects;
pub use sql::statements::parsing as sql_parsing;
pub use sql::{SqlDone, SqlRun, fence_sql, own_ledger_definition, run_sql, test_connection};
