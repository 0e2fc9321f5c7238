//! The states of many instances at once, without their bodies.

use std::collections::HashMap;

use model::{InstanceId, InstanceState};
use sqlx::AssertSqlSafe;

use crate::{OwnerId, Result, Store, StoreError, instances::state_is_one_of};

impl Store {
    /// How many instances each workflow and owner has in these states, which should be live ones.
    pub async fn count_instances(
        &self,
        states: &[InstanceState],
    ) -> Result<Vec<(String, OwnerId, usize)>> {
        // The `||` keeps the planner on the few live rows, and off the whole history.
        let sql = format!(
            "SELECT workflow || '', owner, count(*) FROM instances WHERE {} GROUP BY 1, 2",
            state_is_one_of(states)
        );
        let query = sqlx::query_as(AssertSqlSafe(sql));
        let rows: Vec<(String, i64, i64)> = query.fetch_all(&self.reads).await?;
        let count = |(workflow, owner, count)| (workflow, OwnerId(owner), count as usize);
        Ok(rows.into_iter().map(count).collect())
    }

    pub async fn states_of(
        &self,
        ids: &[InstanceId],
    ) -> Result<HashMap<InstanceId, InstanceState>> {
        let list: String = ids.iter().map(|id| format!(", {}", id.0)).collect();
        let sql = format!("SELECT id, state FROM instances WHERE id IN (0{list})");
        let query = sqlx::query_as(AssertSqlSafe(sql)).persistent(false);
        let rows: Vec<(i64, String)> = query.fetch_all(&self.reads).await?;
        rows.into_iter()
            .map(|(id, state)| Ok((InstanceId(id), state.parse().map_err(StoreError::damaged)?)))
            .collect()
    }
}
