//! How one user likes the console.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Caller, Result, word::words};

words! {
    Theme { System = "system", Light = "light", Dark = "dark" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Preferences {
    /// An IANA name, such as `Europe/Paris`.
    pub timezone: String,
    pub theme: Theme,
    /// Single keys act as shortcuts, which can get in the way of speech input.
    pub shortcuts: bool,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            timezone: "UTC".into(),
            theme: Theme::System,
            shortcuts: true,
        }
    }
}

/// Each caller reads and changes only their own.
#[async_trait]
pub trait Personal {
    async fn preferences(&self, caller: &Caller) -> Result<Preferences>;
    async fn set_preferences(&self, caller: &Caller, wanted: Preferences) -> Result<Preferences>;
    /// The names that `timezone` may have, sorted.
    fn time_zones(&self) -> Vec<String>;
}
