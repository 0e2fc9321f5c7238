//! Each user's preferences.

use model::Preferences;

use crate::{Result, Store, rows::json};

impl Store {
    pub async fn preferences(&self, user: &str) -> Result<Preferences> {
        let read = sqlx::query_scalar("SELECT body FROM preferences WHERE name = $1").bind(user);
        let body: Option<String> = read.fetch_optional(&self.reads).await?;
        let stored = body.map(|body| serde_json::from_str(&body)).transpose()?;
        Ok(stored.unwrap_or_default())
    }

    pub async fn set_preferences(&self, user: &str, preferences: &Preferences) -> Result<()> {
        let sql = "INSERT INTO preferences VALUES ($1, $2) \
                   ON CONFLICT (name) DO UPDATE SET body = excluded.body";
        let write = sqlx::query(sql).bind(user).bind(json(preferences));
        write.execute(&self.writes).await?;
        Ok(())
    }
}
