//! Removes what is past its retention. Every step is small, and safe on several nodes at once.

use std::collections::HashSet;

use model::{InstanceId, InstanceState, Timestamp, VersionId};
use sqlx::AssertSqlSafe;

use crate::{
    Origin, Result, Store, Stored,
    instances::{select, state_is_one_of},
    statistics::IS_UNCOUNTED,
};

/// The tables whose rows go with their instance, each with an indexed column for its id.
const PARTS: &[(&str, &str)] = &[
    ("attempts", "instance_id"),
    ("events", "instance_id"),
    ("rewound_instances", "instance_id"),
    ("mails", "instance_id"),
    ("troubles", "id"),
    ("start_keys", "instance_id"),
    ("inboxes", "instance_id"),
    ("cleaned_logs", "instance_id"),
    ("facts", "instance_id"),
    ("uncounted", "id"),
];

/// Rows that go by their age alone.
#[derive(Debug, Clone, Copy)]
pub enum Aging {
    DomainEvents,
    Audit,
    Starts,
    /// Those that are about no instance, once they are sent and counted, and no other mail names them.
    LooseMails,
}

impl Aging {
    /// The table, and a query for the oldest `$2` ids that were made before the id `$1`.
    fn oldest(self) -> (&'static str, String) {
        let loose = format!(
            "instance_id = 0 AND message_key + 0 < $1 AND next_try_at IS NULL AND NOT ({IS_UNCOUNTED}) AND NOT EXISTS \
             (SELECT 1 FROM mails AS other WHERE other.covered_by = mails.id AND other.id <> mails.id)"
        );
        let (table, condition) = match self {
            Self::DomainEvents => ("events", "kind = 'domain' AND id < $1"),
            Self::Audit => ("audit", "id < $1"),
            Self::Starts => ("starts", "id < $1"),
            Self::LooseMails => ("mails", loose.as_str()),
        };
        let sql = format!("SELECT id FROM {table} WHERE {condition} ORDER BY id LIMIT $2");
        (table, sql)
    }
}

/// `(-1, 7, 8)`, which is never empty.
pub(crate) fn list(ids: impl IntoIterator<Item = i64>) -> String {
    let ids: String = ids.into_iter().map(|id| format!(", {id}")).collect();
    format!("(-1{ids})")
}

pub(crate) fn once(sql: String) -> sqlx::query::Query<'static, sqlx::Any, sqlx::any::AnyArguments> {
    sqlx::query(AssertSqlSafe(sql)).persistent(false)
}

impl Store {
    /// The oldest between two ids, oldest first.
    pub async fn oldest_instances(
        &self,
        after: InstanceId,
        before: InstanceId,
        limit: u32,
    ) -> Result<Vec<Stored>> {
        let query = select("id > $1 AND id < $2 ORDER BY id LIMIT $3");
        let query = query.bind(after.0).bind(before.0).bind(i64::from(limit));
        let mut found = self.fetch(query).await?;
        found.reverse();
        Ok(found)
    }

    /// Those among `ids` that have open rejects, unsent mail or something that the statistics have
    /// yet to count, or are their workflow's latest.
    pub async fn still_wanted(&self, ids: &[InstanceId]) -> Result<HashSet<InstanceId>> {
        let ids = list(ids.iter().map(|id| id.0));
        let sql = format!(
            "SELECT instance_id FROM attempts LEFT JOIN inboxes USING (instance_id, task, pass) \
             WHERE rejected > 0 AND instance_id IN {ids} GROUP BY instance_id, task, pass \
             HAVING sum(rejected) > coalesce(max(resolved), 0) \
             UNION SELECT instance_id FROM mails WHERE instance_id IN {ids} AND (next_try_at + 0 IS NOT NULL OR {IS_UNCOUNTED}) \
             UNION SELECT id FROM uncounted WHERE id IN {ids} \
             UNION SELECT (SELECT max(id) FROM instances WHERE workflow = named.workflow) \
             FROM (SELECT DISTINCT workflow FROM instances WHERE id IN {ids}) AS named"
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).persistent(false);
        let found = query.fetch_all(&self.reads).await?;
        Ok(found.into_iter().map(InstanceId).collect())
    }

