use axum::{
    body::Bytes,
    extract::{DefaultBodyLimit, FromRequest, Request},
    http::header,
};
use model::{
    EXPORT_DISPOSITION, Export, ImportOptions, ImportReport, MAX_EXPORT_BYTES, Withheld,
    too_large_to_import,
};
use serde::Deserialize;

use super::{
    Answer, Items, ProblemDetails, answer,
    extract::{Call, Json, Query, bytes_of},
    list,
    operation::{Describe, Operation},
    reply::{Download, JsonFile},
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Export and import":
        GET "/export" Administrator export "Export the domain, without its passwords and secrets";
        POST "/import" Administrator import "Import an export, all of it or nothing"
            "The body is the file, of up to 32 MiB.";
        GET "/import/to-set" Administrator to_set "List what imports came without, and is still to be set";
    }
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct ExportScope {
    /// Only the workflows in this folder, and their schedules.
    #[serde(default)]
    folder: String,
}

async fn export(
    call: Call,
    Query(ExportScope { folder }): Query<ExportScope>,
) -> Result<Download<JsonFile>, ProblemDetails> {
    let export = call.service.export(&call.caller, &folder).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::CONTENT_DISPOSITION, EXPORT_DISPOSITION),
    ];
    Ok(Download::new((headers, export.to_text())))
}

/// Left unread, as the service reads it for the console too.
struct ExportFile(Bytes);

impl<S: Send + Sync> FromRequest<S> for ExportFile {
    type Rejection = ProblemDetails;

    async fn from_request(mut request: Request, state: &S) -> Result<Self, ProblemDetails> {
        DefaultBodyLimit::max(MAX_EXPORT_BYTES).apply(&mut request);
        bytes_of(request, state, too_large_to_import)
            .await
            .map(Self)
    }
}

impl Describe for ExportFile {
    fn describe(operation: &mut Operation) {
        Json::<Export>::describe(operation);
    }
}

async fn import(
    call: Call,
    Query(options): Query<ImportOptions>,
    ExportFile(file): ExportFile,
) -> Answer<ImportReport> {
    answer(
        call.service
            .import(&call.caller, file.into(), options)
            .await,
    )
}

async fn to_set(call: Call) -> Answer<Items<Withheld>> {
    list(call.service.still_to_set(&call.caller).await)
}
