//! One schedule in memory, with what it has yet to save.

use std::{sync::Arc, time::Duration};

use definition::Schedule;
use model::{EventView, InstanceId, Lateness, Result, Tick, TickOutcome, Timestamp, between};
use store::{Letter, ScheduleSave, StoredSchedule};

use crate::{Engine, Version};

/// A schedule whose every tick is refused must not send a mail each minute.
const QUIET_TIME: Duration = Duration::from_secs(60 * 60);

pub struct ScheduleEntry {
    pub stored: StoredSchedule,
    /// An error if this machine has lost its time zone.
    pub schedule: Result<Schedule>,
    /// The workflow's current one.
    pub version: Arc<Version>,
    pub(super) unsaved: Option<Unsaved>,
}

#[derive(Default)]
pub(super) struct Unsaved {
    history: Vec<Tick>,
    pub events: Vec<(i64, InstanceId, EventView)>,
    mails: Vec<(i64, Option<InstanceId>, Letter)>,
}

impl ScheduleEntry {
    pub(super) fn new(stored: StoredSchedule, version: Arc<Version>) -> Self {
        Self {
            schedule: Schedule::new(stored.state.spec.clone()).map_err(model::Error::invalid),
            stored,
            version,
            unsaved: None,
        }
    }

    pub fn is_from_file(&self) -> bool {
        self.stored.id == self.stored.workflow
    }

    /// `None` while it starts nothing.
    pub fn active(&self) -> Option<&Schedule> {
        let schedule = self.schedule.as_ref().ok();
        schedule.filter(|_| self.stored.paused_by.is_none())
    }

    pub fn next_tick(&self) -> Option<Timestamp> {
        self.active()?.after(self.stored.state.cursor)
    }

    /// Has it saved next time.
    pub(super) fn changed(&mut self) -> &mut Unsaved {
        self.unsaved.get_or_insert_default()
    }

    pub(super) fn record(&mut self, tick: Tick) {
        if let Some(reason) = &tick.reason {
            let (id, time) = (&self.stored.id, &tick.time.local);
            tracing::warn!("Schedule {id}, {time}: {}. {reason}", tick.outcome);
        }
        let state = &mut self.stored.state;
        if tick.outcome != TickOutcome::Late {
            state.last = Some(tick.clone());
        }
        state.entries += 1;
        self.changed().history.push(tick);
    }

    /// Records a tick that started nothing. If it was meant to be on time, that raises an alert.
    pub(super) fn record_loss(&mut self, engine: &Engine, tick: Tick) {
        let (state, now) = (&mut self.stored.state, engine.clock.now());
        let mut alerts = state.spec.alert.iter();
        let has_deadline = alerts.any(|(kind, _)| kind != Lateness::TooLong);
        drop(alerts);
        let is_quiet = |at| at <= now && between(at, now) < QUIET_TIME;
        if (has_deadline || tick.outcome == TickOutcome::Refused)
            && !state.alerted_at.is_some_and(is_quiet)
        {
            state.alerted_at = Some(now);
            let subject = format!("a scheduled run was {}", tick.outcome);
            self.alert(engine, &subject, std::slice::from_ref(&tick));
        }
        self.record(tick);
    }

    /// Queues one alert about these ticks.
    pub(super) fn alert(&mut self, engine: &Engine, subject: &str, ticks: &[Tick]) {
        let settings = engine.settings();
        let (url, now) = (&engine.public_url, engine.clock.now());
        let StoredSchedule { id, workflow, .. } = &self.stored;
        let mut body = String::new();
        for tick in ticks {
            let reason = tick.reason.as_deref().unwrap_or_default();
            body += &format!("{}: {reason}\n", tick.time.local);
            if let Some(instance) = tick.instance {
                body += &format!("{url}/monitor/instances/{instance}\n");
            }
            body.push('\n');
        }
        body += &format!("Schedule: {id}\n{url}/manage/schedules/{id}\n");
        settings.secrets.hide(&mut body);
        let letter = Letter::alert(&format!("{workflow}: {subject}"), body, now);
        let instance = ticks.last().and_then(|tick| tick.instance);
        for (key, letter) in engine.addressed(letter) {
            self.changed().mails.push((key, instance, letter));
        }
    }
}

impl Engine {
    /// Saves those that have changed, in one transaction. One that somebody else has changed
    /// meanwhile keeps its `unsaved`. Returns whether there is none such.
    pub(super) async fn save_entries(&self, entries: &mut [ScheduleEntry]) -> Result<bool> {
        let now = self.clock.now();
        let saves = entries.iter().filter_map(|entry| {
            let unsaved = entry.unsaved.as_ref()?;
            Some(ScheduleSave {
                schedule: &entry.stored,
                revision: self.ids.next(now),
                history: &unsaved.history,
                events: &unsaved.events,
                mails: &unsaved.mails,
            })
        });
        let saves: Vec<_> = saves.collect();
        if saves.is_empty() {
            return Ok(true);
        }
        let kept = self.store.save_schedules(&saves).await?;
        if saves.iter().any(|save| !save.mails.is_empty()) {
            self.mailer.wake();
        }
        self.announce();
        let revisions: Vec<i64> = saves.iter().map(|save| save.revision).collect();
        let changed = entries.iter_mut().filter(|entry| entry.unsaved.is_some());
        for (entry, revision) in changed.zip(&revisions) {
            if kept.contains(revision) {
                (entry.stored.revision, entry.unsaved) = (Some(*revision), None);
            }
        }
        Ok(kept.len() == revisions.len())
    }
}
