//! Schedules, and ranges of past dates.

use model::{
    Error, Moment, RangeId, RangeRequest, RangeStep, RangeView, ScheduleSpec, ScheduleView, Tick,
};
use serde::de::DeserializeOwned;

use super::{
    Answer, Done, Items, NoContent, answer,
    bodies::{NewRange, NewSchedule},
    extract::{Call, Fields, Path},
    list,
    reply::Either,
    table::{Routes, routes},
    workflows::start_request,
};

pub fn routes() -> Routes {
    routes! { "Schedules":
        GET "/schedules" Viewer all "List the schedules";
        POST "/schedules" Deployer create "Create a schedule";
        GET "/schedules/{id}" Viewer one "Get a schedule";
        PUT "/schedules/{id}" Deployer edit "Replace a schedule"
            "It is refused for one that a workflow file declares.";
        DELETE "/schedules/{id}" Deployer delete "Delete a schedule"
            "It is refused for one that a workflow file declares.";
        GET "/schedules/{id}/history" Viewer history "List a schedule's ticks, newest first";
        POST "/schedules/{id}/pause" Operator pause "Pause a schedule";
        POST "/schedules/{id}/resume" Operator resume "Resume a schedule";
        POST "/schedule-preview" Viewer preview "List the next times of a schedule that is not saved";
        POST "/workflows/{name}/ranges" Operator start_range "Run a workflow for a range of past dates"
            "With `dry_run` it changes nothing, needs only a viewer, and gives the plan.";
        GET "/ranges" Viewer ranges "List the live ranges and the latest others";
        GET "/ranges/{id}" Viewer range "Get a range";
        POST "/ranges/{id}/cancel" Operator cancel_range "Cancel a range";
    }
}

/// Takes `params` as a start does, with numbers and flags as text.
fn with_params<T: DeserializeOwned, Shape>(mut fields: Fields<Shape>) -> Result<T, Error> {
    let given = Fields::of(fields.0.remove_entry("params").into_iter().collect());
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

async fn preview(call: Call, fields: Fields<ScheduleSpec>) -> Answer<Items<Moment>> {
    let spec: ScheduleSpec = with_params(fields)?;
    list(call.service.preview_schedule(&call.caller, spec).await)
}

async fn create(
    Call { service, caller }: Call,
    mut fields: Fields<NewSchedule>,
) -> Answer<ScheduleView> {
    let workflow: Option<String> = fields.take("workflow")?;
    let workflow = workflow.ok_or(Error::in_field("workflow", "Name the workflow to start."))?;
    let name: String = fields.take("name")?;
    let spec = with_params(fields)?;
    let created = service.create_schedule(&caller, &workflow, &name, spec);
    answer(created.await)
}

async fn edit(
    call: Call,
    Path(id): Path<String>,
    fields: Fields<ScheduleSpec>,
) -> Answer<ScheduleView> {
    let spec = with_params(fields)?;
    answer(call.service.edit_schedule(&call.caller, &id, spec).await)
}

async fn delete(call: Call, Path(id): Path<String>) -> Done {
    call.service.delete_schedule(&call.caller, &id).await?;
    Ok(NoContent)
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
    mut fields: Fields<NewRange>,
) -> Answer<Either<RangeView, Items<RangeStep>>> {
    let dry_run: bool = fields.take("dry_run")?;
    let request: RangeRequest = with_params(fields)?;
    answer(Ok(if dry_run {
        let items = service.plan_range(&caller, &name, request).await?;
        Either::Right(Items { items })
    } else {
        Either::Left(service.start_range(&caller, &name, request).await?)
    }))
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
