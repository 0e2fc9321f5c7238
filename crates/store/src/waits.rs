//! What waiting tasks ask of the store.

use model::{Date, InstanceId};

use crate::{Result, Store, Stored, instances::select};

impl Store {
    /// The latest instance of the workflow that has completed for this business date.
    pub async fn completed_for(&self, workflow: &str, date: Date) -> Result<Option<InstanceId>> {
        let id = sqlx::query_scalar(
            "SELECT id FROM instances WHERE workflow = $1 AND business_date = $2 \
             AND state = 'completed' ORDER BY id + 0 DESC LIMIT 1",
        )
        .bind(workflow)
        .bind(date.to_string())
        .fetch_optional(&self.reads)
        .await?;
        Ok(id.map(InstanceId))
    }

    /// The latest instance of the workflow for this business date, in any state.
    pub async fn latest_for(&self, workflow: &str, date: Date) -> Result<Option<Stored>> {
        let query = select("workflow = $1 AND business_date = $2 ORDER BY id + 0 DESC LIMIT 1");
        let query = query.bind(workflow.to_owned()).bind(date.to_string());
        Ok(self.fetch(query).await?.pop())
    }

    /// The instances that wait for an approval, newest first.
    pub async fn asking(&self, before: Option<InstanceId>, limit: u32) -> Result<Vec<Stored>> {
        let query = select(
            "id IN (SELECT DISTINCT instance_id FROM attempts WHERE asks = 1 AND instance_id < $1 \
             ORDER BY instance_id DESC LIMIT $2)",
        );
        let before = before.map_or(i64::MAX, |id| id.0);
        self.fetch(query.bind(before).bind(i64::from(limit))).await
    }

    pub async fn count_approvals(&self) -> Result<u64> {
        let count = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM attempts WHERE asks = 1");
        Ok(count.fetch_one(&self.reads).await? as u64)
    }
}
