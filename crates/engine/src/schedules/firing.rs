//! Starts the ticks that are due: workflows side by side, and each one's ticks in order.

use std::{collections::HashMap, sync::Arc};

use futures_util::{StreamExt, stream::FuturesUnordered};
use machine::Due;
use model::{
    Error, ErrorKind, InstanceId, InstanceState, Overlap, Result, Tick, TickOutcome, counted,
};
use store::StartKey;

use super::{ScheduleEntry, watching};
use crate::{Engine, Start};

/// Beyond this many queued instances, even `overlap: queue` skips.
const MAX_BACKLOG: usize = 1_000;

enum Outcome {
    Started(InstanceId),
    NoRoom(String),
    BadParameters(String),
    Disabled(String),
}

/// Returns whether any was due.
pub(super) async fn start_due(engine: &Arc<Engine>, entries: &mut [ScheduleEntry]) -> Result<bool> {
    let mut workflows: HashMap<String, (usize, Vec<&mut ScheduleEntry>)> = HashMap::new();
    for entry in entries {
        if !entry.stored.state.due.is_empty() {
            let workflow = workflows.entry(entry.stored.workflow.clone()).or_default();
            workflow.1.push(entry);
        }
    }
    if workflows.is_empty() {
        return Ok(false);
    }
    use InstanceState::{Queued, Running, Waiting};
    let counts = engine.store.count_instances(&[Queued, Running, Waiting]);
    for (workflow, _, count) in counts.await? {
        if let Some((live, _)) = workflows.get_mut(&workflow) {
            *live += count;
        }
    }
    let mut starts = FuturesUnordered::new();
    for (live, entries) in workflows.into_values() {
        starts.push(start_in_order(engine, live, entries));
    }
    while let Some(outcome) = starts.next().await {
        outcome?;
    }
    Ok(true)
}

async fn start_in_order(
    engine: &Arc<Engine>,
    mut live: usize,
    entries: Vec<&mut ScheduleEntry>,
) -> Result<()> {
    for entry in entries {
        let Ok(schedule) = entry.schedule.clone() else {
            continue;
        };
        for due in std::mem::take(&mut entry.stored.state.due) {
            let tick = |outcome, reason, instance| Tick {
                time: schedule.moment(due.at),
                outcome,
                reason,
                instance,
                state: None,
            };
            let lost = |outcome, reason| tick(outcome, Some(reason), None);
            let date = schedule.date_of(due.at);
            match start(engine, entry, due, date, &mut live).await? {
                Outcome::Started(id) => {
                    let note = due.is_late.then(|| "It was missed, and made up.".into());
                    entry.record(tick(TickOutcome::Started, note, Some(id)));
                    watching::begin(&mut entry.stored.state, &schedule, id, due.at);
                }
                Outcome::NoRoom(why) => entry.record_loss(engine, lost(TickOutcome::Skipped, why)),
                Outcome::BadParameters(why) => {
                    entry.record_loss(engine, lost(TickOutcome::Refused, why));
                }
                Outcome::Disabled(why) => entry.record(lost(TickOutcome::Skipped, why)),
            }
        }
    }
    Ok(())
}

/// An error leaves the tick due in the store.
async fn start(
    engine: &Arc<Engine>,
    entry: &ScheduleEntry,
    due: Due,
    date: model::Date,
    live: &mut usize,
) -> Result<Outcome> {
    let (id, version) = (&entry.stored.id, &entry.version);
    let key = StartKey::new("tick", &[id, &due.at]);
    let limit = engine.max_running(version).unwrap_or(1) as usize;
    let instances = |count: usize| counted(count as u64, "instance");
    let params = version
        .workflow
        .bind(entry.stored.state.spec.params.clone());
    let disabled = engine.may_start(version).err();
    let refusal = match params {
        _ if let Some(refusal) = disabled => Outcome::Disabled(refusal.message),
        Err(problems) => Outcome::BadParameters(Error::invalid(problems).message),
        Ok(_) if due.overlap == Overlap::Skip && *live >= limit => Outcome::NoRoom(format!(
            "{} had not ended, and the schedule has overlap: skip.",
            instances(*live)
        )),
        Ok(_) if *live >= limit + MAX_BACKLOG => Outcome::NoRoom(format!(
            "{} are queued already. See what holds them up.",
            instances(*live - limit)
        )),
        Ok(params) => {
            let start = Start {
                key: Some(key),
                scheduled_at: Some(due.at),
                ..Start::new(params, date, format!("schedule {id}"))
            };
            return match engine.start_instance(version.clone(), start).await {
                Ok(started) => {
                    *live += usize::from(started.is_new && started.instance.state.is_live());
                    Ok(Outcome::Started(started.instance.id))
                }
                Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
                Err(error) => Ok(Outcome::Disabled(error.message)),
            };
        }
    };
    // It may have started before a crash, and be what is in its own way.
    let started = engine.store.started_with(&key).await?;
    Ok(started.map_or(refusal, Outcome::Started))
}
