//! Reads and edits the directory. Edits go one at a time across processes, and each leaves a new stamp.

use std::collections::BTreeMap;

use chacha20poly1305::aead::Generate;
use model::Secret;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{AnyConnection, AnyExecutor, AssertSqlSafe};

use crate::{Directory, Result, Store, StoreError, TokenChange, tokens};

const STAMP: &str = "access_stamp";
const PROVIDER: &str = "open_id";
const TICKET: &str = "open_id/ticket";

impl Store {
    /// It differs after every edit, so what was read under it holds while it stays.
    pub async fn access_stamp(&self) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT body FROM settings WHERE name = $1");
        Ok(query.bind(STAMP).fetch_optional(&self.reads).await?)
    }

    pub async fn directory(&self) -> Result<Directory> {
        self.read_directory(&self.reads).await
    }

    /// Keeps what `edit` makes of the directory and asks of tokens, unless it fails.
    pub async fn edit_access<T>(
        &self,
        edit: impl FnOnce(&mut Directory, &mut Vec<TokenChange>) -> model::Result<T>,
    ) -> model::Result<T> {
        let begun = self.writes.begin_with(self.dialect.begin()).await;
        let mut transaction = begun.map_err(StoreError::from)?;
        // The stamp's row is the lock.
        let stamp = u64::generate().to_string();
        put(&mut transaction, "settings", STAMP, Some(stamp)).await?;
        let before = self.read_directory(&mut *transaction).await?;
        let (mut after, mut changes) = (before.clone(), Vec::new());
        let outcome = edit(&mut after, &mut changes)?;
        put_changed(&mut transaction, "users", &before.users, &after.users).await?;
        put_changed(
            &mut transaction,
            "user_groups",
            &before.groups,
            &after.groups,
        )
        .await?;
        if before.provider != after.provider {
            let sealed = after.provider.map(|it| self.seal_json(PROVIDER, &it));
            put(&mut transaction, "settings", PROVIDER, sealed.transpose()?).await?;
        }
        tokens::apply(&mut transaction, changes).await?;
        transaction.commit().await.map_err(StoreError::from)?;
        Ok(outcome)
    }

    /// Text that a browser can keep, and neither read nor forge.
    pub fn seal_ticket(&self, content: &impl Serialize) -> Result<Secret> {
        self.seal_json(TICKET, content).map(Secret::new)
    }

    pub fn open_ticket<T: DeserializeOwned>(&self, ticket: &Secret) -> Option<T> {
        serde_json::from_str(&self.key.open(TICKET, ticket.expose()).ok()?).ok()
    }

    fn seal_json(&self, purpose: &str, content: &impl Serialize) -> Result<String> {
        Ok(self.key.seal(purpose, &serde_json::to_string(content)?))
    }

    /// One statement, so that it sees one moment.
    async fn read_directory(&self, database: impl AnyExecutor<'_>) -> Result<Directory> {
        let sql = "SELECT 'user', name, body FROM users \
                   UNION ALL SELECT 'group', name, body FROM user_groups \
                   UNION ALL SELECT 'provider', name, body FROM settings WHERE name = $1";
        let rows: Vec<(String, String, String)> = sqlx::query_as(sql)
            .bind(PROVIDER)
            .fetch_all(database)
            .await?;
        let mut all = Directory::default();
        for (kind, name, body) in rows {
            match kind.as_str() {
                "user" => drop(all.users.insert(name, serde_json::from_str(&body)?)),
                "group" => drop(all.groups.insert(name, serde_json::from_str(&body)?)),
                _ => all.provider = serde_json::from_str(&self.key.open(PROVIDER, &body)?)?,
            }
        }
        Ok(all)
    }
}

async fn put_changed<T: Serialize + PartialEq>(
    connection: &mut AnyConnection,
    table: &str,
    before: &BTreeMap<String, T>,
    after: &BTreeMap<String, T>,
) -> Result<()> {
    for name in before.keys() {
        if !after.contains_key(name) {
            put(connection, table, name, None).await?;
        }
    }
    for (name, entry) in after {
        if before.get(name) != Some(entry) {
            put(connection, table, name, Some(serde_json::to_string(entry)?)).await?;
        }
    }
    Ok(())
}

/// With no `body`, the row is deleted.
async fn put(
    connection: &mut AnyConnection,
    table: &str,
    name: &str,
    body: Option<String>,
) -> Result<()> {
    let query = match body {
        Some(body) => {
            let sql = format!(
                "INSERT INTO {table} (name, body) VALUES ($1, $2) \
                 ON CONFLICT (name) DO UPDATE SET body = excluded.body"
            );
            sqlx::query(AssertSqlSafe(sql)).bind(name).bind(body)
        }
        None => sqlx::query(AssertSqlSafe(format!(
            "DELETE FROM {table} WHERE name = $1"
        )))
        .bind(name),
    };
    query.execute(connection).await?;
    Ok(())
}
