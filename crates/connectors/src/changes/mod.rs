//! Changed data: tables in a target that are kept equal to their source.
//!
//! An `attempt` copies each table that needs it, and then applies the source's [`log`]: `intake`
//! gathers changes into pieces, `net` turns a piece into sets, and `writer` commits them together
//! with the capture's place.

mod attempt;
mod board;
mod check;
mod copy;
mod following;
mod holds;
mod identity;
mod intake;
mod lack;
pub mod log;
mod manage;
mod mirror;
pub mod mysql;
mod net;
mod piece;
mod plan;
pub mod postgres;
mod recognition;
mod requests;
mod schema;
mod shaping;
mod speller;
mod state;
mod stream;
mod verify;
mod writer;

pub(crate) use attempt::capture;
pub use check::check_capture;
pub(crate) use manage::{check_resendable, reset};
pub use manage::{copy_again, held_log};
pub use plan::capture_id;
pub(crate) use plan::ledger_of;
pub use verify::verify;
