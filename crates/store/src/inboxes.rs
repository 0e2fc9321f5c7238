//! Which mappings have rejects, and how many of them have been dealt with.

use model::{InboxSummary, InstanceId};

use crate::{Result, Store};

impl Store {
    /// Newest first, with all the inboxes of at most `instances` instances.
    pub async fn inboxes(
        &self,
        open_only: bool,
        before: Option<InstanceId>,
        instances: u32,
    ) -> Result<Vec<InboxSummary>> {
        let rows: Vec<(i64, String, String, i64, i64, i64)> = sqlx::query_as(
            "WITH counted AS (
                SELECT instance_id, task, pass, CAST(sum(rejected) AS BIGINT) AS rejected FROM attempts
                WHERE rejected > 0 AND instance_id < $1 GROUP BY instance_id, task, pass),
             wanted AS (
                SELECT counted.*, coalesce(resolved, 0) AS resolved
                FROM counted LEFT JOIN inboxes USING (instance_id, task, pass)
                WHERE $2 = 0 OR rejected > coalesce(resolved, 0))
             SELECT instance_id, workflow, task, pass, rejected, resolved
             FROM wanted JOIN instances ON id = instance_id
             WHERE instance_id IN (SELECT DISTINCT instance_id FROM wanted ORDER BY instance_id DESC LIMIT $3)
             ORDER BY instance_id DESC, task, pass",
        )
        .bind(before.map_or(i64::MAX, |id| id.0))
        .bind(i64::from(open_only))
        .bind(i64::from(instances))
        .fetch_all(&self.reads)
        .await?;
        let summaries =
            rows.into_iter().map(
                |(id, workflow, task, pass, rejected, resolved)| InboxSummary {
                    instance: InstanceId(id),
                    workflow,
                    task,
                    pass: pass as u32,
                    rejected: rejected as u64,
                    open: (rejected - resolved).max(0) as u64,
                },
            );
        Ok(summaries.collect())
    }

    /// Returns whether that is news. A resolved reject never opens again, so the count only grows.
    pub async fn set_resolved(
        &self,
        id: InstanceId,
        task: &str,
        pass: u32,
        resolved: u64,
    ) -> Result<bool> {
        let saved = sqlx::query(
            "INSERT INTO inboxes VALUES ($1, $2, $3, $4) ON CONFLICT (instance_id, task, pass)
             DO UPDATE SET resolved = excluded.resolved WHERE inboxes.resolved < excluded.resolved",
        )
        .bind(id.0)
        .bind(task)
        .bind(i64::from(pass))
        .bind(resolved as i64)
        .execute(&self.writes)
        .await?;
        Ok(saved.rows_affected() > 0)
    }
}
