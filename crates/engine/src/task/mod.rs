//! Runs one attempt of a command or a mapping, and reports its end to the driver.

mod command;
mod journal;
mod load;
mod supervise;

use std::{panic::AssertUnwindSafe, path::PathBuf, sync::Arc, time::Duration};

use futures_util::FutureExt;
use machine::{Event, Job, Outcome};
use model::{Failure, FailureClass, InstanceId};

pub(crate) use self::load::Checkpoint;
use self::supervise::Orders;
use crate::{
    Engine,
    crash_point::crash_point,
    driver::{Driver, Mailbox, Message},
};

/// What a running attempt knows about itself.
pub(crate) struct RunningAttempt {
    engine: Arc<Engine>,
    position: usize,
    timeout: Option<Duration>,
    log: PathBuf,
    mailbox: Mailbox,
}

/// Unique among all stores, because a sweep kills by it.
pub(crate) fn attempt_id(engine: &Engine, instance: InstanceId, position: usize) -> String {
    format!("{}-{instance}-{position}", engine.store.domain())
}

pub(crate) fn spawn(
    driver: &Driver,
    position: usize,
    job: Job,
    timeout: Option<Duration>,
    orders: Orders,
) {
    let attempt = &driver.instance.attempts[position];
    let running = RunningAttempt {
        engine: driver.engine.clone(),
        position,
        timeout,
        log: driver
            .engine
            .folder
            .log(driver.instance.id, &attempt.task, attempt.number),
        mailbox: driver.mailbox.clone(),
    };
    let work = match job {
        Job::Command {
            script,
            env,
            secret_env,
        } => match command::prepare(driver, &running, script, env, &secret_env) {
            Ok(command) => command::run(running, command, orders).boxed(),
            Err(failure) => std::future::ready(Outcome::Failed(failure)).boxed(),
        },
        Job::Load {
            file,
            options,
            commit_rows,
        } => {
            let load = Checkpoint::of(driver, position).load(&file, options, commit_rows);
            load::run(running, load, orders).boxed()
        }
    };
    let (engine, mailbox) = (driver.engine.clone(), driver.mailbox.clone());
    tokio::spawn(async move {
        let mut outcome = AssertUnwindSafe(work)
            .catch_unwind()
            .await
            .unwrap_or_else(|_| {
                let message =
                    "Reprise's own code crashed while running it. The server's log has the place";
                Outcome::Failed(Failure::new(FailureClass::RuntimeProcess, message))
            });
        if let Outcome::Failed(failure) = &mut outcome {
            engine.hide_secrets(&mut failure.message);
        }
        crash_point("task_ended");
        // A driver that was fenced is gone, and then the outcome is nobody's to keep.
        let _ = mailbox.send(Message::Event(Event::TaskEnded {
            attempt: position,
            outcome,
        }));
    });
}
