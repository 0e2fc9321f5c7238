//! Captures of changed data, which outlive their instances.

mod actions;
mod board;
pub(crate) mod held_log;
mod registry;
mod view;

pub(crate) use self::{board::Board, registry::Registration};
