//! Jobs that one process of the whole domain may do at a time.

use std::{fs::File, sync::Arc};

use model::{Error, ErrorKind, Result};

use super::Ticket;
use crate::{Engine, data_folder::Turn, engine::shutting_down, opening::at};

/// The turn lasts until this is dropped, or its process dies.
#[derive(Default)]
pub struct HeldTurn {
    _lock: Option<File>,
    _ticket: Option<Ticket>,
}

impl Engine {
    pub(crate) async fn take_turn(&self, turn: Turn) -> Result<HeldTurn> {
        if self.store.is_shared() {
            return self.take_shared_turn(turn.name()).await;
        }
        let lock = self.folder.take(turn).await.map_err(at(self.folder.path()));
        let lock = lock.map_err(|error| Error::new(ErrorKind::Unavailable, error.to_string()))?;
        Ok(HeldTurn {
            _lock: Some(lock),
            _ticket: None,
        })
    }

    /// For an edit that builds on what is stored, all of which is then at hand. Edits of different
    /// kinds do not wait for each other. The caller lets one of its own process through at a time.
    pub async fn take_turn_to_edit(&self, kind: &str) -> Result<HeldTurn> {
        if !self.store.is_shared() {
            return Ok(HeldTurn::default());
        }
        let turn = self.take_shared_turn(kind).await?;
        self.reload_all().await?;
        Ok(turn)
    }

    async fn take_shared_turn(&self, name: &str) -> Result<HeldTurn> {
        self.require_store()?;
        // The others pass over the ticket of one that has left.
        if self.cluster.left.is_cancelled() && self.refresh_roster().await?.has_peers() {
            return Err(shutting_down());
        }
        let engine: Arc<Self> = self.this.upgrade().ok_or_else(shutting_down)?;
        // No connection's key has a space.
        let mut ticket = Ticket::draw(&engine, vec![format!("turn {name}")], |_, _| 1);
        let granted = ticket.granted_or_trouble().await;
        granted.map_err(|why| Error::new(ErrorKind::Unavailable, why))?;
        Ok(HeldTurn {
            _lock: None,
            _ticket: Some(ticket),
        })
    }
}
