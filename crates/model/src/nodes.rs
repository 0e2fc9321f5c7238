//! The servers of a domain, and the machines that they run on.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Caller, Result, Timestamp, size, word::words};

#[async_trait]
pub trait Nodes {
    /// By name.
    async fn nodes(&self, caller: &Caller) -> Result<Vec<NodeView>>;
}

words! {
    NodeState {
        Up = "up",
        /// It is shutting down, and starts no task.
        Stopping = "stopping",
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
    pub running_tasks: u64,
    /// `None` in its first moment, and where the system does not tell.
    pub usage: Option<Usage>,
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
