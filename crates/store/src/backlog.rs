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
}
