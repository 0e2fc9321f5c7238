//! Removes logs, history and audit entries that are past their retention.

mod family;
mod files;
mod needs;
mod pace;
mod pass;
mod stored_logs;

use std::{sync::Arc, time::Duration};

use model::{Cleaning, Removal, Result, Retention, RetentionView};
use store::Setting;
use tokio::sync::Mutex;

use self::pass::{Mode, Pass};
use crate::Engine;

/// Recoveries and missed ticks come first after a start.
const FIRST_PAUSE: Duration = Duration::from_secs(5 * 60);
const PAUSE: Duration = Duration::from_secs(60 * 60);
/// How long a person who asks for a cleaning waits for its result.
const PATIENCE: Duration = Duration::from_secs(5);

/// A process cleans once at a time. Other nodes may, as every step is safe to repeat.
static TURN: Mutex<()> = Mutex::const_new(());

pub(crate) async fn run(engine: Arc<Engine>) {
    tokio::time::sleep(engine.clock.real(FIRST_PAUSE)).await;
    while !engine.draining.is_cancelled() {
        engine.clean_in_turn().await;
        tokio::time::sleep(engine.clock.real(PAUSE)).await;
    }
}

impl Engine {
    pub async fn retention(&self) -> Result<Retention> {
        let stored = self.store.setting(Setting::Retention).await?;
        Ok(stored.unwrap_or_default())
    }

    pub async fn retention_view(&self) -> Result<RetentionView> {
        Ok(RetentionView {
            days: self.retention().await?,
            last_cleaning: self.store.setting(Setting::Cleaning).await?,
        })
    }

    pub async fn set_retention(&self, days: Retention) -> Result<()> {
        self.store
            .set_setting(Setting::Retention, &days, &[])
            .await?;
        self.announce();
        Ok(())
    }

    pub async fn preview_cleaning(&self, days: Retention) -> Result<Removal> {
        let mut pass = Pass::new(self, days, Mode::Preview);
        pass.run().await?;
        Ok(pass.removed)
    }

    /// The cleaning goes on after this returns, if it takes long.
    pub async fn clean_now(self: &Arc<Self>) -> Result<()> {
        self.require_store()?;
        let engine = self.clone();
        let cleaning = tokio::spawn(async move { engine.clean_in_turn().await });
        let _ = tokio::time::timeout(PATIENCE, cleaning).await;
        Ok(())
    }

    async fn clean_in_turn(&self) {
        let _turn = TURN.lock().await;
        if let Err(error) = self.clean().await {
            tracing::warn!(
                "The cleaning stopped early, and the next one takes up the rest: {error}"
            );
        }
    }

    async fn clean(&self) -> Result<()> {
        let mut pass = Pass::new(self, self.retention().await?, Mode::Remove);
        let mut cleaning = Cleaning {
            node: self.node.clone(),
            started_at: self.clock.now(),
            ended_at: None,
            removed: Removal::default(),
            error: None,
        };
        self.report(&cleaning).await?;
        let outcome = pass.run().await;
        if let Some(phrase) = pass.removed.phrase() {
            tracing::info!("The cleaning removed {phrase}.");
        }
        cleaning.ended_at = Some(self.clock.now());
        cleaning.removed = pass.removed;
        cleaning.error = outcome.as_ref().err().map(|error| error.message.clone());
        cleaning
            .error
            .iter_mut()
            .for_each(|it| self.hide_secrets(it));
        self.report(&cleaning).await.and(outcome)
    }

    async fn report(&self, cleaning: &Cleaning) -> Result<()> {
        self.store
            .set_setting(Setting::Cleaning, cleaning, &[])
            .await?;
        self.announce();
        Ok(())
    }
}
