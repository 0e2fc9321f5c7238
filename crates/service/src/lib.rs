//! Implements [`model::Service`] on the engine: log-in, permissions and checks on input.

mod access;
mod audit;
mod bundle;
mod calls;
mod changes;
mod connections;
mod dependencies;
mod deploy;
mod difference;
mod foreground;
mod health;
mod history;
mod inbox;
mod logs;
mod names;
mod notes;
mod outbox;
mod paging;
mod schedules;
mod services;
mod settings;
mod statistics;
mod transfer;
mod values;
mod workflows;

use std::sync::Arc;

pub use access::{ADMIN, create_token, random_password, reset_administrator};
use engine::Engine;
pub use foreground::{Begun, IfUnfinished, only_captures};

pub struct Reprise {
    engine: Arc<Engine>,
    access: access::Access,
    /// Edits that build on what is stored go one at a time.
    editing: tokio::sync::Mutex<()>,
}

impl Reprise {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self {
            engine,
            access: access::Access::default(),
            editing: tokio::sync::Mutex::default(),
        }
    }

    /// Nobody else edits, on any node, until it is dropped.
    async fn turn_to_edit(&self) -> model::Result<impl Send + use<'_>> {
        let here = self.editing.lock().await;
        Ok((self.engine.take_turn_to_edit("edit").await?, here))
    }
}
