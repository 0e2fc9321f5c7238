//! Sessions and API tokens, by their hashes.

use model::{Role, Timestamp, TokenView};
use sqlx::{AnyConnection, AssertSqlSafe};

use crate::{Result, Store, StoreError, time_from};

/// An expired API token stays listed this long, so that its owner can see why a script stopped.
const EXPIRED_KEPT_MILLISECONDS: i64 = 30 * 24 * 60 * 60 * 1000;
const COLUMNS: &str = "id, name, owner, role, created_at, expires_at, last_used_at";

type Row = (
    Option<String>,
    String,
    Option<String>,
    String,
    Option<i64>,
    Option<i64>,
    Option<i64>,
);

#[derive(Debug, Clone, PartialEq)]
pub enum Credential {
    Session { user: String, expires_at: Timestamp },
    Token(TokenView),
}

pub enum TokenChange {
    Add {
        hash: String,
        credential: Credential,
    },
    Revoke {
        id: String,
    },
    EndSession {
        hash: String,
    },
    EndSessions {
        user: String,
        except_hash: Option<String>,
    },
    /// Sessions, API tokens and preferences, which a later user of that name must not inherit.
    RemoveAll {
        user: String,
    },
}

fn read((id, name, owner, role, created_at, expires_at, last_used_at): Row) -> Result<Credential> {
    let time = |it: Option<i64>| it.map(time_from).transpose();
    let expires_at = time(expires_at)?;
    Ok(match id {
        None => Credential::Session {
            user: name,
            expires_at: expires_at.unwrap_or(Timestamp::MIN),
        },
        Some(id) => Credential::Token(TokenView {
            id,
            name,
            owner,
            role: role.parse().map_err(StoreError::damaged)?,
            created_at: time(created_at)?,
            expires_at,
            last_used_at: time(last_used_at)?,
        }),
    })
}

impl Store {
    pub async fn credential(&self, hash: &str) -> Result<Option<Credential>> {
        let sql = format!("SELECT {COLUMNS} FROM tokens WHERE hash = $1");
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(hash);
        query
            .fetch_optional(&self.reads)
            .await?
            .map(read)
            .transpose()
    }

    /// Newest first.
    pub async fn api_tokens(&self) -> Result<Vec<TokenView>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM tokens WHERE id IS NOT NULL ORDER BY coalesce(created_at, 0) DESC, id"
        );
        let mut tokens = Vec::new();
        for row in sqlx::query_as(AssertSqlSafe(sql))
            .fetch_all(&self.reads)
            .await?
        {
            if let Credential::Token(token) = read(row)? {
                tokens.push(token);
            }
        }
        Ok(tokens)
    }

    pub async fn note_token_use(&self, hash: &str, at: Timestamp) -> Result<()> {
        let query = sqlx::query("UPDATE tokens SET last_used_at = $1 WHERE hash = $2");
        query
            .bind(at.as_millisecond())
            .bind(hash)
            .execute(&self.writes)
            .await?;
        Ok(())
    }
}

pub(crate) async fn apply(connection: &mut AnyConnection, changes: Vec<TokenChange>) -> Result<()> {
    let now = Timestamp::now().as_millisecond();
    sqlx::query("DELETE FROM tokens WHERE expires_at < $1 AND (id IS NULL OR expires_at < $2)")
        .bind(now)
        .bind(now - EXPIRED_KEPT_MILLISECONDS)
        .execute(&mut *connection)
        .await?;
    for change in changes {
        let query = match change {
            TokenChange::Add {
                hash,
                credential: Credential::Session { user, expires_at },
            } => {
                // A session has whatever role its user has.
                sqlx::query("INSERT INTO tokens (hash, name, owner, role, expires_at) VALUES ($1, $2, $2, $3, $4)")
                    .bind(hash)
                    .bind(user)
                    .bind(Role::Viewer.as_str())
                    .bind(expires_at.as_millisecond())
            }
            TokenChange::Add {
                hash,
                credential: Credential::Token(token),
            } => sqlx::query(
                "INSERT INTO tokens (hash, id, name, owner, role, created_at, expires_at) \
                 VALUES ($1, $2, $3, $4, $5, $6, $7)",
            )
            .bind(hash)
            .bind(token.id)
            .bind(token.name)
            .bind(token.owner)
            .bind(token.role.as_str())
            .bind(token.created_at.map(Timestamp::as_millisecond))
            .bind(token.expires_at.map(Timestamp::as_millisecond)),
            TokenChange::Revoke { id } => sqlx::query("DELETE FROM tokens WHERE id = $1").bind(id),
            TokenChange::EndSession { hash } => {
                sqlx::query("DELETE FROM tokens WHERE hash = $1 AND id IS NULL").bind(hash)
            }
            TokenChange::EndSessions { user, except_hash } => {
                sqlx::query("DELETE FROM tokens WHERE owner = $1 AND id IS NULL AND hash <> $2")
                    .bind(user)
                    .bind(except_hash.unwrap_or_default())
            }
            TokenChange::RemoveAll { user } => {
                sqlx::query("DELETE FROM preferences WHERE name = $1")
                    .bind(format!("user/{user}"))
                    .execute(&mut *connection)
                    .await?;
                sqlx::query("DELETE FROM tokens WHERE owner = $1").bind(user)
            }
        };
        query.execute(&mut *connection).await?;
    }
    Ok(())
}
