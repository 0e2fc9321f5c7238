//! The webhook that alerts are posted to.

use model::{WebhookEdit, WebhookView};

use super::{
    Answer, Done, NoContent, answer,
    extract::{Call, Json},
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Webhook":
        GET "/settings/webhook" Viewer webhook "Get the webhook's host and state";
        PUT "/settings/webhook" Administrator set "Set the webhook";
        DELETE "/settings/webhook" Administrator remove "Remove the webhook"
            "The alerts that wait for it are discarded.";
        POST "/settings/webhook/test" Administrator test "Post a test to the webhook"
            "It uses any unsaved fields, and saves nothing.";
    }
}

async fn webhook(call: Call) -> Answer<WebhookView> {
    answer(call.service.webhook(&call.caller).await)
}

async fn set(call: Call, Json(edit): Json<WebhookEdit>) -> Answer<WebhookView> {
    answer(call.service.set_webhook(&call.caller, edit).await)
}

async fn remove(call: Call) -> Done {
    call.service.remove_webhook(&call.caller).await?;
    Ok(NoContent)
}

async fn test(call: Call, Json(edit): Json<WebhookEdit>) -> Done {
    call.service.test_webhook(&call.caller, edit).await?;
    Ok(NoContent)
}
