//! Runs one attempt of a mapping, and tidies up after one that will never go on.

use std::sync::Arc;

use connectors::{Ended, Site, Stop};
use machine::{Outcome, Urgency};
use model::{DatabaseName, Failure, FailureClass, Mapping, Selection, Source, Target, TaskKind};
use tokio::sync::watch;

use super::{
    RunningAttempt,
    checkpoint::{Checkpoint, LAST_CHANCE},
    database::{bound_values, whereabouts},
    journal::Journal,
    log::Log,
    supervise::{Orders, supervise},
};
use crate::{captures::Registration, driver::Driver};

pub(super) struct Prepared {
    attempt: u32,
    /// With the log's first lines.
    checkpoint: Result<(Checkpoint, Vec<String>), Failure>,
    /// Set for a capture.
    registration: Option<Registration>,
}

pub(super) fn prepare(driver: &Driver, position: usize) -> Prepared {
    let attempt = &driver.instance.attempts[position];
    let find = || {
        for connection in attempt.connections() {
            driver.engine.connection(&connection)?;
        }
        let checkpoint = Checkpoint::of(driver, position)?;
        let named = driver.instance.pass_at(position).mapping();
        let heading = heading(named, &checkpoint.load.site);
        Ok((checkpoint, heading))
    };
    let checkpoint: Result<(Checkpoint, _), _> = find();
    let registration = checkpoint.as_ref().ok().and_then(|(checkpoint, _)| {
        let named = driver.instance.pass_at(position).mapping();
        Registration::of(
            &driver.engine,
            &driver.instance,
            named,
            &checkpoint.load.site,
        )
    });
    Prepared {
        attempt: attempt.number,
        checkpoint,
        registration,
    }
}

fn heading(named: &Mapping<DatabaseName>, site: &Site) -> Vec<String> {
    let place = |name: Option<_>, database: Option<_>| {
        let both = name.zip(database);
        both.map_or_else(String::new, |(name, database)| whereabouts(name, database))
    };
    let from = place(named.source.database(), site.mapping.source.database());
    let to = place(named.target.database(), site.mapping.target.database());
    let in_folder = |path: &str| {
        site.dir
            .join(path)
            .components()
            .collect::<std::path::PathBuf>()
    };
    let source = match &named.source {
        Source::Files { pattern, .. } => in_folder(pattern).display().to_string(),
        Source::Changes { .. } => format!("the changes at {from}"),
        Source::Queue { queue, .. } => format!("the queue {queue} at {from}"),
        Source::Database { selection, .. } => match selection {
            Selection::Table(table) => format!("{table} at {from}"),
            Selection::Query(_) => format!("a query at {from}"),
        },
    };
    let target = match &named.target {
        Target::Database(_) => to,
        Target::File(file) => in_folder(&file.path).display().to_string(),
        Target::Table(table) => format!("{} at {to}, with mode {}", table.table, table.mode),
    };
    std::iter::once(format!("Loading {source} into {target}."))
        .chain(bound_values(&named.with))
        .collect()
}

pub(super) async fn run(running: RunningAttempt, prepared: Prepared, orders: Orders) -> Outcome {
    let registration = prepared.registration;
    let capture_id = registration.as_ref().map(|it| it.id().to_owned());
    let journal = Arc::new(Journal::new(running, prepared.attempt, capture_id));
    let log = &journal.log;
    let (checkpoint, heading) = match prepared.checkpoint {
        Ok(found) => found,
        Err(failure) => {
            journal.confirm();
            return Outcome::Failed(failure);
        }
    };
    heading.iter().for_each(|line| log.write(line));
    let (stop, mut stopping) = watch::channel(Stop::No);
    let signal = |urgency| {
        stop.send_replace(match urgency {
            Urgency::Gently => Stop::AtNextCommit,
            Urgency::Now => Stop::Now,
        });
    };
    let get_ready = async {
        checkpoint.check_moves().await?;
        let engine = &journal.running.engine;
        engine.follow_reset(&checkpoint.load.site).await?;
        match &registration {
            Some(registration) => registration.save(engine, &checkpoint.load.site).await,
            None => Ok(()),
        }
    };
    let work = async {
        tokio::select! {
            ready = get_ready => ready?,
            _ = stopping.changed() => return Ok(Ended::Stopped),
        }
        let listener = journal.clone();
        let hear = move |report| listener.hear(report);
        tokio::select! {
            ended = connectors::load(checkpoint.load.clone(), stopping, hear) => ended,
            never = journal.keep_sending() => match never {},
        }
    };
    let (mut ended, if_stopped) =
        supervise(&journal.running, TaskKind::Mapping, orders, signal, work).await;

    journal.send_tally();
    // A commit whose reply never came may still have happened.
    let was_cut_off =
        ended.is_err() || (ended == Ok(Ended::Stopped) && *stop.borrow() == Stop::Now);
    if !(was_cut_off && journal.has_claimed()) {
        journal.confirm();
    } else if let Some(count) = checkpoint.recount().await {
        if count.is_done {
            log.write("The attempt was cut off, but the target had committed the whole load.");
            ended = Ok(Ended::Done);
        }
        journal.correct(count);
    } else {
        log.write("The target does not answer, so it may hold more than is counted here.");
    }
    let summary = journal.summary();
    match ended {
        Ok(Ended::Done) => {
            log.write(&format!("Done. {summary}"));
            Outcome::Completed {
                outputs: Default::default(),
            }
        }
        Ok(Ended::Stopped) => {
            log.write(&format!("Stopped. {summary}"));
            if_stopped
        }
        Err(failure) => {
            log.write(&summary);
            log.write(&format!("Failed: {failure}"));
            Outcome::Failed(failure)
        }
    }
}

/// Removes what the pass of the attempt at `position` has staged.
pub(crate) fn abandon(driver: &Driver, position: usize) -> impl Future<Output = ()> + use<> {
    let (engine, instance) = (driver.engine.clone(), &driver.instance);
    let attempt = &instance.attempts[position];
    let log = crate::logs::log_of(instance.id, attempt);
    let checkpoint = Checkpoint::of(driver, position);
    async move {
        let clean_up = async { connectors::abandon(&checkpoint?.load).await };
        let silence = || Failure::new(FailureClass::TargetConnection, "The target did not answer.");
        let outcome = tokio::time::timeout(LAST_CHANCE, clean_up).await;
        if let Err(failure) = outcome.unwrap_or_else(|_| Err(silence())) {
            let line = format!("Any rows that this load had staged are still there: {failure}");
            Log::add_to_ended(&engine, log, &line).await;
        }
    }
}
