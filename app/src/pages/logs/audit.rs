//! Security → Audit Trail.

use axum::{extract::Query, response::Response};
use leptos::prelude::*;
use model::AuditSheet;

use super::search::Search;
use crate::{
    components::{commands::CommandTable, layout::Empty, navigator::Place, shell::Screen},
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        file_in_parts::stream_file,
        link::Link,
    },
};

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let (service, caller) = (service(), caller());
    let search = Search::parse(Link::audit(), &query)?;
    let page = service.audit_trail(&caller, search.filter.clone()).await?;
    let commands = service.event_choices(&caller).await?.commands;

    let controls = vec![
        search.input("user", "User", "User"),
        search.one_of("command", "Command", "All commands", &commands),
        search.input("subject", "Subject", "Subject"),
    ];
    let table = if page.items.is_empty() {
        let title = page
            .searched_to
            .map_or("No entry matches", |_| "No match so far");
        view! {
            <Empty title>
                <p>"Log-ins, starts and changes appear here. User and Subject take a whole name, and Search takes a part."</p>
            </Empty>
        }
        .into_any()
    } else {
        view! { <CommandTable entries=page.items.clone() /> }.into_any()
    };
    let export = Link::audit()
        .below("download")
        .with_all(search.filter.at(None).pairs());
    let content = view! {
        <header class="heading">
            <div>
                <h1>"Audit Trail"</h1>
                <p class="muted">"Who changed what, newest first."</p>
            </div>
            <div class="actions"><a class="button" href=export.href() download>"Export CSV"</a></div>
        </header>
        {search.form(controls)}
        <div id="audit-trail" class="panel">{table}</div>
        {search.pager(&page)}
    };
    let screen = Screen {
        title: "Audit Trail".to_owned(),
        place: Place::Audit,
        address: search.link(),
        content: content.into_any(),
        dialogs: None,
        refused: false,
    };
    screen.respond().await
}

pub async fn download(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let sheet = AuditSheet::new(Search::parse(Link::audit(), &query)?.filter);
    Ok(stream_file(service(), caller(), Box::new(sheet)).await?)
}
