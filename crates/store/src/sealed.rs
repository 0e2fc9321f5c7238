//! What is kept encrypted under a name: secrets, connections and variables.

use std::collections::{BTreeMap, HashMap};

use model::{ConnectionKey, Secret, TlsOptions};
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, AnyExecutor, AssertSqlSafe};

use crate::{Result, Store};

/// A named connection, with its secrets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    pub name: String,
    /// It has no password. A relative SQLite path starts from the workflow's folder.
    pub url: String,
    pub password: Option<Secret>,
    pub tls: TlsOptions,
    pub client_key: Option<Secret>,
    pub max_tasks: u32,
    /// Only a node that has it runs the connection's tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

#[derive(Clone, Copy)]
enum Table {
    Secrets,
    Connections,
    Variables,
}

impl Table {
    fn name(self) -> &'static str {
        match self {
            Self::Secrets => "secrets",
            Self::Connections => "connections",
            Self::Variables => "variables",
        }
    }

    fn purpose(self, row: &str) -> String {
        format!("{}/{row}", self.name())
    }
}

impl Store {
    pub async fn secrets(&self) -> Result<HashMap<String, Secret>> {
        let rows = self.unseal(Table::Secrets).await?.into_iter();
        Ok(rows.map(|(name, text)| (name, Secret::new(text))).collect())
    }

    pub async fn set_secrets(&self, secrets: &[(String, Secret)]) -> Result<()> {
        let mut transaction = self.writes.begin().await?;
        self.put_secrets(&mut transaction, secrets).await?;
        Ok(transaction.commit().await?)
    }

    /// Deletes one secret, and saves `kept` in the same transaction.
    pub async fn delete_secret(&self, name: &str, kept: &[(String, Secret)]) -> Result<()> {
        let mut transaction = self.writes.begin().await?;
        self.put_secrets(&mut transaction, kept).await?;
        delete(&mut *transaction, Table::Secrets, name).await?;
        Ok(transaction.commit().await?)
    }

    pub(crate) async fn put_secrets(
        &self,
        connection: &mut AnyConnection,
        secrets: &[(String, Secret)],
    ) -> Result<()> {
        for (name, value) in secrets {
            self.seal(&mut *connection, Table::Secrets, name, value.expose())
                .await?;
        }
        Ok(())
    }

    pub async fn connections(&self) -> Result<Vec<Connection>> {
        let rows = self.unseal(Table::Connections).await?;
        rows.values()
            .map(|body| Ok(serde_json::from_str(body)?))
            .collect()
    }

    pub async fn set_connection(&self, connection: &Connection) -> Result<()> {
        self.put_connection(&self.writes, connection).await
    }

    pub(crate) async fn put_connection(
        &self,
        database: impl AnyExecutor<'_>,
        connection: &Connection,
    ) -> Result<()> {
        let key = ConnectionKey::of(&connection.name);
        let body = serde_json::to_string(connection)?;
        self.seal(database, Table::Connections, key.as_str(), &body)
            .await
    }

    pub async fn delete_connection(&self, key: &ConnectionKey) -> Result<()> {
        delete(&self.writes, Table::Connections, key.as_str()).await
    }

    pub async fn variables(&self) -> Result<BTreeMap<String, String>> {
        self.unseal(Table::Variables).await
    }

    pub async fn set_variable(&self, name: &str, value: &str) -> Result<()> {
        self.put_variable(&self.writes, name, value).await
    }

    pub(crate) async fn put_variable(
        &self,
        database: impl AnyExecutor<'_>,
        name: &str,
        value: &str,
    ) -> Result<()> {
        self.seal(database, Table::Variables, name, value).await
    }

    pub async fn delete_variable(&self, name: &str) -> Result<()> {
        delete(&self.writes, Table::Variables, name).await
    }

    async fn unseal(&self, table: Table) -> Result<BTreeMap<String, String>> {
        let sql = format!("SELECT name, sealed FROM {}", table.name());
        let rows: Vec<(String, String)> = sqlx::query_as(AssertSqlSafe(sql))
            .fetch_all(&self.reads)
            .await?;
        let open = |(name, sealed): (String, String)| {
            let text = self.key.open(&table.purpose(&name), &sealed)?;
            Ok((name, text))
        };
        rows.into_iter().map(open).collect()
    }

    async fn seal(
        &self,
        database: impl AnyExecutor<'_>,
        table: Table,
        name: &str,
        text: &str,
    ) -> Result<()> {
        let sql = format!(
            "INSERT INTO {} VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed",
            table.name()
        );
        sqlx::query(AssertSqlSafe(sql))
            .bind(name)
            .bind(self.key.seal(&table.purpose(name), text))
            .execute(database)
            .await?;
        Ok(())
    }
}

async fn delete(database: impl AnyExecutor<'_>, table: Table, name: &str) -> Result<()> {
    let sql = format!("DELETE FROM {} WHERE name = $1", table.name());
    let deletion = sqlx::query(AssertSqlSafe(sql)).bind(name);
    deletion.execute(database).await?;
    Ok(())
}
