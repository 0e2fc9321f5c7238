//! Tables of SQL databases as sinks.

mod ledger;
mod name;
mod postgres;
mod session;
mod sqlite;

use crate::fault::{Result, refused};
use crate::request::Target;
use crate::sink::{Claimant, Sink};

/// How long a load waits for a lock that somebody else holds.
const LOCK_WAIT: std::time::Duration = std::time::Duration::from_secs(30);

/// It connects when it is first used.
pub fn sink_for(target: &Target, claimant: Claimant) -> Result<Box<dyn Sink>> {
    match target.url.split_once(':') {
        Some(("sqlite", _)) => Ok(Box::new(sqlite::SqliteSink::new(target, claimant)?)),
        Some(("postgres" | "postgresql", _)) => {
            Ok(Box::new(postgres::PostgresSink::new(target, claimant)?))
        }
        _ => Err(refused(
            "The target's url must start with sqlite: or postgres://.",
        )),
    }
}
