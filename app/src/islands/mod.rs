//! The few views that also run in the browser.

pub mod live_updates;
pub mod smtp_connection;
