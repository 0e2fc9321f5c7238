//! The Logs tab.

use axum::{extract::Query, response::Response};
use leptos::prelude::*;
use model::{EventFilter, EventId, EventKind, EventPage, LogEvent};

use super::search::Search;
use crate::{
    components::{
        dialog::ViewButton,
        layout::{Column, Empty, Table},
        navigator::{Entry, Place, heading},
        shell::Screen,
        status::{State, capitalized},
        time::Time,
    },
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

const COLUMNS: &[Column] = &[
    Column::Text("Time"),
    Column::Text("Severity"),
    Column::Text("Source"),
    Column::Text("Message"),
    Column::Text("Node"),
];
const SEVERITIES: [(&str, &str); 3] = [
    ("", "Any severity"),
    ("warning", "Warnings and errors"),
    ("error", "Errors"),
];

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let (service, caller) = (service(), caller());
    let search = Search::parse(Link::logs(), &query)?;
    let page = service.event_log(&caller, search.filter.clone()).await?;
    let nodes = service.event_choices(&caller).await?.nodes;
    let workflows = service.workflows(&caller).await?;
    let workflows = Vec::from_iter(workflows.into_iter().map(|it| it.name));

    let title = format!("{} events", kind_name(search.filter.kind));
    let instance = search.filter.instance.map(|id| {
        view! { <p class="muted">"Of instance " <a href=Link::instance(id).href()>{id.to_string()}</a></p> }
    });
    let controls = vec![
        search.select("severity", "Severity", &SEVERITIES),
        search.one_of("workflow", "Workflow", "All workflows", &workflows),
        search.one_of("node", "Node", "All nodes", &nodes),
    ];
    let content = view! {
        <header class="heading">
            <div><h1>{title.clone()}</h1> {instance}</div>
            {following(&search, &page)}
        </header>
        {search.form(controls)}
        <div id="event-log" class="panel event-table">{table(&search, &page)}</div>
        {search.pager(&page)}
    };
    let screen = Screen {
        title,
        place: Place::Logs(kinds(&search)),
        address: search.link(),
        content: content.into_any(),
        dialogs: None,
        refused: false,
    };
    screen.respond().await
}

fn kind_name(kind: Option<EventKind>) -> String {
    capitalized(kind.map_or("all", EventKind::as_str))
}

fn kinds(search: &Search) -> AnyView {
    let entry = |kind: Option<EventKind>| {
        let filter = EventFilter {
            kind,
            ..search.filter.at(None)
        };
        let icon = match kind {
            None => "all",
            Some(EventKind::Domain) => "domain",
            Some(EventKind::Instance) => "workflow",
            Some(EventKind::Task) => "command",
            Some(EventKind::User) => "human",
        };
        let (to, current) = (search.link_to(&filter), kind == search.filter.kind);
        view! { <Entry to icon current>{kind_name(kind)}</Entry> }.into_any()
    };
    let mut entries = vec![heading("Events"), entry(None)];
    entries.extend(EventKind::ALL.iter().map(|kind| entry(Some(*kind))));
    entries.into_any()
}

/// A pause is a cursor just past the newest row, so its address shows the same rows to anyone.
fn following(search: &Search, page: &EventPage) -> AnyView {
    let is_paused = search.filter.cursor.is_some();
    let newest = page.items.first().map_or(page.follow, |it| it.id);
    let (cursor, icon, state, label) = match is_paused {
        true => (None, "waiting", "Paused", "Follow"),
        false => (
            Some(EventId(newest.0 + 1)),
            "live",
            "Following live",
            "Pause",
        ),
    };
    let to = search.link_to(&search.filter.at(cursor));
    view! {
        <div id="following" class="actions" data-still=is_paused>
            <span class="state" data-icon=icon>{state}</span>
            <ViewButton to label />
        </div>
    }
    .into_any()
}

fn table(search: &Search, page: &EventPage) -> AnyView {
    if !page.items.is_empty() {
        let rows = page.items.iter().map(row).collect();
        return view! { <Table label="Events" columns=COLUMNS rows /> }.into_any();
    }
    let title = page
        .searched_to
        .map_or("No event matches", |_| "No match so far");
    let about = match search.filter.kind {
        Some(EventKind::Domain) => "Servers tell here of their starts, stops and troubles.",
        Some(EventKind::Instance) => {
            "An instance has events when it is canceled, aborted or recovered."
        }
        Some(EventKind::Task) => {
            "A task has events when it fails, is retried or waits for a person."
        }
        Some(EventKind::User) => "Each change that a user makes is an event.",
        None => "Try fewer words, or a longer time.",
    };
    view! {
        <Empty title>
            <p>{about}</p>
            <a class="button" href=Link::logs().href()>"Show all events"</a>
        </Empty>
    }
    .into_any()
}

fn row(event: &LogEvent) -> AnyView {
    let name = event
        .workflow
        .clone()
        .unwrap_or_else(|| kind_name(Some(event.kind)));
    let source = match event.instance {
        Some(id) => view! { <a href=Link::instance(id).href()>{name}</a> }.into_any(),
        None => name.into_any(),
    };
    let part = match &event.task {
        Some(task) => Some(format!("task {task}")),
        None => event.workflow.as_ref().map(|_| event.kind.to_string()),
    };
    view! {
        <tr id=format!("event-{}", event.id)>
            <td class="muted"><Time at=event.at /></td>
            <td class="corner"><State word=event.severity.as_str() /></td>
            <td class="name subject">{source} " " <span class="muted">{part}</span></td>
            <td class="message">{event.message.clone()}</td>
            <td class="muted">{event.node.clone()}</td>
        </tr>
    }
    .into_any()
}