    /// Removes each whole, unless it is live, and returns how many that was.
    pub async fn remove_instances(&self, ids: &[InstanceId]) -> Result<u64> {
        let ids = list(ids.iter().map(|id| id.0));
        let ended = Vec::from_iter(
            InstanceState::ALL
                .iter()
                .copied()
                .filter(|it| !it.is_live()),
        );
        let ended = state_is_one_of(&ended).replacen("state", "state || ''", 1);
        let mut transaction = self.writes.begin_with(self.dialect.begin()).await?;
        let sql = format!("DELETE FROM instances WHERE id IN {ids} AND {ended} RETURNING id");
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).persistent(false);
        let removed: Vec<i64> = query.fetch_all(&mut *transaction).await?;
        let ids = list(removed.iter().copied());
        // A mail that stands for another instance's alert outlives its own instance.
        let loosen = format!(
            "UPDATE mails SET instance_id = 0 WHERE instance_id IN {ids} AND EXISTS \
             (SELECT 1 FROM mails AS other WHERE other.covered_by = mails.id AND other.instance_id NOT IN {ids})"
        );
        once(loosen).execute(&mut *transaction).await?;
        for (table, column) in PARTS {
            let sql = format!("DELETE FROM {table} WHERE {column} IN {ids}");
            once(sql).execute(&mut *transaction).await?;
        }
        if self.dialect == crate::dialect::Dialect::Postgres && !removed.is_empty() {
            let removed = Vec::from_iter(removed.iter().copied().map(InstanceId));
            crate::backup::discard_ledgers(&mut transaction, &self.domain, &removed).await?;
        }
        transaction.commit().await?;
        Ok(removed.len() as u64)
    }

    /// Counts up to `limit` of the rows from before an id.
    pub async fn count_aged(&self, rows: Aging, before: i64, limit: u32) -> Result<u64> {
        let sql = format!("SELECT count(*) FROM ({}) AS aged", rows.oldest().1);
        let query = sqlx::query_scalar::<_, i64>(AssertSqlSafe(sql));
        let query = query.bind(before).bind(i64::from(limit));
        Ok(query.fetch_one(&self.reads).await? as u64)
    }

    /// Removes up to `limit` of the rows from before an id, and returns how many.
    pub async fn remove_aged(&self, rows: Aging, before: i64, limit: u32) -> Result<u64> {
        let (table, oldest) = rows.oldest();
        let query = once(format!("DELETE FROM {table} WHERE id IN ({oldest})"));
        let query = query.bind(before).bind(i64::from(limit));
        let removed = query.execute(&self.writes).await?.rows_affected();
        if matches!(rows, Aging::LooseMails) {
            let sql = "DELETE FROM facts WHERE instance_id = 0 AND mail_key < $1 \
                       AND NOT EXISTS (SELECT 1 FROM mails WHERE message_key = facts.mail_key)";
            sqlx::query(sql).bind(before).execute(&self.writes).await?;
        }
        Ok(removed)
    }

    /// Comes before the logs go, so that no crash leaves one that seems to have been empty.
    pub async fn note_cleaned_logs(&self, ids: &[InstanceId]) -> Result<()> {
        let ids = list(ids.iter().map(|id| id.0));
        let insert = once(format!(
            "INSERT INTO cleaned_logs SELECT id FROM instances WHERE id IN {ids} ON CONFLICT DO NOTHING"
        ));
        insert.execute(&self.writes).await?;
        Ok(())
    }

    pub async fn has_cleaned_logs(&self, id: InstanceId) -> Result<bool> {
        let query = sqlx::query("SELECT instance_id FROM cleaned_logs WHERE instance_id = $1");
        Ok(query
            .bind(id.0)
            .fetch_optional(&self.reads)
            .await?
            .is_some())
    }

    pub async fn forget_outages(&self, before: Timestamp) -> Result<()> {
        let query = sqlx::query("DELETE FROM outages WHERE since < $1");
        let query = query.bind(before.as_millisecond());
        query.execute(&self.writes).await?;
        Ok(())
    }

    /// Removes the copies of files that `run` made, if they were replaced before a time and are not
    /// `used`. Deployed versions are a workflow's history, and stay.
    pub async fn remove_run_versions(
        &self,
        replaced_before: Timestamp,
        used: &HashSet<VersionId>,
        limit: u32,
    ) -> Result<u64> {
        let used = list(used.iter().map(|id| id.0));
        let query = once(format!(
            "DELETE FROM versions WHERE id IN (SELECT id FROM versions AS old \
             WHERE origin = $1 AND files = '[]' AND id NOT IN {used} AND EXISTS (SELECT 1 FROM versions AS later \
             WHERE later.workflow = old.workflow AND later.origin = $1 AND later.id > old.id AND later.created_at < $2) \
             LIMIT $3)"
        ));
        let query = query
            .bind(Origin::Run.as_str())
            .bind(replaced_before.as_millisecond());
        let outcome = query.bind(i64::from(limit)).execute(&self.writes).await?;
        Ok(outcome.rows_affected())
    }
}
