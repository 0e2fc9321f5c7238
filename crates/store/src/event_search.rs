//! Reads the event log. Each of its tables is walked along one index, for a bounded number of rows.

mod walk;

use model::{EventChoices, EventFilter, EventId, LogEvent, START_COMMAND, Timestamp};
use sqlx::AssertSqlSafe;

use self::walk::Walk;
use crate::{Result, Store};

const MAX_CHOICES: i64 = 200;

pub struct EventSearch<'a> {
    /// Its times, cursors and limit are not read.
    pub filter: &'a EventFilter,
    /// The ids lie between these two.
    pub after: i64,
    pub before: i64,
    pub sees_access: bool,
    pub limit: u32,
    /// How many rows of a table it may look through.
    pub reach: u32,
    /// The time at which an id was made.
    pub time_of: fn(i64) -> Timestamp,
}

#[derive(Debug)]
pub struct FoundEvents {
    /// Newest first.
    pub events: Vec<LogEvent>,
    pub next: Option<EventId>,
    /// It ran out of reach at `next`.
    pub is_cut_short: bool,
}

impl Store {
    pub async fn search_events(&self, search: &EventSearch<'_>) -> Result<FoundEvents> {
        let limit = search.limit as usize;
        let mut events = Vec::new();
        // Down to here, every table has been read.
        let mut horizon = None;
        let mut after = search.after;
        for walk in Walk::all(search) {
            let end = walk.end_of_reach(&self.reads, after).await?;
            let found = walk.read(&self.reads, end.unwrap_or(after)).await?;
            match (found.get(limit), end) {
                // The page is full by here, so nothing older can be on it.
                (Some(beyond), _) => after = beyond.id.0,
                (None, Some(end)) => (after, horizon) = (end, Some(end + 1)),
                (None, None) => {}
            }
            events.extend(found);
        }
        events.retain(|event| horizon.is_none_or(|id| event.id.0 >= id));
        events.sort_by_key(|event| std::cmp::Reverse(event.id));
        let is_full = events.len() > limit;
        events.truncate(limit);
        Ok(FoundEvents {
            next: match is_full {
                true => events.last().map(|event| event.id),
                false => horizon.map(EventId),
            },
            is_cut_short: !is_full && horizon.is_some(),
            events,
        })
    }

    pub async fn event_choices(&self) -> Result<EventChoices> {
        let mut commands = self.distinct("audit", "command").await?;
        commands.push(START_COMMAND.into());
        commands.sort();
        commands.dedup();
        Ok(EventChoices {
            nodes: self.distinct("events", "node").await?,
            commands,
        })
    }

    /// It leaps along the column's index from one value to the next.
    async fn distinct(&self, table: &str, column: &str) -> Result<Vec<String>> {
        let next = format!("SELECT min({column}) FROM {table} WHERE {column} >");
        let sql = format!(
            "WITH RECURSIVE found (name) AS (SELECT ({next} '') UNION ALL \
             SELECT ({next} found.name) FROM found WHERE found.name IS NOT NULL) \
             SELECT name FROM found WHERE name IS NOT NULL LIMIT $1"
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).bind(MAX_CHOICES);
        Ok(query.fetch_all(&self.reads).await?)
    }
}
