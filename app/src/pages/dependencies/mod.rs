//! Manage → Dependencies: what stops if this goes down?

mod drawing;
mod impact;

use axum::{extract::Query, response::Response};
use leptos::prelude::*;
use model::{DependencyGraph, Part, PartId, PartKind, counted, grouped};

use crate::{
    components::{
        layout::{Column, Empty, Panel, Table},
        listing::search_form,
        navigator::Place,
        shell::Screen,
        status::capitalized,
    },
    pages::workflows::nothing_deployed,
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

const MAX_LISTED: usize = 100;
const COLUMNS: &[Column] = &[
    Column::Text("Name"),
    Column::Text("Kind"),
    Column::Number("Workflows that stop without it"),
];

pub fn link(kind: PartKind, name: &str) -> Link {
    Link::dependencies().with(kind.as_str(), name)
}

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let graph = service().dependencies(&caller()).await?;
    let mut kinds = PartKind::ALL.iter();
    let chosen = kinds.find_map(|kind| Some((*kind, query.filled(kind.as_str())?)));
    let (address, content) = match chosen {
        Some((kind, name)) => {
            let impact = service().impact(&caller(), kind, name).await?;
            (link(kind, name), impact::content(&graph, &impact))
        }
        None => (
            Link::dependencies().with_some("search", query.filled("search")),
            overview(&graph, query.get("search")),
        ),
    };
    let screen = Screen {
        title: "Dependencies".to_owned(),
        place: Place::Dependencies,
        address,
        content,
        dialogs: None,
        refused: false,
    };
    screen.respond().await
}

fn search_box(search: &str) -> AnyView {
    search_form(&Link::dependencies(), search, "Name or kind", None)
}

fn overview(graph: &DependencyGraph, search: &str) -> AnyView {
    let matches = |part: &&Part| model::has_words(&[part.id.kind.as_str(), &part.id.name], search);
    let mut found: Vec<_> = graph.parts.iter().filter(matches).collect();
    found.sort_by_key(|part| std::cmp::Reverse(part.stops));
    let body = if graph.dependencies.is_empty() {
        view! { <div id="nothing" class="panel">{nothing_deployed()}</div> }.into_any()
    } else if found.is_empty() {
        let hint = "Search by the name of a workflow, a connection or a node.";
        view! { <div id="nothing" class="panel"><Empty title="Nothing matches"><p>{hint}</p></Empty></div> }
            .into_any()
    } else {
        (drawing::panel(graph, &found, None), list(&found)).into_any()
    };
    view! {
        <header class="heading">
            <div>
                <h1>"Dependencies"</h1>
                <p class="muted">"Choose a workflow, a connection or a node to see what stops if it goes down."</p>
            </div>
            {search_box(search)}
        </header>
        {body}
    }
    .into_any()
}

fn list(parts: &[&Part]) -> AnyView {
    let row = |part: &&Part| {
        let PartId { kind, name } = &part.id;
        let flag = part
            .trouble
            .map(|it| view! { <span class="flag">{it.as_str()}</span> });
        view! {
            <tr id=format!("part-{kind}-{name}")>
                <td class="name"><a href=link(*kind, name).href()>{name.clone()}</a> {flag}</td>
                <td class="corner">{capitalized(kind.as_str())}</td>
                <td class="number" data-label="Workflows that stop without it">{grouped(part.stops)}</td>
            </tr>
        }
        .into_any()
    };
    let rows = parts.iter().take(MAX_LISTED).map(row).collect();
    let more = (parts.len() > MAX_LISTED).then(|| {
        let rest = counted((parts.len() - MAX_LISTED) as u64, "other");
        view! { <p class="muted padded">{format!("And {rest}. Search to find one.")}</p> }
    });
    view! {
        <Panel id="parts" title="Most depended on">
            <Table label="Workflows, connections and nodes" columns=COLUMNS rows />
            {more}
        </Panel>
    }
    .into_any()
}
