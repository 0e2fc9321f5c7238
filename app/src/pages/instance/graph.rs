//! The workflow as a graph, with each task in the colour, the icon and the word of its state.

use std::{collections::HashMap, fmt::Write};

use html_escape::encode_double_quoted_attribute as escaped;
use leptos::prelude::*;
use model::{AttemptState, InstanceView, grouped};

use super::{
    attempts::standing,
    graph_layout::{self, NODE_HEIGHT, NODE_WIDTH},
};
use crate::web::link::Link;

const NAME_CHARACTERS: usize = 17;

/// The address of the attempt at this position, with its log open.
pub fn attempt_href(instance: &InstanceView, position: usize) -> String {
    let attempt = &instance.attempts[position];
    let (task, number) = (&attempt.task, attempt.attempt);
    let is_early = instance.attempts.len() - position > super::RECENT_ENTRIES;
    let link = Link::instance(instance.id).with_some("all", is_early.then_some(true));
    let link = link.with("log", task).with("attempt", number);
    format!("{}#attempt-{task}-{number}", link.href())
}

/// Written as text, since a view for each part of a thousand tasks would take many times as long.
pub fn panel(instance: &InstanceView) -> AnyView {
    let layout = graph_layout::of(&instance.tasks);
    let attempts = instance.attempts.iter().enumerate();
    let latest: HashMap<_, _> = attempts
        .map(|(position, it)| (&it.task, position))
        .collect();
    let definition = Link::workflow(&instance.workflow).href();
    let mut svg = format!(
        r#"<svg width="{}" height="{}" role="group" aria-label="Tasks in order"><path class="edges" d="{}"/>"#,
        layout.width, layout.height, layout.edges
    );
    for (task, (x, y)) in instance.tasks.iter().zip(&layout.corners) {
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
        let short = match task.name.char_indices().nth(NAME_CHARACTERS) {
            Some(_) => format!("{:.*}…", NAME_CHARACTERS - 1, task.name),
            None => task.name.clone(),
        };
        write!(
            svg,
            "<a id=\"node-{name}\" href=\"{}\" data-icon=\"{icon}\" transform=\"translate({x} {y})\">\
             <title>{name} ({}): {word}</title><rect width=\"{NODE_WIDTH}\" height=\"{NODE_HEIGHT}\" rx=\"6\"/>\
             <path d=\"M10 14h16v16H10z\"/><text x=\"34\" y=\"19\">{}</text><text x=\"34\" y=\"35\">{word}</text></a>",
            escaped(href.as_ref().unwrap_or(&definition)),
            task.kind,
            escaped(&short),
            name = escaped(&task.name),
        )
        .expect("a string takes any text");
    }
    svg += "</svg>";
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
