use std::collections::BTreeMap;

use axum::{extract::FromRequestParts, http::request::Parts};
use model::{
    EventView, InstanceFilter, InstanceId, InstanceList, InstanceView, LogChunk, LogRequest,
    MailView, RecoveryPlan,
};
use serde::Deserialize;

use super::{
    Answer, Items, ProblemDetails, answer,
    bodies::{InstanceQuery, Recovery},
    extract::{Call, Fields, Id, Json, Nothing, Path, Query},
    list,
    operation::{Describe, Operation},
    reply::Either,
    table::{Routes, routes},
};
use crate::server::hang_up::unless_hung_up;

pub fn routes() -> Routes {
    routes! { "Instances":
        GET "/instances" Viewer page "List instances, newest first unless sorted";
        GET "/instances/{id}" Viewer one "Get an instance";
        POST "/instances/{id}/cancel" Operator cancel "Cancel an instance, or one of its tasks";
        POST "/instances/{id}/abort" Operator abort "Abort an instance for good";
        POST "/instances/{id}/recover" Operator recover "Recover an instance"
            "With `dry_run` it changes nothing, needs only a viewer, and gives the plan.";
        GET "/instances/{id}/events" Viewer events "List an instance's stops and starts";
        GET "/instances/{id}/mails" Viewer mails "List an instance's mails, sent or not";
        GET "/instances/{id}/logs/{task}/{attempt}" Viewer log "Read a part of an attempt's log";
    }
}

const DEFAULT_LOG_BYTES: u64 = 256 * 1024;

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// Holds the reply until the instance is no longer queued, running or waiting.
    #[serde(default)]
    pub wait: bool,
}

pub async fn maybe_wait(
    call: &Call,
    instance: InstanceView,
    wait: bool,
) -> model::Result<InstanceView> {
    if wait && instance.state.is_live() {
        let ended = unless_hung_up(call.service.wait(&call.caller, instance.id)).await;
        ended.unwrap_or(Ok(instance))
    } else {
        Ok(instance)
    }
}

/// The query of a list of instances.
pub struct Filter(pub InstanceFilter);

impl<S: Send + Sync> FromRequestParts<S> for Filter {
    type Rejection = ProblemDetails;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ProblemDetails> {
        let Query(fields) = Query::from_request_parts(parts, state).await?;
        Ok(Self(filter_of(&fields)?))
    }
}

impl Describe for Filter {
    fn describe(operation: &mut Operation) {
        Query::<InstanceQuery>::describe(operation);
    }
}

/// By the names that [`InstanceFilter::set`] takes.
pub fn filter_of(fields: &BTreeMap<String, String>) -> model::Result<InstanceFilter> {
    let mut filter = InstanceFilter::default();
    for (name, text) in fields {
        filter.set(name, text)?;
    }
    Ok(filter)
}

async fn page(call: Call, Filter(filter): Filter) -> Answer<InstanceList> {
    answer(call.service.list_instances(&call.caller, filter).await)
}

async fn one(call: Call, Path(id): Id, Query(wait): Query<Wait>) -> Answer<InstanceView> {
    let instance = call.service.instance(&call.caller, id).await?;
    answer(maybe_wait(&call, instance, wait.wait).await)
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct Cancel {
    task: Option<String>,
}

async fn cancel(
    call: Call,
    Path(id): Id,
    Query(wait): Query<Wait>,
    Json(Cancel { task }): Json<Cancel>,
) -> Answer<InstanceView> {
    let instance = call
        .service
        .cancel(&call.caller, id, task.as_deref())
        .await?;
    answer(maybe_wait(&call, instance, wait.wait).await)
}

async fn abort(call: Call, Path(id): Id, _: Query<Wait>, _: Json<Nothing>) -> Answer<InstanceView> {
    answer(call.service.abort(&call.caller, id).await)
}

async fn recover(
    call: Call,
    Path(id): Id,
    Query(wait): Query<Wait>,
    mut fields: Fields<Recovery>,
) -> Answer<Either<InstanceView, RecoveryPlan>> {
    if fields.take("dry_run")? {
        let plan = call.service.plan_recovery(&call.caller, id, fields.read()?);
        return answer(plan.await.map(Either::Right));
    }
    let instance = call
        .service
        .recover(&call.caller, id, fields.read()?)
        .await?;
    answer(
        maybe_wait(&call, instance, wait.wait)
            .await
            .map(Either::Left),
    )
}

async fn events(call: Call, Path(id): Id) -> Answer<Items<EventView>> {
    list(call.service.events(&call.caller, id).await)
}

async fn mails(call: Call, Path(id): Id) -> Answer<Items<MailView>> {
    call.service.instance(&call.caller, id).await?;
    list(call.service.mails(&call.caller, Some(id)).await)
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Range {
    /// A byte offset, such as the `end` of the part before. Without it, the log's tail.
    from: Option<u64>,
    /// 256 KiB unless given, and at most 1 MiB.
    max_bytes: Option<u64>,
}

async fn log(
    call: Call,
    Path((instance, task, attempt)): Path<(InstanceId, String, u32)>,
    Query(range): Query<Range>,
) -> Answer<LogChunk> {
    let max_bytes = range.max_bytes.unwrap_or(DEFAULT_LOG_BYTES);
    answer(
        call.service
            .log(
                &call.caller,
                LogRequest {
                    instance,
                    task,
                    attempt,
                    from: range.from,
                    max_bytes,
                },
            )
            .await,
    )
}
