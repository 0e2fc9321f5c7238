//! Named connections, with the role that each call needs.

use async_trait::async_trait;
use model::{
    Caller, ConnectionEdit, ConnectionTest, ConnectionView, Connections, IfUsed, Result,
    Role::{Administrator, Operator},
    SavedConnection,
};

use crate::{Reprise, access::require, changes};

#[async_trait]
impl Connections for Reprise {
    async fn connections(&self, _: &Caller) -> Result<Vec<ConnectionView>> {
        self.connection_views().await
    }

    async fn connection(&self, _: &Caller, name: &str) -> Result<ConnectionView> {
        self.find_connection(name).await
    }

    async fn set_connection(
        &self,
        caller: &Caller,
        name: &str,
        edit: ConnectionEdit,
    ) -> Result<SavedConnection> {
        require(caller, Administrator)?;
        let before = self.find_connection(name).await.ok();
        let (password, key) = (edit.password.is_some(), edit.client_key.is_some());
        let saved = self.save_connection(name, edit).await?;
        let facts = |it: &ConnectionView| {
            serde_json::json!({
                "url": it.url, "password_set": it.password_set, "tls_mode": it.tls_mode,
                "ca_certificate": it.ca_certificate, "client_certificate": it.client_certificate,
                "max_tasks": it.max_tasks,
                "label": it.label,
            })
        };
        let detail = changes::between(&before.as_ref().map(facts), &facts(&saved.connection));
        let detail = changes::noting(
            "client_key",
            key,
            changes::noting("password", password, detail),
        );
        let command = before.map_or("Create connection", |_| "Edit connection");
        self.audit(caller, command, name, detail).await;
        Ok(saved)
    }

    async fn delete_connection(&self, caller: &Caller, name: &str, if_used: IfUsed) -> Result<()> {
        require(caller, Administrator)?;
        self.remove_connection(name, if_used).await?;
        self.audit(caller, "Delete connection", name, "").await;
        Ok(())
    }

    async fn test_connection(
        &self,
        caller: &Caller,
        name: &str,
        edit: ConnectionEdit,
    ) -> Result<ConnectionTest> {
        // As saved, it sends what an operator's start would. An edit could send it elsewhere, or bare.
        let as_saved = edit == ConnectionEdit::default();
        require(caller, if as_saved { Operator } else { Administrator })?;
        self.try_connection(name, edit).await
    }
}
