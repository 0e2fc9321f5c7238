//! Manage → Source Database Hosts.

use axum::{extract::Path, response::Response};
use leptos::prelude::*;
use model::{CaptureView, HostView, grouped, size};

use super::capture::card;
use crate::{
    components::{
        layout::{Column, Empty, Panel, Switch, Table},
        navigator::Place,
        shell::Screen,
        status::capitalized,
    },
    web::{
        context::{caller, service},
        failure::Failed,
        link::Link,
    },
};

const HOST_COLUMNS: &[Column] = &[
    Column::Text("Host"),
    Column::Text("URL"),
    Column::Number("Captures"),
    Column::Text("Recovery settings"),
];

const CAPTURE_COLUMNS: &[Column] = &[
    Column::Text("Capture"),
    Column::Text("State"),
    Column::Text("Source"),
    Column::Number("Lag"),
    Column::Number("Held log"),
];

pub fn screen(title: &str, address: Link, content: AnyView) -> Screen {
    Screen {
        title: title.to_owned(),
        place: Place::Hosts,
        address,
        content,
        dialogs: None,
        refused: false,
    }
}

pub async fn list() -> Result<Response, Failed> {
    let hosts = service().hosts(&caller()).await?;
    let captures = service().captures(&caller(), None).await?;
    let list = if hosts.is_empty() {
        view! {
            <Empty title="No source hosts yet">
                <p>"A connection shows here once a deployed workflow reads from it."</p>
                <pre>"source: { connection: shop, changes: [orders] }"</pre>
            </Empty>
        }
        .into_any()
    } else {
        let rows = hosts.iter().map(host_row).collect();
        view! { <Table label="Hosts" columns=HOST_COLUMNS rows /> }.into_any()
    };
    let captures = (!captures.is_empty()).then(|| {
        let rows = captures.iter().map(capture_row).collect();
        view! { <Panel id="captures" title="Captures"><Table label="Captures" columns=CAPTURE_COLUMNS rows /></Panel> }
    });
    let content = view! {
        <header class="heading"><h1>"Source Database Hosts"</h1></header>
        <div id="hosts" class="panel">{list}</div>
        {captures}
    };
    screen("Source Database Hosts", Link::hosts(), content.into_any())
        .respond()
        .await
}

fn host_row(host: &HostView) -> AnyView {
    let name = &host.connection.name;
    let has_own = host.recovery.own() != Default::default();
    let settings = if has_own { "Its own" } else { "The domain's" };
    view! {
        <tr id=format!("host-{name}")>
            <td class="name"><a href=Link::host(name).href()>{name.clone()}</a></td>
            <td class="summary">{host.connection.url.clone()}</td>
            <td class="number" data-label="Captures">{grouped(host.captures.len() as u64)}</td>
            <td data-label="Recovery settings"><a href=Link::host_settings(name).href()>{settings}</a></td>
        </tr>
    }
    .into_any()
}

fn capture_row(capture: &CaptureView) -> AnyView {
    let name = format!("{} / {}", capture.workflow, capture.task);
    let held = capture.status.held_log_bytes.map(size);
    let warning = capture
        .holds_too_much_log()
        .then(|| view! { <span class="state" data-icon="warning">"Past its limit"</span> " " });
    view! {
        <tr id=format!("row-{}", capture.id)>
            <td class="name"><a href=Link::capture(&capture.id).href()>{name}</a></td>
            <td class="corner">{capitalized(&capture.standing())}</td>
            <td class="summary">{capture.source.clone()}</td>
            <td class="number" data-label="Lag">{capture.status.lag_in_words()}</td>
            <td class="number" data-label="Held log">{warning} {held}</td>
        </tr>
    }
    .into_any()
}

/// The top of both of a host's pages.
pub fn heading(host: &HostView, in_settings: bool, actions: Option<AnyView>) -> AnyView {
    let name = &host.connection.name;
    let views = vec![
        ("Captures".to_owned(), Link::host(name), !in_settings),
        (
            "Settings → Recovery".to_owned(),
            Link::host_settings(name),
            in_settings,
        ),
    ];
    view! {
        <header class="heading">
            <div>
                <a class="crumb" href=Link::hosts().href()>"Source Database Hosts"</a>
                <h1>{name.clone()}</h1>
                <a class="muted address" href=Link::connection(name).href()>{host.connection.url.clone()}</a>
            </div>
            <div class="actions">{actions}</div>
        </header>
        <Switch label="Host" views />
    }
    .into_any()
}

pub async fn show(Path(name): Path<String>) -> Result<Response, Failed> {
    let host = service().host(&caller(), &name).await?;
    let none = host.captures.is_empty().then(|| {
        let example = format!("source: {{ connection: {name}, changes: [orders] }}");
        view! {
            <div class="panel">
                <Empty title="No capture has started here">
                    <p>"Deploy a workflow with a source like this one, and start it."</p>
                    <pre>{example}</pre>
                </Empty>
            </div>
        }
        .into_any()
    });
    let content = (
        heading(&host, false, None),
        Vec::from_iter(host.captures.iter().map(card::view)),
        none,
    );
    screen(&host.connection.name, Link::host(&name), content.into_any())
        .respond()
        .await
}
