//! Which recoveries wait for which. A workflow's instances run one after another, oldest first. Only
//! those that ran side by side for the same business date do so again.

use std::{collections::HashMap, time::Duration};

use definition::Workflow;
use machine::{Ahead, Instance};
use model::{Date, InstanceId, Params, Timestamp};

use super::Planned;

/// Instances that fail at once never overlap, however they were started. So among more than this
/// many, those that came within [`BURST_GAP`] of each other count as having run side by side.
const CROWD: usize = 100;
const BURST_GAP: Duration = Duration::from_secs(1);

pub(super) struct Place {
    workflow: String,
    params: Params,
    date: Date,
    created_at: Timestamp,
    ended_at: Option<Timestamp>,
    runs_alone: bool,
    /// It passes over finished tasks, and so relies on what they left behind.
    keeps_tasks: bool,
}

impl Place {
    pub fn of(instance: Instance, workflow: &Workflow, keeps_tasks: bool) -> Self {
        Self {
            workflow: instance.workflow,
            params: instance.params,
            date: instance.date,
            created_at: instance.created_at,
            ended_at: instance.ended_at,
            runs_alone: workflow.max_running == Some(1),
            keeps_tasks,
        }
    }
}

/// The latest instance of a line, and the one that it waits for.
#[derive(Clone, Copy)]
struct Last {
    id: InstanceId,
    ended_at: Option<Timestamp>,
    behind: Option<InstanceId>,
}

/// Where older instances are refused for the newer ones, those must not run ahead of them.
fn hold_back_newer(planned: &mut [Planned]) {
    let (mut overtaken, mut held) = (HashMap::new(), HashMap::new());
    for one in planned {
        let id = one.item.id;
        overtaken.extend(one.overtaken_by.map(|later| (later, id)));
        let Some(place) = &one.place else { continue };
        let series = (place.workflow.clone(), place.params.clone());
        if let Some(&older) = overtaken.get(&id).or(held.get(&series)) {
            held.insert(series, older);
            (one.place, one.item.accepted, one.item.is_out_of_order) = (None, false, true);
            one.item.message = format!(
                "The earlier instance {older} is refused, and would be left behind. To run each from \
                 its first task, oldest first, use --from TASK --out-of-order. Or recover this one alone."
            );
        }
    }
}

pub(super) fn arrange(planned: &mut [Planned], out_of_order: bool) {
    hold_back_newer(planned);
    let mut only_dates = HashMap::<String, (Option<Date>, usize)>::new();
    for place in planned.iter().filter_map(|it| it.place.as_ref()) {
        let (only, count) = only_dates
            .entry(place.workflow.clone())
            .or_insert((Some(place.date), 0));
        *count += 1;
        *only = only.filter(|date| *date == place.date);
    }
    let mut of_workflow = HashMap::<&str, Last>::new();
    let mut of_params = HashMap::<(&str, &Params), Last>::new();
    for Planned {
        item, place, ahead, ..
    } in planned
    {
        let Some(place) = &*place else { continue };
        let (only_date, count) = only_dates[&place.workflow];
        let gap = if count > CROWD {
            BURST_GAP
        } else {
            Duration::ZERO
        };
        let may_overlap = only_date.is_some() && !place.runs_alone;
        let behind = |last: &Last| match last.ended_at {
            Some(end) if may_overlap && end + gap > place.created_at => last.behind,
            _ => Some(last.id),
        };
        let series = (place.workflow.as_str(), &place.params);
        *ahead = Ahead {
            ends: of_workflow.get(series.0).and_then(behind),
            completes: of_params.get(&series).and_then(behind),
        };
        if let Some(earlier) = ahead.completes.filter(|_| place.keeps_tasks) {
            item.is_out_of_order = true;
            if !out_of_order {
                item.accepted = false;
                item.message = format!(
                    "The earlier instance {earlier} has the same parameters and would run first, so it may \
                     replace what this one's finished tasks left behind. Run those again with --from, or go \
                     ahead all the same with --out-of-order."
                );
                continue;
            }
        }
        if let Some(earlier) = ahead.nearest() {
            item.message += &format!(" It waits for {earlier}.");
        }
        let last = |behind| Last {
            id: item.id,
            ended_at: place.ended_at,
            behind,
        };
        of_workflow.insert(series.0, last(ahead.ends));
        of_params.insert(series, last(ahead.completes));
    }
}
