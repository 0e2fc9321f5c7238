//! What callers ask for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Date, InstanceId, word::words};

pub type Params = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StartRequest {
    pub params: Params,
    /// The business date. `None` is today in UTC.
    pub date: Option<Date>,
    /// A start that repeats this key gets the first one's instance.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

words! {
    /// Which definition to recover with, once a changed one is deployed.
    DefinitionChoice { Original = "original", Current = "current" }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RecoverRequest {
    pub definition: Option<DefinitionChoice>,
    /// Runs this task and its followers again, even if they had finished.
    pub from: Option<String>,
    /// Goes ahead although a later instance with the same parameters has started.
    pub out_of_order: bool,
}

pub const DEFAULT_PAGE_SIZE: u32 = 50;
pub const MAX_PAGE_SIZE: u32 = 1000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogRequest {
    pub instance: InstanceId,
    pub task: String,
    pub attempt: u32,
    /// A byte offset. `None` gives the end of the log.
    pub from: Option<u64>,
    /// The service lowers it to 1 MiB.
    pub max_bytes: u64,
}
