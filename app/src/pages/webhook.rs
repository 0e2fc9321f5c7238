//! Settings → Webhook.

use axum::{Form, extract::Query, http::HeaderMap, response::Response};
use leptos::prelude::*;
use model::{Secret, Severity, WebhookEdit, WebhookView};

use crate::{
    components::{
        dialog::{Dialog, ViewButton},
        field::Field,
        layout::{Empty, Facts, Panel, fact},
        navigator::Place,
        shell::Screen,
        status::Notice,
    },
    web::{
        context::{caller, may_administer, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

fn dialog_link(name: &str) -> Link {
    Link::webhook().with("dialog", name)
}

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    page(query.get("dialog"), Draft::default()).await
}

pub async fn act(
    Query(query): Query<Draft>,
    headers: HeaderMap,
    Form(form): Form<Draft>,
) -> Result<Response, Failed> {
    let (dialog, mut form) = (query.get("dialog"), form.sent_with(&headers));
    let edit = WebhookEdit {
        url: form.filled("url").map(Secret::new),
        secret: (form.filled("secret"))
            .or(form.filled("remove_secret").map(|_| ""))
            .map(Secret::new),
    };
    let is_test = form.get("button") == "test";
    let outcome = match dialog {
        "remove" => service().remove_webhook(&caller()).await,
        _ if is_test => service().test_webhook(&caller(), edit).await,
        _ => service().set_webhook(&caller(), edit).await.map(drop),
    };
    match outcome {
        Ok(()) if is_test => form.done = Some("The webhook took the test message.".into()),
        Ok(()) => return Ok(Link::webhook().redirect()),
        Err(error) => form = form.refused(error),
    }
    page(dialog, form).await
}

async fn page(dialog: &str, draft: Draft) -> Result<Response, Failed> {
    let webhook = service().webhook(&caller()).await?;
    let dialogs = match dialog {
        "edit" => Some(edit_dialog(&webhook, &draft)),
        "remove" => Some(remove_dialog(&draft)),
        _ => None,
    };
    let screen = Screen {
        title: "Webhook".to_owned(),
        place: Place::Webhook,
        address: Link::webhook(),
        content: content(webhook),
        dialogs,
        refused: draft.is_refused(),
    };
    screen.respond().await
}

fn content(webhook: WebhookView) -> AnyView {
    let is_set = webhook.origin.is_some();
    let actions = may_administer().then(|| {
        let label = if is_set { "Edit" } else { "Add a webhook" };
        view! {
            {is_set.then(|| view! { <ViewButton to=dialog_link("remove") label="Remove" /> })}
            <ViewButton to=dialog_link("edit") label class="button primary" />
        }
    });
    let body = match webhook.origin {
        Some(origin) => {
            let signed = if webhook.secret_set { "Yes" } else { "No" };
            let facts = vec![fact("Posts go to", origin), fact("Signed", signed)];
            view! { <Panel id="webhook" title="Receiver"><Facts facts /></Panel> }.into_any()
        }
        None => view! {
            <div class="panel">
                <Empty title="No webhook">
                    <p>"Add the address of a chat channel's incoming webhook, or of your own receiver."</p>
                </Empty>
            </div>
        }
        .into_any(),
    };
    view! {
        <header class="heading">
            <div>
                <h1>"Webhook"</h1>
                <p class="muted">
                    "Every alert is posted as JSON, whether or not it is mailed. One that is not taken waits in the outbox."
                </p>
            </div>
            <div class="actions">{actions}</div>
        </header>
        {webhook.trouble.map(|text| view! { <Notice severity=Severity::Error text /> })}
        {body}
    }
    .into_any()
}

fn edit_dialog(webhook: &WebhookView, draft: &Draft) -> AnyView {
    let about_url = match &webhook.origin {
        Some(origin) => format!("Leave it empty to keep the stored one, at {origin}."),
        None => "It is stored as a secret, and only its host is shown again.".to_owned(),
    };
    let about_secret = if webhook.secret_set {
        "Leave it empty to keep the stored one."
    } else {
        "Optional. With one, each post has a Reprise-Signature header."
    };
    let remove = Field::new(draft, "remove_secret", "Remove the stored secret");
    let fields = (
        Field::new(draft, "url", "Address")
            .hint(about_url)
            .write_only(true)
            .text(),
        Field::new(draft, "secret", "Signing secret")
            .hint(about_secret)
            .password("new-password"),
        webhook.secret_set.then(|| remove.checkbox()),
    );
    let other_buttons =
        view! { <button class="button" name="button" value="test">"Send a test"</button> }
            .into_any();
    view! {
        <Dialog id="edit-webhook" title="Edit Webhook" to=dialog_link("edit") draft submit="Save" other_buttons>
            {fields}
        </Dialog>
    }
    .into_any()
}

fn remove_dialog(draft: &Draft) -> AnyView {
    view! {
        <Dialog id="remove-webhook" title="Remove the webhook?" to=dialog_link("remove") draft submit="Remove webhook" destructive=true>
            <p class="prose">"Its address and secret are deleted, and the alerts that wait for it are discarded."</p>
        </Dialog>
    }
    .into_any()
}
