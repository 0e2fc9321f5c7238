//! The domain's named values: secrets for commands, and variables for templates.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Caller, Result, Secret};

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

#[async_trait]
pub trait Values {
    async fn secrets(&self, caller: &Caller) -> Result<Vec<SecretView>>;

    async fn set_secret(&self, caller: &Caller, name: &str, value: Secret) -> Result<()>;

    async fn delete_secret(&self, caller: &Caller, name: &str, if_used: IfUsed) -> Result<()>;

    async fn variables(&self, caller: &Caller) -> Result<Vec<VariableView>>;

    async fn variable(&self, caller: &Caller, name: &str) -> Result<VariableView>;

    async fn set_variable(
        &self,
        caller: &Caller,
        name: &str,
        value: String,
    ) -> Result<VariableView>;

    async fn delete_variable(&self, caller: &Caller, name: &str) -> Result<()>;
}
