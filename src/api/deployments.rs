use model::{
    DeployOptions, DeployRequest, Deployed, Error, History, Submission, VersionDifference,
    VersionText, WorkflowChange, WorkflowView,
};
use serde::Deserialize;

use super::{
    Answer, Items, answer,
    extract::{Body, Call, Id, Json, Large, Path, Query},
    list,
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Workflows":
        POST "/workflows" Deployer deploy_one "Deploy one workflow file";
        POST "/deployments" Deployer deploy_all "Deploy many files, all or nothing";
        DELETE "/workflows/{name}" Deployer delete "Delete a workflow"
            "It is refused while an instance is live.";
        POST "/workflows/{name}/disable" Operator disable "Disable a workflow";
        POST "/workflows/{name}/enable" Operator enable "Enable a workflow";
        GET "/workflows/{name}/versions" Viewer versions "List a workflow's versions, newest first";
        GET "/workflows/{name}/versions/{number}" Viewer version "Get a version, with its source";
        GET "/workflows/{name}/difference" Viewer difference "Compare two versions";
        GET "/instances/{id}/difference" Viewer instance_difference "Compare an instance's version with the deployed one"
            "It gives null if there is no other version.";
    }
}

#[derive(Deserialize, Default, utoipa::ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OneFile {
    /// The full path of the workflow's folder on the server. Without it, the folder stays.
    dir: Option<String>,
    /// It is refused unless this is the deployed version, or 0 for none.
    based_on: Option<u32>,
    paused: bool,
    allow_missing: bool,
}

async fn deploy_one(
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

async fn deploy_all(
    call: Call,
    Large(request): Large<DeployRequest>,
) -> Answer<Items<WorkflowChange>> {
    list(call.service.deploy_all(&call.caller, request).await)
}

async fn delete(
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

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct Disable {
    /// Whoever tries to start the workflow is told.
    #[serde(default)]
    #[schema(required, min_length = 1, max_length = 500)]
    reason: String,
}

async fn disable(
    call: Call,
    Path(name): Path<String>,
    Json(Disable { reason }): Json<Disable>,
) -> Answer<WorkflowView> {
    call.service
        .disable_workflow(&call.caller, &name, &reason)
        .await?;
    answer(call.service.workflow(&call.caller, &name).await)
}

async fn enable(call: Call, Path(name): Path<String>) -> Answer<WorkflowView> {
    call.service.enable_workflow(&call.caller, &name).await?;
    answer(call.service.workflow(&call.caller, &name).await)
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Older {
    before: Option<u32>,
}

async fn versions(
    call: Call,
    Path(name): Path<String>,
    Query(Older { before }): Query<Older>,
) -> Answer<History> {
    answer(call.service.history(&call.caller, &name, before).await)
}

async fn version(call: Call, Path((name, number)): Path<(String, u32)>) -> Answer<VersionText> {
    answer(call.service.version(&call.caller, &name, number).await)
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pair {
    from: u32,
    to: u32,
}

async fn difference(
    call: Call,
    Path(name): Path<String>,
    Query(Pair { from, to }): Query<Pair>,
) -> Answer<VersionDifference> {
    answer(call.service.difference(&call.caller, &name, from, to).await)
}

async fn instance_difference(call: Call, Path(id): Id) -> Answer<Option<VersionDifference>> {
    answer(call.service.instance_difference(&call.caller, id).await)
}
