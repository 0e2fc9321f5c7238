//! The captures that may have left something at a source.

use std::path::PathBuf;

use model::{EventView, InstanceId, Mapping, Params, Secret, TlsOptions};
use serde::{Deserialize, Serialize};

use crate::{Letter, Result, Store};

/// All that it takes to find a capture again, whatever becomes of its workflow and connections.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegisteredCapture {
    pub id: String,
    /// It grows with each attempt of any capture.
    pub stamp: i64,
    pub workflow: String,
    pub task: String,
    /// Those of the latest attempt.
    pub instance: InstanceId,
    pub params: Params,
    pub scope: String,
    pub dir: PathBuf,
    pub mapping: Mapping<KnownDatabase>,
    /// One for each pair of addresses at which it may have created something. The id stays the
    /// same when a database moves to another server.
    pub footholds: Vec<Mapping<KnownDatabase>>,
    /// The alert of its held log has been raised, and the log has not fallen since.
    #[serde(skip)]
    pub is_over_limit: bool,
}

/// A database as an attempt reached it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownDatabase {
    /// `None` where the workflow gave a url.
    pub connection: Option<String>,
    pub url: String,
    pub password: Option<Secret>,
    pub tls: TlsOptions,
    pub client_key: Option<Secret>,
}

fn purpose(id: &str) -> String {
    format!("captures/{id}")
}

impl Store {
    pub async fn register_capture(&self, capture: &RegisteredCapture) -> Result<()> {
        let body = serde_json::to_string(capture)?;
        sqlx::query(
            "INSERT INTO captures (id, stamp, sealed) VALUES ($1, $2, $3)
             ON CONFLICT (id) DO UPDATE SET stamp = excluded.stamp, sealed = excluded.sealed",
        )
        .bind(capture.id.as_str())
        .bind(capture.stamp)
        .bind(self.key.seal(&purpose(&capture.id), &body))
        .execute(&self.writes)
        .await?;
        Ok(())
    }

    /// The one that started last is last.
    pub async fn captures(&self) -> Result<Vec<RegisteredCapture>> {
        let rows: Vec<(String, i64, String)> =
            sqlx::query_as("SELECT id, is_over_limit, sealed FROM captures ORDER BY stamp")
                .fetch_all(&self.reads)
                .await?;
        let open = |(id, is_over_limit, sealed): (String, i64, String)| {
            Ok(RegisteredCapture {
                is_over_limit: is_over_limit != 0,
                ..serde_json::from_str(&self.key.open(&purpose(&id), &sealed)?)?
            })
        };
        rows.into_iter().map(open).collect()
    }

    /// It stays if an attempt has registered it since it was read, as that may have made a new slot.
    pub async fn forget_capture(&self, capture: &RegisteredCapture) -> Result<()> {
        sqlx::query("DELETE FROM captures WHERE id = $1 AND stamp = $2")
            .bind(capture.id.as_str())
            .bind(capture.stamp)
            .execute(&self.writes)
            .await?;
        Ok(())
    }

    /// Turns `is_over_limit` round, with its event, which is saved under `key`, and its alerts.
    /// Returns false, and saves nothing, if another process has done that first.
    pub async fn cross_log_limit(
        &self,
        capture: &RegisteredCapture,
        key: i64,
        event: &EventView,
        alerts: &[(i64, Letter)],
    ) -> Result<bool> {
        let mut transaction = self.writes.begin().await?;
        let sql = "UPDATE captures SET is_over_limit = 1 - is_over_limit WHERE id = $1 AND is_over_limit = $2";
        let turned = sqlx::query(sql)
            .bind(capture.id.as_str())
            .bind(i64::from(capture.is_over_limit))
            .execute(&mut *transaction)
            .await?;
        if turned.rows_affected() == 0 {
            return Ok(false);
        }
        self.insert_events(
            &mut transaction,
            Some(capture.instance),
            &[(key, event.clone())],
        )
        .await?;
        self.insert_mails(&mut transaction, Some(capture.instance), alerts)
            .await?;
        transaction.commit().await?;
        Ok(true)
    }
}
