//! One cleaning, or its preview, which takes the same steps and only counts.

use std::{collections::HashSet, time::Duration};

use model::{HOURS_PER_DAY, InstanceId, Removal, Result, Retention, Timestamp, hour_of};
use store::{Aging, Series, Setting};

use super::{needs::Needs, pace::Pace};
use crate::{Engine, ids::Ids};

pub(super) const INSTANCES_PER_BATCH: u32 = 200;
const ROWS_PER_BATCH: u32 = 2_000;
pub(super) const MAX_INSTANCES_PREVIEWED: usize = 5_000;
const MAX_ROWS_PREVIEWED: u32 = 100_000;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Remove,
    Preview,
}

pub(super) struct Pass<'a> {
    pub engine: &'a Engine,
    pub mode: Mode,
    pub days: Retention,
    pub needs: Needs<'a>,
    pub pace: Pace<'a>,
    pub removed: Removal,
    /// The instances that a preview has counted as removed.
    pub doomed: HashSet<InstanceId>,
    now: Timestamp,
}

impl<'a> Pass<'a> {
    pub fn new(engine: &'a Engine, days: Retention, mode: Mode) -> Self {
        Self {
            engine,
            mode,
            days,
            needs: Needs::new(engine),
            removed: Removal::default(),
            doomed: HashSet::new(),
            now: engine.clock.now(),
            pace: Pace::new(engine, days, mode),
        }
    }

    /// What ended before this time may go. Nothing did for a setting of 0.
    pub fn cutoff(&self, days: u32) -> Timestamp {
        let cutoff = self.now.checked_sub(DAY * days).ok();
        cutoff.filter(|_| days > 0).unwrap_or(Timestamp::UNIX_EPOCH)
    }

    pub async fn run(&mut self) -> Result<()> {
        let days = self.days;
        self.history().await?;
        self.files().await?;
        self.removed.domain_events = self.aged(Aging::DomainEvents, days.logs_days).await?;
        self.removed.audit_entries = self.aged(Aging::Audit, days.audit_days).await?;
        self.removed.audit_entries += self.aged(Aging::Starts, days.audit_days).await?;
        Ok(())
    }

    async fn history(&mut self) -> Result<()> {
        let store = &self.engine.store;
        let cutoff = self.cutoff(self.days.history_days);
        let (mut after, before) = (InstanceId(0), InstanceId(Ids::least_at(cutoff)));
        let (mut looked_at, mut versions_in_use) = (0, HashSet::new());
        loop {
            let batch = store
                .oldest_instances(after, before, INSTANCES_PER_BATCH)
                .await?;
            let batch = Vec::from_iter(batch.into_iter().map(|it| it.instance));
            let Some(last) = batch.last() else { break };
            if self.mode == Mode::Preview && looked_at >= MAX_INSTANCES_PREVIEWED {
                self.removed.is_partial = true;
                break;
            }
            (after, looked_at) = (last.id, looked_at + batch.len());
            let spare = self
                .needs
                .spare_instances(&batch, cutoff, &mut self.pace)
                .await?;
            self.removed.is_partial |= self.needs.are_partly_known();
            for kept in batch.iter().filter(|it| !spare.contains(&it.id)) {
                self.removed.instances_kept +=
                    u64::from(kept.ended_at.is_none_or(|at| at < cutoff));
                versions_in_use.insert(kept.version);
            }
            if self.mode == Mode::Preview {
                self.doomed.extend(spare);
                self.removed.instances = self.doomed.len() as u64;
            } else if !spare.is_empty() {
                self.removed.instances += store.remove_instances(&Vec::from_iter(spare)).await?;
                crate::crash_point::crash_point("cleaned_batch");
            }
            self.pace.rest().await?;
        }
        if self.mode == Mode::Remove {
            self.aged(Aging::LooseMails, self.days.history_days).await?;
            store.forget_outages(cutoff).await?;
            self.hourly_sums(cutoff).await?;
            // No instance that was too young to be looked at can have a version replaced by then.
            let replaced_before = cutoff.checked_sub(DAY).unwrap_or(cutoff);
            store
                .remove_run_versions(replaced_before, &versions_in_use, ROWS_PER_BATCH)
                .await?;
        }
        Ok(())
    }

    /// They go a whole day at a time. The sums by day stay.
    async fn hourly_sums(&mut self, cutoff: Timestamp) -> Result<()> {
        let store = &self.engine.store;
        let first_hour = hour_of(cutoff) / HOURS_PER_DAY * HOURS_PER_DAY;
        if first_hour <= store.setting(Setting::FirstHour).await?.unwrap_or(0) {
            return Ok(());
        }
        // Readers turn to the days first. What a crash leaves behind goes with the next day.
        store
            .set_setting(Setting::FirstHour, &first_hour, &[])
            .await?;
        let mut after = Series::default();
        while let Some(series) = store.remove_hours(&after, first_hour).await? {
            after = series;
            self.pace.rest().await?;
        }
        Ok(())
    }

    async fn aged(&mut self, rows: Aging, days: u32) -> Result<u64> {
        let (store, before) = (&self.engine.store, Ids::least_at(self.cutoff(days)));
        if self.mode == Mode::Preview {
            let count = store.count_aged(rows, before, MAX_ROWS_PREVIEWED).await?;
            self.removed.is_partial |= count == u64::from(MAX_ROWS_PREVIEWED);
            return Ok(count);
        }
        let mut total = 0;
        loop {
            let count = store.remove_aged(rows, before, ROWS_PER_BATCH).await?;
            total += count;
            if count < u64::from(ROWS_PER_BATCH) {
                return Ok(total);
            }
            self.pace.rest().await?;
        }
    }
}
