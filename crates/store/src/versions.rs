//! Stored copies of workflow files.

use model::{Secret, Timestamp, VersionId};
use sqlx::{Any, AssertSqlSafe, any::AnyArguments, query::QueryAs};

use crate::{Result, Store, StoreError, time_from};

/// `run` keeps its files and passwords apart, so that trying a file never changes what is deployed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Deploy,
    Run,
}

impl Origin {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deploy => "deploy",
            Self::Run => "run",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredVersion {
    pub workflow: String,
    pub origin: Origin,
    /// Counts from 1 for each workflow and origin.
    pub number: u32,
    pub source: String,
    pub dir: String,
    pub created_at: Timestamp,
}

type Row = (i64, String, String, i64, String, String, i64);

fn select(condition: &'static str) -> QueryAs<'static, Any, Row, AnyArguments> {
    let columns = "id, workflow, origin, number, source, dir, created_at";
    sqlx::query_as(AssertSqlSafe(format!(
        "SELECT {columns} FROM versions WHERE {condition}"
    )))
}

fn decode(
    (id, workflow, origin, number, source, dir, created_at): Row,
) -> Result<(VersionId, StoredVersion)> {
    let origin = [Origin::Deploy, Origin::Run]
        .into_iter()
        .find(|known| known.as_str() == origin);
    let version = StoredVersion {
        workflow,
        origin: origin.ok_or_else(|| StoreError::damaged("a version of unknown origin"))?,
        number: number.try_into().map_err(StoreError::damaged)?,
        source,
        dir,
        created_at: time_from(created_at)?,
    };
    Ok((VersionId(id), version))
}

impl Store {
    /// Saves a version with its passwords. One that repeats the workflow's latest is not added again.
    /// The store chooses its number, and returns it as it is stored.
    pub async fn add_version(
        &self,
        version: &StoredVersion,
        passwords: &[(String, Secret)],
    ) -> Result<(VersionId, StoredVersion)> {
        let mut transaction = self.writes.begin().await?;
        // The write comes first, so that SQLite waits for the lock instead of failing on it.
        sqlx::query(
            "WITH latest AS (SELECT * FROM versions WHERE workflow = $1 AND origin = $2 ORDER BY id DESC LIMIT 1) \
             INSERT INTO versions (workflow, origin, number, source, dir, created_at) \
             SELECT $1, $2, coalesce((SELECT number FROM latest), 0) + 1, $3, $4, $5 \
             WHERE NOT EXISTS (SELECT 1 FROM latest WHERE source = $3 AND dir = $4)",
        )
        .bind(&version.workflow)
        .bind(version.origin.as_str())
        .bind(&version.source)
        .bind(&version.dir)
        .bind(version.created_at.as_millisecond())
        .execute(&mut *transaction)
        .await?;
        let row = select(
            "workflow = $1 AND origin = $2 AND source = $3 AND dir = $4 ORDER BY id DESC LIMIT 1",
        )
        .bind(&version.workflow)
        .bind(version.origin.as_str())
        .bind(&version.source)
        .bind(&version.dir)
        .fetch_one(&mut *transaction)
        .await?;
        self.put_secrets(&mut transaction, passwords).await?;
        transaction.commit().await?;
        decode(row)
    }

    pub async fn version(&self, id: VersionId) -> Result<StoredVersion> {
        Ok(decode(select("id = $1").bind(id.0).fetch_one(&self.reads).await?)?.1)
    }

    /// Each deployed workflow with its current version.
    pub async fn deployed(&self) -> Result<Vec<(String, VersionId)>> {
        let rows: Vec<(String, i64)> = sqlx::query_as(
            "SELECT workflow, max(id) FROM versions WHERE origin = $1 GROUP BY workflow",
        )
        .bind(Origin::Deploy.as_str())
        .fetch_all(&self.reads)
        .await?;
        Ok(rows
            .into_iter()
            .map(|(name, id)| (name, VersionId(id)))
            .collect())
    }
}
