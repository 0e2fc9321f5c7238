//! What an operator can do with a capture.

use std::sync::Arc;

use connectors::Site;
use model::{CaptureReset, EventView, Lack, Result, Severity, Verification};
use store::RegisteredCapture;

use crate::Engine;

impl Engine {
    pub async fn check_capture(&self, id: &str) -> Result<Vec<Lack>> {
        self.lacks_of(&self.capture_site(&self.registered(id).await?))
            .await
    }

    pub(crate) async fn lacks_of(&self, site: &Site) -> Result<Vec<Lack>> {
        let lacks = connectors::check_capture(site).await;
        let mut lacks = lacks.map_err(|failure| self.error_of(failure))?;
        let texts = lacks
            .iter_mut()
            .flat_map(|it| it.fix.iter_mut().chain([&mut it.problem]));
        texts.for_each(|text| self.hide_secrets(text));
        Ok(lacks)
    }

    pub async fn copy_again(&self, id: &str, tables: &[String], by: &str) -> Result<()> {
        let capture = self.registered(id).await?;
        let marked = connectors::copy_again(&self.capture_site(&capture), tables).await;
        marked.map_err(|failure| self.error_of(failure))?;
        let message = format!("{by} asked for a new copy of {}.", tables.join(", "));
        self.record_of_capture(&capture, Severity::Info, message)
            .await;
        Ok(())
    }

    /// Begins a comparison in a task of its own, unless one is under way.
    pub async fn verify_capture(self: &Arc<Self>, id: &str, by: &str) -> Result<()> {
        let capture = self.registered(id).await?;
        let mut verification = Verification {
            started_at: self.clock.now(),
            started_by: by.to_owned(),
            ended_at: None,
            tables: Vec::new(),
            error: None,
        };
        if self
            .verification_of(id)
            .await?
            .is_some_and(|it| it.ended_at.is_none())
        {
            return Ok(());
        }
        let is_under_way = self.capture_board.with(id, |entry| {
            let is_under_way = entry
                .verification
                .as_ref()
                .is_some_and(|it| it.ended_at.is_none());
            if !is_under_way {
                entry.verification = Some(verification.clone());
            }
            is_under_way
        });
        if is_under_way {
            return Ok(());
        }
        let (engine, site) = (self.clone(), self.capture_site(&capture));
        let (shared, is_shared) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            engine.share_verification(&capture.id, &verification).await;
            engine.announce();
            let _ = shared.send(());
            let compared = tokio::select! {
                compared = tokio::spawn(async move { connectors::verify(&site).await }) => compared,
                never = engine.keep_sharing(&capture.id, verification.clone()) => match never {},
            };
            match compared {
                Ok(Ok(tables)) => verification.tables = tables,
                Ok(Err(failure)) => verification.error = Some(failure.message),
                Err(_) => {
                    verification.error =
                        Some("Reprise's own code crashed. The server's log has the place.".into());
                }
            }
            let problems = verification
                .tables
                .iter_mut()
                .flat_map(|it| &mut it.problem);
            problems
                .chain(&mut verification.error)
                .for_each(|text| engine.hide_secrets(text));
            verification.ended_at = Some(engine.clock.now());
            let severity = if verification.is_equal() {
                Severity::Info
            } else {
                Severity::Warning
            };
            let message = format!(
                "Verified by {}. {}",
                verification.started_by,
                verification.verdict()
            );
            engine.record_of_capture(&capture, severity, message).await;
            engine.share_verification(&capture.id, &verification).await;
            engine
                .capture_board
                .with(&capture.id, |it| it.verification = Some(verification));
            engine.announce();
        });
        // The caller's next request may go to another node.
        let _ = is_shared.await;
        Ok(())
    }

    /// With `force` it is forgotten even if its source or its target cannot be reached.
    pub async fn reset_capture(&self, id: &str, force: bool) -> Result<CaptureReset> {
        // Read first: an attempt that starts from here on keeps its entry, by its new stamp.
        let capture = self.registered(id).await?;
        if self.capture(id).await?.is_live {
            return Err(crate::reset::still_live(
                capture.instance,
                &capture.workflow,
            ));
        }
        self.remove_capture(&capture, force).await
    }

    pub(crate) async fn remove_capture(
        &self,
        capture: &RegisteredCapture,
        force: bool,
    ) -> Result<CaptureReset> {
        let mut outcome = Ok(());
        for site in self.footholds(capture) {
            outcome = outcome.and(connectors::reset(&site).await.map(drop));
        }
        let problem = match outcome {
            Ok(()) => None,
            Err(failure) if force => Some(self.error_of(failure).message),
            Err(failure) => {
                let RegisteredCapture { workflow, task, .. } = capture;
                let mut error = self.error_of(failure);
                error.message = format!(
                    "The capture {task} of {workflow} could not be reset. {} If that database is gone \
                     for good, run `reprise reset {workflow} --force`.",
                    error.message
                );
                return Err(error);
            }
        };
        self.store.forget_capture(capture).await?;
        self.store.forget_notes(&capture.id).await?;
        self.capture_board.remove(&capture.id);
        let message = match &problem {
            None => "The capture was reset, and has no place in the log.".to_owned(),
            Some(problem) => format!(
                "The capture was forgotten, and its slot may be left at the source. {problem}"
            ),
        };
        self.record_of_capture(capture, Severity::Warning, message)
            .await;
        Ok(CaptureReset { problem })
    }

    /// It is done already, so a store that is away must not make it look undone.
    async fn record_of_capture(
        &self,
        capture: &RegisteredCapture,
        severity: Severity,
        message: String,
    ) {
        let (at, task) = (self.clock.now(), Some(capture.task.clone()));
        let event = EventView {
            at,
            severity,
            task,
            message,
        };
        let _ = self
            .store
            .add_event(self.ids.next(at), capture.instance, &event)
            .await;
        crate::driver::log_event(&capture.workflow, capture.instance, &event);
        self.announce();
    }
}
