//! Monitor → Causes: failed and interrupted instances, grouped by what stopped them.

use axum::{extract::Query, response::Response};
use leptos::prelude::*;
use model::{BulkAction, CauseGroup, MAX_CAUSES, counted};

use crate::{
    components::{
        instance_filter::{Filter, FilterForm, States, class_name},
        layout::Empty,
        navigator::Place,
        shell::Screen,
        time::Time,
    },
    web::{
        context::{caller, may_operate, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let (service, caller) = (service(), caller());
    let filter = Filter::parse(&query)?.at(None);
    let groups = service.causes(&caller, filter.request()).await?;
    let workflows = service.workflows(&caller).await?;
    let connections = service.connections(&caller).await?;
    let list = if groups.is_empty() {
        view! {
            <Empty title="Nothing has failed">
                <p>"Failed and interrupted instances that match appear here, grouped by cause."</p>
            </Empty>
        }
        .into_any()
    } else {
        let entries = groups
            .iter()
            .map(|group| entry(group, &filter))
            .collect_view();
        view! { <ul class="entries" aria-label="Causes">{entries}</ul> }.into_any()
    };
    let more = (groups.len() == MAX_CAUSES as usize).then(|| {
        view! { <p class="muted">{format!("These are the {MAX_CAUSES} commonest. Filter to see others.")}</p> }
    });
    let content = view! {
        <header class="heading">
            <h1>"Causes"</h1>
            <FilterForm page=Link::causes() filter=&filter workflows=&workflows connections=&connections />
        </header>
        <div id="causes" class="panel">{list}</div>
        {more}
    };
    let screen = Screen {
        title: "Causes".into(),
        address: filter.on(Link::causes()),
        place: Place::Causes,
        content: content.into_any(),
        dialogs: None,
        refused: false,
    };
    screen.respond().await
}

fn entry(group: &CauseGroup, filter: &Filter) -> AnyView {
    let mut members = filter.clone();
    members.rest.trouble.cause = Some(group.id);
    let recover = may_operate().then(|| {
        let to = members.on(Link::bulk()).with("do", BulkAction::Recover);
        view! { <a class="button" href=to.href()>"Recover…"</a> }
    });
    if members.states == States::All {
        members.states = States::Stopped;
    }
    let connection = group
        .connection
        .clone()
        .map(|it| view! { <span class="flag">{it}</span> });
    view! {
        <li id=format!("cause-{}", group.id) class="cause">
            <a class="state" data-icon="failed" href=members.link().href()>{counted(group.instances, "instance")}</a>
            <div>
                <p><b>{group.error.clone()}</b></p>
                <p class="flags"><span class="flag">{class_name(group.class)}</span> {connection}</p>
                <p class="muted">
                    <a href=Link::instance(group.latest).href()>"Latest"</a> ", " <Time at=group.latest_at /> ": "
                    {format!("{:.300}", group.latest_error)}
                </p>
            </div>
            {recover}
        </li>
    }
    .into_any()
}
