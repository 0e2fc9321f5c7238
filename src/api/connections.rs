use model::{ConnectionEdit, ConnectionTest, ConnectionView, Error, SavedConnection};

use super::{
    Answer, Done, Items, NoContent, answer,
    extract::{Call, Fields, Force, Path, Query},
    list,
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Connections":
        GET "/connections" Viewer all "List the connections";
        GET "/connections/{name}" Viewer one "Get a connection";
        PUT "/connections/{name}" Administrator set "Create or change a connection"
            "A new one needs `url`. Fields that only replies have are ignored, so a reply can be sent back.";
        DELETE "/connections/{name}" Administrator delete "Delete a connection";
        POST "/connections/{name}/test" Operator test "Test a connection"
            "With any field it needs an administrator, saves nothing, and takes a new name too. A failure is a 502.";
    }
}

/// What only replies have is passed over, so that a reply can be sent back.
fn edit_of(mut fields: Fields<ConnectionEdit>) -> Result<ConnectionEdit, Error> {
    let is_read_only = |name: &str| ConnectionView::READ_ONLY.contains(&name);
    fields.0.retain(|name, _| !is_read_only(name));
    fields.read()
}

async fn all(call: Call) -> Answer<Items<ConnectionView>> {
    list(call.service.connections(&call.caller).await)
}

async fn one(call: Call, Path(name): Path<String>) -> Answer<ConnectionView> {
    answer(call.service.connection(&call.caller, &name).await)
}

async fn set(
    call: Call,
    Path(name): Path<String>,
    fields: Fields<ConnectionEdit>,
) -> Answer<SavedConnection> {
    let edit = edit_of(fields)?;
    answer(call.service.set_connection(&call.caller, &name, edit).await)
}

async fn test(
    call: Call,
    Path(name): Path<String>,
    fields: Fields<ConnectionEdit>,
) -> Answer<ConnectionTest> {
    let edit = edit_of(fields)?;
    answer(
        call.service
            .test_connection(&call.caller, &name, edit)
            .await,
    )
}

async fn delete(
    Call { service, caller }: Call,
    Path(name): Path<String>,
    Query(force): Query<Force>,
) -> Done {
    service
        .delete_connection(&caller, &name, force.into())
        .await?;
    Ok(NoContent)
}
