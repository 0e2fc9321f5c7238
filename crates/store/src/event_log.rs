//! Writes the event log: `events`, `audit` and `starts`.

use std::time::Duration;

use model::{EventKind, EventView, InstanceId, Severity, UserAction};
use sqlx::Connection;

use crate::{
    Result, Save, Store,
    rows::{Cell, Statement, json},
};

const DOMAIN_WRITE_TIMEOUT: Duration = Duration::from_secs(10);

/// It finds the workflow itself, so it must follow the instance's own row.
pub(crate) const EVENTS: Statement = Statement {
    head: "INSERT INTO events (id, instance_id, kind, severity, node, words, body, workflow) \
        SELECT given.*, coalesce((SELECT workflow FROM instances WHERE id = given.column2), '') FROM (",
    columns: 7,
    tail: ") AS given WHERE true ON CONFLICT DO NOTHING",
};

pub(crate) const STARTS: Statement = Statement {
    head: "INSERT INTO starts (id, node, workflow, actor)",
    columns: 4,
    tail: "ON CONFLICT DO NOTHING",
};

/// An entry for the audit trail.
#[derive(Debug, Clone)]
pub struct Audit {
    pub action: UserAction,
    pub severity: Severity,
    /// It is about log-ins or users, so only administrators see it.
    pub is_access: bool,
    pub instance: Option<InstanceId>,
    /// An instance's is found without this.
    pub workflow: Option<String>,
}

/// PostgreSQL refuses NUL in text.
fn storable(text: &str) -> String {
    text.replace('\0', " ")
}

impl Store {
    /// Its events will carry this node's name.
    pub fn on_node(mut self, node: &str) -> Self {
        self.node_name = storable(node).into();
        self
    }

    /// An event with no instance is a domain event.
    pub(crate) fn event_cells(
        &self,
        key: i64,
        instance: Option<InstanceId>,
        event: &EventView,
    ) -> [Cell; EVENTS.columns] {
        use Cell::{Integer, Text};
        let kind = match (instance, &event.task) {
            (None, _) => EventKind::Domain,
            (_, None) => EventKind::Instance,
            _ => EventKind::Task,
        };
        let task = event.task.as_deref().unwrap_or_default();
        [
            Integer(key),
            Integer(instance.map_or(0, |id| id.0)),
            Text(kind.to_string()),
            Text(event.severity.to_string()),
            Text(self.node_name.to_string()),
            Text(storable(&format!("{task} {}", event.message)).to_lowercase()),
            Text(json(event)),
        ]
    }

    /// Empty unless this is the first save of an instance that a caller asked for.
    pub(crate) fn start_cells(&self, save: &Save<'_>) -> Vec<Cell> {
        let key = save.start_key.as_ref();
        if save.lease.revision != 1 || key.is_some_and(|key| !key.0.starts_with("request ")) {
            return Vec::new();
        }
        vec![
            Cell::Integer(save.instance.id.0),
            Cell::Text(self.node_name.to_string()),
            Cell::Text(save.instance.workflow.clone()),
            Cell::Text(storable(&save.instance.started_by)),
        ]
    }

    pub(crate) async fn insert_events(
        &self,
        connection: &mut sqlx::AnyConnection,
        instance: Option<InstanceId>,
        events: &[(i64, EventView)],
    ) -> Result<()> {
        let cells = |(key, event): &(i64, EventView)| self.event_cells(*key, instance, event);
        let cells: Vec<Cell> = events.iter().flat_map(cells).collect();
        let cells: Vec<&Cell> = cells.iter().collect();
        EVENTS.run(connection, self.dialect, &cells).await?;
        Ok(())
    }

    /// For what a person did that changed nothing in the instance itself.
    pub async fn add_event(&self, key: i64, id: InstanceId, event: &EventView) -> Result<()> {
        let mut connection = self.writes.acquire().await?;
        let events = [(key, event.clone())];
        self.insert_events(&mut connection, Some(id), &events).await
    }

    /// Safe to repeat. These come most while the store is in trouble, so a silent connection is
    /// given up, which lets the writer have a new one.
    pub async fn add_domain_events(&self, events: &[(i64, EventView)]) -> Result<()> {
        let mut connection = self.writes.acquire().await?;
        let write = async {
            let mut transaction = connection.begin_with(self.dialect.begin()).await?;
            self.insert_events(&mut transaction, None, events).await?;
            Ok(transaction.commit().await?)
        };
        let outcome = tokio::time::timeout(DOMAIN_WRITE_TIMEOUT, write).await;
        outcome.unwrap_or_else(|elapsed| {
            drop(connection.detach());
            Err(sqlx::Error::Io(elapsed.into()).into())
        })
    }

    /// Safe to repeat.
    pub async fn add_audit(&self, key: i64, audit: &Audit) -> Result<()> {
        let action = &audit.action;
        sqlx::query(
            "INSERT INTO audit (id, instance_id, access, severity, node, workflow, actor, command, subject, detail, words) \
             VALUES ($1, $2, $3, $4, $5, coalesce((SELECT workflow FROM instances WHERE id = $2), $6), $7, $8, $9, $10, $11) \
             ON CONFLICT DO NOTHING",
        )
        .bind(key)
        .bind(audit.instance.map_or(0, |id| id.0))
        .bind(i64::from(audit.is_access))
        .bind(audit.severity.as_str())
        .bind(&*self.node_name)
        .bind(audit.workflow.as_deref().unwrap_or_default())
        .bind(storable(&action.user))
        .bind(&action.command)
        .bind(storable(&action.subject))
        .bind(storable(&action.detail))
        .bind(storable(&action.to_string()).to_lowercase())
        .execute(&self.writes)
        .await?;
        Ok(())
    }
}
