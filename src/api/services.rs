use model::{ServiceName, ServiceView};
use serde::Deserialize;

use super::{
    Answer, Items, answer,
    extract::{Call, Json, Path},
    list,
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Services":
        GET "/services" Viewer all "List the scheduler, the task runner and the mailer";
        POST "/services/{service}/disable" Administrator disable "Disable a service on every node";
        POST "/services/{service}/enable" Administrator enable "Enable a service";
    }
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct ServiceNote {
    /// Why, for those who find their work waiting.
    note: Option<String>,
}

async fn all(call: Call) -> Answer<Items<ServiceView>> {
    list(call.service.services(&call.caller).await)
}

async fn disable(
    call: Call,
    Path(name): Path<ServiceName>,
    Json(ServiceNote { note }): Json<ServiceNote>,
) -> Answer<ServiceView> {
    let note = note.unwrap_or_default();
    answer(
        call.service
            .disable_service(&call.caller, name, &note)
            .await,
    )
}

async fn enable(call: Call, Path(name): Path<ServiceName>) -> Answer<ServiceView> {
    answer(call.service.enable_service(&call.caller, name).await)
}
