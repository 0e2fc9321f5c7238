use std::collections::BTreeMap;

use model::{
    BulkAction, BulkReport, BulkRequest, CauseGroup, Chosen, Error, HoldView, InstanceView,
    RecoverRequest, SkipPlan, SkipRequest,
};
use serde::Deserialize;

use super::{
    Answer, Done, Items, NoContent, answer,
    bodies::{BulkOrder, BulkRecovery, Skipping},
    extract::{Call, Fields, Id, Json, Nothing, Path, Query},
    instances::{Filter, Wait, filter_of, maybe_wait},
    list,
    reply::Either,
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Incidents":
        GET "/causes" Viewer causes "Group failed instances by cause";
        POST "/instances/recover" Operator recover "Recover many instances"
            "Read each `accepted`: the status is 200 even if some are refused. With `dry_run` it needs only a viewer.";
        POST "/instances/cancel" Operator cancel "Cancel many instances"
            "Read each `accepted`: the status is 200 even if some are refused. With `dry_run` it needs only a viewer.";
        POST "/instances/abort" Operator abort "Abort many instances"
            "Read each `accepted`: the status is 200 even if some are refused. With `dry_run` it needs only a viewer.";
        POST "/instances/{id}/skip" Operator skip "Go on without a failed task"
            "With `dry_run` it changes nothing, needs only a viewer, and gives the plan.";
        GET "/holds" Viewer holds "List the connections that are held";
        POST "/connections/{name}/hold" Operator hold "Hold a connection";
        POST "/connections/{name}/release" Operator release "Release a connection";
    }
}

async fn causes(call: Call, Filter(filter): Filter) -> Answer<Items<CauseGroup>> {
    list(call.service.causes(&call.caller, filter).await)
}

/// An order takes no query, so that `?dry_run=true` is refused and never taken for a real one.
type NoQuery = Query<Nothing>;

async fn recover(call: Call, _: NoQuery, fields: Fields<BulkRecovery>) -> Answer<BulkReport> {
    in_bulk(BulkAction::Recover, call, Fields::of(fields.0)).await
}

async fn cancel(call: Call, _: NoQuery, fields: Fields<BulkOrder>) -> Answer<BulkReport> {
    in_bulk(BulkAction::Cancel, call, Fields::of(fields.0)).await
}

async fn abort(call: Call, _: NoQuery, fields: Fields<BulkOrder>) -> Answer<BulkReport> {
    in_bulk(BulkAction::Abort, call, Fields::of(fields.0)).await
}

async fn in_bulk(action: BulkAction, call: Call, mut fields: Fields<()>) -> Answer<BulkReport> {
    let chosen = match (
        fields.take("ids")?,
        fields.take::<Option<BTreeMap<String, String>>>("filter")?,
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
        (None, Some(filter)) => Chosen::Filter(filter_of(&filter)?.into()),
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

async fn skip(
    call: Call,
    Path(id): Id,
    Query(wait): Query<Wait>,
    mut fields: Fields<Skipping>,
) -> Answer<Either<InstanceView, SkipPlan>> {
    let dry_run = fields.take("dry_run")?;
    let task: Option<String> = fields.take("task")?;
    let request = SkipRequest {
        task: task.ok_or_else(|| Error::in_field("task", "Name the task to skip."))?,
        note: fields.take("note")?,
        how: fields.read()?,
    };
    if dry_run {
        let plan = call.service.plan_skip(&call.caller, id, request);
        return answer(plan.await.map(Either::Right));
    }
    let instance = call.service.skip(&call.caller, id, request).await?;
    answer(
        maybe_wait(&call, instance, wait.wait)
            .await
            .map(Either::Left),
    )
}

async fn holds(call: Call) -> Answer<Items<HoldView>> {
    list(call.service.holds(&call.caller).await)
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct Holding {
    note: Option<String>,
}

async fn hold(
    call: Call,
    Path(name): Path<String>,
    Json(Holding { note }): Json<Holding>,
) -> Answer<HoldView> {
    let note = note.unwrap_or_default();
    answer(call.service.hold(&call.caller, &name, &note).await)
}

async fn release(call: Call, Path(name): Path<String>, _: Json<Nothing>) -> Done {
    call.service.release(&call.caller, &name).await?;
    Ok(NoContent)
}
