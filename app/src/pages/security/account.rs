//! Security → Account: who one is here, and one's password.

use axum::{Form, extract::Query, http::HeaderMap, response::Response};
use leptos::prelude::*;
use model::{Error, PasswordChange, Result, Secret};

use super::{
    Selection, heading, main_button, names_or_none, password_hint, role_label, time_or_never,
};
use crate::{
    components::{
        dialog::Dialog,
        field::Field,
        layout::{Facts, Panel, fact},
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
    match change(&form).await {
        Ok(()) => Ok(Link::account().with("saved", "yes").redirect()),
        Err(error) => page(&selection, Some(form.sent_with(&headers).refused(error))).await,
    }
}

async fn change(form: &Draft) -> Result<()> {
    if form.get("new_password") != form.get("repeat") {
        return Err(Error::in_field(
            "repeat",
            "The two differ. Type them again.",
        ));
    }
    let change = PasswordChange {
        old_password: Secret::new(form.get("old_password")),
        new_password: Secret::new(form.get("new_password")),
    };
    service().change_password(&caller(), change).await
}

async fn page(selection: &Selection, sent: Option<Draft>) -> Result<Response, Failed> {
    let user = service().account(&caller()).await?;
    let refused = sent.is_some();
    let dialogs = selection
        .is("password")
        .then(|| dialog(&sent.unwrap_or_default()));
    let action = user
        .issuer
        .is_none()
        .then(|| main_button(dialog_link(), "Change password"));
    let facts = vec![
        fact("User", user.name),
        fact("Role", role_label(user.role)),
        fact("Groups", names_or_none(&user.groups)),
        fact("Logs in with", user.issuer.unwrap_or("Password".to_owned())),
        fact("Last log-in", time_or_never(user.last_log_in)),
    ];
    let saved = selection.saved.as_ref().map(
        |_| view! { <Done text="Your password is changed, and your other sessions have ended." /> },
    );
    let content = view! {
        {heading("Account", "An administrator sets your role and your groups.", action.into_any())}
        {saved}
        <Panel id="account" title="Details"><Facts facts /></Panel>
    };
    let screen = Screen {
        title: "Account".to_owned(),
        place: Place::Account,
        address: Link::account(),
        content: content.into_any(),
        dialogs,
        refused,
    };
    screen.respond().await
}

fn dialog_link() -> Link {
    Link::account().with("dialog", "password")
}

fn dialog(draft: &Draft) -> AnyView {
    let field = |name, label| Field::new(draft, name, label).required(true);
    let fields = vec![
        field("old_password", "Present password").password("current-password"),
        field("new_password", "New password")
            .hint(password_hint())
            .password("new-password"),
        field("repeat", "New password again").password("new-password"),
    ];
    view! {
        <Dialog id="password" title="Change Password" to=dialog_link() draft submit="Change password">
            {fields}
            <p class="muted">"Your other sessions end. Your API tokens stay."</p>
        </Dialog>
    }
    .into_any()
}
