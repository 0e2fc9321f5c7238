//! Takes a range of past dates on, one instance after another. Each start has a key, so after a
//! restart the range finds the instance that it had got to.

use std::{collections::hash_map::Entry, sync::Arc, time::Duration};

use model::{Error, ErrorKind, InstanceId, InstanceState, RangeId, RangeState, RangeView, Result};
use store::{RangePlan, StartKey, StoredRange};

use super::lock;
use crate::{Engine, Start, crash_point::crash_point};

/// A range that is held up looks again after a change, and no more often than this.
const PAUSE: Duration = Duration::from_secs(1);

enum Progress {
    Moved,
    HeldUp,
    Ended,
}

/// The key of the step that it has got to.
fn key(range: &StoredRange) -> StartKey {
    // A deleted workflow's ranges give up their ids.
    let created_at = range.plan.created_at;
    StartKey::new("range", &[&range.id.0, &created_at, &range.done])
}

impl Engine {
    pub async fn start_range(self: &Arc<Self>, plan: RangePlan) -> Result<RangeId> {
        let engine = self.clone();
        self.rescheduling(async move {
            engine.store.add_range(&plan).await?.ok_or_else(|| {
                Error::refused(format!(
                    "{} has a range of dates under way. Let it finish, or cancel it first.",
                    plan.workflow
                ))
            })
        })
        .await
    }

    /// Returns whether it was live.
    pub async fn cancel_range(self: &Arc<Self>, id: RangeId, by: String) -> Result<bool> {
        let engine = self.clone();
        self.rescheduling(async move { Ok(engine.store.cancel_range(id, &by).await?) })
            .await
    }

    pub async fn range_view(&self, range: StoredRange) -> Result<RangeView> {
        let instance = self.store.started_with(&key(&range)).await?;
        let states = self.store.states_of(instance.as_slice()).await?;
        let stopped = states.into_values().find(|state| state.is_stopped());
        let is_lost = match instance.filter(|_| stopped.is_some() && range.is_live) {
            Some(id) => self.is_lost(&self.stored(id).await?.instance).await?,
            None => false,
        };
        let refusal = lock(&self.scheduler.ranges).get(&range.id).cloned();
        let (plan, step) = (&range.plan, range.plan.steps.get(range.done));
        let (state, reason) = match (step, &range.canceled_by, stopped, refusal.flatten()) {
            (None, ..) => (RangeState::Completed, None),
            (_, Some(by), ..) => (RangeState::Canceled, Some(format!("Canceled by {by}."))),
            (Some(step), ..) if !range.is_live => (
                RangeState::Aborted,
                Some(format!("The instance for {step} was aborted.")),
            ),
            (Some(step), _, Some(state), _) if is_lost => (
                RangeState::Stopped,
                Some(format!(
                    "The instance for {step} is {state}, and cannot be recovered. Cancel the range, \
                     and start another from that date."
                )),
            ),
            (Some(step), _, Some(state), _) => (
                RangeState::Stopped,
                Some(format!(
                    "The instance for {step} is {state}. Recover it, and the range goes on."
                )),
            ),
            (Some(step), _, _, Some(why)) => (
                RangeState::Stopped,
                Some(format!("The instance for {step} cannot start. {why}")),
            ),
            (Some(step), ..) => (RangeState::Running, Some(format!("At {step}."))),
        };
        Ok(RangeView {
            id: range.id,
            workflow: plan.workflow.clone(),
            from: plan.from,
            to: plan.to,
            params: plan.params.clone(),
            started_by: plan.started_by.clone(),
            created_at: plan.created_at,
            state,
            reason,
            done: range.done as u32,
            total: plan.steps.len() as u32,
            instance,
        })
    }

    pub(super) async fn take_on_ranges(self: &Arc<Self>) -> Result<()> {
        for id in self.store.live_ranges().await? {
            if let Entry::Vacant(place) = lock(&self.scheduler.ranges).entry(id) {
                place.insert(None);
                tokio::spawn(self.clone().drive_range(id));
            }
        }
        Ok(())
    }

    async fn drive_range(self: Arc<Self>, id: RangeId) {
        while !self.draining.is_cancelled() {
            let seen = self.revision();
            match self.step_range(id).await {
                Ok(Progress::Moved) => continue,
                Ok(Progress::Ended) => break,
                Ok(Progress::HeldUp) => _ = self.changed(seen).await,
                Err(error) if error.kind == ErrorKind::Unavailable => {}
                Err(refusal) => {
                    self.note_refusal(id, Some(refusal.message));
                    self.changed(seen).await;
                }
            }
            tokio::time::sleep(PAUSE).await;
        }
        lock(&self.scheduler.ranges).remove(&id);
        // A new range may have come by this id meanwhile.
        self.reschedule();
    }

    async fn step_range(self: &Arc<Self>, id: RangeId) -> Result<Progress> {
        let Some(range) = self.store.range(id).await?.filter(|range| range.is_live) else {
            return Ok(Progress::Ended);
        };
        let instance = match self.store.started_with(&key(&range)).await? {
            Some(instance) => instance,
            None => self.start_step(&range).await?,
        };
        self.note_refusal(id, None);
        let (done, goes_on) = match self.wait(instance).await?.state {
            InstanceState::Completed => (range.done + 1, range.done + 1 < range.plan.steps.len()),
            InstanceState::Aborted => (range.done, false),
            _ => return Ok(Progress::HeldUp),
        };
        crash_point("range_step_ended");
        self.store.move_range(id, done, goes_on).await?;
        self.announce();
        Ok(Progress::Moved)
    }

    async fn start_step(self: &Arc<Self>, range: &StoredRange) -> Result<InstanceId> {
        if let Some(off) = self.switched_off(model::ServiceName::Scheduler) {
            return Err(Error::refused(off.sentence()));
        }
        let (plan, step) = (&range.plan, &range.plan.steps[range.done]);
        let version = self.current_version(&plan.workflow).await?;
        let version = version.ok_or_else(|| Error::refused("The workflow is not deployed."))?;
        let params = version.workflow.bind(plan.params.clone());
        let by = format!("{} (range {})", plan.started_by, range.id.0);
        let start = Start {
            key: Some(key(range)),
            scheduled_at: step.tick.as_ref().map(|tick| tick.at),
            ..Start::new(params.map_err(Error::invalid)?, step.date, by)
        };
        Ok(self.start_instance(version, start).await?.instance.id)
    }

    fn note_refusal(&self, id: RangeId, refusal: Option<String>) {
        let before = lock(&self.scheduler.ranges).insert(id, refusal.clone());
        if before.flatten() != refusal {
            self.announce();
        }
    }
}
