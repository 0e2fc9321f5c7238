//! The HTTP API. Handlers only translate: every decision is the service's.

mod approvals;
mod bodies;
mod captures;
mod connections;
mod deployments;
mod domain;
mod extract;
mod instances;
mod logs;
mod nodes;
mod openapi;
mod operation;
mod operations;
mod preferences;
mod problem;
mod rejects;
mod reply;
mod schedules;
mod schemas;
mod security;
mod services;
mod settings;
mod statistics;
mod table;
mod transfer;
mod values;
mod webhook;
mod workflows;

use std::sync::Arc;

use axum::{Router, extract::DefaultBodyLimit, http::StatusCode, response::NoContent};
use model::{Error, Service};

pub use self::{
    extract::{Call, MAX_DEPLOY_BYTES, over_the_limit},
    problem::ProblemDetails,
    reply::Items,
};
use self::{
    reply::{Answer, Done, answer, list},
    table::Routes,
};

pub const PREFIX: &str = "/api/v1";

/// Every route. The router has no others, so none can be missing from the document.
fn all() -> Routes {
    Routes::from_iter([
        workflows::routes(),
        deployments::routes(),
        instances::routes(),
        statistics::routes(),
        operations::routes(),
        logs::routes(),
        approvals::routes(),
        rejects::routes(),
        schedules::routes(),
        services::routes(),
        nodes::routes(),
        domain::routes(),
        transfer::routes(),
        connections::routes(),
        captures::routes(),
        values::routes(),
        settings::routes(),
        security::routes(),
        webhook::routes(),
        preferences::routes(),
        openapi::routes(),
    ])
}

pub fn router(service: Arc<dyn Service>) -> Router {
    let no_route = async || ProblemDetails::from(Error::not_found("The API has no such route."));
    let no_method = async || {
        ProblemDetails::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "The route does not take this method.",
        )
    };
    all()
        .into_router()
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .layer(DefaultBodyLimit::max(extract::MAX_BODY_BYTES))
        .with_state(service)
}
