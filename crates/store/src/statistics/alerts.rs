//! What became of the outbox's messages. A row whose fate is not the one that it was counted under
//! is its own note, so nothing that changes a mail need know of the statistics.

use std::ops::Range;

use model::{AlertFate, Fact, InstanceId, Measure, Timestamp};
use sqlx::{AnyConnection, AssertSqlSafe};

use super::{counting::BATCH, ledger::Ledger};
use crate::{Letter, Result, Store};

/// A place in `AlertFate::ALL`, from 1. The index `mails_uncounted` has these very words.
macro_rules! fate {
    () => {
        "CASE WHEN sent_at IS NOT NULL THEN 1 WHEN next_try_at IS NOT NULL THEN 2 \
         WHEN covered_by <> id THEN 3 ELSE 4 END"
    };
}
const FATE: &str = fate!();
pub(crate) const IS_UNCOUNTED: &str = concat!("counted <> ", fate!());
const WORKFLOW: &str = "(SELECT workflow FROM instances WHERE instances.id = instance_id)";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AlertRecord {
    pub instance: Option<InstanceId>,
    pub letter: Letter,
    pub fate: AlertFate,
    pub tries: u64,
    pub error: Option<String>,
}

fn fate_at(place: i64) -> AlertFate {
    AlertFate::ALL[place as usize - 1]
}

pub(super) async fn count(connection: &mut AnyConnection, ledger: &mut Ledger) -> Result<usize> {
    let sql = format!(
        "UPDATE mails SET counted = {FATE} \
         WHERE id IN (SELECT id FROM mails WHERE {IS_UNCOUNTED} ORDER BY id LIMIT {BATCH}) \
         RETURNING instance_id, message_key, counted, body, coalesce({WORKFLOW}, '')"
    );
    let query = sqlx::query_as(AssertSqlSafe(sql));
    let rows: Vec<(i64, i64, i64, String, String)> = query.fetch_all(&mut *connection).await?;
    // By its key, as SQLite gives a deleted mail's id to another.
    let owners: Vec<_> = rows.iter().map(|row| (row.0, row.1)).collect();
    ledger.take_back(connection, &owners).await?;
    for (instance, key, fate, body, workflow) in &rows {
        if let Ok(letter) = serde_json::from_str::<Letter>(body) {
            let subject = format!("{}/{}", letter.kind, fate_at(*fate));
            let fact = Fact::one(Measure::Alert, letter.queued_at, subject);
            ledger.count(workflow, fact, Some((*instance, *key)));
        }
    }
    Ok(rows.len())
}

impl Store {
    /// Those that were queued in this time, newest first. A message's key tells that, as an id does.
    pub async fn alert_history(
        &self,
        times: Range<Timestamp>,
        workflow: Option<&str>,
        limit: u32,
    ) -> Result<Vec<AlertRecord>> {
        type Row = (i64, String, i64, i64, Option<String>);
        let sql = format!(
            "SELECT instance_id, body, CAST({FATE} AS BIGINT), tries, error FROM mails \
             WHERE message_key >= $1 AND message_key < $2 AND ($3 = '' OR {WORKFLOW} = $3) \
             ORDER BY message_key DESC LIMIT $4"
        );
        let rows: Vec<Row> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(InstanceId::least_at(times.start).0)
            .bind(InstanceId::least_at(times.end).0)
            .bind(workflow.unwrap_or_default())
            .bind(i64::from(limit))
            .fetch_all(&self.reads)
            .await?;
        let record = |(instance, body, fate, tries, error): Row| {
            Ok(AlertRecord {
                instance: (instance != 0).then_some(InstanceId(instance)),
                letter: serde_json::from_str(&body)?,
                fate: fate_at(fate),
                tries: tries.unsigned_abs(),
                error,
            })
        };
        rows.into_iter().map(record).collect()
    }
}
