//! Schedules and ranges as text.

use std::fmt::Display;

use model::{RangeView, ScheduleView, Tick, counted};

use crate::cli::print::table;

pub fn lines(items: impl Iterator<Item = impl Display>) -> String {
    let lines: Vec<_> = items.map(|item| item.to_string()).collect();
    lines.join("\n")
}

fn next(schedule: &ScheduleView) -> String {
    match (&schedule.paused_by, schedule.next.first()) {
        (Some(by), _) => format!("paused by {by}"),
        (None, Some(next)) if schedule.problem.is_none() => next.local.clone(),
        (None, _) => "cannot start".into(),
    }
}

fn last(schedule: &ScheduleView) -> String {
    let text = |tick: &Tick| format!("{}, {}", tick.word(), tick.time.local);
    schedule.last.as_ref().map(text).unwrap_or_default()
}

pub fn standing(schedule: &ScheduleView) -> String {
    let label = if schedule.next.is_empty() {
        ""
    } else {
        "next "
    };
    format!("{}: {label}{}", schedule.id, next(schedule))
}

pub fn schedules(all: &[ScheduleView]) -> String {
    if all.is_empty() {
        return "There are no schedules. Put `schedule` in a workflow's file, or use \
                `reprise schedule create`."
            .into();
    }
    let row = |it: &ScheduleView| [it.id.clone(), it.spec.summary(), next(it), last(it)];
    table(["ID", "WHEN", "NEXT", "LAST"], &[], all.iter().map(row))
}

pub fn schedule(schedule: &ScheduleView) -> String {
    let spec = &schedule.spec;
    let mut text = vec![standing(schedule), String::new()];
    let mut fact = |name: &str, value: String| text.push(format!("{name:<12}{value}"));
    if let Some(problem) = &schedule.problem {
        fact("Problem", problem.clone());
    }
    fact("When", spec.summary());
    if schedule.from_file {
        fact("Defined", "in the workflow's file".into());
    }
    fact("Overlap", spec.overlap.to_string());
    fact("Missed", spec.missed.to_string());
    for (name, value) in &spec.params {
        fact("Parameter", format!("{name}={value}"));
    }
    for (kind, limit) in spec.alert.iter() {
        fact("Alert", format!("{kind} {limit}"));
    }
    if schedule.last.is_some() {
        fact("Last", last(schedule));
    }
    for (index, time) in schedule.next.iter().enumerate() {
        fact(if index == 0 { "Next" } else { "" }, time.local.clone());
    }
    text.join("\n")
}

pub fn history(ticks: &[Tick]) -> String {
    if ticks.is_empty() {
        return "It has had no tick yet.".into();
    }
    let row = |tick: &Tick| {
        [
            tick.time.local.clone(),
            tick.word().to_owned(),
            tick.instance.map(String::from).unwrap_or_default(),
            tick.reason.clone().unwrap_or_default().replace('\n', " "),
        ]
    };
    let header = ["TICK", "OUTCOME", "INSTANCE", "REASON"];
    table(header, &[], ticks.iter().map(row))
}

pub fn range(range: &RangeView) -> String {
    format!(
        "Range {} of {}: {}, with {} of {} done. {}",
        range.id.0,
        range.workflow,
        range.state,
        range.done,
        counted(range.total.into(), "instance"),
        range.reason.as_deref().unwrap_or_default()
    )
}

pub fn ranges(all: &[RangeView]) -> String {
    if all.is_empty() {
        return "There are no ranges. Start one with `reprise schedule range`.".into();
    }
    let row = |it: &RangeView| {
        [
            it.id.0.to_string(),
            it.workflow.clone(),
            format!("{} to {}", it.from, it.to),
            it.state.to_string(),
            format!("{} of {}", it.done, it.total),
            it.instance.map(String::from).unwrap_or_default(),
            it.reason.clone().unwrap_or_default().replace('\n', " "),
        ]
    };
    let header = [
        "ID", "WORKFLOW", "DATES", "STATE", "DONE", "INSTANCE", "REASON",
    ];
    table(header, &[0, 4], all.iter().map(row))
}
