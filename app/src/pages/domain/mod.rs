//! Manage → Domain.

mod usage;

use axum::response::Response;
use leptos::prelude::*;
use model::{DomainView, HealthArea, HealthCheck, Severity, grouped, size};

use crate::{
    components::{
        commands::CommandTable,
        layout::{Facts, Panel, fact},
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

const COMMANDS_SHOWN: u32 = 10;

pub async fn show() -> Result<Response, Failed> {
    let domain = service().domain(&caller()).await?;
    let entries = service().commands(&caller(), COMMANDS_SHOWN).await?;
    let checks = Vec::from_iter(domain.health.iter().map(check));
    let content = view! {
        <header class="heading">
            <div class="title">
                <h1>"Domain"</h1>
                <span id="domain-state" class="state" data-icon=icon(domain.severity())>{domain.verdict()}</span>
            </div>
        </header>
        <div class="columns">
            <Panel id="health" title="Health"><ul class="entries">{checks}</ul></Panel>
            {properties(&domain)}
        </div>
        {usage::panel(&domain)}
        <Panel id="commands" title="Command history"><CommandTable entries /></Panel>
    };
    let screen = Screen {
        title: "Domain".to_owned(),
        place: Place::Domain,
        address: Link::domain(),
        content: content.into_any(),
        dialogs: None,
        refused: false,
    };
    screen.respond().await
}

fn icon(severity: Severity) -> &'static str {
    match severity {
        Severity::Info => "completed",
        trouble => trouble.as_str(),
    }
}

/// What is between backticks is a command.
fn with_code(text: &str) -> Vec<AnyView> {
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.to_owned().into_any(),
        _ => view! { <code>{piece.to_owned()}</code> }.into_any(),
    };
    text.split('`').enumerate().map(piece).collect()
}

fn check(check: &HealthCheck) -> AnyView {
    let place = match check.area {
        HealthArea::Store => None,
        HealthArea::Services | HealthArea::Nodes => Some(("Services and Nodes", Link::services())),
        HealthArea::Disk => Some(("Retention", Link::retention())),
        HealthArea::Alerts => Some(("Recovery settings", Link::settings())),
        HealthArea::Outbox => Some(("Outbox", Link::outbox())),
        HealthArea::Holds => Some(("Connections", Link::connections())),
    };
    let advice = check.advice.clone().map(|advice| {
        let link =
            place.map(|(label, to)| view! { <a href=to.href()>{format!("Go to {label}")}</a> });
        view! { <p class="muted">{with_code(&advice)} " " {link}</p> }.into_any()
    });
    view! {
        <li>
            <span class="state" data-icon=icon(check.severity)>{capitalized(check.area.as_str())}</span>
            <div><p>{check.finding.clone()}</p> {advice}</div>
        </li>
    }
    .into_any()
}

fn properties(domain: &DomainView) -> AnyView {
    let code = |text: &str| view! { <code>{text.to_owned()}</code> }.into_any();
    let count = |count, to: Link| view! { <a href=to.href()>{grouped(count)}</a> }.into_any();
    let store = &domain.store;
    let bytes = store.bytes.map(|it| format!(", {}", size(it)));
    let facts = vec![
        fact("Address", domain.address.clone()),
        fact("Version", domain.version.clone()),
        fact(
            "Store",
            store.kind.label().to_owned() + &bytes.unwrap_or_default(),
        ),
        fact("Store's place", store.place.as_deref().map(code)),
        fact("Data folder", code(&domain.data_folder)),
        fact("Id", code(&domain.id)),
        fact("Workflows", count(domain.workflows, Link::workflows())),
        fact(
            "Connections",
            count(domain.connections, Link::connections()),
        ),
    ];
    view! { <Panel id="properties" title="Properties"><Facts facts /></Panel> }.into_any()
}
