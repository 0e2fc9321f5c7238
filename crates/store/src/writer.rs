//! The one writer. It commits whatever is waiting as one transaction of multi-row statements.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use prometheus_client::metrics::histogram::Histogram;
use sqlx::{AnyConnection, AnyPool, Connection};
use tokio::sync::{mpsc, watch};

use crate::{
    dialect::Dialect,
    rows::{Cell, Statement},
    save::{Queued, Saved, TABLES},
    statistics::notes,
};

const MAX_SAVES_PER_COMMIT: usize = 512;
const COMMIT_TIMEOUT: Duration = Duration::from_secs(30);
const LINGER: Duration = Duration::from_millis(8);
const IDLE_CHECK: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
pub(crate) const COMMIT_SECONDS: [f64; 8] = [0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 10.0];

/// Returns the instances that hold their keys.
const CLAIM_KEYS: Statement = Statement {
    head: "INSERT INTO start_keys (start_key, instance_id)",
    columns: 2,
    tail: "ON CONFLICT (start_key) DO UPDATE SET instance_id = excluded.instance_id \
        WHERE start_keys.instance_id = excluded.instance_id RETURNING instance_id",
};

#[derive(Debug, Clone)]
pub struct Outage {
    pub since: Instant,
    pub cause: String,
}

pub(crate) fn spawn(
    pool: AnyPool,
    dialect: Dialect,
    commit_times: Histogram,
) -> (
    mpsc::UnboundedSender<Queued>,
    watch::Receiver<Option<Outage>>,
) {
    let (saves, mut waiting) = mpsc::unbounded_channel();
    let (outage, outage_seen) = watch::channel(None);
    tokio::spawn(async move {
        let mut batch: Vec<Queued> = Vec::new();
        loop {
            // An idle writer commits an empty batch, so that a server that has gone away is noticed.
            let arrived = waiting.recv_many(&mut batch, MAX_SAVES_PER_COMMIT);
            let arrived = match dialect {
                Dialect::Sqlite => Some(arrived.await),
                Dialect::Postgres => tokio::time::timeout(IDLE_CHECK, arrived).await.ok(),
            };
            if arrived == Some(0) {
                return;
            }
            if !batch.is_empty() && batch.iter().all(|save| save.can_linger) {
                tokio::time::sleep(LINGER).await;
                batch.extend(
                    std::iter::from_fn(|| waiting.try_recv().ok()).take(MAX_SAVES_PER_COMMIT),
                );
            }
            let began = Instant::now();
            let kept = commit_until_done(&pool, dialect, &batch, &outage).await;
            if !batch.is_empty() {
                commit_times.observe(began.elapsed().as_secs_f64());
            }
            for save in batch.drain(..) {
                let _ = save.reply.send(if kept.contains(&save.id) {
                    Saved::Durable
                } else {
                    Saved::Fenced
                });
            }
        }
    });
    (saves, outage_seen)
}

async fn commit_until_done(
    pool: &AnyPool,
    dialect: Dialect,
    batch: &[Queued],
    outage: &watch::Sender<Option<Outage>>,
) -> HashSet<i64> {
    let since = Instant::now();
    loop {
        let was_away = outage.borrow().is_some();
        match try_commit(pool, dialect, batch).await {
            Ok(kept) => {
                if was_away {
                    tracing::info!(
                        "The store is back after {}.",
                        model::elapsed(since.elapsed())
                    );
                    outage.send_replace(None);
                }
                return kept;
            }
            Err(error) if !was_away => {
                tracing::error!("The store cannot be written, and Reprise keeps trying: {error}");
                outage.send_replace(Some(Outage {
                    since,
                    cause: error.to_string(),
                }));
            }
            Err(_) => {}
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

async fn try_commit(
    pool: &AnyPool,
    dialect: Dialect,
    batch: &[Queued],
) -> sqlx::Result<HashSet<i64>> {
    let mut connection = pool.acquire().await?;
    let outcome =
        tokio::time::timeout(COMMIT_TIMEOUT, commit(&mut connection, dialect, batch)).await;
    let outcome = outcome.unwrap_or_else(|elapsed| Err(sqlx::Error::Io(elapsed.into())));
    if outcome.is_err() {
        // Its state is unknown, so it must not go back to the pool.
        drop(connection.detach());
    }
    outcome
}

/// Returns the ids of the instances that were not fenced.
async fn commit(
    connection: &mut AnyConnection,
    dialect: Dialect,
    batch: &[Queued],
) -> sqlx::Result<HashSet<i64>> {
    let mut transaction = connection.begin_with(dialect.begin()).await?;
    // One statement must not touch a row twice, so of rivals in a batch only the first claims.
    let mut keys = HashSet::new();
    let claims = batch.iter().filter_map(|save| {
        let key = save.start_key.as_ref().filter(|key| keys.insert(*key))?;
        Some([Cell::Text(key.0.clone()), Cell::Integer(save.id)])
    });
    let claims: Vec<Cell> = claims.flatten().collect();
    let claims: Vec<&Cell> = claims.iter().collect();
    let holders = CLAIM_KEYS.run(&mut transaction, dialect, &claims).await?;
    let holders: HashSet<i64> = holders.into_iter().collect();

    let mut kept = HashSet::with_capacity(batch.len());
    let mut changed = HashSet::new();
    for (index, table) in TABLES.iter().enumerate() {
        let saves = batch.iter().filter(|save| match index {
            0 => save.start_key.is_none() || holders.contains(&save.id),
            _ => kept.contains(&save.id),
        });
        let cells: Vec<&Cell> = saves.flat_map(|save| &save.cells[index]).collect();
        let ids = table.run(&mut transaction, dialect, &cells).await?;
        kept.extend(ids.iter().map(|id| id.abs()));
        changed.extend(ids);
    }
    let completions = batch.iter().flat_map(|save| &save.completion).collect();
    notes::note_completions(&mut transaction, dialect, completions, &changed).await?;
    transaction.commit().await?;
    Ok(kept)
}
