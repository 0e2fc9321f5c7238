//! Sources, sinks and the one loop that joins them.
//!
//! A [`source::Source`] is read and converted on a thread of its own (`feed`), while the writers of
//! a [`sink::Sink`] commit in source order (`pump`). The target holds the checkpoint.

mod batch;
mod fault;
mod feed;
mod file;
mod halt;
mod load;
mod matching;
mod pump;
mod reconcile;
mod request;
mod sink;
mod source;
mod sql;
mod values;

pub use load::{fence, load};
pub use request::*;
