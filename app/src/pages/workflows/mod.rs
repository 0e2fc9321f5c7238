//! The deployed workflows, and Start.

mod detail;
mod overview;
mod start_dialog;

use axum::{
    Form,
    extract::{Path, Query},
    response::Response,
};
use model::Result;
use serde::Deserialize;

pub use overview::nothing_deployed;

use crate::{
    components::{navigator::Place, shell::Screen},
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

#[derive(Deserialize)]
pub struct Selection {
    /// The workflow whose Start dialog is open.
    start: Option<String>,
}

pub async fn list(Query(selection): Query<Selection>) -> Result<Response, Failed> {
    list_page(selection.start.as_deref(), None).await
}

pub async fn start_from_list(
    Query(selection): Query<Selection>,
    Form(draft): Form<Draft>,
) -> Result<Response, Failed> {
    let name = selection.start.unwrap_or_default();
    match start_dialog::submit(&name, &draft).await {
        Ok(instance) => Ok(instance.redirect()),
        Err(error) => list_page(Some(&name), Some(draft.refused(error))).await,
    }
}

pub async fn show(
    Path(name): Path<String>,
    Query(selection): Query<Selection>,
) -> Result<Response, Failed> {
    detail_page(&name, selection.start.is_some(), None).await
}

pub async fn start(Path(name): Path<String>, Form(draft): Form<Draft>) -> Result<Response, Failed> {
    match start_dialog::submit(&name, &draft).await {
        Ok(instance) => Ok(instance.redirect()),
        Err(error) => detail_page(&name, true, Some(draft.refused(error))).await,
    }
}

async fn list_page(starting: Option<&str>, typed: Option<Draft>) -> Result<Response, Failed> {
    let workflows = service().workflows(&caller()).await?;
    let starting = workflows
        .iter()
        .find(|it| Some(it.name.as_str()) == starting);
    let screen = Screen {
        title: "Workflows".to_owned(),
        place: Place::Workflows,
        address: Link::workflows(),
        content: overview::content(&workflows),
        refused: typed.is_some(),
        dialogs: starting.map(|it| start_dialog::view(it, Link::workflows(), typed)),
    };
    screen.respond().await
}

async fn detail_page(name: &str, starting: bool, typed: Option<Draft>) -> Result<Response, Failed> {
    let workflow = service().workflow(&caller(), name).await?;
    let screen = Screen {
        title: workflow.name.clone(),
        place: Place::Workflows,
        address: Link::workflow(name),
        content: detail::content(&workflow),
        refused: typed.is_some(),
        dialogs: starting.then(|| start_dialog::view(&workflow, Link::workflow(name), typed)),
    };
    screen.respond().await
}
