//! Which recoveries wait for which. A workflow's instances run one after another, oldest first. Only
//! those that ran side by side for the same business date do so again.

use std::collections::HashMap;

use definition::Workflow;
use machine::{Ahead, Instance};
use model::{Date, InstanceId, Params, Timestamp};

use super::Planned;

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

pub(super) fn arrange(planned: &mut [Planned], out_of_order: bool) {
    let mut only_dates = HashMap::<String, Option<Date>>::new();
    for place in planned.iter().filter_map(|it| it.place.as_ref()) {
        let only = only_dates
            .entry(place.workflow.clone())
            .or_insert(Some(place.date));
        *only = only.filter(|date| *date == place.date);
    }
    let mut of_workflow = HashMap::<&str, Last>::new();
    let mut of_params = HashMap::<(&str, &Params), Last>::new();
    for Planned {
        item, place, ahead, ..
    } in planned
    {
        let Some(place) = &*place else { continue };
        let may_overlap = only_dates[&place.workflow].is_some() && !place.runs_alone;
        let behind = |last: &Last| match last.ended_at {
            Some(end) if may_overlap && end > place.created_at => last.behind,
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
