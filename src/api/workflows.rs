use std::collections::BTreeMap;

use axum::{
    extract::FromRequestParts,
    http::{HeaderValue, request::Parts},
};
use model::{Error, InstanceView, StartRequest, WorkflowView};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Answer, Items, answer,
    bodies::{KeyedRun, PreviewRun},
    extract::{Call, Fields, Path, Query},
    instances::{Wait, maybe_wait},
    list,
    operation::{Describe, Operation},
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Workflows":
        GET "/workflows" Viewer all "List the workflows";
        GET "/workflows/{name}" Viewer one "Get a workflow";
        POST "/workflows/{name}/instances" Operator start "Start an instance"
            "It answers once the instance is durable.";
        POST "/workflows/{name}/preview/{task}" Operator preview "Read a mapping's first rows, and write nothing";
        POST "/workflows/{name}/reset" Deployer reset "Discard what a workflow's queues and captures keep"
            "It is refused while an instance is live.";
    }
}

#[derive(Deserialize, utoipa::ToSchema)]
pub struct Search {
    /// Words to find in a name, a task's name or a folder.
    #[serde(default)]
    search: String,
    /// Only those in this folder, or in one inside it.
    #[serde(default)]
    folder: String,
}

async fn all(
    call: Call,
    Query(Search { search, folder }): Query<Search>,
) -> Answer<Items<WorkflowView>> {
    let mut workflows = call.service.workflows(&call.caller).await?;
    let folder = model::checked_folder(&folder)?;
    workflows.retain(|it| it.matches(&search) && model::is_within(&it.folder, &folder));
    list(Ok(workflows))
}

async fn one(call: Call, Path(name): Path<String>) -> Answer<WorkflowView> {
    answer(call.service.workflow(&call.caller, &name).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    #[serde(default)]
    params: BTreeMap<String, Value>,
    date: Option<String>,
}

async fn start(
    call: Call,
    Path(name): Path<String>,
    Query(wait): Query<Wait>,
    KeyHeader(header): KeyHeader,
    mut fields: Fields<KeyedRun>,
) -> Answer<InstanceView> {
    let request = StartRequest {
        key: idempotency_key(header, fields.take("key")?)?,
        ..start_request(fields)?
    };
    let instance = call.service.start(&call.caller, &name, request).await?;
    answer(maybe_wait(&call, instance, wait.wait).await)
}

struct KeyHeader(Option<HeaderValue>);

impl<S: Sync> FromRequestParts<S> for KeyHeader {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        Ok(Self(parts.headers.remove("idempotency-key")))
    }
}

impl Describe for KeyHeader {
    fn describe(operation: &mut Operation) {
        operation.headers.push(serde_json::json!({
            "name": "Idempotency-Key",
            "in": "header",
            "description": "The same as `key` in the body.",
            "schema": {"type": "string"},
        }));
    }
}

fn idempotency_key(
    header: Option<HeaderValue>,
    in_body: Option<String>,
) -> Result<Option<String>, Error> {
    let Some(header) = header else {
        return Ok(in_body);
    };
    match str::from_utf8(header.as_bytes()) {
        Ok(key) if in_body.is_none_or(|other| other == key) => Ok(Some(key.to_owned())),
        _ => Err(Error::in_field(
            "key",
            "Give one key, in UTF-8: in the Idempotency-Key header, or in the body.",
        )),
    }
}

async fn reset(call: Call, Path(name): Path<String>) -> Answer<model::Reset> {
    answer(call.service.reset(&call.caller, &name).await)
}

async fn preview(
    call: Call,
    Path((name, task)): Path<(String, String)>,
    mut fields: Fields<PreviewRun>,
) -> Answer<model::Preview> {
    let request = model::PreviewRequest {
        rows: fields.take("rows")?,
        start: start_request(fields)?,
    };
    answer(
        call.service
            .preview(&call.caller, &name, &task, request)
            .await,
    )
}

pub fn start_request<Shape>(fields: Fields<Shape>) -> Result<StartRequest, Error> {
    let Start { params, date } = fields.read()?;
    let date = date
        .map(|text| text.parse())
        .transpose()
        .map_err(|_| Error::in_field("date", "Write a real date as YYYY-MM-DD."))?;
    let as_text = |(name, value)| match value {
        Value::String(text) => Ok((name, text)),
        Value::Bool(flag) => Ok((name, flag.to_string())),
        // A fraction or a very long number has been through a float, which may have changed it.
        Value::Number(number) if !number.is_f64() || number.to_string().len() <= 15 => {
            Ok((name, number.to_string()))
        }
        _ => Err(Error::in_field(
            format!("params.{name}"),
            "Give the value as text, in quotes.",
        )),
    };
    let params = params.into_iter().map(as_text).collect::<Result<_, _>>()?;
    Ok(StartRequest {
        params,
        date,
        key: None,
    })
}
