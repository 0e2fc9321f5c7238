//! The domain's named values: secrets for commands, and variables for templates.

use serde::{Deserialize, Serialize};

/// Nothing gives a secret's value back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SecretView {
    pub name: String,
    /// The deployed workflows that name it.
    pub used_by: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct VariableView {
    pub name: String,
    pub value: String,
    /// The true value holds a secret, which `value` shows as `***`.
    pub masked: bool,
}

/// What a delete does about deployed workflows that still name the thing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfUsed {
    Refuse,
    Delete,
}
