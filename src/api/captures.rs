//! Source database hosts, their captures and their recovery settings.

use std::collections::BTreeMap;

use model::{CaptureReset, CaptureView, ConnectionRecovery, HostView, Lack};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Answer, Items, answer,
    bodies::OwnRecovery,
    extract::{Call, Fields, Json, Path, Query},
    list,
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Captures":
        GET "/hosts" Viewer hosts "List the source database hosts";
        GET "/hosts/{name}" Viewer host "Get a host, with its captures";
        GET "/captures" Viewer all "List the captures";
        GET "/captures/{id}" Viewer one "Get a capture";
        POST "/captures/{id}/check" Operator check "Ask the source what the capture lacks";
        POST "/captures/{id}/verify" Operator verify "Compare the target with the source"
            "It answers at once. Get the capture until its `verification` has an `ended_at`.";
        POST "/captures/{id}/recopy" Operator recopy "Copy tables again";
        POST "/captures/{id}/reset" Deployer reset "Make a capture forget its place"
            "It is refused while the capture is live.";
        GET "/connections/{name}/settings/recovery" Viewer recovery "Get a connection's recovery settings";
        PUT "/connections/{name}/settings/recovery" Administrator set_recovery "Change a connection's recovery settings"
            "A field that is given becomes the connection's own, and null gives it back to the domain.";
        DELETE "/connections/{name}/settings/recovery" Administrator reset_recovery "Give the counts and the interval back to the domain";
    }
}

async fn hosts(call: Call) -> Answer<Items<HostView>> {
    list(call.service.hosts(&call.caller).await)
}

async fn host(call: Call, Path(name): Path<String>) -> Answer<HostView> {
    answer(call.service.host(&call.caller, &name).await)
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct Filter {
    workflow: Option<String>,
}

async fn all(call: Call, Query(filter): Query<Filter>) -> Answer<Items<CaptureView>> {
    list(
        call.service
            .captures(&call.caller, filter.workflow.as_deref())
            .await,
    )
}

async fn one(call: Call, Path(id): Path<String>) -> Answer<CaptureView> {
    answer(call.service.capture(&call.caller, &id).await)
}

async fn check(call: Call, Path(id): Path<String>) -> Answer<Items<Lack>> {
    list(call.service.check_capture(&call.caller, &id).await)
}

async fn verify(call: Call, Path(id): Path<String>) -> Answer<CaptureView> {
    answer(call.service.verify_capture(&call.caller, &id).await)
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct Recopy {
    #[serde(default)]
    tables: Vec<String>,
}

async fn recopy(
    call: Call,
    Path(id): Path<String>,
    Json(Recopy { tables }): Json<Recopy>,
) -> Answer<CaptureView> {
    answer(call.service.copy_again(&call.caller, &id, tables).await)
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct Reset {
    #[serde(default)]
    force: bool,
}

async fn reset(
    call: Call,
    Path(id): Path<String>,
    Json(Reset { force }): Json<Reset>,
) -> Answer<CaptureReset> {
    answer(call.service.reset_capture(&call.caller, &id, force).await)
}

async fn recovery(call: Call, Path(name): Path<String>) -> Answer<ConnectionRecovery> {
    answer(call.service.connection_recovery(&call.caller, &name).await)
}

async fn reset_recovery(call: Call, Path(name): Path<String>) -> Answer<ConnectionRecovery> {
    answer(
        call.service
            .reset_connection_recovery(&call.caller, &name)
            .await,
    )
}

/// A field that is given becomes the connection's own, null gives it back to the domain, and one
/// that is left out stays as it is.
async fn set_recovery(
    Call { service, caller }: Call,
    Path(name): Path<String>,
    mut fields: Fields<OwnRecovery>,
) -> Answer<ConnectionRecovery> {
    let present = service.connection_recovery(&caller, &name).await?;
    // In a reply that is sent back, the domain's values must not become the connection's.
    let echoed: Vec<String> = fields.take("from_domain")?;
    let (mut given, shown) = (Value::Object(fields.0), json!(present));
    for field in echoed.iter().filter(|field| present.follows_domain(field)) {
        let pointer = format!("/{}", field.replace('.', "/"));
        if let Some(value) = given.pointer_mut(&pointer)
            && Some(&*value) == shown.pointer(&pointer)
        {
            *value = Value::Null;
        }
    }
    let own = merged(json!(present.own()), given);
    // An error's path names a key only where that is read as text.
    let counts = own.clone().into_iter().filter(|it| it.0 == "attempts");
    Fields::of(counts.collect()).read::<BTreeMap<String, BTreeMap<String, u32>>>()?;
    let own = Fields::of(own).read()?;
    answer(service.set_connection_recovery(&caller, &name, own).await)
}

/// Applies a JSON merge patch to an object.
fn merged(base: Value, patch: Value) -> Map<String, Value> {
    let object = |value| match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    };
    let mut fields = object(base);
    for (name, value) in object(patch) {
        let before = fields.remove(&name).unwrap_or_default();
        match value {
            Value::Null => {}
            Value::Object(_) => _ = fields.insert(name, merged(before, value).into()),
            value => _ = fields.insert(name, value),
        }
    }
    fields
}
