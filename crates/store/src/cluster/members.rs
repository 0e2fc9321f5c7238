//! Leases. Only the database's clock is ever compared with one.

use std::time::Duration;

use model::{InstanceId, Timestamp};
use sqlx::{AnyConnection, AnyExecutor, AssertSqlSafe};

use super::Line;
use crate::{OwnerId, Result, Store, instances::is_live, time_from};

const NOW: &str = "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)";
/// How long a node that is gone stays in the list, unless another takes its name.
const REMEMBERED: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Alive,
    /// It shut down in good order.
    Left,
    Lost,
}

/// A process that is using the store, or was.
#[derive(Debug, Clone)]
pub struct Member {
    pub owner: OwnerId,
    pub name: String,
    /// False for a `run`.
    pub serves: bool,
    pub presence: Presence,
    pub lease: Duration,
    pub renewed_at: Timestamp,
    pub silent_for: Duration,
    pub heir: OwnerId,
    /// What it said of itself at its last renewal.
    pub report: String,
}

pub struct Applicant<'a> {
    pub owner: OwnerId,
    pub name: &'a str,
    pub slot: i64,
    pub serves: bool,
    pub lease: Duration,
    pub report: &'a str,
}

/// Why a member may be declared lost.
#[derive(Debug, Clone, Copy)]
pub enum Proof {
    /// Its lease has run out, and the caller has seen the store up for this long.
    Expiry { store_up_for: Duration },
    /// Its file lock is free. A copy of its folder would show the same, so its sessions must be gone too.
    FreeLock,
}

fn milliseconds(duration: Duration) -> i64 {
    duration.as_millis() as i64
}

async fn members(database: impl AnyExecutor<'_>) -> sqlx::Result<Vec<Member>> {
    type Row = (i64, String, i64, String, i64, i64, i64, i64, String);
    let sql = format!(
        "SELECT owner, name, serves, state, lease, renewed_at, {NOW} - renewed_at, heir, body \
         FROM nodes ORDER BY owner"
    );
    let rows: Vec<Row> = sqlx::query_as(AssertSqlSafe(sql))
        .fetch_all(database)
        .await?;
    let duration = |milliseconds: i64| Duration::from_millis(milliseconds.max(0).unsigned_abs());
    let member = |row: Row| {
        let (owner, name, serves, state, lease, renewed_at, silent_for, heir, report) = row;
        Member {
            owner: OwnerId(owner),
            name,
            serves: serves == 1,
            presence: match state.as_str() {
                "alive" => Presence::Alive,
                "left" => Presence::Left,
                _ => Presence::Lost,
            },
            lease: duration(lease),
            renewed_at: time_from(renewed_at).unwrap_or(Timestamp::MIN),
            silent_for: duration(silent_for),
            heir: OwnerId(heir),
            report,
        }
    };
    Ok(rows.into_iter().map(member).collect())
}

/// Of those that hold a lease, in a store of any format.
pub(crate) async fn names_of_the_live(store: &mut AnyConnection) -> sqlx::Result<Vec<String>> {
    let tables = sqlx::query_scalar::<_, i64>("SELECT count(to_regclass('nodes'))");
    if tables.fetch_one(&mut *store).await? == 0 {
        return Ok(Vec::new());
    }
    let sql = format!(
        "SELECT DISTINCT name FROM nodes WHERE state = 'alive' AND renewed_at + lease >= {NOW} ORDER BY name"
    );
    sqlx::query_scalar(AssertSqlSafe(sql))
        .fetch_all(store)
        .await
}

impl Line {
    /// Oldest first.
    pub async fn members(&mut self) -> Result<Vec<Member>> {
        Ok(self.with(async |it| members(it).await).await?)
    }

    /// Returns false if the lease has been taken away, which is final.
    pub async fn renew(&mut self, owner: OwnerId, report: String) -> Result<bool> {
        let sql = format!(
            "UPDATE nodes SET renewed_at = {NOW}, body = $2 WHERE owner = $1 AND state = 'alive'"
        );
        let renewal = sqlx::query(AssertSqlSafe(sql)).bind(owner.0).bind(report);
        let done = self.with(async |it| renewal.execute(it).await).await?;
        Ok(done.rows_affected() > 0)
    }

