use async_trait::async_trait;
use model::Metrics;

use crate::Reprise;

#[async_trait]
impl Metrics for Reprise {}
