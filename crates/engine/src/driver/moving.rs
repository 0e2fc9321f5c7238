//! Hands an instance to another node. That is one more save, made while none of its tasks runs.

use std::sync::Arc;

use machine::Effect;
use model::InstanceId;
use store::OwnerId;

use super::{Driver, Inbox, Message};
use crate::Engine;

impl Driver {
    pub(super) fn is_ours(&self) -> bool {
        self.lease.owner == self.engine.owners.me
    }

    /// One that is being stopped stays, since somebody here may be waiting to hear of its end.
    pub(super) fn may_move(&self) -> bool {
        let starts_task = |effect: &Effect| matches!(effect, Effect::Run { .. });
        self.engine.store.is_shared()
            && self.instance.state.is_live()
            && self.instance.halt.is_none()
            && self.running.is_empty()
            && !self.unsaved.effects.iter().any(starts_task)
    }

    /// Returns whether it goes, with the next save.
    pub(crate) fn move_if_better(&mut self, is_new: bool) -> bool {
        let node = self
            .may_move()
            .then(|| self.engine.better_node(&self.version, is_new));
        self.move_to(node.flatten())
    }

    pub(super) fn move_to(&mut self, node: Option<OwnerId>) -> bool {
        if let Some(node) = node {
            self.lease.owner = node;
            self.claim();
        }
        node.is_some()
    }

    /// Call once it is saved as the other node's.
    pub(super) async fn send_on(&mut self, inbox: &mut Inbox) {
        let (id, owner) = (self.instance.id, self.lease.owner);
        self.finish_clean_ups().await;
        pass_on(&self.engine, id, owner, inbox);
        self.engine.send_on(id, owner);
    }
}

/// Ends a driver whose instance is on another node. Those who wait for its end turn to the store.
pub(super) fn pass_on(engine: &Arc<Engine>, id: InstanceId, owner: OwnerId, inbox: &mut Inbox) {
    engine.mailboxes().remove(&id);
    while let Ok(message) = inbox.try_recv() {
        if let Message::Order(order, reply) = message {
            engine.forward(id, owner, order, reply);
        }
    }
}
