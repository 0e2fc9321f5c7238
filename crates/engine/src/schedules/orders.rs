//! What people do to schedules.

use std::sync::Arc;

use machine::ScheduleState;
use model::{Error, Result, ScheduleSpec};
use store::StoredSchedule;

use super::ScheduleEntry;
use crate::{Engine, Version};

/// Parts a workflow's name, which cannot hold it, from the name of one of its schedules.
const SEPARATOR: char = ':';

impl Engine {
    pub async fn schedule(&self, id: &str) -> Result<ScheduleEntry> {
        let workflow = id
            .split_once(SEPARATOR)
            .map_or(id, |(workflow, _)| workflow);
        let entries = match self.current_version(workflow).await? {
            Some(_) => self.schedules(Some(workflow)).await?,
            None => Vec::new(),
        };
        let entry = entries.into_iter().find(|entry| entry.stored.id == id);
        entry.ok_or_else(|| {
            Error::not_found(format!(
                "There is no schedule \"{id}\". See `reprise schedule list`."
            ))
        })
    }

    /// Returns its id.
    pub async fn create_schedule(
        self: &Arc<Self>,
        version: Arc<Version>,
        name: &str,
        spec: ScheduleSpec,
    ) -> Result<String> {
        let workflow = version.workflow.name.clone();
        let id = format!("{workflow}{SEPARATOR}{name}");
        let stored = StoredSchedule {
            id: id.clone(),
            workflow,
            paused_by: None,
            revision: None,
            state: ScheduleState::new(spec, self.clock.now()),
        };
        let mut entry = ScheduleEntry::new(stored, version);
        entry.changed();
        let engine = self.clone();
        let save = async move { engine.save_entries(&mut [entry]).await };
        if !self.rescheduling(save).await? {
            let message =
                "The workflow has a schedule of this name. Edit that one, or choose another.";
            return Err(Error::in_field("name", message));
        }
        Ok(id)
    }

    pub async fn edit_schedule(self: &Arc<Self>, id: &str, spec: ScheduleSpec) -> Result<()> {
        let now = self.clock.now();
        self.change_schedule(id, |stored| stored.state.respecify(spec.clone(), now))
            .await
    }

    pub async fn pause_schedule(self: &Arc<Self>, id: &str, by: &str) -> Result<()> {
        self.change_schedule(id, |stored| {
            stored.paused_by.get_or_insert_with(|| by.to_owned());
        })
        .await
    }

    pub async fn resume_schedule(self: &Arc<Self>, id: &str) -> Result<()> {
        self.change_schedule(id, |stored| {
            if stored.paused_by.take().is_some() {
                stored.state.pass_over(self.clock.now());
            }
        })
        .await
    }

    pub async fn delete_schedule(self: &Arc<Self>, id: &str) -> Result<()> {
        loop {
            let (engine, stored) = (self.clone(), self.schedule(id).await?.stored);
            let delete = async move {
                let deleted = engine.store.delete_schedule(&stored.id, stored.revision);
                Ok(deleted.await?)
            };
            if self.rescheduling(delete).await? {
                // Reading them anew lifts the limit that the schedule implied.
                return self.schedules(None).await.map(drop);
            }
        }
    }

    /// Starts again if a tick comes between its reading and its writing.
    async fn change_schedule(
        self: &Arc<Self>,
        id: &str,
        change: impl Fn(&mut StoredSchedule),
    ) -> Result<()> {
        loop {
            let (engine, mut entry) = (self.clone(), self.schedule(id).await?);
            change(&mut entry.stored);
            entry.changed();
            let save = async move { engine.save_entries(&mut [entry]).await };
            if self.rescheduling(save).await? {
                return Ok(());
            }
        }
    }
}
