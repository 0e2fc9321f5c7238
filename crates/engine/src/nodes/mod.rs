//! The domain's nodes.

mod usage;

use std::sync::Arc;

use model::{NodeState, NodeView, Result, Timestamp, Usage};

use self::usage::Readings;
pub(crate) use self::usage::run as measure;
use crate::{Engine, Version, holds::Counted};

/// What this process knows of itself.
pub(crate) struct ThisNode {
    started_at: Timestamp,
    /// Each running task holds a clone.
    tasks: Counted,
    readings: Readings,
}

impl ThisNode {
    pub fn new(started_at: Timestamp) -> Self {
        Self {
            started_at,
            tasks: Counted::default(),
            readings: Readings::default(),
        }
    }

    /// A task counts as running until this is dropped.
    pub fn count_task(&self) -> Counted {
        self.tasks.clone()
    }
}

impl Engine {
    /// By name.
    pub async fn nodes(&self) -> Result<Vec<NodeView>> {
        Ok(vec![self.own_node()])
    }

    /// Those of `nodes` that can run the workflow's tasks.
    pub fn nodes_that_can_run<'a>(
        &self,
        _version: &Version,
        nodes: &'a [NodeView],
    ) -> Vec<&'a NodeView> {
        nodes.iter().collect()
    }

    pub fn own_node(&self) -> NodeView {
        let host = rustix::system::uname();
        NodeView {
            name: self.node.clone(),
            state: match self.draining.is_cancelled() {
                true => NodeState::Stopping,
                false => NodeState::Up,
            },
            version: env!("CARGO_PKG_VERSION").to_owned(),
            host: host.nodename().to_string_lossy().into_owned(),
            started_at: self.this_node.started_at,
            running_tasks: Arc::strong_count(&self.this_node.tasks) as u64 - 1,
            usage: self.this_node.readings.latest(),
        }
    }

    /// This node's last hour, oldest first.
    pub fn usage_history(&self) -> Vec<Usage> {
        self.this_node.readings.all()
    }
}
