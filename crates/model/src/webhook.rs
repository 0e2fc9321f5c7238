//! The address that alerts are posted to, beside mail.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Caller, Result, Secret};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WebhookView {
    /// The scheme, host and port, as the rest is often a credential. `None` if there is no webhook.
    pub origin: Option<String>,
    pub secret_set: bool,
    /// Why it took no alert at the last try.
    pub trouble: Option<String>,
}

/// What is left out stays as it is stored.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WebhookEdit {
    pub url: Option<Secret>,
    /// The key that signs each post. Empty text removes it.
    pub secret: Option<Secret>,
}

#[async_trait]
pub trait Webhooks {
    async fn webhook(&self, caller: &Caller) -> Result<WebhookView>;
    async fn set_webhook(&self, caller: &Caller, edit: WebhookEdit) -> Result<WebhookView>;
    /// Also discards the alerts that wait for it.
    async fn remove_webhook(&self, caller: &Caller) -> Result<()>;
    /// Posts a real message with `edit` laid over the stored webhook, and saves nothing.
    async fn test_webhook(&self, caller: &Caller, edit: WebhookEdit) -> Result<()>;
}
