//! What an instance's parent and children mean for its recovery.

use futures_util::{FutureExt, future::BoxFuture};
use machine::{Event, Instance};
use model::{
    InstanceId, InstanceState, PlannedAction, RecoverRequest, RecoveryPlan, Result, TaskKind,
};

use super::children::passed_down;
use crate::{Engine, Order, driver::Driver};

impl Engine {
    /// Adds to a plan what the machine cannot see.
    pub(crate) fn heed_relatives<'a>(
        &'a self,
        instance: &'a Instance,
        request: &'a RecoverRequest,
        plan: &'a mut RecoveryPlan,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            if let Some(parent) = instance.parent.as_ref().filter(|_| instance.state.is_stopped())
                && let Some(stored) = self.store.instance(parent.id).await?
                && stored.instance.state == InstanceState::Aborted
            {
                let why = format!("Its parent {} was aborted, and that is final.", parent.id);
                plan.refusal = Some(why);
            }
            for step in &mut plan.steps {
                if (step.kind, step.action) != (TaskKind::Workflow, PlannedAction::Resume) {
                    continue;
                }
                let Some(id) = instance.last_child(&step.task).and_then(|it| it.1.id) else {
                    continue;
                };
                let Some(child) = self.store.instance(id).await?.map(|it| it.instance) else {
                    continue;
                };
                let noun = format!("{id} of {}", child.workflow);
                if self.is_lost(&child).await? {
                    step.action = PlannedAction::RunAgain;
                    step.detail = format!(
                        "Instance {noun} cannot be recovered, so a new one starts, and may repeat what that one did."
                    );
                } else if !child.state.is_stopped() {
                    let state = child.state;
                    step.detail = format!("Instance {noun} is {state}, so it only takes that one's result.");
                } else {
                    let (of_child, _) = self.plan(&child, &passed_down(request)).await?;
                    plan.later_instance = plan.later_instance.or(of_child.later_instance);
                    let refusal = of_child.refusal.map(|why| {
                        format!("Task {} runs instance {noun}, which can also be recovered by itself. {why}", step.task)
                    });
                    plan.refusal = plan.refusal.take().or(refusal);
                }
            }
            Ok(())
        }
        .boxed()
    }
}

impl Driver {
    /// Each attempt of the parent's task recovers the instance at most once.
    pub(crate) async fn follow_parent(
        &mut self,
        attempt: u32,
        by: String,
        request: RecoverRequest,
    ) -> Result<()> {
        if self.instance.parent.iter().all(|it| it.attempt >= attempt) {
            return Ok(());
        }
        if self.instance.state.is_stopped() {
            self.recover(by, request).await?;
            self.was_revived = false;
        }
        self.instance
            .parent
            .iter_mut()
            .for_each(|it| it.attempt = attempt);
        self.claim();
        Ok(())
    }

    /// A stopped instance goes on only if a plain Recover would be allowed.
    pub(crate) async fn follow_child(&mut self, child: InstanceId) -> Result<()> {
        if self.instance.state.is_stopped() {
            let plain = RecoverRequest::default();
            if self
                .engine
                .plan(&self.instance, &plain)
                .await?
                .0
                .refusal
                .is_some()
            {
                return Ok(());
            }
        }
        self.note(Event::ChildRecovered(child));
        Ok(())
    }

    /// Call after each save.
    pub(crate) fn tell_others(&mut self) {
        let (engine, instance) = (&self.engine, &self.instance);
        if instance.state == InstanceState::Completed {
            engine
                .completions
                .announce(&instance.workflow, instance.date, instance.id);
        }
        if std::mem::take(&mut self.was_revived)
            && let Some(parent) = &instance.parent
        {
            // A parent that never hears of it stays stopped, and takes the result when it is recovered.
            let (engine, parent, child) = (engine.clone(), parent.id, instance.id);
            tokio::spawn(async move { engine.order(parent, Order::FollowChild(child)).await });
        }
    }
}
