//! Runs one attempt of a command, a mapping, a `sql` task or a move, and reports its end to the driver.

mod checkpoint;
mod command;
mod copies;
mod database;
mod journal;
mod load;
mod log;
mod moving;
mod site;
mod sql;
mod supervise;

use std::{panic::AssertUnwindSafe, path::PathBuf, sync::Arc, time::Duration};

use futures_util::FutureExt;
use machine::{Event, Job, Outcome};
use model::{Failure, FailureClass, InstanceId};

pub use self::site::{Draft, Trial};
use self::supervise::Orders;
pub(crate) use self::{
    checkpoint::Checkpoint,
    database::address,
    load::abandon,
    moving::{MAX_FILES, too_many_files},
    sql::fence as fence_sql,
};
use crate::{
    Engine, Slots,
    crash_point::crash_point,
    driver::{Driver, Mailbox, Message},
};

/// What a running attempt knows about itself.
pub(crate) struct RunningAttempt {
    engine: Arc<Engine>,
    position: usize,
    timeout: Option<Duration>,
    connections: Vec<String>,
    log: PathBuf,
    mailbox: Mailbox,
    /// The connections whose settings may say how long it runs without the store.
    governors: Vec<String>,
    /// Its task's counter of the store's outages, as the attempt found it.
    outages: Option<machine::FailureSession>,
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
    slots: Option<Slots>,
) {
    let attempt = &driver.instance.attempts[position];
    let log = crate::logs::log_of(driver.instance.id, attempt);
    let running = RunningAttempt {
        engine: driver.engine.clone(),
        position,
        timeout,
        connections: attempt.connections(),
        log: driver.engine.log_file(&log),
        mailbox: driver.mailbox.clone(),
        governors: attempt.governors(Some(FailureClass::TrackingDatabase)),
        outages: driver
            .instance
            .session(&attempt.task, FailureClass::TrackingDatabase)
            .cloned(),
    };
    let work = match job {
        Job::Command {
            script,
            env,
            secret_env,
        } => command::prepare(driver, &running, script, env, &secret_env)
            .map(|command| command::run(running, command, driver.version.clone(), orders).boxed()),
        Job::Load => Ok(load::run(running, load::prepare(driver, position), orders).boxed()),
        Job::Move => Ok(moving::run(driver, running, orders).boxed()),
        Job::Sql => sql::prepare(driver, position)
            .map(|prepared| sql::run(running, prepared, orders).boxed()),
    };
    let work = work.unwrap_or_else(|failure| std::future::ready(Outcome::Failed(failure)).boxed());
    let (engine, mailbox) = (driver.engine.clone(), driver.mailbox.clone());
    let connections = attempt.connections();
    let counted = engine.this_node.count_task();
    tokio::spawn(async move {
        let work = AssertUnwindSafe(engine.minding_holds(&connections, work)).catch_unwind();
        let mut outcome = engine.shipping_log(log, work).await.unwrap_or_else(|_| {
            let message =
                "Reprise's own code crashed while running it. The server's log has the place";
            Outcome::Failed(Failure::new(FailureClass::RuntimeProcess, message))
        });
        drop((slots, counted));
        if let Outcome::Failed(failure)
        | Outcome::Held {
            failure: Some(failure),
            ..
        } = &mut outcome
        {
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
