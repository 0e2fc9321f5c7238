//! Captures of changed data, which outlive their instances.

mod actions;
mod board;
pub(crate) mod held_log;
mod registry;
mod sharing;
mod view;

pub(crate) use self::sharing::send_rates;
pub(crate) use self::{board::Board, registry::Registration};
