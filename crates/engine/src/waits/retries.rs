//! Retry now, which passes down to the children that an instance waits for.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use machine::{Event, Instance};
use model::{InstanceId, InstanceView, Result};

use crate::{
    Engine, Order,
    driver::{Driver, Seed},
};

fn awaited_children(instance: &Instance) -> Vec<InstanceId> {
    let attempts = instance.attempts.iter();
    let live = attempts.filter(|it| it.state.is_live() && instance.halt.is_none());
    live.filter_map(|it| it.child()?.id).collect()
}

impl Engine {
    /// The live ones that the instance waits for, at any depth.
    pub(crate) async fn live_children(&self, instance: &Instance) -> Result<Vec<InstanceView>> {
        let (mut unseen, mut found) = (awaited_children(instance), Vec::new());
        while let Some(id) = unseen.pop() {
            let child = self.stored(id).await?.instance;
            unseen.extend(awaited_children(&child));
            found.push(self.view(&child).await?);
        }
        found.retain(|it| it.state.is_live());
        Ok(found)
    }

    /// Those of them that wait for a retry.
    pub async fn retrying_children(&self, instance: &Instance) -> Result<Vec<InstanceView>> {
        let mut children = self.live_children(instance).await?;
        children.retain(|it| it.waiting_until.is_some());
        Ok(children)
    }

    /// Returns whether it was waiting. Boxed, since one driver's future may not hold another's.
    fn end_wait(self: &Arc<Self>, id: InstanceId, by: String) -> BoxFuture<'static, bool> {
        let answer = self.ask(id, Seed::InStore, Order::RetryNow { by });
        answer.map(|it| it.is_ok()).boxed()
    }
}

impl Driver {
    pub(crate) async fn retry_now(&mut self, by: String) -> Result<()> {
        let mut has_reached_child = false;
        for child in self.engine.retrying_children(&self.instance).await? {
            let by = format!("{by}, through {}", self.instance.workflow);
            has_reached_child |= self.engine.end_wait(child.id, by).await;
        }
        match self.apply(Event::RetryNow { by }) {
            Err(refusal) if !has_reached_child => Err(refusal.into()),
            _ => Ok(()),
        }
    }
}
