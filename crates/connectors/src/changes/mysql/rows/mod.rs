//! The row images of the log, as the cells that a snapshot would give.

mod addresses;
mod decimal;
mod json;
mod layout;
mod moments;
mod table_map;
mod values;

pub use layout::{Image, Layout};
pub use table_map::{TableMap, names_of};
