//! What stopped instances.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{FailureClass, InstanceId, Timestamp, word::as_text};

/// Instances that failed in the same way share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(value_type = String, pattern = "^[0-9a-f]{16}$"))]
#[serde(into = "String", try_from = "String")]
pub struct CauseId(pub i64);

/// Instances that failed or were interrupted in the same way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CauseGroup {
    pub id: CauseId,
    pub class: FailureClass,
    /// A connection's name, or a url without its password.
    pub connection: Option<String>,
    /// With `…` for the parts that vary.
    pub error: String,
    pub instances: u64,
    pub latest: InstanceId,
    /// The whole error of the latest instance, and when that stopped.
    pub latest_error: String,
    pub latest_at: Timestamp,
}

impl FromStr for CauseId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = u64::from_str_radix(text, 16)
            .ok()
            .filter(|_| text.len() == 16);
        id.map(|id| Self(id.cast_signed()))
            .ok_or("a cause's id has 16 hexadecimal digits, as `reprise causes` lists them")
    }
}

impl fmt::Display for CauseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

as_text!(CauseId);
