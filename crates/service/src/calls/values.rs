//! Secrets and variables, with the role that each call needs.

use async_trait::async_trait;
use model::{Caller, IfUsed, Result, Role::Deployer, Secret, SecretView, Values, VariableView};

use crate::{Reprise, access::require};

#[async_trait]
impl Values for Reprise {
    async fn secrets(&self, _: &Caller) -> Result<Vec<SecretView>> {
        self.secret_views().await
    }

    async fn set_secret(&self, caller: &Caller, name: &str, value: Secret) -> Result<()> {
        require(caller, Deployer)?;
        self.store_secret(name, value).await?;
        self.audit(caller, "Set secret", name, "").await;
        Ok(())
    }

    async fn delete_secret(&self, caller: &Caller, name: &str, if_used: IfUsed) -> Result<()> {
        require(caller, Deployer)?;
        self.remove_secret(name, if_used).await?;
        self.audit(caller, "Delete secret", name, "").await;
        Ok(())
    }

    async fn variables(&self, _: &Caller) -> Result<Vec<VariableView>> {
        let all = self.engine.variables();
        Ok(all
            .iter()
            .map(|(name, value)| self.variable_view(name, value))
            .collect())
    }

    async fn variable(&self, _: &Caller, name: &str) -> Result<VariableView> {
        self.find_variable(name)
    }

    async fn set_variable(
        &self,
        caller: &Caller,
        name: &str,
        value: String,
    ) -> Result<VariableView> {
        require(caller, Deployer)?;
        let saved = self.store_variable(name, value).await?;
        // Its value is encrypted in the store, and the trail is not.
        self.audit(caller, "Set variable", name, "").await;
        Ok(saved)
    }

    async fn delete_variable(&self, caller: &Caller, name: &str) -> Result<()> {
        require(caller, Deployer)?;
        let found = self.find_variable(name)?;
        self.engine.delete_variable(found.name).await?;
        self.audit(caller, "Delete variable", name, "").await;
        Ok(())
    }
}
