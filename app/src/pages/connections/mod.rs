//! Manage → Connections.

mod detail;
mod edit_dialog;
mod hold;
mod overview;

use axum::{
    Form,
    extract::{Path, Query},
    http::HeaderMap,
    response::Response,
};
use model::{ConnectionEdit, IfUsed, Result};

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
    list_page((query.get("dialog") == "new").then(edit_dialog::blank)).await
}

pub async fn create(headers: HeaderMap, Form(form): Form<Draft>) -> Result<Response, Failed> {
    match edit_dialog::submit(None, form.sent_with(&headers)).await {
        Ok(saved) => Ok(saved.redirect()),
        Err(draft) => list_page(Some(*draft)).await,
    }
}

pub async fn show(
    Path(name): Path<String>,
    Query(query): Query<Draft>,
) -> Result<Response, Failed> {
    detail_page(&name, &query, None).await
}

pub async fn act(
    Path(name): Path<String>,
    Query(query): Query<Draft>,
    headers: HeaderMap,
    Form(form): Form<Draft>,
) -> Result<Response, Failed> {
    let draft = match query.get("dialog") {
        "edit" => match edit_dialog::submit(Some(&name), form.sent_with(&headers)).await {
            Ok(saved) => return Ok(saved.redirect()),
            Err(draft) => *draft,
        },
        "hold" => match service().hold(&caller(), &name, form.get("note")).await {
            Ok(_) => return Ok(Link::connection(&name).redirect()),
            Err(error) => form.refused(error),
        },
        "release" => {
            service().release(&caller(), &name).await?;
            return Ok(Link::connection(&name).redirect());
        }
        // The dialog has named the workflows that use it.
        "delete" => match service()
            .delete_connection(&caller(), &name, IfUsed::Delete)
            .await
        {
            Ok(()) => return Ok(Link::connections().redirect()),
            Err(error) => form.refused(error),
        },
        _ => test(&name, ConnectionEdit::default(), form).await,
    };
    detail_page(&name, &query, Some(draft)).await
}

async fn test(name: &str, edit: ConnectionEdit, mut draft: Draft) -> Draft {
    match service().test_connection(&caller(), name, edit).await {
        Ok(test) => {
            draft.done = Some(test.message);
            draft
        }
        Err(error) => draft.refused(error),
    }
}

async fn list_page(new: Option<Draft>) -> Result<Response, Failed> {
    let connections = service().connections(&caller()).await?;
    let screen = Screen {
        title: "Connections".to_owned(),
        place: Place::Connections,
        address: Link::connections(),
        content: overview::content(&connections),
        refused: new.as_ref().is_some_and(Draft::is_refused),
        dialogs: new.map(|draft| edit_dialog::view(None, &draft)),
    };
    screen.respond().await
}

async fn detail_page(name: &str, query: &Draft, sent: Option<Draft>) -> Result<Response, Failed> {
    let connection = service().connection(&caller(), name).await?;
    let refused = sent.as_ref().is_some_and(Draft::is_refused);
    let dialogs = match query.get("dialog") {
        "edit" => {
            let draft = sent.unwrap_or_else(|| edit_dialog::draft_of(&connection));
            Some(edit_dialog::view(Some(&connection), &draft))
        }
        "delete" => Some(detail::delete_dialog(
            &connection,
            &sent.unwrap_or_default(),
        )),
        "hold" => Some(hold::dialog(&connection, &sent.unwrap_or_default())),
        "test" => Some(detail::test_dialog(&connection, &sent.unwrap_or_default())),
        _ => None,
    };
    let screen = Screen {
        title: connection.name.clone(),
        place: Place::Connections,
        address: Link::connection(&connection.name),
        content: detail::content(&connection, query.filled("saved")),
        refused,
        dialogs,
    };
    screen.respond().await
}
