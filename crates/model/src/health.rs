//! How the domain is doing, and what it is made of.

use serde::{Deserialize, Serialize};

use crate::{ConnectionKind, Severity, Usage, counted, word::words};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DomainView {
    /// The worst first.
    pub health: Vec<HealthCheck>,
    /// The name that keeps its checkpoints apart from another domain's.
    pub id: String,
    pub version: String,
    pub address: String,
    pub store: StoreView,
    /// The node that answered. The data folder and the usage are its own.
    pub node: String,
    pub data_folder: String,
    /// The last hour, oldest first.
    pub usage: Vec<Usage>,
    pub workflows: u64,
    pub connections: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct StoreView {
    pub kind: ConnectionKind,
    /// A file's path, or a url with no password.
    pub place: Option<String>,
    /// `None` while it cannot be read.
    pub bytes: Option<u64>,
}

words! {
    HealthArea {
        Store = "store",
        Services = "services",
        Nodes = "nodes",
        Disk = "disk",
        Alerts = "alerts",
        Outbox = "outbox",
        Holds = "holds",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HealthCheck {
    pub area: HealthArea,
    /// `info` means that all is well.
    pub severity: Severity,
    pub finding: String,
    /// What to do about it.
    pub advice: Option<String>,
}

impl DomainView {
    pub fn severity(&self) -> Severity {
        let all = self.health.iter().map(|it| it.severity);
        all.max().unwrap_or(Severity::Info)
    }

    pub fn verdict(&self) -> String {
        let troubles = self.health.iter().filter(|it| it.severity > Severity::Info);
        match troubles.count() as u64 {
            0 => "The domain is healthy.".to_owned(),
            1 => "1 thing needs attention.".to_owned(),
            many => format!("{} need attention.", counted(many, "thing")),
        }
    }
}
