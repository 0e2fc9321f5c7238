//! The HTTP API. Handlers only translate: every decision is the service's.

mod approvals;
mod captures;
mod connections;
mod deployments;
mod extract;
mod instances;
mod operations;
mod problem;
mod rejects;
mod schedules;
mod settings;
mod values;
mod workflows;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, StatusCode, header},
    routing::{delete, get, post, put},
};
use model::{BulkAction, Error, Service};
use serde::{Deserialize, Serialize};
use tower_http::set_header::SetResponseHeaderLayer;

pub use self::{
    deployments::{MAX_DEPLOY_BYTES, over_the_limit},
    problem::ProblemDetails,
};

pub const PREFIX: &str = "/api/v1";

/// A list that has no pages.
#[derive(Serialize, Deserialize)]
pub struct Items<T> {
    pub items: Vec<T>,
}

type Answer<T> = Result<axum::Json<T>, ProblemDetails>;

fn answer<T>(outcome: model::Result<T>) -> Answer<T> {
    Ok(axum::Json(outcome?))
}

fn list<T>(outcome: model::Result<Vec<T>>) -> Answer<Items<T>> {
    answer(outcome.map(|items| Items { items }))
}

/// It needs no token, because an editor has none.
async fn schema() -> impl axum::response::IntoResponse {
    (
        [(header::CONTENT_TYPE, "application/schema+json")],
        definition::SCHEMA,
    )
}

pub fn router(service: Arc<dyn Service>) -> Router {
    let no_route = async || ProblemDetails::from(Error::not_found("The API has no such route."));
    let no_method = async || {
        ProblemDetails::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "The route does not take this method.",
        )
    };
    Router::new()
        .route(
            "/workflows",
            get(workflows::all).post(deployments::deploy_one),
        )
        .route(
            "/deployments",
            post(deployments::deploy_all).layer(DefaultBodyLimit::max(MAX_DEPLOY_BYTES)),
        )
        .route(
            "/workflows/{name}",
            get(workflows::one).delete(deployments::delete),
        )
        .route("/workflows/{name}/disable", post(deployments::disable))
        .route("/workflows/{name}/enable", post(deployments::enable))
        .route("/workflows/{name}/versions", get(deployments::versions))
        .route(
            "/workflows/{name}/versions/{number}",
            get(deployments::version),
        )
        .route("/workflows/{name}/difference", get(deployments::difference))
        .route(
            "/instances/{id}/difference",
            get(deployments::instance_difference),
        )
        .route("/workflows/{name}/instances", post(workflows::start))
        .route("/workflows/{name}/preview/{task}", post(workflows::preview))
        .route("/workflows/{name}/reset", post(workflows::reset))
        .route("/connections", get(connections::all))
        .route(
            "/connections/{name}",
            get(connections::one)
                .put(connections::set)
                .delete(connections::delete),
        )
        .route("/connections/{name}/test", post(connections::test))
        .merge(captures::routes())
        .route("/secrets", get(values::secrets))
        .route(
            "/secrets/{name}",
            put(values::set_secret).delete(values::delete_secret),
        )
        .route("/variables", get(values::variables))
        .route(
            "/variables/{name}",
            get(values::variable)
                .put(values::set_variable)
                .delete(values::delete_variable),
        )
        .route("/instances", get(instances::page))
        .route(
            "/instances/recover",
            post(|call, query, fields| {
                operations::in_bulk(BulkAction::Recover, call, query, fields)
            }),
        )
        .route(
            "/instances/cancel",
            post(|call, query, fields| {
                operations::in_bulk(BulkAction::Cancel, call, query, fields)
            }),
        )
        .route(
            "/instances/abort",
            post(|call, query, fields| operations::in_bulk(BulkAction::Abort, call, query, fields)),
        )
        .route("/instances/{id}/skip", post(operations::skip))
        .route("/causes", get(operations::causes))
        .route("/holds", get(operations::holds))
        .route("/connections/{name}/hold", post(operations::hold))
        .route("/connections/{name}/release", post(operations::release))
        .route("/instances/{id}", get(instances::one))
        .route("/instances/{id}/cancel", post(instances::cancel))
        .route("/instances/{id}/abort", post(instances::abort))
        .route("/instances/{id}/recover", post(instances::recover))
        .route("/instances/{id}/approve", post(approvals::approve))
        .route("/instances/{id}/reject", post(approvals::reject))
        .route("/approvals", get(approvals::page))
        .route("/workflow.schema.json", get(schema))
        .route("/instances/{id}/events", get(instances::events))
        .route("/instances/{id}/mails", get(instances::mails))
        .route("/instances/{id}/logs/{task}/{attempt}", get(instances::log))
        .route("/instances/{id}/rejects/{task}", get(rejects::page))
        .route(
            "/instances/{id}/rejects/{task}/download",
            get(rejects::download),
        )
        .route(
            "/instances/{id}/rejects/{task}/resend",
            post(rejects::resend),
        )
        .route(
            "/instances/{id}/rejects/{task}/discard",
            post(rejects::discard),
        )
        .route(
            "/instances/{id}/rejects/{task}/{number}",
            get(rejects::one).patch(rejects::correct),
        )
        .route("/rejects", get(rejects::inboxes))
        .merge(schedules::routes())
        .route(
            "/settings/recovery",
            get(settings::recovery)
                .put(settings::set_recovery)
                .delete(settings::reset_recovery),
        )
        .route(
            "/settings/smtp",
            get(settings::smtp).put(settings::set_smtp),
        )
        .route(
            "/settings/queues",
            get(settings::queues).put(settings::set_queues),
        )
        .route("/settings/smtp/test", post(settings::test_smtp))
        .route("/outbox", get(settings::outbox))
        .route("/outbox/retry", post(settings::retry_mails))
        .route("/outbox/{id}", delete(settings::discard_mail))
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .layer(DefaultBodyLimit::max(extract::MAX_BODY_BYTES))
        .layer(SetResponseHeaderLayer::overriding(
            header::CACHE_CONTROL,
            HeaderValue::from_static("no-store"),
        ))
        .with_state(service)
}
