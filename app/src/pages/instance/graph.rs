//! The workflow as a graph, with each task in the colour, the icon and the word of its state.

use std::collections::HashMap;

use leptos::prelude::*;
use model::{AttemptState, InstanceView, grouped};

use super::attempts::standing;
use crate::{
    components::graph::{self, Node},
    web::link::Link,
};

/// The address of the attempt at this position, with its log open.
pub fn attempt_href(instance: &InstanceView, position: usize) -> String {
    let attempt = &instance.attempts[position];
    let (task, number) = (&attempt.task, attempt.attempt);
    let is_early = instance.attempts.len() - position > super::RECENT_ENTRIES;
    let link = Link::instance(instance.id).with_some("all", is_early.then_some(true));
    let link = link.with("log", task).with("attempt", number);
    format!("{}#attempt-{task}-{number}", link.href())
}

pub fn panel(instance: &InstanceView) -> AnyView {
    let attempts = instance.attempts.iter().enumerate();
    let latest: HashMap<_, _> = attempts
        .map(|(position, it)| (&it.task, position))
        .collect();
    let definition = Link::workflow(&instance.workflow).href();
    let nodes = instance.tasks.iter().map(|task| {
        let href = latest
            .get(&task.name)
            .map(|position| attempt_href(instance, *position));
        let (icon, word) = match instance.skipped_failures.contains(&task.name) {
            true => ("warning", "failed, skipped".to_owned()),
            false => (
                task.state.map_or("unstarted", AttemptState::as_str),
                standing(task),
            ),
        };
        Node {
            id: format!("node-{}", task.name),
            href: href.unwrap_or_else(|| definition.clone()),
            icon,
            fate: None,
            name: &task.name,
            word,
            title: format!("{} ({})", task.name, task.kind),
        }
    });
    let svg = graph::svg("Tasks in order", &instance.tasks, nodes);
    view! {
        <section id="graph" class="panel" aria-label="Graph">
            <h2>"Graph" <span class="muted">{tally(instance)}</span></h2>
            <div class="canvas" tabindex="0" inner_html=svg></div>
        </section>
    }
    .into_any()
}

/// `12 completed · 1 failed · 3 not started`.
fn tally(instance: &InstanceView) -> String {
    let states = AttemptState::ALL.iter().copied().map(Some).chain([None]);
    let counts = states.filter_map(|state| {
        let tasks = instance
            .tasks
            .iter()
            .filter(|it| it.state == state && (state.is_some() || !it.on_failure));
        let word = state.map_or("not started", AttemptState::as_str);
        Some(tasks.count() as u64)
            .filter(|it| *it > 0)
            .map(|count| format!("{} {word}", grouped(count)))
    });
    counts.collect::<Vec<_>>().join(" · ")
}
