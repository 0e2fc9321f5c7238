//! What an import saves in the same transaction as its workflows.

use machine::ScheduleState;
use model::Secret;
use serde::Serialize;
use sqlx::AnyConnection;

use crate::{
    Connection, Result, Setting, Store, rows::json, schedules::pause_file_schedule,
    settings::put_setting,
};

#[derive(Default)]
pub struct Imported {
    pub connections: Vec<Connection>,
    pub variables: Vec<(String, String)>,
    pub secrets: Vec<(String, Secret)>,
    pub schedules: Vec<ImportedSchedule>,
    /// The workflows whose own schedules are paused, each with who does it.
    pub pauses: Vec<(String, String)>,
    settings: Vec<(Setting, String)>,
}

pub struct ImportedSchedule {
    pub id: String,
    pub workflow: String,
    /// A pause that is there already stays.
    pub paused_by: Option<String>,
    pub state: ScheduleState,
}

impl Imported {
    pub fn set(&mut self, setting: Setting, value: &impl Serialize) {
        self.settings.push((setting, json(value)));
    }
}

impl Store {
    pub(crate) async fn put_imported(
        &self,
        transaction: &mut AnyConnection,
        imported: &Imported,
    ) -> Result<()> {
        for connection in &imported.connections {
            self.put_connection(&mut *transaction, connection).await?;
        }
        for (name, value) in &imported.variables {
            self.put_variable(&mut *transaction, name, value).await?;
        }
        for (setting, body) in &imported.settings {
            put_setting(transaction, *setting, body).await?;
        }
        self.put_secrets(transaction, &imported.secrets).await?;
        for (workflow, by) in &imported.pauses {
            pause_file_schedule(transaction, workflow, by).await?;
        }
        for schedule in &imported.schedules {
            sqlx::query(
                "INSERT INTO schedules (id, workflow, paused_by, revision, body) VALUES ($1, $2, $3, 0, $4) \
                 ON CONFLICT (id) DO UPDATE SET body = $4, revision = schedules.revision + 1, \
                 paused_by = CASE WHEN schedules.paused_by = '' THEN $3 ELSE schedules.paused_by END",
            )
            .bind(&schedule.id)
            .bind(&schedule.workflow)
            .bind(schedule.paused_by.as_deref().unwrap_or_default())
            .bind(json(&schedule.state))
            .execute(&mut *transaction)
            .await?;
        }
        Ok(())
    }
}
