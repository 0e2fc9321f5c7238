//! Changed data: tables in a target that are kept equal to their source.

pub mod log;
pub mod mysql;
pub mod postgres;
