use std::collections::BTreeMap;

use axum::http::HeaderMap;
use model::{Error, InstanceView, StartRequest, WorkflowView};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Answer, Items, answer,
    extract::{Call, Fields, Path, Query},
    instances::{Wait, maybe_wait},
    list,
};

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    search: String,
}

pub async fn all(
    call: Call,
    Query(Search { search }): Query<Search>,
) -> Answer<Items<WorkflowView>> {
    let mut workflows = call.service.workflows(&call.caller).await?;
    workflows.retain(|workflow| workflow.matches(&search));
    list(Ok(workflows))
}

pub async fn one(call: Call, Path(name): Path<String>) -> Answer<WorkflowView> {
    answer(call.service.workflow(&call.caller, &name).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    #[serde(default)]
    params: BTreeMap<String, Value>,
    date: Option<String>,
}

pub async fn start(
    call: Call,
    Path(name): Path<String>,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
    mut fields: Fields,
) -> Answer<InstanceView> {
    let request = StartRequest {
        key: idempotency_key(&headers, fields.take("key")?)?,
        ..start_request(fields)?
    };
    let instance = call.service.start(&call.caller, &name, request).await?;
    answer(maybe_wait(&call, instance, wait.wait).await)
}

fn idempotency_key(headers: &HeaderMap, in_body: Option<String>) -> Result<Option<String>, Error> {
    let Some(header) = headers.get("idempotency-key") else {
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

pub async fn reset(call: Call, Path(name): Path<String>) -> Answer<model::Reset> {
    answer(call.service.reset(&call.caller, &name).await)
}

pub async fn preview(
    call: Call,
    Path((name, task)): Path<(String, String)>,
    mut fields: Fields,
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

pub fn start_request(fields: Fields) -> Result<StartRequest, Error> {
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
