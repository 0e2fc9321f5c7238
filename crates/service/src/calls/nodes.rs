use async_trait::async_trait;
use model::{Caller, NodeView, Nodes, Result};

use crate::Reprise;

#[async_trait]
impl Nodes for Reprise {
    async fn nodes(&self, _: &Caller) -> Result<Vec<NodeView>> {
        self.engine.nodes().await
    }
}
