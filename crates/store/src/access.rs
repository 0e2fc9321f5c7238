//! Users, and the hashes of their sessions and tokens.

use model::{Caller, Role, Timestamp};

use crate::{Result, Store, StoreError, time_from};

impl Store {
    /// Returns the user's role and password hash.
    pub async fn user(&self, name: &str) -> Result<Option<(Role, String)>> {
        let row: Option<(String, String)> =
            sqlx::query_as("SELECT role, password_hash FROM users WHERE name = $1")
                .bind(name)
                .fetch_optional(&self.reads)
                .await?;
        row.map(|(role, hash)| Ok((role.parse().map_err(StoreError::damaged)?, hash)))
            .transpose()
    }

    pub async fn set_user(&self, name: &str, role: Role, password_hash: &str) -> Result<()> {
        sqlx::query(
            "INSERT INTO users VALUES ($1, $2, $3) \
             ON CONFLICT (name) DO UPDATE SET role = excluded.role, password_hash = excluded.password_hash",
        )
        .bind(name)
        .bind(role.as_str())
        .bind(password_hash)
        .execute(&self.writes)
        .await?;
        Ok(())
    }

    pub async fn add_token(
        &self,
        hash: &str,
        caller: &Caller,
        expires_at: Option<Timestamp>,
    ) -> Result<()> {
        sqlx::query("INSERT INTO tokens VALUES ($1, $2, $3, $4)")
            .bind(hash)
            .bind(&caller.name)
            .bind(caller.role.as_str())
            .bind(expires_at.map(Timestamp::as_millisecond))
            .execute(&self.writes)
            .await?;
        Ok(())
    }

    /// Returns whom the token stands for, and when it expires.
    pub async fn token(&self, hash: &str) -> Result<Option<(Caller, Option<Timestamp>)>> {
        let row: Option<(String, String, Option<i64>)> =
            sqlx::query_as("SELECT name, role, expires_at FROM tokens WHERE hash = $1")
                .bind(hash)
                .fetch_optional(&self.reads)
                .await?;
        row.map(|(name, role, expires_at)| {
            let role = role.parse().map_err(StoreError::damaged)?;
            Ok((
                Caller {
                    role,
                    ..Caller::local(name)
                },
                expires_at.map(time_from).transpose()?,
            ))
        })
        .transpose()
    }

    /// Only a session has an end, so an API token is left alone.
    pub async fn end_session(&self, hash: &str) -> Result<()> {
        let sql = "DELETE FROM tokens WHERE hash = $1 AND expires_at IS NOT NULL";
        sqlx::query(sql).bind(hash).execute(&self.writes).await?;
        Ok(())
    }

    pub async fn remove_expired_tokens(&self, now: Timestamp) -> Result<()> {
        let sql = "DELETE FROM tokens WHERE expires_at < $1";
        sqlx::query(sql)
            .bind(now.as_millisecond())
            .execute(&self.writes)
            .await?;
        Ok(())
    }
}
