use async_trait::async_trait;
use model::Webhooks;

use crate::Reprise;

#[async_trait]
impl Webhooks for Reprise {}
