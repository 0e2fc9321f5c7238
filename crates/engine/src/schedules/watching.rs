//! Raises a schedule's alerts for instances that are late or too long.

use definition::Schedule;
use machine::{AlertWatch, ScheduleState, Verdict};
use model::{EventView, InstanceId, Result, Severity, Tick, TickOutcome, Timestamp};

use super::ScheduleEntry;
use crate::Engine;

/// A schedule with this many alerts still to come gains nothing from another.
const MAX_WATCHES: usize = 1_000;

pub(super) fn begin(
    state: &mut ScheduleState,
    schedule: &Schedule,
    instance: InstanceId,
    tick: Timestamp,
) {
    // The instance before is looked at early, and is mostly done, so the list stays short.
    let before = state.watches.last().map(|watch| watch.instance);
    let its_watches = state.watches.iter_mut().rev();
    for watch in its_watches.take_while(|watch| Some(watch.instance) == before) {
        watch.check_at = watch.check_at.min(tick);
    }
    if state.watches.len() < MAX_WATCHES {
        let watch = |&(kind, limit)| AlertWatch::new(instance, tick, kind, limit);
        state.watches.extend(schedule.alerts.iter().map(watch));
    }
}

pub(super) async fn review(engine: &Engine, entries: &mut [ScheduleEntry]) -> Result<()> {
    let now = engine.clock.now();
    for entry in entries {
        let watches = &mut entry.stored.state.watches;
        if watches.iter().all(|watch| watch.check_at > now) {
            continue;
        }
        let (mut late, mut events) = (Vec::new(), Vec::new());
        for watch in std::mem::take(watches) {
            if watch.check_at > now {
                watches.push(watch);
                continue;
            }
            let stored = engine.store.instance(watch.instance).await?;
            let verdict = stored.map(|stored| watch.judge(&stored.instance, now));
            match (verdict, &entry.schedule) {
                (Some(Verdict::AskAgain(check_at)), _) => {
                    watches.push(AlertWatch { check_at, ..watch })
                }
                (Some(Verdict::Late(news)), Ok(schedule)) => {
                    let event = EventView {
                        at: now,
                        severity: Severity::Warning,
                        task: None,
                        message: news.clone(),
                    };
                    events.push((engine.ids.next(now), watch.instance, event));
                    late.push(Tick {
                        time: schedule.moment(watch.tick),
                        outcome: TickOutcome::Late,
                        reason: Some(news),
                        instance: Some(watch.instance),
                        state: None,
                    });
                }
                _ => {}
            }
        }
        entry.changed().events.append(&mut events);
        if !late.is_empty() {
            entry.alert(engine, "a scheduled run is late", &late);
        }
        late.into_iter().for_each(|tick| entry.record(tick));
    }
    Ok(())
}
