//! The domain's settings.

use chacha20poly1305::aead::Generate;
use model::{Secret, ServiceName};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sqlx::AnyPool;

use crate::{Key, Result, Store};

#[derive(Debug, Clone, Copy)]
pub enum Setting {
    Recovery,
    /// What connections have in place of `Recovery`.
    Overrides,
    Smtp,
    Queues,
    /// Each has a row of its own, so that two nodes cannot undo each other's switch.
    Service(ServiceName),
    /// The passwords and secrets that imports came without.
    Awaited,
    Holds,
    Retention,
    /// The last cleaning's result.
    Cleaning,
    /// The statistics have no sums by hour from before this one.
    FirstHour,
    /// The names of the nodes that start no task.
    Drained,
    /// The last server's address, for the links in mail that `run` sends.
    PublicUrl,
}

impl Setting {
    fn name(self) -> &'static str {
        match self {
            Self::Recovery => "recovery",
            Self::Overrides => "overrides",
            Self::Smtp => "smtp",
            Self::Queues => "queues",
            Self::Service(name) => name.as_str(),
            Self::Awaited => "awaited",
            Self::Holds => "holds",
            Self::Retention => "retention",
            Self::Cleaning => "cleaning",
            Self::FirstHour => "first_hour",
            Self::Drained => "drained",
            Self::PublicUrl => "public_url",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Identity {
    domain: String,
    /// The domain's name, sealed, so that a wrong key is found before it is needed.
    proof: String,
}

/// Returns the domain's name, which the first process to open the store makes up.
pub(crate) async fn identify(pool: &AnyPool, key: &Key) -> Result<String> {
    let domain = format!("{:016x}", u64::generate());
    let fresh = Identity {
        proof: key.seal("identity", &domain),
        domain,
    };
    sqlx::query("INSERT INTO settings VALUES ('identity', $1) ON CONFLICT DO NOTHING")
        .bind(serde_json::to_string(&fresh)?)
        .execute(pool)
        .await?;
    let body = identity(&mut *pool.acquire().await?).await?;
    prove(&body.unwrap_or_default(), key)
}

/// The record of it, as it is stored.
pub(crate) async fn identity(connection: &mut sqlx::AnyConnection) -> Result<Option<String>> {
    let query = sqlx::query_scalar("SELECT body FROM settings WHERE name = 'identity'");
    Ok(query.fetch_optional(connection).await?)
}

/// Returns the domain's name, if this is its key.
pub(crate) fn prove(identity: &str, key: &Key) -> Result<String> {
    key.open(
        "identity",
        &serde_json::from_str::<Identity>(identity)?.proof,
    )
}

pub(crate) fn domain_in(identity: &str) -> Result<String> {
    Ok(serde_json::from_str::<Identity>(identity)?.domain)
}

impl crate::Location {
    /// Whether a store is there, and so has a key already. It creates nothing.
    pub async fn is_set_up(&self) -> Result<bool> {
        let sql = match &self.file {
            Some(file) if !file.exists() => return Ok(false),
            Some(_) => "SELECT count(*) FROM sqlite_master WHERE name = 'settings'",
            None => "SELECT count(to_regclass('reprise.settings'))",
        };
        let mut connection = self.connect_alone().await?;
        let tables: i64 = sqlx::query_scalar(sql).fetch_one(&mut connection).await?;
        let is_set_up = tables > 0 && identity(&mut connection).await?.is_some();
        sqlx::Connection::close(connection).await?;
        Ok(is_set_up)
    }
}

pub(crate) async fn put_setting(
    transaction: &mut sqlx::AnyConnection,
    setting: Setting,
    body: &str,
) -> Result<()> {
    sqlx::query("INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET body = excluded.body")
        .bind(setting.name())
        .bind(body)
        .execute(transaction)
        .await?;
    Ok(())
}

impl Store {
    pub async fn setting<T: DeserializeOwned>(&self, setting: Setting) -> Result<Option<T>> {
        let body: Option<String> = sqlx::query_scalar("SELECT body FROM settings WHERE name = $1")
            .bind(setting.name())
            .fetch_optional(&self.reads)
            .await?;
        Ok(body.map(|body| serde_json::from_str(&body)).transpose()?)
    }

    /// Saves a setting together with the secrets that belong to it.
    pub async fn set_setting(
        &self,
        setting: Setting,
        value: &impl Serialize,
        secrets: &[(String, Secret)],
    ) -> Result<()> {
        let body = serde_json::to_string(value)?;
        let mut transaction = self.writes.begin().await?;
        put_setting(&mut transaction, setting, &body).await?;
        self.put_secrets(&mut transaction, secrets).await?;
        Ok(transaction.commit().await?)
    }
}
