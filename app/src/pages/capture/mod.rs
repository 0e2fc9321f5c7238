//! One capture. Its card is on other pages too, and its buttons all lead here.

pub mod card;
pub(super) mod chart;
mod dialogs;
mod verification;

use axum::{
    Form,
    extract::{Path, Query},
    response::Response,
};
use leptos::prelude::*;
use model::{CaptureView, Error, InstanceView, Lack, Result};

use super::hosts;
use crate::{
    components::shell::Screen,
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

fn link(capture: &CaptureView, dialog: &str) -> Link {
    Link::capture(&capture.id).with("dialog", dialog)
}

/// The captures that this instance was the last to run.
pub async fn of_instance(instance: &InstanceView) -> Result<Vec<CaptureView>> {
    if !instance.receipts.iter().any(|it| it.is_capture) {
        return Ok(Vec::new());
    }
    let mut captures = service()
        .captures(&caller(), Some(&instance.workflow))
        .await?;
    captures.retain(|capture| capture.instance == instance.id);
    Ok(captures)
}

pub async fn show(Path(id): Path<String>, Query(query): Query<Draft>) -> Result<Response, Failed> {
    page(&id, &query, Draft::default(), None).await
}

pub async fn act(
    Path(id): Path<String>,
    Query(query): Query<Draft>,
    Form(form): Form<Draft>,
) -> Result<Response, Failed> {
    let (service, caller, here) = (service(), caller(), Link::capture(&id));
    let outcome = match query.get("dialog") {
        "check" => match service.check_capture(&caller, &id).await {
            Ok(lacks) => return page(&id, &query, form, Some(lacks)).await,
            Err(error) => Err(error),
        },
        "verify" => service.verify_capture(&caller, &id).await.map(|_| here),
        "recopy" => {
            let tables = vec![query.get("table").to_owned()];
            service.copy_again(&caller, &id, tables).await.map(|_| here)
        }
        "reset" => {
            let reset = service.reset_capture(&caller, &id, form.filled("force").is_some());
            reset.await.map(|_| Link::hosts())
        }
        _ => return Err(Error::not_found("A capture has no such action.").into()),
    };
    match outcome {
        Ok(next) => Ok(next.redirect()),
        Err(error) => page(&id, &query, form.refused(error), None).await,
    }
}

async fn page(
    id: &str,
    query: &Draft,
    draft: Draft,
    lacks: Option<Vec<Lack>>,
) -> Result<Response, Failed> {
    let capture = service().capture(&caller(), id).await?;
    let dialogs = match query.get("dialog") {
        "check" => Some(dialogs::check(&capture, lacks.as_deref(), &draft)),
        "verify" => Some(dialogs::verify(&capture, &draft)),
        "recopy" => Some(dialogs::recopy(&capture, query.get("table"), &draft)),
        "reset" => Some(dialogs::reset(&capture, &draft)),
        _ => None,
    };
    let host = capture.host.clone().map(|name| {
        view! { <a class="crumb" href=Link::host(&name).href()>{name.clone()}</a> }
    });
    let content = view! {
        <header class="heading">
            <div>
                <a class="crumb" href=Link::hosts().href()>"Source Database Hosts"</a>
                {host}
                <h1>{capture.workflow.clone()}</h1>
            </div>
        </header>
        {card::view(&capture)}
    };
    let screen = Screen {
        dialogs,
        refused: draft.is_refused(),
        ..hosts::screen(&capture.workflow, Link::capture(id), content.into_any())
    };
    screen.respond().await
}
