//! Stored copies of workflow files, and of the files that they carry.

use model::{FileStamp, Timestamp, VersionId};
use sqlx::{Any, AnyConnection, AssertSqlSafe, any::AnyArguments, query::QueryAs};

use crate::{NewVersion, Result, Store, StoreError, time_from};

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
    /// By path.
    pub files: Vec<FileStamp>,
    pub deployed_by: String,
    pub created_at: Timestamp,
}

type Row = (
    i64,
    String,
    String,
    i64,
    String,
    String,
    String,
    String,
    i64,
);

fn select(condition: &'static str) -> QueryAs<'static, Any, Row, AnyArguments> {
    let columns = "id, workflow, origin, number, source, dir, files, deployed_by, created_at";
    sqlx::query_as(AssertSqlSafe(format!(
        "SELECT {columns} FROM versions WHERE {condition}"
    )))
}

fn decode(
    (id, workflow, origin, number, source, dir, files, deployed_by, created_at): Row,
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
        files: serde_json::from_str(&files)?,
        deployed_by,
        created_at: time_from(created_at)?,
    };
    Ok((VersionId(id), version))
}

fn file_purpose(file: &FileStamp) -> String {
    format!("file {}", file.sha256)
}

impl Store {
    /// One that repeats the workflow's latest is not added again. The store chooses its number,
    /// and returns it as it is stored.
    pub(crate) async fn add_version(
        &self,
        connection: &mut AnyConnection,
        new: &NewVersion,
    ) -> Result<(VersionId, StoredVersion)> {
        let version = &new.version;
        let files = serde_json::to_string(&version.files)?;
        // The write comes first, so that SQLite waits for the lock instead of failing on it.
        sqlx::query(
            "WITH latest AS (SELECT * FROM versions WHERE workflow = $1 AND origin = $2 ORDER BY id DESC LIMIT 1) \
             INSERT INTO versions (workflow, origin, number, source, dir, files, deployed_by, created_at) \
             SELECT $1, $2, coalesce((SELECT number FROM latest), 0) + 1, $3, $4, $5, $6, $7 \
             WHERE NOT EXISTS (SELECT 1 FROM latest WHERE source = $3 AND dir = $4 AND files = $5 AND id > $8)",
        )
        .bind(&version.workflow)
        .bind(version.origin.as_str())
        .bind(&version.source)
        .bind(&version.dir)
        .bind(&files)
        .bind(&version.deployed_by)
        .bind(version.created_at.as_millisecond())
        .bind(new.retired_through.map_or(0, |id| id.0))
        .execute(&mut *connection)
        .await?;
        let row = select(
            "workflow = $1 AND origin = $2 AND source = $3 AND dir = $4 AND files = $5 ORDER BY id DESC LIMIT 1",
        )
        .bind(&version.workflow)
        .bind(version.origin.as_str())
        .bind(&version.source)
        .bind(&version.dir)
        .bind(&files)
        .fetch_one(&mut *connection)
        .await?;
        for (file, contents) in version.files.iter().zip(&new.contents) {
            self.add_file(connection, file, contents).await?;
        }
        self.put_secrets(connection, &new.passwords).await?;
        decode(row)
    }

    /// A script may hold a password, so it is sealed. Versions that share it share one copy.
    async fn add_file(
        &self,
        connection: &mut AnyConnection,
        file: &FileStamp,
        contents: &[u8],
    ) -> Result<()> {
        let known = sqlx::query("SELECT 1 FROM file_contents WHERE sha256 = $1").bind(&file.sha256);
        if known.fetch_optional(&mut *connection).await?.is_none() {
            sqlx::query("INSERT INTO file_contents VALUES ($1, $2) ON CONFLICT DO NOTHING")
                .bind(&file.sha256)
                .bind(self.key.seal(&file_purpose(file), contents))
                .execute(connection)
                .await?;
        }
        Ok(())
    }

    pub async fn file_contents(&self, file: &FileStamp) -> Result<Vec<u8>> {
        let sealed: String =
            sqlx::query_scalar("SELECT sealed FROM file_contents WHERE sha256 = $1")
                .bind(&file.sha256)
                .fetch_one(&self.reads)
                .await?;
        self.key.open_bytes(&file_purpose(file), &sealed)
    }

    pub async fn version(&self, id: VersionId) -> Result<StoredVersion> {
        Ok(decode(select("id = $1").bind(id.0).fetch_one(&self.reads).await?)?.1)
    }

    /// The workflow's deployed versions up to `last`, newest first.
    pub async fn versions(
        &self,
        workflow: &str,
        last: u32,
        limit: u32,
    ) -> Result<Vec<(VersionId, StoredVersion)>> {
        let rows =
            select("workflow = $1 AND origin = $2 AND number <= $3 ORDER BY id DESC LIMIT $4")
                .bind(workflow.replace('\0', " "))
                .bind(Origin::Deploy.as_str())
                .bind(i64::from(last))
                .bind(i64::from(limit))
                .fetch_all(&self.reads)
                .await?;
        rows.into_iter().map(decode).collect()
    }

    /// Each deployed workflow with its current version.
    pub async fn deployed(&self) -> Result<Vec<(String, VersionId)>> {
        let rows: Vec<(String, i64)> = sqlx::query_as(
            "SELECT workflow, max(id) FROM versions WHERE origin = $1 \
             AND workflow NOT IN (SELECT name FROM workflows WHERE deleted = 1) GROUP BY workflow",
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
