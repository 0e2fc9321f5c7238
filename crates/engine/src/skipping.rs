//! A person's order to go on without a task that has failed.

use std::sync::Arc;

use machine::{Event, Instance};
use model::{Error, Result, SkipPlan, SkipRequest};

use crate::{Engine, Version, driver::Driver};

impl Engine {
    /// Also returns the version that the instance would go on with.
    pub async fn plan_skip(
        &self,
        instance: &Instance,
        request: &SkipRequest,
    ) -> Result<(SkipPlan, Arc<Version>)> {
        let task = &request.task;
        // Such a fault stands in the way of running the task again, which a skip does not do.
        let mut mended = instance.clone();
        mended
            .attempts
            .iter_mut()
            .for_each(|it| it.needs_new_definition = false);
        let (mut plan, mut version) = self.plan(&mended, &request.how).await?;
        if instance.state.is_live() {
            (plan.refusal, version) = (None, self.version(instance.version).await?);
        }
        plan.refusal = match machine::skip_refusal(instance, &version.workflow, task) {
            None => self
                .child_in_the_way(instance, task)
                .await?
                .or(plan.refusal),
            refusal => refusal,
        };
        plan.steps.clear();
        let mut leaves =
            machine::skip_leaves(instance, task).map(|it| format!("With the task skipped, {it}."));
        leaves.iter_mut().for_each(|it| self.hide_secrets(it));
        Ok((SkipPlan { plan, leaves }, version))
    }

    /// A child that was recovered by itself may be at work, or be asking for an approval again.
    async fn child_in_the_way(&self, instance: &Instance, task: &str) -> Result<Option<String>> {
        let child = instance.last_child(task).and_then(|it| it.1.id);
        let states = self.store.states_of(child.as_slice()).await?;
        let live = states.into_iter().find(|(_, state)| state.is_live());
        Ok(live.map(|(id, state)| {
            format!(
                "Task {task} runs instance {id}, which is {state}, so it cannot be skipped. \
                 Recover this instance to take that one's result, or cancel that one first."
            )
        }))
    }
}

impl Driver {
    pub(crate) async fn skip(&mut self, by: String, request: SkipRequest) -> Result<()> {
        self.recount().await;
        let (SkipPlan { plan, .. }, version) =
            self.engine.plan_skip(&self.instance, &request).await?;
        if let Some(why) = plan.refusal {
            return Err(Error::refused(why));
        }
        let SkipRequest { task, note, how } = request;
        let event = Event::Skip {
            task,
            by,
            note,
            version: version.id,
        };
        self.version = version;
        if self.instance.state.is_stopped() {
            self.instance.recovered_with = Some(Box::new(how));
        }
        Ok(self.apply(event)?)
    }
}
