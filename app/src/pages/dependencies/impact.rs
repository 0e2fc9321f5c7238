//! One part: what stops without it, and what it needs.

use leptos::prelude::*;
use model::{
    Dependency, DependencyGraph, Impact, Part, PartId, PartKind, PartTrouble, Severity,
    StoppedWorkflow, grouped,
};

use super::{drawing, link, search_box};
use crate::{
    components::{
        layout::{Column, Panel, Table},
        status::Notice,
        time::Time,
        usage::used_by,
    },
    web::link::Link,
};

const COLUMNS: &[Column] = &[
    Column::Text("Workflow"),
    Column::Text("Why"),
    Column::Number("Live instances"),
    Column::Text("Next scheduled"),
];

pub fn content(graph: &DependencyGraph, impact: &Impact) -> AnyView {
    let PartId { kind, name } = &impact.part.id;
    let is_own = |it: &&Dependency| *kind == PartKind::Workflow && it.workflow == *name;
    let needs: Vec<_> = graph.dependencies.iter().filter(is_own).collect();
    let page = match kind {
        _ if impact.part.trouble == Some(PartTrouble::Missing) => None,
        PartKind::Node => Some(Link::services()),
        PartKind::Connection => Some(Link::connection(name)),
        PartKind::Workflow => Some(Link::workflow(name)),
    };
    let page =
        page.map(|to| view! { <a class="button" href=to.href()>{format!("Open the {kind}")}</a> });
    let severity = match impact.stops.is_empty() {
        true => Severity::Info,
        false => Severity::Warning,
    };
    let now = impact.part.trouble.map(|it| format!(" It is {it} now."));
    let text = impact.sentence() + &now.unwrap_or_default();
    let may_stop = (!impact.may_stop.is_empty()).then(|| {
        let why = "These choose a connection only as they run: ";
        let names = used_by(&impact.may_stop);
        view! { <Panel id="may-stop" title="May stop"><p class="padded">{why} {names}</p></Panel> }
            .into_any()
    });
    let panels = (
        drawing::panel(graph, &neighbours(graph, impact, &needs), Some(impact)),
        stopped(&impact.stops),
        may_stop,
        links(
            "weakens",
            "Completes, but a task fails",
            impact.weakens.iter(),
            |it| (PartKind::Workflow, &it.workflow),
        ),
        links("needs", "What it needs", needs.iter().copied(), |it| {
            (it.on.kind, &it.on.name)
        }),
    );
    view! {
        <header class="heading">
            <div>
                <a class="crumb" href=Link::dependencies().href()>"Dependencies"</a>
                <h1>{name.clone()}</h1>
            </div>
            <div class="actions filters">{search_box("")} {page}</div>
        </header>
        <div id="answer"><Notice severity text /></div>
        {panels.into_any()}
    }
    .into_any()
}

/// The part, what it needs, and what needs it. The nearest come first.
fn neighbours<'a>(
    graph: &'a DependencyGraph,
    impact: &Impact,
    needs: &[&Dependency],
) -> Vec<&'a Part> {
    let own = [&impact.part.id]
        .into_iter()
        .chain(needs.iter().map(|it| &it.on));
    let others = impact
        .stops
        .iter()
        .map(|it| &it.because)
        .chain(&impact.weakens);
    let keys = own.map(|it| (it.kind, &it.name));
    let keys = keys.chain(others.map(|it| (PartKind::Workflow, &it.workflow)));
    let mut positions = Vec::new();
    for key in keys {
        let found = graph
            .parts
            .binary_search_by(|it| (it.id.kind, &it.id.name).cmp(&key));
        positions.extend(found.ok().filter(|it| !positions.contains(it)));
    }
    positions.into_iter().map(|it| &graph.parts[it]).collect()
}

fn stopped(stops: &[StoppedWorkflow]) -> Option<AnyView> {
    let row = |stopped: &StoppedWorkflow| {
        let name = &stopped.because.workflow;
        let live = match stopped.live_instances {
            0 => "0".into_any(),
            count => {
                let to = Link::monitor().with("state", "live").with("workflow", name);
                view! { <a href=to.href()>{grouped(count)}</a> }.into_any()
            }
        };
        view! {
            <tr id=format!("stops-{name}")>
                <td class="name"><a href=link(PartKind::Workflow, name).href()>{name.clone()}</a></td>
                <td class="result">{stopped.because.sentence()}</td>
                <td class="number" data-label="Live instances">{live}</td>
                <td data-label="Next scheduled">{stopped.next_at.map(|at| view! { <Time at /> })}</td>
            </tr>
        }
        .into_any()
    };
    let rows = stops.iter().map(row).collect();
    (!stops.is_empty()).then(|| {
        view! { <Panel id="stops" title="What stops"><Table label="What stops" columns=COLUMNS rows /></Panel> }
            .into_any()
    })
}

/// `end` picks the end of each dependency that is linked to.
fn links<'a>(
    id: &'static str,
    title: &'static str,
    dependencies: impl Iterator<Item = &'a Dependency>,
    end: fn(&Dependency) -> (PartKind, &String),
) -> Option<AnyView> {
    let entry = |dependency: &Dependency| {
        let (kind, name) = end(dependency);
        view! { <li><a href=link(kind, name).href()>{name.clone()}</a><p>{dependency.sentence()}</p></li> }
            .into_any()
    };
    let entries = Vec::from_iter(dependencies.map(entry));
    (!entries.is_empty())
        .then(|| view! { <Panel id title><ul class="entries">{entries}</ul></Panel> }.into_any())
}
