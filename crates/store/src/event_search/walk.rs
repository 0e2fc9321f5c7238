//! What a search asks of one table.

use model::{
    EventId, EventKind, EventView, InstanceId, LogEvent, START_COMMAND, Severity, UserAction,
};
use sqlx::{Any, AnyPool, AssertSqlSafe, any::AnyArguments, query::QueryAs};

use super::EventSearch;
use crate::{Result, StoreError};

#[derive(Clone, Copy, PartialEq)]
enum Table {
    Events,
    Audit,
    Starts,
}

/// A condition. Its `$` stands for its value.
struct Term {
    column: &'static str,
    test: String,
    value: Option<String>,
}

/// Id, instance, kind, severity, node, workflow, user, command, subject, and the body or detail.
type Row = (
    i64,
    i64,
    String,
    String,
    String,
    String,
    String,
    String,
    String,
    String,
);

pub(super) struct Walk<'a> {
    search: &'a EventSearch<'a>,
    table: Table,
    /// The condition whose index is walked. With none, it is the table's own order.
    lead: Option<Term>,
    /// Checked row by row.
    rest: Vec<Term>,
}

fn equals(column: &'static str, value: Option<impl ToString>) -> Option<Term> {
    value.map(|value| Term {
        column,
        test: "= $".into(),
        value: Some(value.to_string()),
    })
}

fn literal(column: &'static str, test: impl Into<String>) -> Term {
    Term {
        column,
        test: test.into(),
        value: None,
    }
}

fn holds(column: &'static str, word: &str) -> Term {
    let escaped = word
        .replace('!', "!!")
        .replace('%', "!%")
        .replace('_', "!_");
    Term {
        column,
        test: "LIKE $ ESCAPE '!'".into(),
        value: Some(format!("%{}%", escaped.to_lowercase())),
    }
}

impl<'a> Walk<'a> {
    /// One for each table that can hold a match.
    pub fn all(search: &'a EventSearch<'a>) -> Vec<Self> {
        let filter = search.filter;
        let is_about_users = filter.kind == Some(EventKind::User)
            || filter.user.is_some()
            || filter.command.is_some()
            || filter.subject.is_some();
        let has_audit = filter.kind.is_none_or(|kind| kind == EventKind::User);
        let has_starts = filter.starts != Some(false)
            && filter.severity.is_none_or(|it| it == Severity::Info)
            && filter.command.as_ref().is_none_or(|it| it == START_COMMAND);
        let tables = [
            (Table::Events, !is_about_users),
            (Table::Audit, has_audit),
            (Table::Starts, has_audit && has_starts),
        ];
        let wanted = tables.into_iter().filter(|(_, is_wanted)| *is_wanted);
        wanted.map(|(table, _)| Self::new(search, table)).collect()
    }

    fn new(search: &'a EventSearch<'a>, table: Table) -> Self {
        let filter = search.filter;
        let (instance, subject, words) = match table {
            Table::Starts => (
                "id",
                "workflow",
                "lower(actor || ': start workflow ' || workflow)",
            ),
            _ => (
                "instance_id",
                "subject",
                "(words || ' ' || lower(workflow))",
            ),
        };
        // The narrowest comes first.
        let terms = [
            filter
                .instance
                .map(|id| literal(instance, format!("= {}", id.0))),
            equals(subject, filter.subject.as_ref()),
            equals("workflow", filter.workflow.as_ref()),
            equals(
                "command",
                filter.command.as_ref().filter(|_| table == Table::Audit),
            ),
            equals("actor", filter.user.as_ref()),
            equals("kind", filter.kind.filter(|_| table == Table::Events)),
            match filter.severity {
                Some(Severity::Error) => Some(literal("severity", "= 'error'")),
                Some(Severity::Warning) => Some(literal("severity", "<> 'info'")),
                _ => None,
            },
            equals("node", filter.node.as_ref()),
            (table == Table::Audit && !search.sees_access).then(|| literal("access", "= 0")),
        ];
        let mut rest: Vec<Term> = terms.into_iter().flatten().collect();
        let has_index = |term: &Term| table != Table::Starts || term.column == "id";
        let lead = rest.iter().position(has_index).map(|at| rest.remove(at));
        let text = filter.text.as_deref().unwrap_or_default();
        rest.extend(text.split_whitespace().map(|word| holds(words, word)));
        Self {
            search,
            table,
            lead,
            rest,
        }
    }

