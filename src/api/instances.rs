use std::collections::BTreeMap;

use axum::response::{IntoResponse, Response};
use model::{
    EventView, InstanceFilter, InstanceId, InstanceView, LogChunk, LogRequest, MailView, Page,
};
use serde::Deserialize;

use super::{
    Answer, Items, ProblemDetails, answer,
    extract::{Call, Fields, Id, Path, Query},
    list,
};

const DEFAULT_LOG_BYTES: u64 = 256 * 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    #[serde(default)]
    pub wait: bool,
}

pub async fn maybe_wait(
    call: &Call,
    instance: InstanceView,
    wait: bool,
) -> model::Result<InstanceView> {
    if wait && instance.state.is_live() {
        call.service.wait(&call.caller, instance.id).await
    } else {
        Ok(instance)
    }
}

/// By the names that [`InstanceFilter::set`] takes.
pub type Filter = BTreeMap<String, String>;

pub fn filter_of(fields: &Filter) -> model::Result<InstanceFilter> {
    let mut filter = InstanceFilter::default();
    for (name, text) in fields {
        filter.set(name, text)?;
    }
    Ok(filter)
}

pub async fn page(call: Call, Query(filter): Query<Filter>) -> Answer<Page<InstanceView>> {
    answer(
        call.service
            .instances(&call.caller, filter_of(&filter)?)
            .await,
    )
}

pub async fn one(call: Call, Path(id): Id, Query(wait): Query<Wait>) -> Answer<InstanceView> {
    let instance = call.service.instance(&call.caller, id).await?;
    answer(maybe_wait(&call, instance, wait.wait).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cancel {
    task: Option<String>,
}

pub async fn cancel(
    call: Call,
    Path(id): Id,
    Query(wait): Query<Wait>,
    fields: Fields,
) -> Answer<InstanceView> {
    let Cancel { task } = fields.read()?;
    let instance = call
        .service
        .cancel(&call.caller, id, task.as_deref())
        .await?;
    answer(maybe_wait(&call, instance, wait.wait).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Abort {}

pub async fn abort(
    call: Call,
    Path(id): Id,
    _: Query<Wait>,
    fields: Fields,
) -> Answer<InstanceView> {
    let Abort {} = fields.read()?;
    answer(call.service.abort(&call.caller, id).await)
}

pub async fn recover(
    call: Call,
    Path(id): Id,
    Query(wait): Query<Wait>,
    mut fields: Fields,
) -> Result<Response, ProblemDetails> {
    if fields.take("dry_run")? {
        return Ok(answer(
            call.service
                .plan_recovery(&call.caller, id, fields.read()?)
                .await,
        )
        .into_response());
    }
    let instance = call
        .service
        .recover(&call.caller, id, fields.read()?)
        .await?;
    Ok(answer(maybe_wait(&call, instance, wait.wait).await).into_response())
}

pub async fn events(call: Call, Path(id): Id) -> Answer<Items<EventView>> {
    list(call.service.events(&call.caller, id).await)
}

pub async fn mails(call: Call, Path(id): Id) -> Answer<Items<MailView>> {
    call.service.instance(&call.caller, id).await?;
    list(call.service.mails(&call.caller, Some(id)).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Range {
    from: Option<u64>,
    max_bytes: Option<u64>,
}

pub async fn log(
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
