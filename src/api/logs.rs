//! The event log, the audit trail, bundles and retention.

use model::{
    AuditSheet, EventChoices, EventFilter, EventPage, InstanceId, Removal, RetentionEdit,
    RetentionView,
};

use super::{
    Answer, ProblemDetails, answer,
    extract::{Call, Json, Path, Query},
    reply::{Csv, Download, Zip},
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Logs":
        GET "/events" Viewer events "Search the event log, newest first";
        GET "/events/choices" Viewer choices "List the nodes and commands that events name";
        GET "/audit" Administrator audit "Search the audit trail, newest first";
        GET "/audit/download" Administrator audit_sheet "Download the audit trail as CSV";
        GET "/instances/{id}/bundle" Viewer bundle "Download everything about an instance as a zip";
        GET "/settings/retention" Viewer retention "Show the retention settings and the last cleaning";
        PUT "/settings/retention" Administrator set_retention "Change the retention settings";
        POST "/settings/retention/preview" Administrator preview "Count what a cleaning with these settings would remove";
        POST "/settings/retention/clean" Administrator clean "Clean now";
    }
}

async fn events(call: Call, Query(filter): Query<EventFilter>) -> Answer<EventPage> {
    answer(call.service.event_log(&call.caller, filter).await)
}

async fn choices(call: Call) -> Answer<EventChoices> {
    answer(call.service.event_choices(&call.caller).await)
}

async fn audit(call: Call, Query(filter): Query<EventFilter>) -> Answer<EventPage> {
    answer(call.service.audit_trail(&call.caller, filter).await)
}

async fn audit_sheet(
    call: Call,
    Query(filter): Query<EventFilter>,
) -> Result<Download<Csv>, ProblemDetails> {
    let sheet = Box::new(AuditSheet::new(filter));
    Ok(Download::new(
        app::stream_file(call.service, call.caller, sheet).await?,
    ))
}

async fn bundle(call: Call, Path(id): Path<InstanceId>) -> Result<Download<Zip>, ProblemDetails> {
    let bundle = call.service.bundle(&call.caller, id).await?;
    Ok(Download::new(
        app::stream_file(call.service, call.caller, bundle).await?,
    ))
}

async fn retention(call: Call) -> Answer<RetentionView> {
    answer(call.service.retention(&call.caller).await)
}

async fn set_retention(call: Call, Json(edit): Json<RetentionEdit>) -> Answer<RetentionView> {
    answer(call.service.set_retention(&call.caller, edit).await)
}

async fn preview(call: Call, Json(edit): Json<RetentionEdit>) -> Answer<Removal> {
    answer(call.service.preview_cleaning(&call.caller, edit).await)
}

async fn clean(call: Call) -> Answer<RetentionView> {
    answer(call.service.clean(&call.caller).await)
}
