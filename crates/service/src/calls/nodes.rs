use async_trait::async_trait;
use model::{Caller, NodeView, Nodes, Result, Role::Operator};

use super::require;
use crate::Reprise;

#[async_trait]
impl Nodes for Reprise {
    async fn nodes(&self, _: &Caller) -> Result<Vec<NodeView>> {
        self.engine.nodes().await
    }

    async fn drain_node(&self, caller: &Caller, name: &str) -> Result<NodeView> {
        self.set_drained(caller, name, true, "Drain node").await
    }

    async fn resume_node(&self, caller: &Caller, name: &str) -> Result<NodeView> {
        self.set_drained(caller, name, false, "Resume node").await
    }

    async fn remove_node(&self, caller: &Caller, name: &str) -> Result<()> {
        require(caller, Operator)?;
        let _turn = self.turn_to_edit().await?;
        self.engine.remove_node(name).await?;
        self.audit(caller, "Remove node", name, "").await;
        Ok(())
    }
}

impl Reprise {
    async fn set_drained(
        &self,
        caller: &Caller,
        name: &str,
        is_drained: bool,
        command: &'static str,
    ) -> Result<NodeView> {
        require(caller, Operator)?;
        let _turn = self.turn_to_edit().await?;
        if self.engine.node(name).await?.is_drained != is_drained {
            self.engine.set_drained(name, is_drained).await?;
            self.audit(caller, command, name, "").await;
        }
        self.engine.node(name).await
    }
}
