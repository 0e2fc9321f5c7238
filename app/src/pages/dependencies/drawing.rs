//! A part of the graph. Each arrow leads from a thing to a workflow that needs it.

use std::collections::HashMap;

use leptos::prelude::*;
use model::{DependencyGraph, Impact, Part, PartId, PartKind, Relation, TaskKind, TaskView};

use crate::components::graph::{Node, svg};

/// More boxes than this cannot be read.
const MAX_DRAWN: usize = 30;

/// For each part, the positions of those that it needs.
fn needs(graph: &DependencyGraph, parts: &[&Part]) -> Vec<Vec<usize>> {
    let keys = parts.iter().map(|it| (it.id.kind, it.id.name.as_str()));
    let positions: HashMap<_, usize> = keys.zip(0..).collect();
    let mut needs = vec![Vec::new(); parts.len()];
    for dependency in &graph.dependencies {
        let workflow = positions.get(&(PartKind::Workflow, dependency.workflow.as_str()));
        let on = positions.get(&(dependency.on.kind, dependency.on.name.as_str()));
        let Some((&workflow, &on)) = workflow.zip(on) else {
            continue;
        };
        // A node's arrow to every workflow would bury the rest, so a chain gets one, at its head.
        let follows = |it: &usize| parts[*it].id.kind == PartKind::Workflow;
        let is_implied =
            dependency.relation == Relation::RunsOn && needs[workflow].iter().any(follows);
        if !is_implied && !needs[workflow].contains(&on) {
            needs[workflow].push(on);
        }
    }
    needs
}

/// Draws the first of `parts`.
pub fn panel(graph: &DependencyGraph, parts: &[&Part], impact: Option<&Impact>) -> AnyView {
    let drawn = &parts[..parts.len().min(MAX_DRAWN)];
    let boxes = needs(graph, drawn).into_iter().map(|after| TaskView {
        name: String::new(),
        kind: TaskKind::Workflow,
        on_failure: false,
        after,
        state: None,
    });
    let nodes = drawn.iter().map(|part| node(part, impact));
    let svg = svg("What needs what", &Vec::from_iter(boxes), nodes);
    let mut about = "An arrow leads from a thing to a workflow that needs it.".to_owned();
    if drawn.len() < parts.len() {
        about += &format!(" The first {MAX_DRAWN} of {} are drawn.", parts.len());
    }
    view! {
        <section id="graph" class="panel dependencies" aria-label="Graph">
            <h2>"Graph" <span class="muted">{about}</span></h2>
            <div class="canvas" tabindex="0" inner_html=svg></div>
        </section>
    }
    .into_any()
}

fn node<'a>(part: &'a Part, impact: Option<&Impact>) -> Node<'a> {
    let PartId { kind, name } = &part.id;
    let stops = |impact: &Impact| {
        let mut stopped = impact.stops.iter();
        *kind == PartKind::Workflow && stopped.any(|it| it.because.workflow == *name)
    };
    let (fate, word) = match (impact, part.trouble) {
        (Some(impact), _) if impact.part.id == part.id => ("down", "if it goes down".to_owned()),
        (Some(impact), _) if stops(impact) => ("stops", "stops".to_owned()),
        (_, Some(trouble)) => ("troubled", format!("{kind}, {trouble}")),
        (_, None) => ("well", kind.to_string()),
    };
    let icon = match kind {
        PartKind::Node => "hosts",
        PartKind::Connection => "connections",
        PartKind::Workflow => "workflow",
    };
    Node {
        id: format!("box-{kind}-{name}"),
        href: super::link(*kind, name).href(),
        icon,
        fate: Some(fate),
        name,
        word,
        title: name.clone(),
    }
}
