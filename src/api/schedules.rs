//! Schedules, and ranges of past dates.

use std::sync::Arc;

use axum::{
    Router,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use model::{
    Error, Moment, RangeId, RangeRequest, RangeView, ScheduleSpec, ScheduleView, Service, Tick,
};
use serde::de::DeserializeOwned;

use super::{
    Answer, Items, ProblemDetails, answer,
    extract::{Call, Fields, Path},
    list,
    workflows::start_request,
};

pub fn routes() -> Router<Arc<dyn Service>> {
    Router::new()
        .route("/schedules", get(all).post(create))
        .route("/schedules/{id}", get(one).put(edit).delete(delete))
        .route("/schedules/{id}/history", get(history))
        .route("/schedules/{id}/pause", post(pause))
        .route("/schedules/{id}/resume", post(resume))
        .route("/schedule-preview", post(preview))
        .route("/workflows/{name}/ranges", post(start_range))
        .route("/ranges", get(ranges))
        .route("/ranges/{id}", get(range))
        .route("/ranges/{id}/cancel", post(cancel_range))
}

/// Takes `params` as a start does, with numbers and flags as text.
fn with_params<T: DeserializeOwned>(mut fields: Fields) -> Result<T, Error> {
    let given = Fields(fields.0.remove_entry("params").into_iter().collect());
    let params = start_request(given)?.params.into_iter().collect();
    fields.0.insert("params".into(), params);
    fields.read()
}

async fn all(call: Call) -> Answer<Items<ScheduleView>> {
    list(call.service.schedules(&call.caller).await)
}

async fn one(call: Call, Path(id): Path<String>) -> Answer<ScheduleView> {
    answer(call.service.schedule(&call.caller, &id).await)
}

async fn history(call: Call, Path(id): Path<String>) -> Answer<Items<Tick>> {
    list(call.service.schedule_history(&call.caller, &id).await)
}

async fn preview(call: Call, fields: Fields) -> Answer<Items<Moment>> {
    let spec: ScheduleSpec = with_params(fields)?;
    list(call.service.preview_schedule(&call.caller, spec).await)
}

async fn create(Call { service, caller }: Call, mut fields: Fields) -> Answer<ScheduleView> {
    let workflow: Option<String> = fields.take("workflow")?;
    let workflow = workflow.ok_or(Error::in_field("workflow", "Name the workflow to start."))?;
    let name: String = fields.take("name")?;
    let spec = with_params(fields)?;
    let created = service.create_schedule(&caller, &workflow, &name, spec);
    answer(created.await)
}

async fn edit(call: Call, Path(id): Path<String>, fields: Fields) -> Answer<ScheduleView> {
    let spec = with_params(fields)?;
    answer(call.service.edit_schedule(&call.caller, &id, spec).await)
}

async fn delete(call: Call, Path(id): Path<String>) -> Result<StatusCode, ProblemDetails> {
    call.service.delete_schedule(&call.caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn pause(call: Call, Path(id): Path<String>) -> Answer<ScheduleView> {
    answer(call.service.pause_schedule(&call.caller, &id).await)
}

async fn resume(call: Call, Path(id): Path<String>) -> Answer<ScheduleView> {
    answer(call.service.resume_schedule(&call.caller, &id).await)
}

async fn start_range(
    Call { service, caller }: Call,
    Path(name): Path<String>,
    mut fields: Fields,
) -> Result<Response, ProblemDetails> {
    let dry_run: bool = fields.take("dry_run")?;
    let request: RangeRequest = with_params(fields)?;
    Ok(if dry_run {
        list(service.plan_range(&caller, &name, request).await)?.into_response()
    } else {
        answer(service.start_range(&caller, &name, request).await)?.into_response()
    })
}

async fn ranges(call: Call) -> Answer<Items<RangeView>> {
    list(call.service.ranges(&call.caller).await)
}

async fn range(call: Call, Path(id): Path<RangeId>) -> Answer<RangeView> {
    answer(call.service.range(&call.caller, id).await)
}

async fn cancel_range(call: Call, Path(id): Path<RangeId>) -> Answer<RangeView> {
    answer(call.service.cancel_range(&call.caller, id).await)
}
