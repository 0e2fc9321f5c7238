//! Searches for text, and orders that no index serves, within a window of the instances that match.

use model::{InstanceId, InstanceSort, ListCursor};
use sqlx::AssertSqlSafe;

use crate::{Result, Search, Store};

/// The first `limit` instances that a search finds by its indexes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub count: u64,
    pub oldest: InstanceId,
    pub newest: InstanceId,
}

/// The longest part of `text` that JSON writes as it is, and that both databases fold alike.
fn pattern(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " -.:/".contains(it);
    let longest = text.split(|it| !is_plain(it)).max_by_key(|it| it.len());
    format!("%{}%", longest.unwrap_or_default().to_ascii_lowercase())
}

impl Store {
    /// `None` if nothing matches.
    pub async fn window(&self, search: &Search<'_>) -> Result<Option<Window>> {
        let ids = search.ids();
        let sql = format!("SELECT count(*), min(id), max(id) FROM ({ids}) AS seen");
        let query = search.bind(sqlx::query_as(AssertSqlSafe(sql)));
        let (count, oldest, newest): (i64, Option<i64>, Option<i64>) =
            query.fetch_one(&self.reads).await?;
        Ok(oldest.zip(newest).map(|(oldest, newest)| Window {
            count: count.unsigned_abs(),
            oldest: InstanceId(oldest),
            newest: InstanceId(newest),
        }))
    }

    /// The window's next instances in the filter's order, each with what it is sorted by.
    ///
    /// With `text`, they are those that may hold it: the caller must look at each.
    pub async fn in_window(
        &self,
        search: &Search<'_>,
        text: Option<&str>,
        after: Option<&ListCursor>,
        limit: u32,
    ) -> Result<Vec<(InstanceId, String)>> {
        use InstanceSort::*;
        let sort = search.filter.sort;
        let (key, last) = match sort {
            Newest | Oldest => ("id + 0", "$14"),
            Longest | Shortest => ("took", "$15"),
            Workflow | WorkflowReversed => ("workflow || ''", "$16"),
            State | StateReversed => ("state || ''", "$16"),
        };
        let (direction, beyond) = match sort.is_descending() {
            true => ("DESC", "<"),
            false => ("ASC", ">"),
        };
        let mut terms = String::new();
        if after.is_some() {
            terms += &format!(" AND ({key} {beyond} {last} OR ({key} = {last} AND id + 0 < $14))");
        }
        if text.is_some() {
            let holds = |column: &str| self.dialect.is_like(column, "$17");
            // Only an instance with a trouble has errors, and a sealed attempt may hold anything.
            terms += &format!(
                " AND ({} OR (SELECT 1 FROM troubles JOIN attempts ON instance_id = troubles.id \
                 WHERE troubles.id = instances.id AND ({} OR attempts.body NOT LIKE '{{%') LIMIT 1) = 1)",
                holds("instances.body"),
                holds("attempts.body"),
            );
        }
        let sql = format!(
            "SELECT id, CAST({key} AS TEXT) AS sorted_by FROM instances WHERE {}{terms} \
             ORDER BY {key} {direction}, id + 0 DESC LIMIT $18",
            self.dialect.is_among("id", &search.ids())
        );
        let last_key = after.and_then(|it| it.place.clone()).map(|(_, key)| key);
        let last_key = last_key.unwrap_or_default();
        let rows: Vec<(i64, String)> = search
            .bind(sqlx::query_as(AssertSqlSafe(sql)))
            .bind(after.map_or(0, |it| it.id.0))
            .bind(last_key.parse::<i64>().unwrap_or_default())
            .bind(last_key)
            .bind(pattern(text.unwrap_or_default()))
            .bind(i64::from(limit))
            .fetch_all(&self.reads)
            .await?;
        let row = |(id, key)| (InstanceId(id), key);
        Ok(rows.into_iter().map(row).collect())
    }
}
