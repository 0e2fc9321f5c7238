//! The servers of a domain, and the machines that they run on.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Caller, Result, Timestamp, grouped, size, word::words};

#[async_trait]
pub trait Nodes {
    /// By name.
    async fn nodes(&self, caller: &Caller) -> Result<Vec<NodeView>>;

    /// It starts no more tasks, and its instances move to other nodes as their tasks end.
    async fn drain_node(&self, caller: &Caller, name: &str) -> Result<NodeView>;

    /// Undoes a drain.
    async fn resume_node(&self, caller: &Caller, name: &str) -> Result<NodeView>;

    /// Takes a node that is stopped or lost off the list.
    async fn remove_node(&self, caller: &Caller, name: &str) -> Result<()>;
}

words! {
    NodeState {
        Up = "up",
        /// It is shutting down, and starts no task.
        Stopping = "stopping",
        /// It starts no task, and some still run.
        Draining = "draining",
        /// It starts no task, and none runs.
        Drained = "drained",
        /// It has missed half of its lease.
        Silent = "silent",
        /// It shut down in good order.
        Stopped = "stopped",
        /// It died or fell silent, and other nodes have taken its instances.
        Lost = "lost",
    }
}

impl NodeState {
    pub const fn is_alive(self) -> bool {
        !matches!(self, Self::Stopped | Self::Lost)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct NodeView {
    pub name: String,
    pub state: NodeState,
    pub version: String,
    pub host: String,
    pub started_at: Timestamp,
    /// Set once it has stopped or fallen silent.
    pub last_heard_at: Option<Timestamp>,
    pub labels: Vec<String>,
    /// It holds across restarts, until the node is resumed.
    pub is_drained: bool,
    pub running_tasks: u64,
    pub max_tasks: Option<u32>,
    /// `None` in its first moment, and where the system does not tell.
    pub usage: Option<Usage>,
}

impl NodeView {
    /// `3`, or `3 of 8` where it has a limit.
    pub fn tasks_in_words(&self) -> String {
        let limit = self
            .max_tasks
            .map(|it| format!(" of {}", grouped(it.into())));
        grouped(self.running_tasks) + &limit.unwrap_or_default()
    }
}

/// One reading of a node's machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Usage {
    pub at: Timestamp,
    /// Of all cores together, since the reading before.
    pub processor_percent: u8,
    pub cores: u32,
    /// Of the container, if that has a limit, and else of the machine.
    pub memory_used_bytes: u64,
    pub memory_total_bytes: u64,
    /// Of the disk with the data folder. What is reserved for root counts as used.
    pub disk_used_bytes: u64,
    pub disk_total_bytes: u64,
}

words! {
    Resource { Processor = "processor", Memory = "memory", Disk = "disk" }
}

impl Usage {
    pub fn percent(&self, resource: Resource) -> u64 {
        let share = |used: u64, total: u64| used.saturating_mul(100).checked_div(total);
        let percent = match resource {
            Resource::Processor => Some(self.processor_percent.into()),
            Resource::Memory => share(self.memory_used_bytes, self.memory_total_bytes),
            Resource::Disk => share(self.disk_used_bytes, self.disk_total_bytes),
        };
        percent.unwrap_or(0).min(100)
    }

    /// `12% of 4 cores`, `37% of 7.8 GB`.
    pub fn in_words(&self, resource: Resource) -> String {
        let whole = match resource {
            Resource::Processor => crate::counted(self.cores.into(), "core"),
            Resource::Memory => size(self.memory_total_bytes),
            Resource::Disk => size(self.disk_total_bytes),
        };
        format!("{}% of {whole}", self.percent(resource))
    }

    pub fn disk_free_bytes(&self) -> u64 {
        self.disk_total_bytes.saturating_sub(self.disk_used_bytes)
    }
}
