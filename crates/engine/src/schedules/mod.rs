//! Schedules. The store holds their state and decides every race, and one timer wakes them.

mod entry;
mod firing;
mod orders;
mod ranges;
mod reading;
mod timer;
mod watching;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use model::{RangeId, Result};
use tokio::sync::Notify;

pub use self::entry::ScheduleEntry;
pub(crate) use self::timer::run;
use crate::{Engine, Version};

#[derive(Default)]
pub(crate) struct Scheduler {
    /// The store has changed under the timer.
    stirred: Notify,
    /// The `max_running` of each workflow that has a schedule.
    limits: Mutex<HashMap<String, u32>>,
    /// The ranges that this process is taking on, each with why its next date was refused.
    ranges: Mutex<HashMap<RangeId, Option<String>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under this lock")
}

impl Engine {
    /// Call after a change to what is deployed, so that schedules follow it.
    pub fn reschedule(&self) {
        self.scheduler.stirred.notify_one();
    }

    /// The limit in force. A schedule's holds for instances of earlier versions too.
    pub fn max_running(&self, version: &Version) -> Option<u32> {
        let workflow = &version.workflow;
        let scheduled = lock(&self.scheduler.limits).get(&workflow.name).copied();
        scheduled.into_iter().chain(workflow.max_running).min()
    }

    /// Makes a change that the timer must hear of, even if the caller goes away meanwhile.
    async fn rescheduling<T: Send + 'static>(
        self: &Arc<Self>,
        change: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.require_store()?;
        let engine = self.clone();
        let change = tokio::spawn(async move {
            let outcome = change.await;
            engine.reschedule();
            engine.announce();
            engine.spread_edit().await;
            outcome
        });
        change.await.expect("a change does not panic")
    }
}
