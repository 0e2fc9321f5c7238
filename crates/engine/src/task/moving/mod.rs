//! Runs one attempt of a `move` task: first to list its files, and then to move them.

mod listing;
mod mover;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use machine::{MoveRecord, Outcome};
use model::{Failure, FailureClass, TaskKind, grouped};

use self::mover::Mover;
use super::{
    RunningAttempt,
    log::Log,
    supervise::{Orders, supervise},
};
use crate::driver::Driver;

/// How many files one task may wait for or move. Their names are kept with its attempt.
pub(crate) const MAX_FILES: usize = 10_000;

pub(crate) fn too_many_files(pattern: &str) -> Failure {
    let most = grouped(MAX_FILES as u64);
    refused(format!("{pattern} has more than {most} files. Narrow it"))
}

fn refused(message: String) -> Failure {
    Failure::new(FailureClass::Other, message)
}

pub(super) fn run(
    driver: &Driver,
    running: RunningAttempt,
    orders: Orders,
) -> impl Future<Output = Outcome> + use<> {
    let attempt = &driver.instance.attempts[running.position];
    let record = attempt.moving.as_deref().cloned();
    let record = record.expect("a `move` task's attempt records its paths before it runs");
    let is_stopped = Arc::new(AtomicBool::new(false));
    let mover = Mover {
        dir: PathBuf::from(&driver.version.stored.dir),
        draft_name: format!(".reprise-{}-{}.part", driver.instance.id, attempt.task),
        is_stopped: is_stopped.clone(),
        engine: driver.engine.clone(),
    };
    async move {
        let log = Log::open(&running.engine, &running.log);
        let work = tokio::task::spawn_blocking(move || work(&mover, record, &log));
        let signal = |_| is_stopped.store(true, Ordering::Relaxed);
        let (ended, if_stopped) = supervise(&running, TaskKind::Move, orders, signal, work).await;
        match ended.expect("moving does not panic") {
            Outcome::Moved => Outcome::Moved,
            _ if is_stopped.load(Ordering::Relaxed) => if_stopped,
            outcome => outcome,
        }
    }
}

fn work(mover: &Mover, record: MoveRecord, log: &Log) -> Outcome {
    let outcome = match record.is_listed {
        true => mover.move_all(&record, log).map(|()| Outcome::Moved),
        false => listing::list(mover, record).map(Outcome::Listed),
    };
    outcome.unwrap_or_else(|failure| {
        log.write(&format!("Not done: {failure}"));
        Outcome::Failed(failure)
    })
}
