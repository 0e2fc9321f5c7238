//! SQL databases: the checkpoint that they keep, and their tables as sources and sinks.

mod books;
mod chunk;
mod connection;
mod defaults;
mod dialect;
pub mod edits;
mod feeds;
mod keeper;
mod ledger;
pub(crate) mod link;
pub(crate) mod mysql;
pub(crate) mod name;
mod needs;
mod parents_first;
mod pieces;
pub(crate) mod postgres;
mod rejects;
mod rejects_only;
pub(crate) mod session;
pub(crate) mod source;
mod sqlite;
mod stage;
pub(crate) mod statements;
mod table_sink;
mod table_writer;
mod trigger_code;

pub use books::{Books, Resending};
pub use connection::{Connection, Insertion, test_connection};
pub use dialect::Dialect;
pub use keeper::Keeper;
pub use ledger::{CHECKPOINTS, checkpoint_id, id_of, own_ledger_definition, shut_out};
pub use rejects::{StoredReject, Wanted};
pub use source::open as open_source;
pub use statements::{SqlDone, SqlRun, fence_sql, run_sql};
pub use table_sink::{TableSink, sketch};

/// How long a load waits for a lock that somebody else holds.
const LOCK_WAIT: std::time::Duration = std::time::Duration::from_secs(30);