    fn select<O>(
        &self,
        columns: &str,
        rest: &[Term],
        after: i64,
        limit: &str,
    ) -> QueryAs<'static, Any, O, AnyArguments>
    where
        O: for<'row> sqlx::FromRow<'row, sqlx::any::AnyRow>,
    {
        let table = match self.table {
            Table::Events => "events",
            Table::Audit => "audit",
            Table::Starts => "starts",
        };
        let before = self.search.before;
        let mut sql = format!("SELECT {columns} FROM {table} WHERE id > {after} AND id < {before}");
        let mut values = Vec::new();
        let terms = self.lead.iter().map(|term| (term, true));
        for (term, leads) in terms.chain(rest.iter().map(|term| (term, false))) {
            values.extend(term.value.clone());
            let (column, test) = (
                term.column,
                term.test.replace('$', &format!("${}", values.len())),
            );
            // The `CASE` keeps the planner off the other terms' indexes.
            sql += &match leads {
                true => format!(" AND {column} {test}"),
                false => format!(" AND CASE WHEN {column} {test} THEN true ELSE false END"),
            };
        }
        sql += &format!(" ORDER BY id DESC LIMIT {limit}");
        let query = sqlx::query_as(AssertSqlSafe(sql)).persistent(false);
        values.into_iter().fold(query, QueryAs::bind)
    }

    /// The newest id that is out of reach, if any after `after` is.
    pub async fn end_of_reach(&self, pool: &AnyPool, after: i64) -> Result<Option<i64>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let limit = format!("1 OFFSET {}", self.search.reach);
        let query = self.select::<(i64,)>("id", &[], after, &limit);
        Ok(query.fetch_optional(pool).await?.map(|(id,)| id))
    }

    /// Gives one more than the limit, if there are so many.
    pub async fn read(&self, pool: &AnyPool, after: i64) -> Result<Vec<LogEvent>> {
        let columns = match self.table {
            Table::Events => {
                "id, instance_id, kind, severity, node, workflow, '', '', '', body".into()
            }
            Table::Audit => {
                "id, instance_id, 'user', severity, node, workflow, actor, command, subject, detail"
                    .into()
            }
            Table::Starts => format!(
                "id, id + 0 AS instance_id, 'user', 'info', node, workflow, actor, '{START_COMMAND}', workflow, ''"
            ),
        };
        let limit = (self.search.limit + 1).to_string();
        let rows = self.select(&columns, &self.rest, after, &limit);
        let rows: Vec<Row> = rows.fetch_all(pool).await?;
        rows.into_iter().map(|row| self.decode(row)).collect()
    }

    fn decode(&self, row: Row) -> Result<LogEvent> {
        let (id, instance, kind, severity, node, workflow, user, command, subject, detail) = row;
        let (at, task, message, action) = if self.table == Table::Events {
            let event: EventView = serde_json::from_str(&detail)?;
            (event.at, event.task, event.message, None)
        } else {
            let action = UserAction {
                user,
                command,
                subject,
                detail,
            };
            (
                (self.search.time_of)(id),
                None,
                action.to_string(),
                Some(action),
            )
        };
        Ok(LogEvent {
            id: EventId(id),
            at,
            kind: kind.parse().map_err(StoreError::damaged)?,
            severity: severity.parse().map_err(StoreError::damaged)?,
            node: Some(node).filter(|it| !it.is_empty()),
            workflow: Some(workflow).filter(|it| !it.is_empty()),
            instance: (instance != 0).then_some(InstanceId(instance)),
            task,
            message,
            action,
        })
    }
}
