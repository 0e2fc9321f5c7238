//! Security → OpenID Connect.

use axum::{Form, extract::Query, http::HeaderMap, response::Response};
use leptos::prelude::*;
use model::{Error, OpenIdEdit, OpenIdSettings, Result, Secret};

use super::{Selection, confirm, heading, main_button, role_field, role_in, role_label, role_word};
use crate::{
    components::{
        dialog::{Dialog, ViewButton},
        field::Field,
        layout::{Empty, Facts, Panel, fact},
        navigator::Place,
        shell::Screen,
        status::Done,
    },
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

pub async fn show(Query(selection): Query<Selection>) -> Result<Response, Failed> {
    page(&selection, None).await
}

pub async fn act(
    Query(selection): Query<Selection>,
    headers: HeaderMap,
    Form(form): Form<Draft>,
) -> Result<Response, Failed> {
    match change(&selection, &form).await {
        Ok(saved) => Ok(Link::open_id().with_some("saved", saved).redirect()),
        Err(error) => page(&selection, Some(form.sent_with(&headers).refused(error))).await,
    }
}

async fn change(selection: &Selection, form: &Draft) -> Result<Option<&'static str>> {
    let (service, caller) = (service(), caller());
    if selection.is("off") {
        return service.turn_off_open_id(&caller).await.map(|()| None);
    }
    let stored = draft_of(&service.open_id_settings(&caller).await?);
    let has_moved = |name| {
        form.opened_with(name)
            .is_some_and(|it| it != stored.get(name))
    };
    if has_moved("issuer") || has_moved("client_id") {
        return Err(Error::refused(
            "The provider has been changed or turned off since this dialog opened. Cancel, and open it again.",
        ));
    }
    let form = &form.over(&stored);
    let text = |name| Some(form.get(name).to_owned());
    let removed = form.filled("remove_secret").map(|_| "");
    let edit = OpenIdEdit {
        issuer: text("issuer"),
        client_id: text("client_id"),
        client_secret: form.filled("client_secret").or(removed).map(Secret::new),
        scopes: Some(
            form.get("scopes")
                .split_whitespace()
                .map(str::to_owned)
                .collect(),
        ),
        groups_claim: text("groups_claim"),
        default_role: Some(role_in(form, "default_role")?),
    };
    service
        .set_open_id(&caller, edit)
        .await
        .map(|_| Some("yes"))
}

fn link(dialog: &str) -> Link {
    Link::open_id().with("dialog", dialog)
}

async fn page(selection: &Selection, sent: Option<Draft>) -> Result<Response, Failed> {
    let settings = service().open_id_settings(&caller()).await?;
    let refused = sent.is_some();
    let dialogs = if selection.is("off") {
        let effect = "The settings and the client secret are forgotten. The provider's users lose their access at once, \
                      tokens included, until the same issuer is set up again.";
        Some(confirm(
            "Turn off OpenID Connect?".to_owned(),
            effect,
            link("off"),
            "Turn off",
            &sent.unwrap_or_default(),
        ))
    } else {
        selection.is("edit").then(|| edit_dialog(&settings, sent))
    };
    let (actions, body) = if settings.issuer.is_empty() {
        let body = view! {
            <div id="no-provider" class="panel security">
                <Empty title="No provider yet">
                    <p>"Register Reprise with your provider as a web application with this redirect URI, then press Set up."</p>
                    <pre>{settings.redirect_uri}</pre>
                </Empty>
            </div>
        };
        (main_button(link("edit"), "Set up"), body.into_any())
    } else {
        let actions = view! { <ViewButton to=link("off") label="Turn off" /> {main_button(link("edit"), "Edit")} };
        (actions.into_any(), details(settings))
    };
    let content = view! {
        {heading("OpenID Connect", "People log in through your provider, and Groups turns its groups into roles.", actions)}
        {selection.saved.as_ref().map(|_| view! { <Done text="The settings are saved." /> })}
        {body}
    };
    let screen = Screen {
        title: "OpenID Connect".to_owned(),
        place: Place::OpenId,
        address: Link::open_id(),
        content: content.into_any(),
        dialogs,
        refused,
    };
    screen.respond().await
}

fn details(it: OpenIdSettings) -> AnyView {
    let code = |text: String| view! { <code>{text}</code> };
    let facts = vec![
        fact("Issuer", code(it.issuer)),
        fact("Client ID", code(it.client_id)),
        fact(
            "Client secret",
            if it.client_secret_set { "Set" } else { "None" },
        ),
        fact("Scopes", code(format!("openid {}", it.scopes.join(" ")))),
        fact("Groups claim", code(it.groups_claim)),
        fact("Default role", role_label(it.default_role)),
        fact("Redirect URI", code(it.redirect_uri)),
    ];
    view! { <Panel id="provider" title="Provider"><Facts facts /></Panel> }.into_any()
}

fn draft_of(settings: &OpenIdSettings) -> Draft {
    let mut stored = Draft::default();
    stored.set_stored("issuer", &settings.issuer);
    stored.set_stored("client_id", &settings.client_id);
    stored.set_stored("scopes", settings.scopes.join(" "));
    stored.set_stored("groups_claim", &settings.groups_claim);
    stored.set_stored("default_role", role_word(settings.default_role));
    stored
}

fn edit_dialog(settings: &OpenIdSettings, sent: Option<Draft>) -> AnyView {
    let draft = sent.unwrap_or_else(|| draft_of(settings));
    let field = |name, label| Field::new(&draft, name, label);
    let secret_hint = match settings.client_secret_set {
        true => "Leave it empty to keep the stored one. A changed issuer or client needs it again.",
        false => "It is never shown again. A public client has none.",
    };
    let mut fields = vec![
        field("issuer", "Issuer")
            .required(true)
            .focused(true)
            .placeholder("https://id.example.com")
            .text(),
        field("client_id", "Client ID").required(true).text(),
        field("client_secret", "Client secret")
            .hint(secret_hint)
            .password("new-password"),
    ];
    fields.extend(
        settings
            .client_secret_set
            .then(|| field("remove_secret", "Remove the stored secret").checkbox()),
    );
    fields.extend([
        field("scopes", "Scopes")
            .hint("Besides openid. Many providers give groups only for a scope of that name.")
            .text(),
        field("groups_claim", "Groups claim").required(true).text(),
        role_field(
            &draft,
            "default_role",
            "Default role",
            "Everybody whom the provider lets in has at least this one.",
        ),
    ]);
    view! { <Dialog id="edit-provider" title="Edit OpenID Connect" to=link("edit") draft=&draft submit="Save">{fields}</Dialog> }.into_any()
}
