//! Reads instances. All writing of them goes through the writer.

use machine::{Attempt, Instance};
use model::{EventView, InstanceId, InstanceState, Params};
use sha2::{Digest, Sha256};
use sqlx::{Any, AssertSqlSafe, any::AnyArguments, query::QueryAs};

use crate::{Result, Store, StoreError};

const MAX_EVENTS_SHOWN: i64 = 500;

/// One run of one Reprise process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct OwnerId(pub i64);

/// The right to write an instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lease {
    pub owner: OwnerId,
    /// Grows with each change of hands. Targets refuse a writer with a lower one.
    pub epoch: i64,
    /// Grows by one with each save, so that nobody writes over a state that they have not seen.
    pub revision: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stored {
    pub instance: Instance,
    pub lease: Lease,
}

/// Instances of one workflow with the same parameters share this key.
pub(crate) fn params_key(workflow: &str, params: &Params) -> i64 {
    let mut hash = Sha256::new();
    let names_and_values = params
        .iter()
        .flat_map(|(name, value)| [name.as_str(), value]);
    for text in std::iter::once(workflow).chain(names_and_values) {
        hash.update((text.len() as u64).to_le_bytes());
        hash.update(text);
    }
    i64::from_le_bytes(
        *hash
            .finalize()
            .first_chunk()
            .expect("a digest has 32 bytes"),
    )
}

pub(crate) fn attempt_purpose(id: InstanceId) -> String {
    format!("attempt of {id}")
}

/// Id, position (-1 for the instance itself), body, owner, epoch and revision.
type Row = (i64, i64, String, i64, i64, i64);
type Selection = QueryAs<'static, Any, Row, AnyArguments>;

/// One statement reads instances with their attempts, so that both come from the same moment.
pub(crate) fn select(condition: &str) -> Selection {
    sqlx::query_as(AssertSqlSafe(format!(
        "WITH picked AS (SELECT id, body, owner, epoch, revision FROM instances WHERE {condition}) \
         SELECT id, CAST(-1 AS BIGINT), body, owner, epoch, revision FROM picked UNION ALL \
         SELECT id, position, attempts.body, owner, epoch, revision FROM picked JOIN attempts ON instance_id = id \
         ORDER BY 1 DESC, 2"
    )))
}

pub(crate) fn state_is_one_of(states: &[InstanceState]) -> String {
    let words: Vec<_> = states.iter().map(|state| format!("'{state}'")).collect();
    format!("state IN ({})", words.join(", "))
}

pub(crate) fn is_live() -> String {
    let live: Vec<_> = InstanceState::ALL
        .iter()
        .copied()
        .filter(|state| state.is_live())
        .collect();
    state_is_one_of(&live)
}

impl Store {
    pub async fn instance(&self, id: InstanceId) -> Result<Option<Stored>> {
        Ok(self.fetch(select("id = $1").bind(id.0)).await?.pop())
    }

    pub async fn attempt(
        &self,
        id: InstanceId,
        task: &str,
        number: u32,
    ) -> Result<Option<Attempt>> {
        let body = sqlx::query_scalar(
            "SELECT body FROM attempts WHERE instance_id = $1 AND task = $2 AND number = $3",
        )
        .bind(id.0)
        .bind(task.replace('\0', " "))
        .bind(i64::from(number))
        .fetch_optional(&self.reads)
        .await?;
        body.map(|body| self.decode_attempt(id, body)).transpose()
    }

    /// Newest first. Empty `states` means all of them.
    pub async fn instances(
        &self,
        workflow: Option<&str>,
        states: &[InstanceState],
        before: Option<InstanceId>,
        limit: u32,
    ) -> Result<Vec<Stored>> {
        let filter = &model::InstanceFilter {
            workflow: workflow.map(str::to_owned),
            states: states.to_vec(),
            cursor: before.map(Into::into),
            ..Default::default()
        };
        // This filter has no time in it.
        let search = crate::Search::new(filter, model::Timestamp::UNIX_EPOCH, limit);
        self.search(&search).await
    }

    /// The latest instance of each workflow that was ever deployed.
    pub async fn latest_instances(&self) -> Result<Vec<Stored>> {
        let latest = "(SELECT max(id) FROM instances WHERE workflow = workflows.name)";
        self.fetch(select(&format!("id IN (SELECT {latest} FROM workflows)")))
            .await
    }

