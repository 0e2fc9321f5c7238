//! Summary Statistics.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{DurationBand, FailureClass, InstanceState, Timestamp, word::words};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SummaryStatistics {
    /// What was asked for, widened to whole hours, or to whole days in UTC beyond two days.
    pub from: Timestamp,
    pub to: Timestamp,
    /// False while some changes, or an older store's history, are still being counted.
    pub is_current: bool,
    /// Oldest first.
    pub steps: Vec<SummaryStep>,
    /// Of the completed instances among the outcomes, shortest first.
    pub durations: Vec<DurationCount>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SummaryStep {
    pub from: Timestamp,
    pub to: Timestamp,
    /// The instances that were created in this time and have ended, by their present state.
    pub outcomes: BTreeMap<InstanceState, u64>,
    /// The attempts that failed in this time, whatever became of their instances.
    pub failures: BTreeMap<FailureClass, u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DurationCount {
    pub took: DurationBand,
    pub instances: u64,
    /// Of all of them together.
    pub milliseconds: u64,
}

words! {
    AttentionKind {
        Stopped = "stopped",
        Approvals = "approvals",
        Capture = "capture",
        Hold = "hold",
        UnsentAlerts = "unsent_alerts",
        Rejects = "rejects",
        LongWait = "long_wait",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AttentionItem {
    pub kind: AttentionKind,
    /// Such as `3 stopped instances`.
    pub title: String,
    pub detail: String,
    /// A capture's id, or a held connection's name.
    pub subject: Option<String>,
    /// The filter that lists its instances, if it is about instances.
    pub instances: Option<BTreeMap<String, String>>,
}