    /// Also ends the member's sessions, whose locks would hold its heir up. Returns whether this
    /// call did it.
    pub async fn declare_lost(
        &mut self,
        lost: OwnerId,
        heir: OwnerId,
        proof: Proof,
    ) -> Result<bool> {
        let proof = match proof {
            Proof::Expiry { store_up_for } => format!(
                "renewed_at + lease < {NOW} AND lease <= {}",
                milliseconds(store_up_for)
            ),
            Proof::FreeLock => {
                "session NOT IN (SELECT coalesce(application_name, '') FROM pg_stat_activity)"
                    .into()
            }
        };
        let sql = format!(
            "UPDATE nodes SET state = 'lost', heir = $2 WHERE owner = $1 AND state = 'alive' AND {proof} \
             RETURNING session"
        );
        let declaration = sqlx::query_scalar::<_, String>(AssertSqlSafe(sql)).persistent(false);
        let declaration = declaration.bind(lost.0).bind(heir.0);
        let session = self.with(async |it| declaration.fetch_optional(it).await);
        let Some(session) = session.await? else {
            return Ok(false);
        };
        let ending = sqlx::query(
            "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE application_name = $1",
        );
        let ending = self.with(async |it| ending.bind(session).execute(it).await);
        if let Err(error) = ending.await {
            tracing::warn!(
                "The sessions of a lost node could not be ended, and may hold up its instances for a minute: {error}"
            );
        }
        Ok(true)
    }
}

impl Store {
    /// Oldest first.
    pub async fn members(&self) -> Result<Vec<Member>> {
        Ok(members(&self.reads).await?)
    }

    /// Returns false if a live member has the slot, or the name. Otherwise every later write of
    /// this process depends on the lease.
    pub async fn enrol(&self, applicant: Applicant<'_>) -> Result<bool> {
        let sql = format!(
            "INSERT INTO nodes VALUES ($1, $2, $3, $4, $5, $6, {NOW}, 'alive', 0, $7) ON CONFLICT DO NOTHING"
        );
        let session = &self.location.session;
        let done = sqlx::query(AssertSqlSafe(sql))
            .bind(applicant.owner.0)
            .bind(applicant.name)
            .bind(applicant.slot)
            .bind(i64::from(applicant.serves))
            .bind(&session.name)
            .bind(milliseconds(applicant.lease))
            .bind(applicant.report)
            .execute(&self.writes)
            .await?;
        let is_in = done.rows_affected() > 0;
        session.write_as(is_in.then_some(applicant.owner));
        Ok(is_in)
    }

    pub async fn resign(&self, owner: OwnerId) -> Result<()> {
        self.location.session.write_as(None);
        let sql = format!(
            "UPDATE nodes SET state = 'left', renewed_at = {NOW} WHERE owner = $1 AND state = 'alive'"
        );
        let resignation = sqlx::query(AssertSqlSafe(sql)).bind(owner.0);
        resignation.execute(&self.writes).await?;
        Ok(())
    }

    /// Removes the tickets of those that are gone, and the rows that nobody needs any more.
    pub async fn forget_members(&self, with_work_left: &[OwnerId]) -> Result<()> {
        let kept: String = with_work_left
            .iter()
            .map(|it| format!(", {}", it.0))
            .collect();
        let sql = format!(
            "WITH void AS (DELETE FROM tickets WHERE owner NOT IN (SELECT owner FROM nodes WHERE state = 'alive')) \
             DELETE FROM nodes WHERE state <> 'alive' AND owner NOT IN (0{kept}) AND (serves = 0 \
             OR renewed_at < {NOW} - $1 OR EXISTS (SELECT 1 FROM nodes later \
             WHERE later.name = nodes.name AND later.serves = 1 AND later.renewed_at > nodes.renewed_at))"
        );
        let forgetting = sqlx::query(AssertSqlSafe(sql)).persistent(false);
        let forgetting = forgetting.bind(milliseconds(REMEMBERED));
        forgetting.execute(&self.writes).await?;
        Ok(())
    }

    /// Leaves a live member of this name alone.
    pub async fn forget_member(&self, name: &str) -> Result<()> {
        let deletion = sqlx::query("DELETE FROM nodes WHERE name = $1 AND state <> 'alive'");
        deletion.bind(name).execute(&self.writes).await?;
        Ok(())
    }

    pub async fn live_ids_of(&self, owner: OwnerId) -> Result<Vec<InstanceId>> {
        let sql = format!(
            "SELECT id FROM instances WHERE {} AND owner = $1",
            is_live()
        );
        let ids = sqlx::query_scalar(AssertSqlSafe(sql)).bind(owner.0);
        let ids = ids.fetch_all(&self.reads).await?;
        Ok(ids.into_iter().map(InstanceId).collect())
    }

    /// The oldest of a workflow's instances that are queued on other live servers.
    pub async fn queued_elsewhere(
        &self,
        workflow: &str,
        me: OwnerId,
        limit: usize,
    ) -> Result<Vec<InstanceId>> {
        // The `||` keeps the planner on the queued rows, and off the workflow's history.
        let ids = sqlx::query_scalar(
            "SELECT id FROM instances WHERE state = 'queued' AND workflow || '' = $1 AND owner IN \
             (SELECT owner FROM nodes WHERE state = 'alive' AND serves = 1 AND owner <> $2) ORDER BY id LIMIT $3",
        );
        let ids = ids.bind(workflow).bind(me.0).bind(limit as i64);
        let ids = ids.fetch_all(&self.reads).await?;
        Ok(ids.into_iter().map(InstanceId).collect())
    }
}
