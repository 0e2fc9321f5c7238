//! Runs one attempt of a `sql` task.

use std::{path::Path, time::Instant};

use connectors::{SqlDone, SqlRun, Stop};
use machine::Outcome;
use model::{Failure, Statements, TaskKind, counted, elapsed};
use tokio::sync::watch;

use super::{
    RunningAttempt,
    checkpoint::FENCE_TIMEOUT,
    database::{bound_values, whereabouts},
    log::Log,
    supervise::{Orders, supervise},
};
use crate::{crash_point::crash_point, driver::Driver};

pub(super) struct Prepared {
    run: SqlRun,
    /// The log's first line.
    heading: String,
}

pub(super) fn prepare(driver: &Driver, position: usize) -> Result<Prepared, Failure> {
    let (engine, version) = (&driver.engine, &driver.version);
    let attempt = &driver.instance.attempts[position];
    let record = attempt.sql.as_ref();
    let record = record.expect("a `sql` task's attempt records its statements before it runs");
    let named = &record.statements;
    let password_of = |login: &str| engine.password_in(version, login);
    let database = engine.database(
        &named.database,
        Path::new(&version.stored.dir),
        &password_of,
    )?;
    let manner = match named.transaction {
        true => "in one transaction",
        false => "one by one, with no transaction",
    };
    let place = whereabouts(&named.database, &database);
    Ok(Prepared {
        heading: format!("Running the statements at {place}, {manner}."),
        run: SqlRun {
            statements: Statements {
                database,
                run: named.run.clone(),
                with: named.with.clone(),
                transaction: named.transaction,
            },
            checkpoint: engine.checkpoint_key(&driver.instance, &attempt.task, record.pass),
            epoch: driver.epoch(),
            attempt: attempt.number,
        },
    })
}

/// Shuts out an attempt whose node may only be frozen or cut off, if its database answers.
pub(crate) async fn fence(driver: &Driver, position: usize) {
    if let Ok(Prepared { run, .. }) = prepare(driver, position) {
        let _ = tokio::time::timeout(FENCE_TIMEOUT, connectors::fence_sql(&run)).await;
    }
}

pub(super) async fn run(running: RunningAttempt, prepared: Prepared, orders: Orders) -> Outcome {
    let log = Log::open(&running.engine, &running.log);
    log.write(&prepared.heading);
    bound_values(&prepared.run.statements.with).for_each(|line| log.write(&line));
    let started = Instant::now();
    let (stop, stopping) = watch::channel(Stop::No);
    // Statements have no commit to stop at.
    let signal = |_| _ = stop.send_replace(Stop::Now);
    crash_point("sql_started");
    let work = connectors::run_sql(prepared.run, stopping);
    let (ended, if_stopped) = supervise(&running, TaskKind::Sql, orders, signal, work).await;
    let took = elapsed(started.elapsed());
    match ended {
        Ok(Some(SqlDone {
            rows,
            outputs,
            was_done_before,
        })) => {
            crash_point("sql_committed");
            let count = counted(rows, "row");
            log.write(&match was_done_before {
                true => format!(
                    "An earlier attempt had committed them, with {count}. Nothing ran again."
                ),
                false => format!("Done in {took}, with {count}."),
            });
            Outcome::Executed { rows, outputs }
        }
        Ok(None) => {
            log.write(&format!("Stopped after {took}."));
            if_stopped
        }
        Err(failure) => {
            log.write(&format!("Failed after {took}: {failure}"));
            Outcome::Failed(failure)
        }
    }
}
