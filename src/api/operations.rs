use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use model::{
    BulkAction, BulkReport, BulkRequest, CauseGroup, Chosen, Error, HoldView, RecoverRequest,
    SkipRequest,
};
use serde::Deserialize;

use super::{
    Answer, Items, ProblemDetails, answer,
    extract::{Call, Fields, Id, Path, Query},
    instances::{Filter, Wait, filter_of, maybe_wait},
    list,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

pub async fn causes(call: Call, Query(filter): Query<Filter>) -> Answer<Items<CauseGroup>> {
    list(call.service.causes(&call.caller, filter_of(&filter)?).await)
}

/// It takes no query, so that a `?dry_run=true` is refused and never taken for a real order.
pub async fn in_bulk(
    action: BulkAction,
    call: Call,
    _: Query<Nothing>,
    mut fields: Fields,
) -> Answer<BulkReport> {
    let chosen = match (
        fields.take("ids")?,
        fields.take::<Option<Filter>>("filter")?,
    ) {
        (Some(ids), None) => Chosen::Ids(ids),
        // A script's unset variable must not widen the filter.
        (None, Some(filter)) if filter.values().any(String::is_empty) => {
            return Err(Error::in_field("filter", "One of its fields is empty.").into());
        }
        (None, Some(filter)) if filter.is_empty() => {
            let message = "It is empty. Give at least one field, such as state or since.";
            return Err(Error::in_field("filter", message).into());
        }
        (None, Some(filter)) => Chosen::Filter(filter_of(&filter)?),
        _ => return Err(Error::in_field("ids", "Give either ids or a filter.").into()),
    };
    let dry_run = fields.take("dry_run")?;
    let how = match action {
        BulkAction::Recover => fields.read()?,
        _ => fields.read().map(|Nothing {}| RecoverRequest::default())?,
    };
    let request = BulkRequest {
        action,
        chosen,
        how,
        dry_run,
    };
    answer(call.service.in_bulk(&call.caller, request).await)
}

pub async fn skip(
    call: Call,
    Path(id): Id,
    Query(wait): Query<Wait>,
    mut fields: Fields,
) -> Result<Response, ProblemDetails> {
    let dry_run = fields.take("dry_run")?;
    let task: Option<String> = fields.take("task")?;
    let request = SkipRequest {
        task: task.ok_or_else(|| Error::in_field("task", "Name the task to skip."))?,
        note: fields.take("note")?,
        how: fields.read()?,
    };
    if dry_run {
        return Ok(answer(call.service.plan_skip(&call.caller, id, request).await).into_response());
    }
    let instance = call.service.skip(&call.caller, id, request).await?;
    Ok(answer(maybe_wait(&call, instance, wait.wait).await).into_response())
}

pub async fn holds(call: Call) -> Answer<Items<HoldView>> {
    list(call.service.holds(&call.caller).await)
}

pub async fn hold(call: Call, Path(name): Path<String>, mut fields: Fields) -> Answer<HoldView> {
    let note: String = fields.take("note")?;
    let Nothing {} = fields.read()?;
    answer(call.service.hold(&call.caller, &name, &note).await)
}

pub async fn release(
    call: Call,
    Path(name): Path<String>,
    fields: Fields,
) -> Result<StatusCode, ProblemDetails> {
    let Nothing {} = fields.read()?;
    call.service.release(&call.caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
