//! Counts of what is not done yet. Each reads one index, and none reads what is completed.

use model::InstanceState;
use sqlx::AssertSqlSafe;

use crate::{Result, Store, StoreError, instances::state_is_one_of};

impl Store {
    /// Leaves out the states that no instance is in.
    pub async fn count_by_state(
        &self,
        states: &[InstanceState],
    ) -> Result<Vec<(InstanceState, u64)>> {
        let sql = format!(
            "SELECT state, count(*) FROM instances WHERE {} GROUP BY state",
            state_is_one_of(states)
        );
        let rows: Vec<(String, i64)> = sqlx::query_as(AssertSqlSafe(sql))
            .fetch_all(&self.reads)
            .await?;
        rows.into_iter()
            .map(|(state, count)| Ok((state.parse().map_err(StoreError::damaged)?, count as u64)))
            .collect()
    }

    pub async fn count_open_rejects(&self) -> Result<u64> {
        let count = sqlx::query_scalar::<_, i64>(
            "SELECT CAST(coalesce(sum(rejected - coalesce(resolved, 0)), 0) AS BIGINT)
             FROM (SELECT instance_id, task, pass, sum(rejected) AS rejected FROM attempts
                   WHERE rejected > 0 GROUP BY instance_id, task, pass) AS counted
             LEFT JOIN inboxes USING (instance_id, task, pass) WHERE rejected > coalesce(resolved, 0)",
        );
        Ok(count.fetch_one(&self.reads).await? as u64)
    }
}
