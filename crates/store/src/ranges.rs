//! Ranges of past dates, and how far each has got.

use model::{Date, Params, RangeId, RangeStep, Timestamp};
use serde::{Deserialize, Serialize};
use sqlx::{Any, AssertSqlSafe, any::AnyArguments, query::QueryAs};

use crate::{Result, Store, rows::json};

const MAX_ENDED_SHOWN: i64 = 20;

/// The part of a range that never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RangePlan {
    pub workflow: String,
    pub from: Date,
    pub to: Date,
    pub params: Params,
    pub steps: Vec<RangeStep>,
    pub started_by: String,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredRange {
    pub id: RangeId,
    pub plan: RangePlan,
    pub is_live: bool,
    /// How many steps have completed.
    pub done: usize,
    pub canceled_by: Option<String>,
}

type Row = (i64, i64, i64, Option<String>, String);
type Selection = QueryAs<'static, Any, Row, AnyArguments>;

fn select(condition: &'static str) -> Selection {
    sqlx::query_as(AssertSqlSafe(format!(
        "SELECT id, live, done, canceled_by, body FROM ranges WHERE {condition}"
    )))
}

impl Store {
    /// `None` if the workflow has a live range.
    pub async fn add_range(&self, plan: &RangePlan) -> Result<Option<RangeId>> {
        let id = sqlx::query_scalar(
            "INSERT INTO ranges (id, workflow, live, done, body) \
             VALUES ((SELECT coalesce(max(id), 0) + 1 FROM ranges), $1, 1, 0, $2) \
             ON CONFLICT DO NOTHING RETURNING id",
        )
        .bind(&plan.workflow)
        .bind(json(plan))
        .fetch_all(&self.writes)
        .await?;
        Ok(id.into_iter().next().map(RangeId))
    }

    pub async fn range(&self, id: RangeId) -> Result<Option<StoredRange>> {
        Ok(self.fetch_ranges(select("id = $1").bind(id.0)).await?.pop())
    }

    /// The live ones, and then the latest that have ended.
    pub async fn ranges(&self) -> Result<Vec<StoredRange>> {
        let query = select(
            "live = 1 OR id IN (SELECT id FROM ranges WHERE live = 0 ORDER BY id DESC LIMIT $1) \
             ORDER BY live DESC, id DESC",
        );
        self.fetch_ranges(query.bind(MAX_ENDED_SHOWN)).await
    }

    pub async fn live_ranges(&self) -> Result<Vec<RangeId>> {
        let query = sqlx::query_scalar("SELECT id FROM ranges WHERE live = 1");
        let ids = query.fetch_all(&self.reads).await?;
        Ok(ids.into_iter().map(RangeId).collect())
    }

    /// Does nothing if the range has got further. One that has ended stays ended.
    pub async fn move_range(&self, id: RangeId, done: usize, goes_on: bool) -> Result<()> {
        sqlx::query("UPDATE ranges SET done = $2, live = live * $3 WHERE id = $1 AND done <= $2")
            .bind(id.0)
            .bind(done as i64)
            .bind(i64::from(goes_on))
            .execute(&self.writes)
            .await?;
        Ok(())
    }

    /// Returns whether it was live.
    pub async fn cancel_range(&self, id: RangeId, by: &str) -> Result<bool> {
        let sql = "UPDATE ranges SET live = 0, canceled_by = $2 WHERE id = $1 AND live = 1";
        let update = sqlx::query(sql).bind(id.0).bind(by);
        Ok(update.execute(&self.writes).await?.rows_affected() > 0)
    }

    async fn fetch_ranges(&self, query: Selection) -> Result<Vec<StoredRange>> {
        let rows = query.fetch_all(&self.reads).await?;
        rows.into_iter()
            .map(|(id, live, done, canceled_by, body)| {
                Ok(StoredRange {
                    id: RangeId(id),
                    plan: serde_json::from_str(&body)?,
                    is_live: live == 1,
                    done: done as usize,
                    canceled_by,
                })
            })
            .collect()
    }
}
