//! Stored copies of workflow files.

use model::{Secret, Timestamp, VersionId};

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
    pub source: String,
    pub dir: String,
    pub created_at: Timestamp,
}

impl Store {
    /// Saves a version with its passwords. One that repeats the workflow's latest is not added again.
    /// Returns its id, and when it was first saved.
    pub async fn add_version(
        &self,
        version: &StoredVersion,
        passwords: &[(String, Secret)],
    ) -> Result<(VersionId, Timestamp)> {
        let mut transaction = self.writes.begin().await?;
        // The write comes first, so that SQLite waits for the lock instead of failing on it.
        sqlx::query(
            "INSERT INTO versions (workflow, origin, source, dir, created_at) SELECT $1, $2, $3, $4, $5 \
             WHERE NOT EXISTS (SELECT 1 FROM versions WHERE source = $3 AND dir = $4 \
             AND id = (SELECT max(id) FROM versions WHERE workflow = $1 AND origin = $2))",
        )
        .bind(&version.workflow)
        .bind(version.origin.as_str())
        .bind(&version.source)
        .bind(&version.dir)
        .bind(version.created_at.as_millisecond())
        .execute(&mut *transaction)
        .await?;
        let (id, created_at) = sqlx::query_as(
            "SELECT id, created_at FROM versions WHERE workflow = $1 AND origin = $2 AND source = $3 AND dir = $4 \
             ORDER BY id DESC LIMIT 1",
        ).bind(&version.workflow)
            .bind(version.origin.as_str())
            .bind(&version.source)
            .bind(&version.dir)
            .fetch_one(&mut *transaction)
            .await?;
        self.put_secrets(&mut transaction, passwords).await?;
        transaction.commit().await?;
        Ok((VersionId(id), time_from(created_at)?))
    }

    pub async fn version(&self, id: VersionId) -> Result<StoredVersion> {
        let (workflow, origin, source, dir, created_at): (String, String, String, String, i64) =
            sqlx::query_as(
                "SELECT workflow, origin, source, dir, created_at FROM versions WHERE id = $1",
            )
            .bind(id.0)
            .fetch_one(&self.reads)
            .await?;
        let origin = [Origin::Deploy, Origin::Run]
            .into_iter()
            .find(|known| known.as_str() == origin);
        Ok(StoredVersion {
            workflow,
            origin: origin.ok_or_else(|| StoreError::damaged("a version of unknown origin"))?,
            source,
            dir,
            created_at: time_from(created_at)?,
        })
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
