//! Implements [`model::Service`] on the engine: log-in, permissions and checks on input.

mod access;
mod calls;
mod foreground;
mod logs;
mod outbox;
mod settings;
mod workflows;

use std::sync::Arc;

pub use access::{create_token, random_password};
use engine::Engine;
pub use foreground::{Begun, IfUnfinished};

pub struct Reprise {
    engine: Arc<Engine>,
    access: access::Access,
    /// SMTP edits are laid over what is stored, so they go one at a time.
    editing_smtp: tokio::sync::Mutex<()>,
}

impl Reprise {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self {
            engine,
            access: access::Access::default(),
            editing_smtp: tokio::sync::Mutex::default(),
        }
    }
}
