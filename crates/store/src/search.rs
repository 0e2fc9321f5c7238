//! Finds instances by filter. Each branch of a query walks one index, and stops at the limit.

use model::{CauseId, ConnectionKey, InstanceFilter, InstanceId, InstanceState, Timestamp};
use sqlx::{
    Any, AssertSqlSafe, FromRow,
    any::{AnyArguments, AnyRow},
    query::QueryAs,
};

use crate::{
    Result, Store, Stored,
    instances::{select, state_is_one_of},
};

pub struct Search<'a> {
    /// Its own `limit` and `since` are not read.
    pub filter: &'a InstanceFilter,
    /// A time, and the least id that an instance created then can have.
    pub since: Option<(Timestamp, InstanceId)>,
    pub limit: u32,
}

impl Search<'_> {
    /// Every query takes the same values, whichever of them it reads.
    fn bind<O>(
        &self,
        query: QueryAs<'static, Any, O, AnyArguments>,
    ) -> QueryAs<'static, Any, O, AnyArguments> {
        let (filter, trouble) = (self.filter, &self.filter.trouble);
        let connection = ConnectionKey::of(trouble.connection.as_deref().unwrap_or_default());
        query
            .bind(filter.cursor.map_or(i64::MAX, |id| id.0))
            .bind(i64::from(self.limit))
            .bind(filter.workflow.clone().unwrap_or_default())
            .bind(self.since.map_or(0, |(time, _)| time.as_millisecond()))
            .bind(self.since.map_or(0, |(_, id)| id.0))
            .bind(trouble.class.map_or("", |class| class.as_str()))
            .bind(trouble.cause.map_or(0, |cause| cause.0))
            .bind(connection.as_str().to_owned())
    }

    /// The conditions on `troubles` but for the state and the connection. A partial index is used
    /// only if the query repeats its condition.
    fn on_troubles(&self) -> String {
        let filter = self.filter;
        let terms = [
            (filter.workflow.is_some(), " AND workflow = $3"),
            (self.since.is_some(), " AND at <> 0 AND at >= $4"),
            (
                filter.trouble.class.is_some(),
                " AND class <> '' AND class = $6",
            ),
            (
                filter.trouble.cause.is_some(),
                " AND cause <> 0 AND cause = $7",
            ),
        ];
        terms
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, term)| *term)
            .collect()
    }

    /// A query for the ids, newest first. `||` and `+ 0` keep the planner off an index.
    fn ids(&self) -> String {
        let (filter, trouble) = (self.filter, &self.filter.trouble);
        let branch = |table: &str, id: &str, terms: &str| {
            format!(
                "SELECT id FROM (SELECT id FROM {table} WHERE {id} < $1{terms} ORDER BY {id} DESC LIMIT $2) AS branch"
            )
        };
        let mut terms = self.on_troubles();
        if !filter.states.is_empty() {
            terms += &format!(
                " AND {}",
                state_is_one_of(&filter.states).replacen("state", "state || ''", 1)
            );
        }
        let mut branches = Vec::new();
        if trouble.connection.is_some() {
            branches.extend(["source", "target"].map(|side| {
                branch(
                    "troubles",
                    "id",
                    &format!("{terms} AND {side} <> '' AND {side} = $8"),
                )
            }));
        } else if trouble.class.is_some() || trouble.cause.is_some() {
            branches.push(branch("troubles", "id", &terms));
        } else {
            branches.extend(
                self.on_instances()
                    .map(|terms| branch("instances", "id", &terms)),
            );
            if self.since.is_some() {
                // Those that are older, and stopped since.
                branches.push(branch("troubles", "id + 0", &terms));
            }
        }
        format!(
            "SELECT id FROM ({}) AS found ORDER BY id DESC LIMIT $2",
            branches.join(" UNION ")
        )
    }

    /// The conditions on `instances`, for each state.
    fn on_instances(&self) -> impl Iterator<Item = String> {
        let states = &self.filter.states;
        let states = InstanceState::ALL
            .iter()
            .filter(|it| states.contains(it))
            .map(Some)
            .chain(states.is_empty().then_some(None));
        states.map(|state| {
            let since = if self.since.is_some() {
                " AND id >= $5"
            } else {
                ""
            };
            // Nearly all instances are completed, so any other state narrows more than a workflow.
            let rest = match (state, &self.filter.workflow) {
                (None, None) => String::new(),
                (None, Some(_)) => " AND workflow = $3".into(),
                (Some(state), None) => format!(" AND state = '{state}'"),
                (Some(InstanceState::Completed), Some(_)) => {
                    " AND state || '' = 'completed' AND workflow = $3".into()
                }
                (Some(state), Some(_)) => format!(" AND state = '{state}' AND workflow || '' = $3"),
            };
            format!("{since}{rest}")
        })
    }
}

impl Store {
    /// Newest first.
    pub async fn search(&self, search: &Search<'_>) -> Result<Vec<Stored>> {
        self.fetch(search.bind(select(&format!("id IN ({})", search.ids()))))
            .await
    }

    /// Newest first.
    pub async fn search_ids(&self, search: &Search<'_>) -> Result<Vec<InstanceId>> {
        let ids: Vec<(i64,)> = self.rows_of(search, search.ids()).await?;
        Ok(ids.into_iter().map(|(id,)| InstanceId(id)).collect())
    }

    /// Those that exist, newest first.
    pub async fn instances_by_id(&self, ids: &[InstanceId]) -> Result<Vec<Stored>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<_> = ids.iter().map(|id| id.0.to_string()).collect();
        self.fetch(select(&format!("id IN ({})", ids.join(","))).persistent(false))
            .await
    }

    /// Each cause with its number of instances and the latest of them, commonest first.
    pub async fn causes(&self, search: &Search<'_>) -> Result<Vec<(CauseId, u64, InstanceId)>> {
        let states = match search.filter.states.as_slice() {
            [] => &[InstanceState::Failed, InstanceState::Interrupted],
            states => states,
        };
        let mut terms = state_is_one_of(states) + &search.on_troubles();
        if search.filter.trouble.connection.is_some() {
            terms += " AND $8 IN (source, target)";
        }
        let sql = format!(
            "SELECT cause + 0, count(*), max(id) FROM troubles WHERE cause <> 0 AND {terms} \
             GROUP BY cause + 0 ORDER BY 2 DESC, 3 DESC LIMIT $2"
        );
        let rows: Vec<(i64, i64, i64)> = self.rows_of(search, sql).await?;
        let group = |(cause, count, latest): (i64, i64, i64)| {
            (CauseId(cause), count.unsigned_abs(), InstanceId(latest))
        };
        Ok(rows.into_iter().map(group).collect())
    }

    async fn rows_of<O>(&self, search: &Search<'_>, sql: String) -> Result<Vec<O>>
    where
        O: for<'row> FromRow<'row, AnyRow> + Send + Unpin,
    {
        let query = search.bind(sqlx::query_as(AssertSqlSafe(sql)));
        Ok(query.fetch_all(&self.reads).await?)
    }
}