    pub async fn live_instances_of(&self, owner: OwnerId) -> Result<Vec<Stored>> {
        self.fetch(select(&format!("{} AND owner = $1", is_live())).bind(owner.0))
            .await
    }

    /// The live instances with these parameters, and the latest one whatever its state. Newest first.
    pub async fn instances_with(&self, workflow: &str, params: &Params) -> Result<Vec<Stored>> {
        let condition = format!(
            "id IN (SELECT id FROM instances WHERE {} AND params_key + 0 = $1 \
             UNION SELECT max(id) FROM instances WHERE params_key = $1)",
            is_live()
        );
        self.fetch(select(&condition).bind(params_key(workflow, params)))
            .await
    }

    /// The first instance after this one, with these parameters, that may have replaced its work.
    pub async fn later_instance(
        &self,
        instance: &Instance,
        params: &Params,
    ) -> Result<Option<InstanceId>> {
        let id = sqlx::query_scalar("SELECT id FROM instances WHERE params_key = $1 AND id > $2 AND started = 1 ORDER BY id LIMIT 1")
            .bind(params_key(&instance.workflow, params))
            .bind(instance.id.0)
            .fetch_optional(&self.reads)
            .await?;
        Ok(id.map(InstanceId))
    }

    pub async fn owners_of_live_instances(&self) -> Result<Vec<OwnerId>> {
        let sql = format!("SELECT DISTINCT owner FROM instances WHERE {}", is_live());
        let owners = sqlx::query_scalar(AssertSqlSafe(sql))
            .fetch_all(&self.reads)
            .await?;
        Ok(owners.into_iter().map(OwnerId).collect())
    }

    /// The instances that count towards their workflows' `max_running`, oldest first.
    pub async fn slot_holders(&self) -> Result<Vec<(String, InstanceId, OwnerId)>> {
        // The `+` keeps the planner on the few live rows, and off the whole history.
        let started = state_is_one_of(&[InstanceState::Running, InstanceState::Waiting]);
        let sql =
            format!("SELECT workflow, id, owner FROM instances WHERE {started} ORDER BY id + 0");
        let rows: Vec<(String, i64, i64)> = sqlx::query_as(AssertSqlSafe(sql))
            .fetch_all(&self.reads)
            .await?;
        let holder = |(workflow, id, owner)| (workflow, InstanceId(id), OwnerId(owner));
        Ok(rows.into_iter().map(holder).collect())
    }

    pub async fn greatest_id(&self) -> Result<i64> {
        let sql = "SELECT coalesce(max(id), 0) FROM instances";
        Ok(sqlx::query_scalar(sql).fetch_one(&self.reads).await?)
    }

    /// The newest events, oldest first.
    pub async fn events(&self, id: InstanceId) -> Result<Vec<EventView>> {
        let bodies: Vec<String> = sqlx::query_scalar(
            "SELECT body FROM events WHERE instance_id = $1 ORDER BY id DESC LIMIT $2",
        )
        .bind(id.0)
        .bind(MAX_EVENTS_SHOWN)
        .fetch_all(&self.reads)
        .await?;
        bodies
            .iter()
            .rev()
            .map(|body| Ok(serde_json::from_str(body)?))
            .collect()
    }

    pub(crate) async fn fetch(&self, query: Selection) -> Result<Vec<Stored>> {
        let mut all: Vec<Stored> = Vec::new();
        for (id, position, body, owner, epoch, revision) in query.fetch_all(&self.reads).await? {
            match all.last_mut() {
                _ if position < 0 => all.push(Stored {
                    instance: serde_json::from_str(&body)?,
                    lease: Lease {
                        owner: OwnerId(owner),
                        epoch,
                        revision,
                    },
                }),
                Some(stored) if stored.instance.attempts.len() as i64 == position => {
                    stored
                        .instance
                        .attempts
                        .push(self.decode_attempt(InstanceId(id), body)?);
                }
                _ => {
                    return Err(StoreError::damaged(format!(
                        "instance {} lacks an attempt",
                        InstanceId(id)
                    )));
                }
            }
        }
        Ok(all)
    }

    fn decode_attempt(&self, id: InstanceId, body: String) -> Result<Attempt> {
        let is_sealed = !body.starts_with('{');
        let json = if is_sealed {
            self.key.open(&attempt_purpose(id), &body)?
        } else {
            body
        };
        Ok(serde_json::from_str(&json)?)
    }
}
