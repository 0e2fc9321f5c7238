//! What several processes need to share a store in PostgreSQL. None of it runs on SQLite.

mod keepalive;
mod line;
mod members;
mod post;
mod session;
mod tickets;

pub use line::{Absence, Line};
pub use members::{Applicant, Member, Presence, Proof};
pub use post::Letterbox;
pub(crate) use {keepalive::probe_sockets_to, members::names_of_the_live, session::Session};

use crate::{Store, dialect::Dialect};

impl Store {
    /// Whether processes on other machines may be using it.
    pub fn is_shared(&self) -> bool {
        self.dialect == Dialect::Postgres
    }
}
