//! Parts that several pages share. Each returns an `AnyView`, which keeps compile times short.

pub mod approval;
pub mod commands;
pub mod dialog;
pub mod difference;
pub mod field;
pub mod graph;
mod graph_layout;
pub mod holds;
pub mod instance_filter;
pub mod lacks;
pub mod layout;
pub mod listing;
pub mod mail;
pub mod navigator;
pub mod period;
pub mod services;
pub mod shell;
pub mod shortcuts;
pub mod status;
pub mod time;
pub mod usage;
pub mod value;
