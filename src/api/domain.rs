use model::{DependencyGraph, DomainView, FolderView, Impact, PartKind, WorkflowView};
use serde::Deserialize;

use super::{
    Answer, Items, answer,
    extract::{Call, Json, Path},
    list,
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Domain":
        GET "/domain" Viewer domain "Get the domain's health, properties and resource usage";
        GET "/dependencies" Viewer dependencies "Get what needs what, among workflows, connections and nodes";
        GET "/dependencies/{kind}/{name}" Viewer impact "Say what stops if this goes down"
            "The kind is workflow, connection or node.";
        GET "/folders" Viewer folders "List the workflows' folders";
        PUT "/workflows/{name}/folder" Deployer move_workflow "Move a workflow to a folder";
    }
}

async fn domain(call: Call) -> Answer<DomainView> {
    answer(call.service.domain(&call.caller).await)
}

async fn dependencies(call: Call) -> Answer<DependencyGraph> {
    answer(call.service.dependencies(&call.caller).await)
}

async fn impact(call: Call, Path((kind, name)): Path<(PartKind, String)>) -> Answer<Impact> {
    answer(call.service.impact(&call.caller, kind, &name).await)
}

async fn folders(call: Call) -> Answer<Items<FolderView>> {
    let workflows = call.service.workflows(&call.caller).await?;
    list(Ok(FolderView::all_of(&workflows)))
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct NewFolder {
    /// Such as `finance/nightly`. Empty text is the top.
    folder: String,
}

async fn move_workflow(
    call: Call,
    Path(name): Path<String>,
    Json(NewFolder { folder }): Json<NewFolder>,
) -> Answer<WorkflowView> {
    let service = &call.service;
    service.move_workflow(&call.caller, &name, &folder).await?;
    answer(service.workflow(&call.caller, &name).await)
}
