//! Discards what a workflow's queue mappings and captures keep from one instance to the next.

use machine::{Instance, Pass};
use model::{Error, InstanceState, MAX_PAGE_SIZE, Reset, Result};

use crate::Engine;

/// A queue as one task reads it into one target.
#[derive(PartialEq)]
pub(crate) struct Feed {
    task: String,
    source: String,
    target: String,
}

pub(crate) fn feeds(instance: &Instance) -> Vec<Feed> {
    let passes = instance.latest_passes().into_iter();
    let consuming = passes.filter(|pass| pass.mapping().source.is_consumed());
    let feed = |pass: Pass<'_>| Feed {
        task: pass.task().to_owned(),
        source: machine::source_name(&pass.mapping().source),
        target: machine::target_name(&pass.mapping().target),
    };
    consuming.map(feed).collect()
}

pub(crate) fn still_live(id: model::InstanceId, workflow: &str) -> Error {
    Error::refused(format!(
        "Instance {id} of {workflow} is live. Cancel it first."
    ))
}

impl Engine {
    async fn live_instances(&self, workflow: &str, limit: u32) -> Result<Vec<store::Stored>> {
        let live = Vec::from_iter(InstanceState::ALL.iter().copied().filter(|it| it.is_live()));
        Ok(self
            .store
            .instances(Some(workflow), &live, None, limit)
            .await?)
    }

    pub async fn refuse_if_live(&self, workflow: &str) -> Result<()> {
        let live = self.live_instances(workflow, 1).await?.pop();
        live.map_or(Ok(()), |it| Err(still_live(it.instance.id, workflow)))
    }

    /// Cancels what a killed `run` has left live, which nothing else can do without a server.
    pub async fn cancel_abandoned(
        self: &std::sync::Arc<Self>,
        workflow: &str,
        by: &str,
    ) -> Result<()> {
        for stored in self.live_instances(workflow, MAX_PAGE_SIZE).await? {
            if !self.is_attended(&stored) {
                let (id, by) = (stored.instance.id, by.to_owned());
                // Taking it over may show that it has stopped already.
                if self.order(id, crate::Order::Look).await?.state.is_live() {
                    self.order(id, crate::Order::Cancel { by, task: None })
                        .await?;
                }
            }
        }
        Ok(())
    }

    /// It goes by the registry of captures, and by the queues and tables that the workflow's newest
    /// instances read and wrote.
    pub async fn reset(&self, workflow: &str) -> Result<Reset> {
        // Read first: an attempt that starts from here on keeps its entry, by its new stamp.
        let mut captures = self.store.captures().await?;
        captures.retain(|capture| capture.workflow == workflow);
        self.refuse_if_live(workflow).await?;
        let mut reset = Reset::default();
        // A source that is away must not keep the others holding their logs.
        let removals = captures.iter().map(|it| self.remove_capture(it, false));
        for removed in futures_util::future::join_all(removals).await {
            removed?;
            reset.captures += 1;
        }
        for (instance, feed) in self.newest_of_feeds(workflow).await? {
            let site = self.site(&instance, &feed.task, None).await?;
            self.announce_reset(&site).await?;
            reset.recovery_files += connectors::reset(&site)
                .await
                .map_err(|it| self.error_of(it))?;
            reset.queues += 1;
        }
        Ok(reset)
    }

    /// The feeds that a reset finds, each with the instance that it finds it through. A cleaning
    /// must keep those.
    pub(crate) async fn newest_of_feeds(&self, workflow: &str) -> Result<Vec<(Instance, Feed)>> {
        let recent = self
            .store
            .instances(Some(workflow), &[], None, MAX_PAGE_SIZE);
        let mut newest: Vec<(Instance, Feed)> = Vec::new();
        for stored in recent.await? {
            for feed in feeds(&stored.instance) {
                if newest.iter().all(|(_, known)| *known != feed) {
                    newest.push((stored.instance.clone(), feed));
                }
            }
        }
        Ok(newest)
    }
}
