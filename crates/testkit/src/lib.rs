//! Real servers and faults for tests.
//!
//! Every server listens on loopback. It goes, with its folder, when its value is dropped or the
//! test process ends, even by `kill -9`. One that is not installed fails the test.

mod database;
mod keeper;
mod mailpit;
mod port;
mod postgres;
mod proxy;
mod smtp;
mod waiting;

pub use database::Database;
pub use mailpit::{Mailpit, Message};
pub use port::free_port;
pub use postgres::Postgres;
pub use proxy::Proxy;
pub use smtp::*;
pub use waiting::eventually;
