//! Finds instances by filter. Each branch of a query walks one index, and stops at the limit.

use std::ops::Range;

use model::{
    CauseId, ConnectionKey, InstanceFilter, InstanceId, InstanceSort, InstanceState, ListCursor,
    Since, Timestamp, hour_from, hour_of,
};
use sqlx::{
    Any, AssertSqlSafe, FromRow,
    any::{AnyArguments, AnyRow},
    query::QueryAs,
};

use crate::{
    Result, Store, Stored,
    instances::{select, state_is_one_of},
};

/// Instances that have a fact in the search's hours.
const HAD: &str = "FROM facts WHERE measure = $10 AND subject = $11 AND hour >= $12 AND hour < $13";

pub struct Search<'a> {
    /// Its `limit` and its text are not read, and its times only through the fields below.
    pub filter: &'a InstanceFilter,
    /// A time, and the least id that an instance created then can have.
    pub since: Option<(Timestamp, InstanceId)>,
    pub ids: Range<i64>,
    /// Those of the filter's `had`.
    pub hours: Range<i64>,
    pub limit: u32,
}

impl<'a> Search<'a> {
    pub fn new(filter: &'a InstanceFilter, now: Timestamp, limit: u32) -> Self {
        let at = |time: &Option<Since>| time.as_ref().map(|it| it.at(now));
        let least = |time| InstanceId::least_at(time).0;
        let (from, to) = (at(&filter.from), at(&filter.to));
        let mut ids = match filter.had {
            Some(_) => 1..i64::MAX,
            None => from.map_or(0, least)..to.map_or(i64::MAX, least),
        };
        let mut narrow = |start: i64, end: i64| ids = ids.start.max(start)..ids.end.min(end);
        let after = |id: &InstanceId| id.0.saturating_add(1);
        if let Some(id) = filter.id() {
            narrow(id.0, after(&id));
        }
        match &filter.cursor {
            Some(ListCursor {
                place: Some((newest, _)),
                ..
            }) => narrow(0, after(newest)),
            Some(last) if filter.sort == InstanceSort::Oldest => narrow(after(&last.id), i64::MAX),
            Some(last) => narrow(0, last.id.0),
            None => {}
        }
        Self {
            filter,
            since: at(&filter.trouble.since).map(|time| (time, InstanceId::least_at(time))),
            ids,
            hours: from.map_or(0, hour_of)..to.map_or(i64::MAX, hour_from),
            limit,
        }
    }

    /// Every query takes the same values, whichever of them it reads.
    pub(crate) fn bind<O>(
        &self,
        query: QueryAs<'static, Any, O, AnyArguments>,
    ) -> QueryAs<'static, Any, O, AnyArguments> {
        let (filter, trouble) = (self.filter, &self.filter.trouble);
        let connection = ConnectionKey::of(trouble.connection.as_deref().unwrap_or_default());
        let had = filter.had.as_ref();
        query
            .bind(self.ids.end)
            .bind(i64::from(self.limit))
            .bind(filter.workflow.clone().unwrap_or_default())
            .bind(self.since.map_or(0, |(time, _)| time.as_millisecond()))
            .bind(self.since.map_or(0, |(_, id)| id.0))
            .bind(trouble.class.map_or("", |class| class.as_str()))
            .bind(trouble.cause.map_or(0, |cause| cause.0))
            .bind(connection.as_str().to_owned())
            .bind(self.ids.start)
            .bind(had.map_or("", |it| it.measure.as_str()))
            .bind(had.map(|it| it.subject.clone()).unwrap_or_default())
            .bind(self.hours.start)
            .bind(self.hours.end)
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
        let terms = terms.iter().filter(|(applies, _)| *applies);
        let band = filter.took.map(|band| {
            format!(
                " AND (SELECT band FROM instances WHERE instances.id = troubles.id) = {}",
                band as i64
            )
        });
        terms.map(|(_, term)| *term).collect::<String>()
            + &band.unwrap_or_default()
            + &self.on_facts()
    }

    fn on_facts(&self) -> String {
        let had = self.filter.had.as_ref();
        had.map_or_else(String::new, |_| {
            format!(" AND id IN (SELECT instance_id {HAD})")
        })
    }

    /// A query for the ids, newest or oldest first. `||` and `+ 0` keep the planner off an index.
    pub(crate) fn ids(&self) -> String {
        let (filter, trouble) = (self.filter, &self.filter.trouble);
        let order = match filter.sort {
            InstanceSort::Oldest => "ASC",
            _ => "DESC",
        };
        let branch = |table: &str, id: &str, terms: &str| {
            format!(
                "SELECT id FROM (SELECT id FROM {table} WHERE {id} < $1 AND {id} >= $9{terms} ORDER BY {id} {order} LIMIT $2) AS branch"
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
        } else if filter.had.is_some()
            && filter.states.is_empty()
            && filter.took.is_none()
            && self.since.is_none()
        {
            let workflow = filter
                .workflow
                .as_ref()
                .map_or("", |_| " AND workflow = $3");
            let had = format!("(SELECT DISTINCT instance_id + 0 AS id {HAD}{workflow}) AS had");
            branches.push(branch(&had, "id", ""));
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
            "SELECT id FROM ({}) AS found ORDER BY id {order} LIMIT $2",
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
            // Nearly all instances are completed, so a live state narrows more than a workflow.
            let rest = match (state, &self.filter.workflow) {
                (None, None) => String::new(),
                (None, Some(_)) => " AND workflow = $3".into(),
                (Some(state), None) => format!(" AND state = '{state}'"),
                (Some(InstanceState::Completed), Some(_)) => {
                    format!(" AND {} AND workflow = $3", is_completed())
                }
                (Some(state), Some(_)) if state.is_live() => {
                    format!(" AND state = '{state}' AND workflow || '' = $3")
                }
                (Some(state), Some(_)) => format!(" AND state = '{state}' AND workflow = $3"),
            };
            let rest = match self.filter.took.map(|band| band as i64) {
                None => rest,
                Some(0) => rest + " AND band = 0",
                Some(band) => {
                    let rest = rest.replace("state = 'completed'", &is_completed());
                    format!("{rest} AND band > 0 AND band = {band}")
                }
            };
            format!("{since}{rest}{}", self.on_facts())
        })
    }
}

/// Keeps the planner off the index of states, and still lets it see that nearly all rows pass.
fn is_completed() -> String {
    let mut others = InstanceState::ALL.to_vec();
    others.retain(|state| *state != InstanceState::Completed);
    format!("NOT {}", state_is_one_of(&others))
}

impl Store {
    /// Newest first.
    pub async fn search(&self, search: &Search<'_>) -> Result<Vec<Stored>> {
        self.fetch(search.bind(select(&format!("id IN ({})", search.ids()))))
            .await
    }

    /// Newest first, unless the filter asks for the oldest.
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
        if search.ids != (0..i64::MAX) {
            terms += " AND id < $1 AND id >= $9";
        }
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
