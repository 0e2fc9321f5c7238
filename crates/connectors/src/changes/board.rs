//! What an attempt shows of itself, and the watch that it keeps on the source beside its work.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use model::{CapturePhase, CaptureStatus, CopyState, Failure, TableStatus, Timestamp};
use tokio::time::sleep;

use super::log::{Drift, Log, Place};
use super::plan::Plan;
use crate::fault::Result;
use crate::feed::Reporter;
use crate::request::Report;

const TICK: Duration = Duration::from_secs(1);
const TICKS_PER_DRIFT: u64 = 3;
/// A source that is down fails the attempt's own reading long before this.
const MAX_FAILED_LOOKS: u32 = 30;

pub struct Board {
    shown: Mutex<Shown>,
    report: Reporter,
}

#[derive(Default)]
pub struct Shown {
    pub status: CaptureStatus,
    /// Nothing before it is still to be applied.
    pub place: Option<Place>,
    /// When the source committed the oldest change that is on its way to the target.
    pub oldest: Option<Timestamp>,
    /// Of each table's copy, while the log is being read.
    pub stamps: Vec<String>,
    pub has_drift: bool,
}

impl Board {
    pub fn new(plan: &Plan, report: Reporter) -> Arc<Self> {
        let tables = (0..plan.tables.len()).map(|table| TableStatus {
            table: plan.name(table).to_owned(),
            target: plan.target_name(table).to_owned(),
            state: CopyState::Waiting,
            copied_rows: 0,
            estimated_rows: 0,
        });
        let mut shown = Shown::default();
        shown.status.tables = tables.collect();
        let shown = Mutex::new(shown);
        Arc::new(Self { shown, report })
    }

    pub fn shown(&self) -> MutexGuard<'_, Shown> {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn enter(&self, phase: CapturePhase) {
        let before = std::mem::replace(&mut self.shown().status.phase, phase);
        if before != phase {
            self.publish();
        }
    }

    pub fn publish(&self) {
        let shown = self.shown();
        let mut status = shown.status.clone();
        let lag = shown
            .oldest
            .map(|it| Timestamp::now().duration_since(it).as_millis());
        status.lag_milliseconds = match status.phase {
            CapturePhase::Checking | CapturePhase::Copying => None,
            _ => Some(lag.unwrap_or(0).max(0) as u64),
        };
        drop(shown);
        (self.report)(Report::Capture(status));
    }

    pub async fn gauge(&self, log: &mut dyn Log) -> Result<()> {
        let Some(place) = self.shown().place.clone() else {
            return Ok(());
        };
        let gauge = log.gauge(&place).await?;
        let status = &mut self.shown().status;
        status.lag_bytes = gauge.map(|it| it.lag_bytes);
        status.held_log_bytes = gauge.map(|it| it.held_bytes);
        Ok(())
    }

    async fn look_for_drift(&self, log: &mut dyn Log) -> Result<()> {
        let stamps = self.shown().stamps.clone();
        if stamps.is_empty() {
            return Ok(());
        }
        let asked = Vec::from_iter(stamps.iter().map(String::as_str));
        let drifts = log.drift(&asked).await?;
        let mut shown = self.shown();
        shown.has_drift |= shown.stamps == stamps && drifts.iter().any(|it| *it != Drift::None);
        Ok(())
    }

    /// It ends only if the source cannot be watched. `log` is the watch's own.
    pub async fn watch(&self, plan: &Plan<'_>, log: &mut Box<dyn Log>) -> Failure {
        let publishing = async {
            loop {
                self.publish();
                sleep(TICK).await;
            }
        };
        let looking = async {
            let (mut ticks, mut failed) = (0_u64, 0);
            loop {
                sleep(TICK).await;
                ticks += 1;
                let mut looked = self.gauge(log.as_mut()).await;
                if looked.is_ok() && (failed > 0 || ticks.is_multiple_of(TICKS_PER_DRIFT)) {
                    looked = self.look_for_drift(log.as_mut()).await;
                }
                failed = if looked.is_ok() { 0 } else { failed + 1 };
                let Err(failure) = looked else { continue };
                match plan.open_log() {
                    Ok(fresh) if failed < MAX_FAILED_LOOKS => {
                        std::mem::replace(log, fresh).close().await;
                    }
                    _ => return failure,
                }
            }
        };
        tokio::select! {
            biased;
            failure = publishing => failure,
            failure = looking => failure,
        }
    }
}
