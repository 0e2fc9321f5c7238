//! Keeps a cleaning from taking the store for itself.

use std::time::Instant;

use model::{Error, Result, Retention};

use super::pass::Mode;
use crate::{Engine, engine::shutting_down};

pub(super) struct Pace<'a> {
    engine: &'a Engine,
    pub mode: Mode,
    days: Retention,
    rested_at: Instant,
}

impl<'a> Pace<'a> {
    pub fn new(engine: &'a Engine, days: Retention, mode: Mode) -> Self {
        Self {
            engine,
            mode,
            days,
            rested_at: Instant::now(),
        }
    }

    /// Comes between batches. It rests as long as it has worked, so workflows keep their share of
    /// the store, and it ends the pass if someone has changed their mind about the settings.
    pub async fn rest(&mut self) -> Result<()> {
        if self.mode == Mode::Preview {
            return Ok(());
        }
        let rest = tokio::time::sleep(self.rested_at.elapsed());
        let rested = self.engine.draining.run_until_cancelled(rest).await;
        rested.ok_or_else(shutting_down)?;
        self.rested_at = Instant::now();
        if self.engine.retention().await? != self.days {
            return Err(Error::refused(
                "The retention settings were changed meanwhile.",
            ));
        }
        Ok(())
    }
}
