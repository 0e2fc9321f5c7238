//! A capture as people see it: its entry in the registry, its instance and what is on the board.

use model::{AttemptState, CaptureStatus, CaptureView, InstanceView, Result};
use store::{KnownDatabase, RegisteredCapture};

use super::registry::{max_held_log_bytes, supersedes};
use crate::Engine;

impl Engine {
    /// By workflow and task, with each task's present capture before those that it superseded.
    pub async fn captures(&self, workflow: Option<&str>) -> Result<Vec<CaptureView>> {
        let all = self.store.captures().await?;
        let mut views = Vec::new();
        for capture in all.iter().rev() {
            if workflow.is_none_or(|name| name == capture.workflow) {
                views.push(self.capture_view(capture, &all).await?);
            }
        }
        views.sort_by(|a, b| (&a.workflow, &a.task).cmp(&(&b.workflow, &b.task)));
        Ok(views)
    }

    pub async fn capture(&self, id: &str) -> Result<CaptureView> {
        let capture = self.registered(id).await?;
        self.capture_view(&capture, &self.store.captures().await?)
            .await
    }

    async fn capture_view(
        &self,
        capture: &RegisteredCapture,
        all: &[RegisteredCapture],
    ) -> Result<CaptureView> {
        let superseded = all.iter().any(|other| supersedes(other, capture));
        let (mut instance, mut is_attended) = (None, false);
        if !superseded && let Some(stored) = self.store.instance(capture.instance).await? {
            is_attended = self.is_attended(&stored);
            instance = Some(self.view(&stored.instance).await?);
        }
        let (mut status, is_running) = latest_status(capture, instance.as_ref());
        let held_log = self.held_log_of(&capture.id).await?;
        let rates = self.rates_of(&capture.id).await?;
        let verification = self.verification_of(&capture.id).await?;
        let is_running = is_running && is_attended;
        if !is_running {
            (status.lag_milliseconds, status.lag_bytes) = (None, None);
        }
        if let Some(Ok(bytes)) = held_log
            && !(is_running && status.held_log_bytes.is_some())
        {
            status.held_log_bytes = bytes;
        }
        let task = instance
            .iter()
            .flat_map(|it| &it.tasks)
            .find(|it| it.name == capture.task);
        let state = instance.as_ref().map(|it| it.state);
        let mut failure_sessions =
            Vec::from_iter(instance.iter().flat_map(|it| it.failure_sessions.clone()));
        failure_sessions.retain(|session| session.task == capture.task);
        let source = capture.mapping.source.database();
        let url = |database: Option<&KnownDatabase>| {
            let mut url = database.map(|it| it.url.clone()).unwrap_or_default();
            self.hide_secrets(&mut url);
            url
        };
        Ok(CaptureView {
            id: capture.id.clone(),
            workflow: capture.workflow.clone(),
            task: capture.task.clone(),
            host: source.and_then(|it| it.connection.clone()),
            source: url(source),
            target: url(capture.mapping.target.database()),
            instance: capture.instance,
            is_live: state.is_some_and(|it| it.is_live())
                && task.is_some_and(|it| it.state.is_none_or(AttemptState::is_live)),
            state,
            superseded,
            status,
            max_held_log_bytes: max_held_log_bytes(capture),
            held_log_problem: held_log.and_then(Result::err).filter(|_| !is_running),
            failure_sessions,
            waiting_until: instance.as_ref().and_then(|it| it.waiting_until),
            cause: instance.and_then(|it| it.cause),
            rates,
            verification,
        })
    }
}

/// Also returns whether it is from an attempt that is running.
fn latest_status(
    capture: &RegisteredCapture,
    instance: Option<&InstanceView>,
) -> (CaptureStatus, bool) {
    let attempts = instance.iter().flat_map(|it| &it.attempts).rev();
    let mut reports = attempts
        .filter(|attempt| attempt.task == capture.task)
        .filter_map(|it| Some((it.capture.clone()?, it.state == AttemptState::Running)));
    reports.next().unwrap_or_default()
}
