use async_trait::async_trait;
use model::Logs;

use crate::Reprise;

#[async_trait]
impl Logs for Reprise {}
