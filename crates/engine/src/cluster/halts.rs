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

/// An order is repeated for as long as it is unanswered, so one that is older has had its answer.
const FRESH: Duration = Duration::from_millis(1500);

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

    /// The orders that `owner` had not answered at that time.
    pub fn take(&self, instance: InstanceId, owner: OwnerId, at: Instant) -> Vec<Order> {
        let halts = lock(&self.0).remove(&instance).unwrap_or_default();
        let unanswered = |it: &Halt| it.owner == owner && it.heard_at + FRESH > at;
        let halts = halts.into_values().filter(unanswered);
        halts.map(|it| it.order).collect()
    }

    pub(super) fn tidy(&self, kept_for: Duration) {
        lock(&self.0).retain(|_, halts| halts.values().any(|it| it.heard_at.elapsed() < kept_for));
    }
}
