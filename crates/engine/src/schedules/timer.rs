//! The one timer. A tick is claimed in the store, then started under its key, and then recorded, so
//! a crash between any two of these steps neither loses it nor doubles it.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use machine::Absence;
use model::{Result, ServiceName::Scheduler, Timestamp, between};

use super::{ScheduleEntry, firing, watching};
use crate::{Engine, crash_point::crash_point};

/// A timer does not notice a clock that jumps, so it looks at the clock this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);
/// A tick that cannot be dealt with for this long, in real time, counts as missed.
const PATIENCE: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

struct Timer {
    engine: Arc<Engine>,
    up_since: Timestamp,
    entries: Vec<ScheduleEntry>,
    /// Each entry's next tick.
    next: Vec<Option<Timestamp>>,
    /// The store may know more.
    is_stale: bool,
}

pub(crate) async fn run(engine: Arc<Engine>) {
    let mut timer = Timer {
        up_since: engine.clock.now(),
        engine: engine.clone(),
        entries: Vec::new(),
        next: Vec::new(),
        is_stale: true,
    };
    let mut was_failing = false;
    while !engine.draining.is_cancelled() {
        let outcome = timer.pass().await;
        if let Err(error) = &outcome {
            if !was_failing && !engine.draining.is_cancelled() {
                tracing::warn!("Schedules cannot run just now, and Reprise keeps trying: {error}");
            }
            timer.is_stale = true;
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        was_failing = outcome.is_err();
        if !timer.is_stale {
            let stirred = engine.scheduler.stirred.notified();
            timer.is_stale = tokio::time::timeout(timer.sleep(), stirred).await.is_ok();
        }
    }
}

impl Timer {
    async fn pass(&mut self) -> Result<()> {
        let engine = self.engine.clone();
        // One that has only just become the senior has put its entries away.
        if self.is_stale || (self.entries.is_empty() && engine.store.is_shared()) {
            // What has been stirred so far is in this reading.
            engine.scheduler.stirred.notified().now_or_never();
            self.entries = engine.schedules(None).await?;
            self.next = self.entries.iter().map(ScheduleEntry::next_tick).collect();
            engine.take_on_ranges().await?;
            self.is_stale = false;
        }
        // The store would settle each race, but a tick's history could then have the loser's word.
        if !engine.is_senior() {
            self.entries.clear();
            self.next.clear();
            return Ok(());
        }
        if self.claim_ticks() {
            engine.require_store()?;
            self.save().await?;
            crash_point("ticks_claimed");
        }
        if !self.is_off() && firing::start_due(&engine, &mut self.entries).await? {
            crash_point("ticks_started");
        }
        watching::review(&engine, &mut self.entries).await?;
        self.save().await
    }

    fn is_off(&self) -> bool {
        self.engine.switched_off(Scheduler).is_some()
    }

    /// Returns whether any was due.
    fn claim_ticks(&mut self) -> bool {
        let (settings, now) = (self.engine.settings(), self.engine.clock.now());
        if settings.switches.off(Scheduler).is_some() {
            return false;
        }
        let enabled_at = settings.switches.on_since(Scheduler);
        let attended_since = self.up_since.max(now - self.engine.clock.passing(PATIENCE));
        let attended_since = attended_since.max(enabled_at.unwrap_or(Timestamp::MIN));
        let mut any = false;
        for (entry, next) in self.entries.iter_mut().zip(&mut self.next) {
            let state = &mut entry.stored.state;
            if !next.is_some_and(|next| next <= now || state.is_far_ahead_of(now)) {
                continue;
            }
            let Ok(schedule) = &entry.schedule else {
                continue;
            };
            let is_disabled = self.engine.disabled(&entry.stored.workflow).is_some();
            let absence = match *next <= enabled_at {
                true => Absence::Disabled,
                false => Absence::Away,
            };
            match state.advance(schedule, attended_since, absence, now) {
                Some(missed) if is_disabled => entry.record(missed),
                Some(missed) => entry.record_loss(&self.engine, missed),
                None => _ = entry.changed(),
            }
            (*next, any) = (entry.next_tick(), true);
        }
        any
    }

    /// Drops the entries that were changed elsewhere, to read them again.
    async fn save(&mut self) -> Result<()> {
        if !self.engine.save_entries(&mut self.entries).await? {
            self.entries.retain(|entry| entry.unsaved.is_none());
            self.is_stale = true;
        }
        Ok(())
    }

    fn sleep(&self) -> Duration {
        let clock = self.engine.clock;
        let watches = self.entries.iter().flat_map(|it| &it.stored.state.watches);
        let checks = watches.map(|watch| watch.check_at);
        let ticks = if self.is_off() { &[] } else { &self.next[..] };
        let wake_at = ticks.iter().flatten().copied().chain(checks).min();
        let sleep = wake_at.map(|at| clock.real(between(clock.now(), at)));
        sleep.map_or(LONGEST_SLEEP, |sleep| sleep.min(LONGEST_SLEEP))
    }
}
