use std::fmt;

use serde::{Deserialize, Serialize};

use crate::word::words;

words! {
    /// Each role may do all that the ones before it may.
    Role {
        /// Reads.
        Viewer = "viewer",
        /// Starts, cancels, aborts and recovers.
        Operator = "operator",
        /// Deploys, which means running commands on the server.
        Deployer = "deployer",
        /// Changes settings, users and services.
        Administrator = "administrator",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    /// As events and the audit trail show it.
    pub name: String,
    pub role: Role,
    /// Who is logged in, or owns the token.
    pub user: Option<String>,
    pub groups: Vec<String>,
    /// The hash of the session's or the API's token.
    pub token_hash: Option<String>,
}

impl Caller {
    /// Whoever can open the data folder may do everything.
    pub fn local(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            role: Role::Administrator,
            user: None,
            groups: Vec::new(),
            token_hash: None,
        }
    }

    /// What a list of approvers may call it, besides its `name`.
    pub fn other_names(&self) -> Vec<String> {
        self.user.iter().chain(&self.groups).cloned().collect()
    }
}

/// A password or token. It has no `Display`, and its `Debug` shows nothing.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(format = Password))]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(***)")
    }
}

/// How long a log-in to the console lasts.
pub const SESSION_SECONDS: i64 = 12 * 60 * 60;
