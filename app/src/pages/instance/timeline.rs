//! The attempts on one axis of time, with a row for each task.

use std::collections::HashMap;

use leptos::prelude::*;
use model::{AttemptState, InstanceView, Timestamp, between, elapsed};

use super::{Selection, graph::attempt_href};
use crate::components::{
    layout::Panel,
    time::{Time, duration, shown},
};

/// So that the shortest attempt can be seen, and pressed.
const LEAST_PERCENT: f64 = 0.8;

pub fn panel(instance: &InstanceView, selection: &Selection) -> Option<AnyView> {
    let (attempts, _) = selection.recent(&instance.attempts, instance.id);
    let left_out = instance.attempts.len() - attempts.len();
    let now = Timestamp::now();
    let start = attempts.iter().map(|it| it.started_at).min()?;
    let end = attempts.iter().map(|it| it.ended_at.unwrap_or(now)).max()?;
    let whole = between(start, end);
    let percent = |time| {
        between(start, time).as_secs_f64() / whole.as_secs_f64().max(0.001)
            * (100.0 - LEAST_PERCENT)
    };

    let mut rows: Vec<(&str, AttemptState, Vec<AnyView>)> = Vec::new();
    let mut indexes = HashMap::new();
    for (index, attempt) in attempts.iter().enumerate() {
        let (from, to) = (
            percent(attempt.started_at),
            percent(attempt.ended_at.unwrap_or(now)),
        );
        let about = format!(
            "{} #{}: {}, {} from {}",
            attempt.task,
            attempt.attempt,
            attempt.state,
            duration(attempt.started_at, attempt.ended_at),
            shown(attempt.started_at)
        );
        let bar = view! {
            <a href=attempt_href(instance, left_out + index) data-icon=attempt.state.as_str() aria-label=about.clone()>
                <rect x=format!("{from:.2}%") width=format!("{:.2}%", (to - from).max(LEAST_PERCENT)) height="100%" rx="3">
                    <title>{about.clone()}</title>
                </rect>
            </a>
        };
        let row = *indexes.entry(&attempt.task).or_insert(rows.len());
        if row == rows.len() {
            rows.push((&attempt.task, attempt.state, Vec::new()));
        }
        rows[row].1 = attempt.state;
        rows[row].2.push(bar.into_any());
    }
    let row = |(task, state, bars): (&str, AttemptState, Vec<AnyView>)| {
        view! {
            <li>
                <span data-icon=state.as_str() title=format!("{task}: {state}")>{task.to_owned()}</span>
                <svg>{bars}</svg>
            </li>
        }
        .into_any()
    };
    let rows: Vec<_> = rows.into_iter().map(row).collect();
    Some(
        view! {
            <Panel id="timeline" title="Timeline">
                <ol tabindex="0">{rows}</ol>
                <p class="axis muted"><Time at=start /> <span>{format!("+ {}", elapsed(whole))}</span></p>
            </Panel>
        }
        .into_any(),
    )
}
