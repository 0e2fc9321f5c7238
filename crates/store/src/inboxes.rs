//! Which mappings have rejects, and how many of them have been dealt with.

use model::{InboxSummary, InstanceId};
use sqlx::AssertSqlSafe;

use crate::{Result, Store};

/// Of the inbox that a row of `attempts` belongs to.
const REJECTED: &str = "(SELECT sum(rejected) FROM attempts AS same WHERE same.instance_id = attempts.instance_id \
    AND same.task = attempts.task AND same.pass = attempts.pass)";
const RESOLVED: &str = "coalesce((SELECT resolved FROM inboxes WHERE inboxes.instance_id = attempts.instance_id \
    AND inboxes.task = attempts.task AND inboxes.pass = attempts.pass), 0)";

impl Store {
    /// Newest first, with all the inboxes of at most `instances` instances.
    pub async fn inboxes(
        &self,
        open_only: bool,
        before: Option<InstanceId>,
        instances: u32,
    ) -> Result<Vec<InboxSummary>> {
        // The index on `settled` has only the open ones, and now and then one that is open no more.
        let candidates = match open_only {
            true => format!("rejected > settled AND {REJECTED} > {RESOLVED}"),
            false => "rejected > 0".to_owned(),
        };
        let page = self.dialect.is_among(
            "instance_id",
            &format!(
                "SELECT DISTINCT instance_id FROM attempts WHERE {candidates} AND instance_id < $1 \
             ORDER BY instance_id DESC LIMIT $3"
            ),
        );
        let rows: Vec<(i64, String, String, i64, i64, i64)> = sqlx::query_as(AssertSqlSafe(format!(
            "SELECT instance_id, (SELECT workflow FROM instances WHERE id = instance_id), task, pass, \
             CAST(sum(rejected) AS BIGINT), {RESOLVED} FROM attempts WHERE rejected > 0 AND {page} \
             GROUP BY instance_id, task, pass HAVING $2 = 0 OR sum(rejected) > {RESOLVED} \
             ORDER BY instance_id DESC, task, pass"
        )))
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

    /// Reads only the inboxes that are not settled, however many there have been.
    pub async fn count_open_rejects(&self) -> Result<u64> {
        let sql = format!(
            "SELECT CAST(coalesce(sum(unresolved), 0) AS BIGINT) FROM (SELECT {REJECTED} - {RESOLVED} AS unresolved \
             FROM (SELECT DISTINCT instance_id, task, pass FROM attempts WHERE rejected > settled) AS attempts) \
             AS counted WHERE unresolved > 0"
        );
        let count = sqlx::query_scalar::<_, i64>(AssertSqlSafe(sql));
        Ok(count.fetch_one(&self.reads).await? as u64)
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
        let settle = format!(
            "UPDATE attempts SET settled = rejected \
             WHERE instance_id = $1 AND rejected > settled AND {REJECTED} <= {RESOLVED}"
        );
        let settle = sqlx::query(AssertSqlSafe(settle)).bind(id.0);
        settle.execute(&self.writes).await?;
        Ok(saved.rows_affected() > 0)
    }
}
