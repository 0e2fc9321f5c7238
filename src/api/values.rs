//! Secrets and variables.

use model::{Secret, SecretView, VariableView};
use serde::Deserialize;

use super::{
    Answer, Done, Items, NoContent, answer,
    extract::{Call, Force, Json, Path, Query},
    list,
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Secrets and variables":
        GET "/secrets" Viewer secrets "List the secrets' names";
        PUT "/secrets/{name}" Deployer set_secret "Set a secret"
            "No route reads it back.";
        DELETE "/secrets/{name}" Deployer delete_secret "Delete a secret";
        GET "/variables" Viewer variables "List the variables";
        GET "/variables/{name}" Viewer variable "Get a variable";
        PUT "/variables/{name}" Deployer set_variable "Set a variable";
        DELETE "/variables/{name}" Deployer delete_variable "Delete a variable";
    }
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct NewValue {
    value: String,
}

async fn secrets(call: Call) -> Answer<Items<SecretView>> {
    list(call.service.secrets(&call.caller).await)
}

async fn set_secret(
    call: Call,
    Path(name): Path<String>,
    Json(NewValue { value }): Json<NewValue>,
) -> Done {
    let value = Secret::new(value);
    call.service.set_secret(&call.caller, &name, value).await?;
    Ok(NoContent)
}

async fn delete_secret(
    Call { service, caller }: Call,
    Path(name): Path<String>,
    Query(force): Query<Force>,
) -> Done {
    service.delete_secret(&caller, &name, force.into()).await?;
    Ok(NoContent)
}

async fn variables(call: Call) -> Answer<Items<VariableView>> {
    list(call.service.variables(&call.caller).await)
}

async fn variable(call: Call, Path(name): Path<String>) -> Answer<VariableView> {
    answer(call.service.variable(&call.caller, &name).await)
}

async fn set_variable(
    call: Call,
    Path(name): Path<String>,
    Json(NewValue { value }): Json<NewValue>,
) -> Answer<VariableView> {
    answer(call.service.set_variable(&call.caller, &name, value).await)
}

async fn delete_variable(call: Call, Path(name): Path<String>) -> Done {
    call.service.delete_variable(&call.caller, &name).await?;
    Ok(NoContent)
}
