//! Schedules and their histories. Every write follows a revision, so that of two processes that
//! would claim one tick, the store lets one.

use std::collections::HashSet;

use machine::ScheduleState;
use model::{EventView, InstanceId, Tick};
use sqlx::AnyConnection;

use crate::{
    Letter, Result, Store,
    rows::{Cell, Statement, json},
    save::{EVENTS, MAILS, mail_cells},
};

/// How many entries each schedule's history keeps.
pub const HISTORY_LENGTH: i64 = 200;

/// `State` is an `Option` for a row as it is read, which may be only a pause.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredSchedule<State = ScheduleState> {
    pub id: String,
    pub workflow: String,
    pub paused_by: Option<String>,
    /// `None` until it is stored.
    pub revision: Option<i64>,
    pub state: State,
}

/// A schedule as it is to be, with all that is kept only if it is.
pub struct ScheduleSave<'a> {
    pub schedule: &'a StoredSchedule,
    /// Never used before.
    pub revision: i64,
    /// The newest entries of the history, which `state.entries` counts already.
    pub history: &'a [Tick],
    pub events: &'a [(i64, InstanceId, EventView)],
    pub mails: &'a [(i64, Option<InstanceId>, Letter)],
}

const INSERT: Statement = Statement {
    head: "INSERT INTO schedules (id, paused_by, revision, body, workflow)",
    columns: 5,
    tail: "ON CONFLICT DO NOTHING RETURNING revision",
};

const UPDATE: Statement = Statement {
    head: "WITH saved (its_id, its_pause, its_revision, its_body, follows) AS (",
    columns: 5,
    tail: ") UPDATE schedules SET paused_by = its_pause, revision = its_revision, body = its_body \
        FROM saved WHERE id = its_id AND revision = follows RETURNING revision",
};

const HISTORY: Statement = Statement {
    head: "INSERT INTO ticks (schedule_id, slot, number, body)",
    columns: 4,
    tail: "ON CONFLICT (schedule_id, slot) DO UPDATE SET number = excluded.number, body = excluded.body",
};

impl Store {
    /// All of them, or one workflow's.
    pub async fn schedules(
        &self,
        workflow: Option<&str>,
    ) -> Result<Vec<StoredSchedule<Option<ScheduleState>>>> {
        let rows: Vec<(String, String, String, i64, String)> = sqlx::query_as(
            "SELECT id, workflow, paused_by, revision, body FROM schedules \
             WHERE $1 = '' OR workflow = $1",
        )
        .bind(workflow.unwrap_or_default())
        .fetch_all(&self.reads)
        .await?;
        let filled = |text: String| Some(text).filter(|it| !it.is_empty());
        rows.into_iter()
            .map(|(id, workflow, paused_by, revision, body)| {
                let state = filled(body).map(|body| serde_json::from_str(&body));
                Ok(StoredSchedule {
                    id,
                    workflow,
                    paused_by: filled(paused_by),
                    revision: Some(revision),
                    state: state.transpose()?,
                })
            })
            .collect()
    }

    /// One transaction. Returns the revisions that were kept: a save that does not follow the
    /// stored revision keeps nothing, and fails alone.
    pub async fn save_schedules(&self, saves: &[ScheduleSave<'_>]) -> Result<HashSet<i64>> {
        use Cell::{Integer, Text};
        let (mut inserts, mut updates) = (Vec::new(), Vec::new());
        for save in saves {
            let schedule = save.schedule;
            let (cells, last) = match schedule.revision {
                None => (&mut inserts, Text(schedule.workflow.clone())),
                Some(revision) => (&mut updates, Integer(revision)),
            };
            cells.extend([
                Text(schedule.id.clone()),
                Text(schedule.paused_by.clone().unwrap_or_default()),
                Integer(save.revision),
                Text(json(&schedule.state)),
                last,
            ]);
        }
        let mut transaction = self.writes.begin_with(self.dialect.begin()).await?;
        let mut kept = HashSet::new();
        for (statement, cells) in [(&INSERT, inserts), (&UPDATE, updates)] {
            let cells: Vec<&Cell> = cells.iter().collect();
            let run = statement.run(&mut transaction, self.dialect, &cells);
            kept.extend(run.await?);
        }

        let (mut history, mut events, mut mails) = (Vec::new(), Vec::new(), Vec::new());
        for save in saves.iter().filter(|save| kept.contains(&save.revision)) {
            let end = save.schedule.state.entries;
            for (back, tick) in (1..=HISTORY_LENGTH).zip(save.history.iter().rev()) {
                history.extend([
                    Text(save.schedule.id.clone()),
                    Integer((end - back) % HISTORY_LENGTH),
                    Integer(end - back),
                    Text(json(tick)),
                ]);
            }
            for (key, instance, event) in save.events {
                events.extend(self.event_cells(*key, Some(*instance), event));
            }
            for (key, instance, letter) in save.mails {
                mails.extend(mail_cells(*key, *instance, letter));
            }
        }
        for (statement, cells) in [(&HISTORY, history), (EVENTS, events), (MAILS, mails)] {
            let cells: Vec<&Cell> = cells.iter().collect();
            let run = statement.run(&mut transaction, self.dialect, &cells);
            run.await?;
        }
        transaction.commit().await?;
        Ok(kept)
    }

    /// Returns whether the schedule still had this revision.
    pub async fn delete_schedule(&self, id: &str, revision: Option<i64>) -> Result<bool> {
        let mut transaction = self.writes.begin_with(self.dialect.begin()).await?;
        let deleted = sqlx::query("DELETE FROM schedules WHERE id = $1 AND revision = $2")
            .bind(id)
            .bind(revision)
            .execute(&mut *transaction)
            .await?;
        let deleted = deleted.rows_affected() > 0;
        if deleted {
            let history = sqlx::query("DELETE FROM ticks WHERE schedule_id = $1").bind(id);
            history.execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(deleted)
    }

    /// Newest first.
    pub async fn schedule_history(&self, id: &str) -> Result<Vec<Tick>> {
        let sql = "SELECT body FROM ticks WHERE schedule_id = $1 ORDER BY number DESC";
        let query = sqlx::query_scalar(sql).bind(id);
        let bodies: Vec<String> = query.fetch_all(&self.reads).await?;
        let ticks = bodies.iter().map(|body| Ok(serde_json::from_str(body)?));
        ticks.collect()
    }
}

/// A file's schedule has its workflow's name for an id.
pub async fn pause_file_schedule(
    transaction: &mut AnyConnection,
    workflow: &str,
    by: &str,
) -> Result<()> {
    sqlx::query(
        "INSERT INTO schedules VALUES ($1, $1, $2, 0, '') ON CONFLICT (id) DO UPDATE \
         SET paused_by = $2, revision = schedules.revision + 1 WHERE schedules.paused_by = ''",
    )
    .bind(workflow)
    .bind(by)
    .execute(transaction)
    .await?;
    Ok(())
}

/// Removes the workflow's schedules, their histories and its ranges of dates.
pub async fn forget_schedules(transaction: &mut AnyConnection, workflow: &str) -> Result<()> {
    for sql in [
        "DELETE FROM ticks WHERE schedule_id IN (SELECT id FROM schedules WHERE workflow = $1)",
        "DELETE FROM schedules WHERE workflow = $1",
        "DELETE FROM ranges WHERE workflow = $1",
    ] {
        let delete = sqlx::query(sql).bind(workflow);
        delete.execute(&mut *transaction).await?;
    }
    Ok(())
}
