use axum::{body::Bytes, extract::rejection::BytesRejection, http::StatusCode};
use model::{
    DeployOptions, DeployRequest, Deployed, Error, History, Submission, VersionDifference,
    VersionText, WorkflowChange, WorkflowView,
};
use serde::Deserialize;

use super::{
    Answer, Items, ProblemDetails, answer,
    extract::{Body, Call, Fields, Id, Path, Query},
    list,
};

pub const MAX_DEPLOY_BYTES: usize = 64 * 1024 * 1024;

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct OneFile {
    dir: Option<String>,
    based_on: Option<u32>,
    paused: bool,
    allow_missing: bool,
}

pub async fn deploy_one(
    call: Call,
    Query(query): Query<OneFile>,
    Body(file): Body,
) -> Answer<Deployed> {
    let text = definition::decode(&file).map_err(|problem| Error::invalid(vec![problem]))?;
    let submission = Submission {
        text: text.into_owned(),
        dir: query.dir,
        based_on: query.based_on,
        ..Submission::default()
    };
    let options = DeployOptions {
        dry_run: false,
        paused: query.paused,
        allow_missing: query.allow_missing,
    };
    let change = call
        .service
        .deploy_one(&call.caller, submission, options)
        .await?;
    answer(Ok(Deployed {
        workflow: call.service.workflow(&call.caller, &change.name).await?,
        changed: !change.same_meaning,
        moved_from: change.moved_from,
        warnings: change.warnings,
    }))
}

pub async fn deploy_all(
    call: Call,
    body: Result<Bytes, BytesRejection>,
) -> Answer<Items<WorkflowChange>> {
    let body = body.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => ProblemDetails::new(status, over_the_limit()),
        status => ProblemDetails::new(status, rejection.body_text()),
    })?;
    let request: DeployRequest = Fields::parse(&body)?.read()?;
    list(call.service.deploy_all(&call.caller, request).await)
}

pub fn over_the_limit() -> String {
    let limit = MAX_DEPLOY_BYTES >> 20;
    format!("The deploy is over the limit of {limit} MiB. Deploy its folders one by one.")
}

pub async fn delete(
    call: Call,
    Path(name): Path<String>,
    Query(options): Query<DeployOptions>,
) -> Answer<WorkflowChange> {
    answer(
        call.service
            .delete_workflow(&call.caller, &name, options)
            .await,
    )
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Disable {
    #[serde(default)]
    reason: String,
}

pub async fn disable(call: Call, Path(name): Path<String>, fields: Fields) -> Answer<WorkflowView> {
    let Disable { reason } = fields.read()?;
    call.service
        .disable_workflow(&call.caller, &name, &reason)
        .await?;
    answer(call.service.workflow(&call.caller, &name).await)
}

pub async fn enable(call: Call, Path(name): Path<String>) -> Answer<WorkflowView> {
    call.service.enable_workflow(&call.caller, &name).await?;
    answer(call.service.workflow(&call.caller, &name).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Older {
    before: Option<u32>,
}

pub async fn versions(
    call: Call,
    Path(name): Path<String>,
    Query(Older { before }): Query<Older>,
) -> Answer<History> {
    answer(call.service.history(&call.caller, &name, before).await)
}

pub async fn version(call: Call, Path((name, number)): Path<(String, u32)>) -> Answer<VersionText> {
    answer(call.service.version(&call.caller, &name, number).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pair {
    from: u32,
    to: u32,
}

pub async fn difference(
    call: Call,
    Path(name): Path<String>,
    Query(Pair { from, to }): Query<Pair>,
) -> Answer<VersionDifference> {
    answer(call.service.difference(&call.caller, &name, from, to).await)
}

pub async fn instance_difference(call: Call, Path(id): Id) -> Answer<Option<VersionDifference>> {
    answer(call.service.instance_difference(&call.caller, id).await)
}
