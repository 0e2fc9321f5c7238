//! The one way in for a new instance.

use std::sync::Arc;

use machine::Instance;
use model::{Date, InstanceId, InstanceView, Params, Result, Timestamp};
use store::StartKey;

use crate::{Engine, Order, Version, driver::Seed, engine::shutting_down};

pub struct Start {
    /// Checked, and with their defaults.
    pub params: Params,
    pub date: Date,
    pub by: String,
    /// Of all the starts with one key, only the first makes an instance.
    pub key: Option<StartKey>,
    pub scheduled_at: Option<Timestamp>,
    pub parent: Option<machine::Parent>,
}

impl Start {
    pub fn new(params: Params, date: Date, by: String) -> Self {
        Self {
            params,
            date,
            by,
            key: None,
            scheduled_at: None,
            parent: None,
        }
    }
}

pub struct Started {
    pub instance: InstanceView,
    /// False if an earlier start had the same key. The instance is then that one's.
    pub is_new: bool,
}

impl Engine {
    /// Returns once the instance is durable.
    pub async fn start_instance(
        self: &Arc<Self>,
        version: Arc<Version>,
        start: Start,
    ) -> Result<Started> {
        let key = start.key.clone();
        let (instance, is_new) = match self.start_new(version, start).await {
            Ok(instance) => (instance, true),
            Err(error) => {
                let holder = match &key {
                    Some(key) => self.store.started_with(key).await?,
                    None => None,
                };
                let stored = self.stored(holder.ok_or(error)?).await?;
                (self.view(&stored.instance).await?, false)
            }
        };
        Ok(Started { instance, is_new })
    }

    async fn start_new(
        self: &Arc<Self>,
        version: Arc<Version>,
        start: Start,
    ) -> Result<InstanceView> {
        self.require_store()?;
        if self.draining.is_cancelled() {
            return Err(shutting_down());
        }
        let _open = self.hold_open(&version.workflow.name).await;
        self.may_start(&version)?;
        let now = self.clock.now();
        let id = InstanceId(self.ids.next(now));
        let mut instance = Instance::queued(
            id,
            version.workflow.name.clone(),
            version.id,
            start.params,
            start.date,
            start.by,
            now,
        );
        instance.scheduled_at = start.scheduled_at;
        instance.parent = start.parent.map(Box::new);
        let seed = Seed::New(Box::new(instance), version, start.key);
        self.ask(id, seed, Order::Look).await
    }
}
