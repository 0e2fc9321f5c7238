//! Counts what the writer has noted. A note goes in the transaction that counts it, so any number
//! of processes may do this at once, and die at any point.

use machine::{Instance, facts_of_end};
use model::{DurationBand, Fact, InstanceId, InstanceState, start_of_hour};
use sqlx::{AnyConnection, AssertSqlSafe};

use super::{
    alerts::{self, IS_UNCOUNTED},
    ledger::{Ledger, is_one_of},
};
use crate::{Result, Store, StoreError, dialect::Dialect};

/// Saves wait while a batch is written, so it is small.
pub(super) const BATCH: usize = 200;
const COMPLETIONS_BATCH: usize = 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Counted {
    /// There was nothing to count.
    Nothing,
    All,
    /// A whole batch, so there may be more.
    Part,
}

impl Store {
    /// Counts one batch. `hide` takes secrets out of the names that facts are kept under.
    pub async fn count_changes(&self, hide: &(dyn Fn(&mut String) + Sync)) -> Result<Counted> {
        let sql = format!(
            "SELECT (SELECT min(id) FROM uncounted), (SELECT min(id) FROM completions), \
             (SELECT id FROM mails WHERE {IS_UNCOUNTED} ORDER BY id LIMIT 1)"
        );
        let (save, completion, mail): (Option<i64>, Option<i64>, Option<i64>) =
            (sqlx::query_as(AssertSqlSafe(sql)).fetch_one(&self.reads)).await?;
        if save.or(completion).or(mail).is_none() {
            return Ok(Counted::Nothing);
        }
        // Read before the instances, so that each is at least as new as its note. If another process
        // then counts a newer one first, it takes this note too.
        let mut notes: Vec<(i64, i64)> = Vec::new();
        if save.is_some() {
            let sql = "SELECT id, revision FROM uncounted ORDER BY id, revision LIMIT $1";
            let query = sqlx::query_as(sql).bind(BATCH as i64);
            notes = query.fetch_all(&self.reads).await?;
        }
        let instances = self.noted_instances(&notes).await?;

        let mut transaction = self.writes.begin_with(self.dialect.begin()).await?;
        if self.dialect == Dialect::Postgres {
            let in_turn =
                "DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('reprise statistics')); END $$";
            sqlx::raw_sql(in_turn).execute(&mut *transaction).await?;
        }
        let mut ledger = Ledger::default();
        let mut is_part = notes.len() == BATCH;
        let taken = take_notes(&mut transaction, &notes).await?;
        let instances = instances.iter().filter(|it| taken.contains(&it.id.0));
        let owners: Vec<_> = instances.clone().map(|it| (it.id.0, 0)).collect();
        ledger.take_back(&mut transaction, &owners).await?;
        for instance in instances {
            for mut fact in instance.facts() {
                if fact.measure == model::Measure::ConnectionFailure {
                    hide(&mut fact.subject);
                }
                ledger.count(&instance.workflow, fact, Some((instance.id.0, 0)));
            }
        }
        if completion.is_some() {
            is_part |= count_completions(&mut transaction, &mut ledger).await? == COMPLETIONS_BATCH;
        }
        if mail.is_some() {
            is_part |= alerts::count(&mut transaction, &mut ledger).await? == BATCH;
        }
        ledger.write(&mut transaction, self.dialect).await?;
        transaction.commit().await?;
        Ok(if is_part { Counted::Part } else { Counted::All })
    }

    /// One that cannot be read must not keep all others from being counted.
    async fn noted_instances(&self, notes: &[(i64, i64)]) -> Result<Vec<Instance>> {
        let mut ids: Vec<_> = notes.iter().map(|(id, _)| InstanceId(*id)).collect();
        ids.dedup();
        let mut found = Vec::new();
        match self.instances_by_id(&ids).await {
            Err(StoreError::Damaged(_)) => {
                for id in ids {
                    match self.instance(id).await {
                        Err(error @ StoreError::Damaged(_)) => {
                            tracing::warn!("The statistics leave out instance {id}. {error}");
                        }
                        stored => found.extend(stored?),
                    }
                }
            }
            all => found = all?,
        }
        Ok(found.into_iter().map(|stored| stored.instance).collect())
    }
}

/// Returns the instances whose notes were still there.
async fn take_notes(connection: &mut AnyConnection, notes: &[(i64, i64)]) -> Result<Vec<i64>> {
    if notes.is_empty() {
        return Ok(Vec::new());
    }
    let noted = is_one_of(["id", "revision"], notes);
    let sql = format!("DELETE FROM uncounted WHERE {noted} RETURNING id");
    let query = sqlx::query_scalar(AssertSqlSafe(sql)).persistent(false);
    Ok(query.fetch_all(connection).await?)
}

async fn count_completions(connection: &mut AnyConnection, ledger: &mut Ledger) -> Result<usize> {
    let rows: Vec<(i64, String, i64, i64, i64)> = sqlx::query_as(
        "DELETE FROM completions WHERE id IN (SELECT id FROM completions ORDER BY id LIMIT $1) \
         RETURNING hour, workflow, band, count, amount",
    )
    .bind(COMPLETIONS_BATCH as i64)
    .fetch_all(connection)
    .await?;
    for (hour, workflow, band, count, amount) in &rows {
        let band = usize::try_from(*band).ok();
        let took = band.and_then(|it| Some((*DurationBand::ALL.get(it)?, *amount)));
        let at = start_of_hour(*hour);
        for fact in facts_of_end(workflow, InstanceState::Completed, at, took) {
            let count = *count;
            ledger.count(workflow, Fact { count, ..fact }, None);
        }
    }
    Ok(rows.len())
}
