//! Source database hosts, their captures and their recovery settings.

use std::collections::BTreeMap;

use axum::{
    Router,
    routing::{get, post},
};
use model::{CaptureReset, CaptureView, ConnectionRecovery, HostView, Lack, Service};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Answer, Items, answer,
    extract::{Call, Fields, Path, Query},
    list,
};

pub fn routes() -> Router<std::sync::Arc<dyn Service>> {
    Router::new()
        .route("/hosts", get(hosts))
        .route("/hosts/{name}", get(host))
        .route("/captures", get(all))
        .route("/captures/{id}", get(one))
        .route("/captures/{id}/check", post(check))
        .route("/captures/{id}/verify", post(verify))
        .route("/captures/{id}/recopy", post(recopy))
        .route("/captures/{id}/reset", post(reset))
        .route(
            "/connections/{name}/settings/recovery",
            get(recovery).put(set_recovery).delete(reset_recovery),
        )
}

async fn hosts(call: Call) -> Answer<Items<HostView>> {
    list(call.service.hosts(&call.caller).await)
}

async fn host(call: Call, Path(name): Path<String>) -> Answer<HostView> {
    answer(call.service.host(&call.caller, &name).await)
}

#[derive(Deserialize)]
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recopy {
    #[serde(default)]
    tables: Vec<String>,
}

async fn recopy(call: Call, Path(id): Path<String>, fields: Fields) -> Answer<CaptureView> {
    let Recopy { tables } = fields.read()?;
    answer(call.service.copy_again(&call.caller, &id, tables).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reset {
    #[serde(default)]
    force: bool,
}

async fn reset(call: Call, Path(id): Path<String>, fields: Fields) -> Answer<CaptureReset> {
    let Reset { force } = fields.read()?;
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
    mut fields: Fields,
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
    Fields(counts.collect()).read::<BTreeMap<String, BTreeMap<String, u32>>>()?;
    let own = Fields(own).read()?;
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
