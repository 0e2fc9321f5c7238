//! One module for each page: what it shows, and the calls that its forms pass on to the service.

pub mod approvals;
pub mod bulk;
pub mod capture;
pub mod causes;
pub mod connections;
pub mod dependencies;
pub mod domain;
pub mod hosts;
pub mod instance;
pub mod log_in;
pub mod logs;
pub mod monitor;
pub mod outbox;
pub mod preferences;
pub mod rejects;
pub mod reports;
pub mod schedules;
pub mod security;
pub mod services;
pub mod settings;
pub mod summary;
pub mod transfer;
pub mod values;
pub mod webhook;
pub mod workflows;
