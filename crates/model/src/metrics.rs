use async_trait::async_trait;

use crate::{Caller, Result};

#[async_trait]
pub trait Metrics {
    /// In Prometheus's text format. While the store is away, what needs the store is left out.
    async fn metrics(&self, caller: &Caller) -> Result<String>;
}
