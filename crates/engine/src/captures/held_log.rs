//! Measures the log that each capture makes its source keep, and alerts past the limit.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use model::{EventView, Result, Severity, size};
use store::{Letter, RegisteredCapture};

use super::registry::{governors, max_held_log_bytes};
use crate::{Duty, Engine};

const INTERVAL: Duration = Duration::from_secs(30);
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(15);
const AT_ONCE: usize = 8;

pub(crate) async fn run(engine: Arc<Engine>) {
    while !engine.draining.is_cancelled() {
        // A `run` looks after its own capture, since there may be no server to do that.
        let is_wanted = |capture: &RegisteredCapture| {
            let board = &engine.capture_board;
            engine.duty == Duty::Serve || board.with(&capture.id, |it| it.counted.is_some())
        };
        if let Err(error) = engine.measure_held_logs_of(is_wanted).await {
            tracing::debug!("The captures cannot be read just now: {error}");
        }
        tokio::time::sleep(engine.clock.real(INTERVAL).max(SHORTEST_INTERVAL)).await;
    }
}

impl Engine {
    pub async fn measure_held_logs(&self) -> Result<()> {
        self.measure_held_logs_of(|_| true).await
    }

    async fn measure_held_logs_of(
        &self,
        is_wanted: impl Fn(&RegisteredCapture) -> bool,
    ) -> Result<()> {
        let mut captures = self.store.captures().await?;
        captures.retain(is_wanted);
        stream::iter(captures)
            .for_each_concurrent(AT_ONCE, |capture| self.measure_held_log(capture))
            .await;
        Ok(())
    }

    /// The most that any of its sources holds, or if none answers, why not.
    async fn held_log(&self, capture: &RegisteredCapture) -> Result<Option<u64>, String> {
        let mut answers = Vec::new();
        for site in self.footholds(capture) {
            answers.push(
                match tokio::time::timeout(PATIENCE, connectors::held_log(&site)).await {
                    Ok(answer) => answer.map_err(|failure| self.error_of(failure).message),
                    Err(_) => Err("The source did not answer.".to_owned()),
                },
            );
        }
        let most = answers.iter().flatten().max().copied();
        most.map(Ok).or(answers.pop()).unwrap_or(Ok(None))
    }

    async fn measure_held_log(&self, capture: RegisteredCapture) {
        let held = self.held_log(&capture).await;
        self.share_held_log(&capture.id, &held).await;
        let before = self
            .capture_board
            .with(&capture.id, |it| it.held_log.replace(held.clone()));
        if before.as_ref() != Some(&held) {
            self.announce();
        }
        let Ok(bytes) = held.map(Option::unwrap_or_default) else {
            return;
        };
        let limit = max_held_log_bytes(&capture);
        let has_crossed = match capture.is_over_limit {
            // The margin keeps a log that hovers at the limit from sending a mail each minute.
            true => bytes <= limit - limit / 10,
            false => bytes > limit,
        };
        if has_crossed && let Err(error) = self.report_crossing(&capture, bytes, limit).await {
            tracing::debug!(
                "The held log of {} cannot be reported just now: {error}",
                capture.workflow
            );
        }
    }

    async fn report_crossing(
        &self,
        capture: &RegisteredCapture,
        bytes: u64,
        limit: u64,
    ) -> Result<()> {
        let RegisteredCapture {
            id,
            workflow,
            task,
            instance,
            ..
        } = capture;
        let (held, limit, at) = (size(bytes), size(limit), self.clock.now());
        let has_risen = !capture.is_over_limit;
        let (severity, message) = match has_risen {
            true => (
                Severity::Warning,
                format!(
                    "The source keeps {held} of log for this capture, which is past its max_held_log \
                     of {limit}, and its disk may fill. Let the capture catch up, or release the log \
                     with `reprise reset {workflow}`."
                ),
            ),
            false => (
                Severity::Info,
                format!("The log that the source keeps for this capture has fallen to {held}."),
            ),
        };
        let alert = has_risen.then(|| {
            let subject = format!("{workflow}: {task} holds too much log");
            let body = format!(
                "{message}\n\n{}/manage/captures/{id}\n\nWorkflow: {workflow}\nInstance: {instance}\n",
                self.public_url
            );
            Letter {
                governors: governors(capture),
                ..Letter::alert(&subject, body, at)
            }
        });
        let event = EventView {
            at,
            severity,
            task: Some(task.clone()),
            message,
        };
        let key = self.ids.next(at);
        let alerts = alert.map_or(Vec::new(), |alert| self.addressed(alert));
        if self
            .store
            .cross_log_limit(capture, key, &event, &alerts)
            .await?
        {
            crate::driver::log_event(workflow, *instance, &event);
            self.mailer.wake();
            self.announce();
        }
        Ok(())
    }
}
