//! Sums by hour and by day, so that no figure needs a look at the instances.
//!
//! The writer notes what there is to count, in the transaction that saves it. A background duty then
//! moves those notes into `tallies`.

mod alerts;
mod counting;
mod ledger;
pub(crate) mod notes;

use model::{Measure, Period};
use sqlx::AssertSqlSafe;

pub(crate) use self::alerts::IS_UNCOUNTED;
pub use self::{alerts::AlertRecord, counting::Counted};
use crate::{Result, Store};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Total {
    /// Its place among the period's steps, where they are told apart.
    pub step: usize,
    pub subject: String,
    pub detail: String,
    pub count: u64,
    /// Milliseconds.
    pub amount: u64,
}

/// The sums of one measure for one workflow.
#[derive(Default)]
pub struct Series {
    measure: String,
    workflow: String,
}

impl Store {
    /// Removes the sums by hour from before `first_hour`, of the series that follows `after`.
    /// Gives that series, if there is one.
    pub async fn remove_hours(&self, after: &Series, first_hour: i64) -> Result<Option<Series>> {
        // No span is as long, so the index leads straight past the whole of `after`.
        let next = "SELECT measure, workflow FROM tallies WHERE (measure, workflow, span) > ($1, $2, 25) \
                    ORDER BY measure, workflow, span LIMIT 1";
        let next = sqlx::query_as(next)
            .bind(&after.measure)
            .bind(&after.workflow);
        let Some((measure, workflow)) = next.fetch_optional(&self.reads).await? else {
            return Ok(None);
        };
        let series = Series { measure, workflow };
        sqlx::query(
            "DELETE FROM tallies WHERE measure = $1 AND workflow = $2 AND span = 1 AND hour < $3",
        )
        .bind(&series.measure)
        .bind(&series.workflow)
        .bind(first_hour)
        .execute(&self.writes)
        .await?;
        Ok(Some(series))
    }

    /// One for each subject and detail.
    pub async fn totals(
        &self,
        measure: Measure,
        period: &Period,
        workflow: Option<&str>,
    ) -> Result<Vec<Total>> {
        let whole = Period {
            step: period.hours.end - period.hours.start,
            ..period.clone()
        };
        self.totals_by_step(measure, &whole, workflow).await
    }

    pub async fn totals_by_step(
        &self,
        measure: Measure,
        period: &Period,
        workflow: Option<&str>,
    ) -> Result<Vec<Total>> {
        // With constants, PostgreSQL sees how few rows it needs.
        let sql = format!(
            "SELECT (hour - $2) / $4, subject, detail, CAST(sum(count) AS BIGINT), CAST(sum(amount) AS BIGINT) \
             FROM tallies WHERE measure = '{measure}' AND workflow = $1 AND span = {} AND hour >= $2 AND hour < $3 \
             GROUP BY 1, 2, 3 HAVING sum(count) > 0 ORDER BY 1, 2, 3",
            period.span
        );
        let rows: Vec<(i64, String, String, i64, i64)> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(workflow.unwrap_or_default())
            .bind(period.hours.start)
            .bind(period.hours.end)
            .bind(period.step)
            .fetch_all(&self.reads)
            .await?;
        let total = |(step, subject, detail, count, amount): (i64, _, _, i64, i64)| Total {
            step: step as usize,
            subject,
            detail,
            count: count.unsigned_abs(),
            amount: amount.max(0).unsigned_abs(),
        };
        Ok(rows.into_iter().map(total).collect())
    }
}
