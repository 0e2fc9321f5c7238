//! Manage → Services and Nodes.

mod card;
mod nodes;

use axum::{Form, extract::Query, response::Response};
use leptos::prelude::*;
use model::{Error, ServiceName};

use crate::{
    components::{dialog::Dialog, field::Field, navigator::Place, shell::Screen},
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let name = query.get("disable").parse().ok();
    let dialog = name.map(|name| disable_dialog(name, &Draft::default()));
    let dialog = match query.filled("drain") {
        Some(name) => nodes::drain_dialog(name, &service().nodes(&caller()).await?),
        None => dialog,
    };
    page(dialog, false).await
}

pub async fn act(Query(query): Query<Draft>, Form(draft): Form<Draft>) -> Result<Response, Failed> {
    let (service, caller) = (service(), caller());
    if let Ok(name) = query.get("enable").parse() {
        service.enable_service(&caller, name).await?;
        return Ok(Link::services().redirect());
    }
    let of_node = if let Some(name) = query.filled("drain") {
        Some(service.drain_node(&caller, name).await.map(drop))
    } else if let Some(name) = query.filled("resume") {
        Some(service.resume_node(&caller, name).await.map(drop))
    } else if let Some(name) = query.filled("remove") {
        Some(service.remove_node(&caller, name).await)
    } else {
        None
    };
    if let Some(outcome) = of_node {
        outcome?;
        return Ok(Link::services().redirect());
    }
    let name = query.get("disable").parse();
    let name = name.map_err(|_| Error::not_found("There is no such service."))?;
    let disabled = service.disable_service(&caller, name, draft.get("note"));
    match disabled.await {
        Ok(_) => Ok(Link::services().redirect()),
        Err(error) if error.problems.is_empty() => Err(error.into()),
        Err(error) => page(Some(disable_dialog(name, &draft.refused(error))), true).await,
    }
}

async fn page(dialogs: Option<AnyView>, refused: bool) -> Result<Response, Failed> {
    let services = service().services(&caller()).await?;
    let nodes = service().nodes(&caller()).await?;
    let cards = Vec::from_iter(services.iter().map(card::view));
    let content = view! {
        <header class="heading">
            <div>
                <h1>"Services and Nodes"</h1>
                <p class="muted">"A service's switch holds for every node, and outlasts a restart."</p>
            </div>
        </header>
        <div id="services" class="tiles">{cards}</div>
        {nodes::panel(&nodes)}
    };
    let screen = Screen {
        title: "Services and Nodes".to_owned(),
        place: Place::Services,
        address: Link::services(),
        content: content.into_any(),
        dialogs,
        refused,
    };
    screen.respond().await
}

fn disable_dialog(name: ServiceName, draft: &Draft) -> AnyView {
    let note = Field::new(draft, "note", "Note").hint("Why. It is shown on every page.");
    let (note, to) = (note.text(), Link::services().with("disable", name));
    let title = format!("Disable the {}?", name.noun());
    view! {
        <Dialog id="disable" title to draft submit="Disable">
            <p><strong>{name.effect()}</strong> " " {name.rule()}</p>
            {note}
        </Dialog>
    }
    .into_any()
}
