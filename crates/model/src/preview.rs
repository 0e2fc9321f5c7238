//! What a mapping would do with its first rows.

use serde::{Deserialize, Serialize};

pub const DEFAULT_PREVIEW_ROWS: u32 = 10;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PreviewRequest {
    pub start: crate::StartRequest,
    pub rows: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Preview {
    pub source: String,
    pub target: String,
    pub columns: Vec<PreviewColumn>,
    /// The values as the target would get them. `None` is NULL.
    pub rows: Vec<Vec<Option<String>>>,
    /// What Reprise would refuse among the rows read. The target's constraints are not tried.
    pub rejects: Vec<PreviewReject>,
    pub read: u64,
    pub filtered: u64,
    /// The statement that would run, if the table is missing.
    pub create_table: Option<String>,
    pub notes: Vec<String>,
    /// Set for a capture, which has no rows to show: what its source lacks.
    pub lacks: Option<Vec<crate::Lack>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PreviewColumn {
    pub name: String,
    /// In the target's own words.
    #[serde(rename = "type")]
    pub declared: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PreviewReject {
    pub origin: String,
    pub column: Option<String>,
    pub reason: String,
}
