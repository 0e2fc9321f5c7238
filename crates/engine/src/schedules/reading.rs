//! Reads schedules from the store, and makes those of files agree with what is deployed.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use machine::ScheduleState;
use model::{Result, VersionId};
use store::StoredSchedule;

use super::{ScheduleEntry, lock};
use crate::{Engine, Version};

impl Engine {
    /// All of them, or one workflow's, by id.
    pub async fn schedules(&self, workflow: Option<&str>) -> Result<Vec<ScheduleEntry>> {
        loop {
            let mut entries = self.read_entries(workflow).await?;
            if self.save_entries(&mut entries).await? {
                self.note_limits(workflow, &entries);
                entries.sort_by(|a, b| a.stored.id.cmp(&b.stored.id));
                return Ok(entries);
            }
        }
    }

    async fn read_entries(&self, only: Option<&str>) -> Result<Vec<ScheduleEntry>> {
        // In this order, a pause that comes with a deploy is never seen without its file.
        let mut rows: HashMap<String, BTreeMap<String, _>> = HashMap::new();
        for row in self.store.schedules(only).await? {
            let of_workflow = rows.entry(row.workflow.clone()).or_default();
            of_workflow.insert(row.id.clone(), row);
        }
        let mut deployed = self.store.deployed().await?;
        deployed.retain(|(name, _)| only.is_none_or(|only| only == name));

        let (mut entries, mut orphans) = (Vec::new(), Vec::new());
        for (workflow, version) in deployed {
            let mut own = rows.remove(&workflow).unwrap_or_default();
            let Some(version) = self.readable_version(version).await? else {
                continue;
            };
            match own.remove(&workflow) {
                Some(row) if version.workflow.schedule.is_none() => orphans.push(row),
                row => entries.extend(of_file(row, &version)),
            }
            entries.extend(own.into_values().filter_map(|row| {
                let stored = StoredSchedule {
                    id: row.id,
                    workflow: row.workflow,
                    paused_by: row.paused_by,
                    revision: row.revision,
                    state: row.state?,
                };
                Some(ScheduleEntry::new(stored, version.clone()))
            }));
        }
        orphans.extend(rows.into_values().flat_map(BTreeMap::into_values));
        for row in orphans {
            self.store.delete_schedule(&row.id, row.revision).await?;
        }
        Ok(entries)
    }

    /// One file that this machine can no longer read must not stop every other schedule.
    async fn readable_version(&self, id: VersionId) -> Result<Option<Arc<Version>>> {
        let error = match self.version(id).await {
            Ok(version) => return Ok(Some(version)),
            Err(error) => error,
        };
        let stored = self.store.version(id).await?;
        if definition::parse(stored.source.as_bytes()).is_ok() {
            return Err(error);
        }
        tracing::error!("No schedule of {} can run. {error}", stored.workflow);
        Ok(None)
    }

    fn note_limits(&self, only: Option<&str>, entries: &[ScheduleEntry]) {
        let mut limits = lock(&self.scheduler.limits);
        limits.retain(|workflow, _| only.is_some_and(|only| only != workflow));
        for ScheduleEntry { version, .. } in entries {
            let workflow = &version.workflow;
            limits.insert(workflow.name.clone(), workflow.max_running.unwrap_or(1));
        }
    }
}

/// The file gives the schedule, and the row, which is kept by name, its pause and its place.
fn of_file(
    row: Option<StoredSchedule<Option<ScheduleState>>>,
    version: &Arc<Version>,
) -> Option<ScheduleEntry> {
    let schedule = version.workflow.schedule.clone()?;
    let (name, deployed_at) = (&version.workflow.name, version.stored.created_at);
    let (paused_by, revision, state) = match row {
        Some(row) => (row.paused_by, row.revision, row.state),
        None => (None, None, None),
    };
    let is_current = state.as_ref().is_some_and(|it| it.spec == schedule.spec);
    let mut state = state.unwrap_or_else(|| ScheduleState::new(schedule.spec.clone(), deployed_at));
    state.respecify(schedule.spec.clone(), deployed_at);
    Some(ScheduleEntry {
        stored: StoredSchedule {
            id: name.clone(),
            workflow: name.clone(),
            paused_by,
            revision,
            state,
        },
        schedule: Ok(schedule),
        version: version.clone(),
        unsaved: (!is_current).then(Default::default),
    })
}
