//! Cancels and aborts that wait for a silent node. Every node hears of them, so that whichever takes
//! the instance over obeys them before a recovery can start a task.

use std::{
    collections::HashMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use model::InstanceId;
use store::OwnerId;

use super::lock;
use crate::Order;

struct Halt {
    owner: OwnerId,
    order: Order,
    heard_at: Instant,
}

/// By instance, and then by the id of the errand.
#[derive(Default)]
pub(crate) struct Halts(Mutex<HashMap<InstanceId, HashMap<i64, Halt>>>);

impl Halts {
    pub(super) fn hear(&self, errand: i64, instance: InstanceId, owner: OwnerId, order: Order) {
        let halt = Halt {
            owner,
            order,
            heard_at: Instant::now(),
        };
        let mut halts = lock(&self.0);
        halts.entry(instance).or_default().insert(errand, halt);
    }

    pub(super) fn settle(&self, errand: i64, instance: InstanceId) {
        if let Some(halts) = lock(&self.0).get_mut(&instance) {
            halts.remove(&errand);
        }
    }

    /// They are kept, as a takeover that cannot be saved is made again.
    pub fn unanswered(&self, instance: InstanceId, owner: OwnerId) -> Vec<Order> {
        let all = lock(&self.0);
        let halts = all.get(&instance).into_iter().flat_map(HashMap::values);
        let halts = halts.filter(|it| it.owner == owner);
        halts.map(|it| it.order.clone()).collect()
    }

    pub(super) fn tidy(&self, kept_for: Duration) {
        lock(&self.0).retain(|_, halts| halts.values().any(|it| it.heard_at.elapsed() < kept_for));
    }
}
