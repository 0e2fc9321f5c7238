//! Changes to what is deployed, each in one transaction.

use std::collections::BTreeMap;

use model::{Deleted, Disabled, Secret, VersionId};
use serde::{Deserialize, Serialize};

use crate::{Result, Store, StoredVersion};

/// What is known of a workflow apart from its versions.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub came_from: Option<String>,
    /// `None` until a deploy or a person places it.
    pub folder: Option<String>,
    pub disabled: Option<Disabled>,
    pub deleted: Option<Deleted>,
    /// The version that its last delete found. No instance of it, or of one before, runs again.
    pub retired_through: Option<VersionId>,
}

pub struct NewVersion {
    pub version: StoredVersion,
    /// One for each of its files.
    pub contents: Vec<Vec<u8>>,
    pub passwords: Vec<(String, Secret)>,
    /// A retired version is never taken for this one, however alike they are.
    pub retired_through: Option<VersionId>,
}

#[derive(Default)]
pub struct Release {
    pub versions: Vec<NewVersion>,
    pub standings: BTreeMap<String, Standing>,
    /// Pauses the schedules that the versions define.
    pub paused: bool,
    pub imported: crate::Imported,
}

impl Store {
    /// Returns the versions as they are stored. `after_version` is called inside the transaction.
    pub async fn apply_release(
        &self,
        release: &Release,
        after_version: fn(),
    ) -> Result<Vec<(VersionId, StoredVersion)>> {
        let mut transaction = self.writes.begin().await?;
        for (name, standing) in &release.standings {
            sqlx::query(
                "INSERT INTO workflows VALUES ($1, $2, $3) \
                 ON CONFLICT (name) DO UPDATE SET deleted = excluded.deleted, body = excluded.body",
            )
            .bind(name)
            .bind(i64::from(standing.deleted.is_some()))
            .bind(serde_json::to_string(standing)?)
            .execute(&mut *transaction)
            .await?;
            if standing.deleted.is_some() {
                crate::schedules::forget_schedules(&mut transaction, name).await?;
            }
        }
        self.put_imported(&mut transaction, &release.imported)
            .await?;
        let mut stored = Vec::new();
        for new in &release.versions {
            stored.push(self.add_version(&mut transaction, new).await?);
            if release.paused {
                let (name, by) = (&new.version.workflow, &new.version.deployed_by);
                crate::schedules::pause_file_schedule(&mut transaction, name, by).await?;
            }
            after_version();
        }
        transaction.commit().await?;
        Ok(stored)
    }

    pub async fn standings(&self) -> Result<BTreeMap<String, Standing>> {
        let rows: Vec<(String, String)> = sqlx::query_as("SELECT name, body FROM workflows")
            .fetch_all(&self.reads)
            .await?;
        let decode = |(name, body): (String, String)| Ok((name, serde_json::from_str(&body)?));
        rows.into_iter().map(decode).collect()
    }
}
