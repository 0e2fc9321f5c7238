//! Watches for every reason to cut a running attempt short.

use std::{
    future::pending,
    pin::pin,
    time::{Duration, Instant},
};

use machine::{Event, FAILURE_SESSION, Outcome, Urgency};
use model::{Failure, FailureClass, TaskKind, elapsed};
use tokio::sync::watch;

use super::RunningAttempt;
use crate::driver::Message;

/// The driver's orders to stop. It closes the channel when it has lost the instance.
pub(crate) type Orders = watch::Receiver<Option<Urgency>>;

const OUTAGE_CHECK: Duration = Duration::from_millis(250);

/// Runs `work` to its end, calling `stop` with rising urgency when it must end early.
/// Also returns the outcome to report if it then says that it was stopped.
pub(super) async fn supervise<T>(
    running: &RunningAttempt,
    kind: TaskKind,
    mut orders: Orders,
    stop: impl Fn(Urgency),
    work: impl Future<Output = T>,
) -> (T, Outcome) {
    let engine = &running.engine;
    // A command is always given a moment to clean up. A database rolls back by itself.
    let promptly = if kind == TaskKind::Command {
        Urgency::Gently
    } else {
        Urgency::Now
    };
    let mut work = pin!(work);
    let mut timed_out = pin!(async {
        let Some(timeout) = running.timeout else {
            return pending().await;
        };
        tokio::time::sleep(timeout).await;
        Failure::new(
            FailureClass::Other,
            format!(
                "it ran past its timeout of {}, and was ended",
                elapsed(timeout)
            ),
        )
    });
    let mut store_lost = pin!(store_lost(running));
    let (mut urgency, mut outcome, mut listening) = (None, None, true);
    loop {
        let may_raise_to = |level| urgency < Some(level);
        let (level, reason) = tokio::select! {
            biased;
            ended = &mut work => return (ended, outcome.unwrap_or(Outcome::Stopped)),
            heard = orders.changed(), if listening => {
                listening = heard.is_ok();
                (orders.borrow().filter(|_| listening).unwrap_or(Urgency::Now), Outcome::Stopped)
            }
            failure = &mut timed_out, if may_raise_to(promptly) => (promptly, Outcome::Failed(failure)),
            tries = &mut store_lost, if may_raise_to(promptly) => (promptly, Outcome::StoreLost { tries }),
            () = engine.out_of_time.cancelled(), if may_raise_to(promptly) => (promptly, Outcome::ShutDown),
            _ = engine.until_held(&running.connections), if kind == TaskKind::Mapping && may_raise_to(Urgency::Gently) => {
                (Urgency::Gently, Outcome::Stopped)
            }
            () = engine.until_drained(), if kind == TaskKind::Mapping && may_raise_to(Urgency::Gently) => {
                (Urgency::Gently, Outcome::Drained)
            }
            () = engine.draining.cancelled(), if kind == TaskKind::Mapping && may_raise_to(Urgency::Gently) => {
                (Urgency::Gently, Outcome::ShutDown)
            }
        };
        outcome.get_or_insert(reason);
        if may_raise_to(level) {
            urgency = Some(level);
            stop(level);
        }
    }
}

/// Returns the attempts used, once the store has been away for all that the settings allow.
///
/// Each retry interval of an outage uses one attempt. The counter is kept here, since there is
/// nowhere to save it, until the store is back and the instance takes it over.
async fn store_lost(running: &RunningAttempt) -> u32 {
    let engine = &running.engine;
    let mut outage = engine.store.outage();
    let session_end =
        |ran_well| Instant::now() + engine.clock.real(FAILURE_SESSION.saturating_sub(ran_well));
    let saved = running.outages.as_ref();
    let (mut used_before, ran_well) =
        saved.map_or_else(Default::default, |it| (it.attempts_used, it.ran_well));
    let mut forgotten_at = session_end(ran_well);
    loop {
        let since = outage.wait_for(Option::is_some).await.ok();
        let Some(since) = since.and_then(|outage| Some(outage.as_ref()?.since)) else {
            return pending().await;
        };
        if since >= forgotten_at {
            used_before = 0;
        }
        let mut used = used_before;
        while outage.borrow().is_some() {
            let settings = engine.recovery_settings_of(&running.governors);
            let intervals = since
                .elapsed()
                .div_duration_f64(engine.clock.real(settings.retry_interval()));
            used = used_before + intervals as u32;
            if used >= settings.attempts.tracking_database {
                return settings.attempts.tracking_database;
            }
            tokio::time::sleep(OUTAGE_CHECK).await;
        }
        let event = Event::StoreReturned {
            attempt: running.position,
            away: since.elapsed(),
            tries: used,
        };
        let _ = running.mailbox.send(Message::Event(event));
        (used_before, forgotten_at) = (used, session_end(Duration::ZERO));
    }
}
