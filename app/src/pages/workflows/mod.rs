//! The deployed workflows, and all that can be done with one.

mod deploy_dialog;
mod detail;
mod folders;
pub mod inputs;
mod overview;
mod preview_dialog;
mod standing_dialogs;
mod start_dialog;
pub mod versions;

use axum::{
    Form,
    extract::{Path, Query},
    response::Response,
};
use leptos::prelude::AnyView;
use model::{DeployOptions, ErrorKind, Result, WorkflowView};

pub use overview::nothing_deployed;

use self::deploy_dialog::Editor;
use crate::{
    components::{navigator::Place, shell::Screen},
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

pub async fn list(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let dialog = match (query.filled("start"), query.get("dialog")) {
        (Some(name), _) => start_dialog_in_list(name, &query, None).await,
        (None, "deploy") => Some(deploy_dialog::view(None, &Editor::default())),
        (None, _) => None,
    };
    list_page(&query, dialog, false).await
}

pub async fn act_in_list(
    Query(query): Query<Draft>,
    Form(draft): Form<Draft>,
) -> Result<Response, Failed> {
    if query.get("dialog") == "deploy" {
        return match deploy_dialog::submit(None, draft).await {
            Ok(workflow) => Ok(workflow.redirect()),
            Err(editor) => {
                let dialog = deploy_dialog::view(None, &editor);
                list_page(&query, Some(dialog), editor.draft.is_refused()).await
            }
        };
    }
    let name = query.get("start");
    match start_dialog::submit(name, &draft).await {
        Ok(instance) => Ok(instance.redirect()),
        Err(error) if error.kind == ErrorKind::NotFound => Err(error.into()),
        Err(error) => {
            let dialog = start_dialog_in_list(name, &query, Some(draft.refused(error))).await;
            list_page(&query, dialog, true).await
        }
    }
}

async fn start_dialog_in_list(name: &str, query: &Draft, typed: Option<Draft>) -> Option<AnyView> {
    let workflow = service().workflow(&caller(), name).await.ok()?;
    Some(start_dialog::view(
        &workflow,
        overview::address(query),
        typed,
    ))
}

pub async fn show(
    Path(name): Path<String>,
    Query(query): Query<Draft>,
) -> Result<Response, Failed> {
    let workflow = match service().workflow(&caller(), &name).await {
        Err(error) if error.kind == ErrorKind::NotFound => {
            return versions::page(&name, &query).await;
        }
        found => found?,
    };
    let dialog = match (
        query.filled("preview"),
        query.filled("start"),
        query.get("dialog"),
    ) {
        (Some(task), ..) => Some(preview_dialog::view(
            &workflow,
            task,
            &inputs::defaults(&workflow),
            None,
        )),
        (_, Some(_), _) => Some(start_dialog::view(&workflow, Link::workflow(&name), None)),
        (.., "edit") => Some(deploy_dialog::view(Some(&workflow), &Editor::of(&workflow))),
        (.., "move") => Some(folders::move_dialog(&workflow, None)),
        (.., "disable") => Some(standing_dialogs::disable(&name, &Draft::default())),
        (.., "delete") => Some(standing_dialogs::delete(&name, &Draft::default()).await),
        _ => None,
    };
    detail_page(&workflow, dialog, false).await
}

pub async fn act(
    Path(name): Path<String>,
    Query(query): Query<Draft>,
    Form(draft): Form<Draft>,
) -> Result<Response, Failed> {
    let (service, caller, page) = (service(), caller(), Link::workflow(&name));
    let dialog = query.get("dialog");
    if dialog == "delete" {
        let deleted = service.delete_workflow(&caller, &name, DeployOptions::default());
        let Err(error) = deleted.await else {
            return Ok(page.redirect());
        };
        let workflow = service
            .workflow(&caller, &name)
            .await
            .map_err(|_| error.clone())?;
        let dialog = standing_dialogs::delete(&name, &draft.refused(error)).await;
        return detail_page(&workflow, Some(dialog), true).await;
    }
    let workflow = service.workflow(&caller, &name).await?;
    let (dialog, refused) = match (query.filled("preview"), dialog) {
        (Some(task), _) => {
            let (draft, preview) = match preview_dialog::run(&workflow, task, &draft).await {
                Ok(preview) => (draft, Some(preview)),
                Err(error) => (draft.refused(error), None),
            };
            let dialog = preview_dialog::view(&workflow, task, &draft, preview.as_ref());
            (dialog, draft.is_refused())
        }
        (_, "edit") => match deploy_dialog::submit(Some(&name), draft).await {
            Ok(page) => return Ok(page.redirect()),
            Err(editor) => (
                deploy_dialog::view(Some(&workflow), &editor),
                editor.draft.is_refused(),
            ),
        },
        (_, "move") => match service
            .move_workflow(&caller, &name, draft.get("folder"))
            .await
        {
            Ok(()) => return Ok(page.redirect()),
            Err(error) if error.kind == ErrorKind::Forbidden => return Err(error.into()),
            Err(error) => (
                folders::move_dialog(&workflow, Some(draft.refused(error))),
                true,
            ),
        },
        (_, "enable") => {
            service.enable_workflow(&caller, &name).await?;
            return Ok(page.redirect());
        }
        (_, "disable") => match service
            .disable_workflow(&caller, &name, draft.get("reason"))
            .await
        {
            Ok(()) => return Ok(page.redirect()),
            Err(error) => (
                standing_dialogs::disable(&name, &draft.refused(error)),
                true,
            ),
        },
        _ => match start_dialog::submit(&name, &draft).await {
            Ok(instance) => return Ok(instance.redirect()),
            Err(error) => (
                start_dialog::view(&workflow, page, Some(draft.refused(error))),
                true,
            ),
        },
    };
    detail_page(&workflow, Some(dialog), refused).await
}

async fn list_page(
    query: &Draft,
    dialogs: Option<AnyView>,
    refused: bool,
) -> Result<Response, Failed> {
    let workflows = service().workflows(&caller()).await?;
    let screen = Screen {
        title: "Workflows".to_owned(),
        place: Place::Workflows,
        address: overview::address(query),
        content: overview::content(&workflows, query),
        refused,
        dialogs,
    };
    screen.respond().await
}

async fn detail_page(
    workflow: &WorkflowView,
    dialogs: Option<AnyView>,
    refused: bool,
) -> Result<Response, Failed> {
    let screen = Screen {
        title: workflow.name.clone(),
        place: Place::Workflows,
        address: Link::workflow(&workflow.name),
        content: detail::content(workflow),
        refused,
        dialogs,
    };
    screen.respond().await
}
