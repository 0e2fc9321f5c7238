//! Security → API Tokens.

use axum::{Form, extract::Query, response::Response};
use leptos::prelude::*;
use model::{NewToken, Result, Role, Timestamp, TokenRequest, TokenView};

use super::{ROLES, Selection, confirm, heading, main_button, role_in, role_label, time_or_never};
use crate::{
    components::{
        dialog::{Dialog, ViewButton},
        field::Field,
        layout::{Column, Empty, Table},
        navigator::Place,
        shell::Screen,
    },
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

const COLUMNS: &[Column] = &[
    Column::Text("Token"),
    Column::Text("Owner"),
    Column::Text("Role"),
    Column::Text("Expires"),
    Column::Text("Last used"),
    Column::Actions,
];

const LIFETIMES: &[(&str, &str)] = &[
    ("1d", "In a day"),
    ("7d", "In 7 days"),
    ("30d", "In 30 days"),
    ("90d", "In 90 days"),
    ("365d", "In a year"),
    ("", "Never"),
];

pub async fn show(Query(selection): Query<Selection>) -> Result<Response, Failed> {
    page(&selection, None, None).await
}

pub async fn act(
    Query(selection): Query<Selection>,
    Form(form): Form<Draft>,
) -> Result<Response, Failed> {
    match change(&selection, &form).await {
        // In the reply to the form alone, as no address may lead to it again.
        Ok(Some(made)) => page(&selection, None, Some(made)).await,
        Ok(None) => Ok(Link::tokens().redirect()),
        Err(error) => page(&selection, Some(form.refused(error)), None).await,
    }
}

async fn change(selection: &Selection, form: &Draft) -> Result<Option<NewToken>> {
    let (service, caller) = (service(), caller());
    if let Some(id) = &selection.delete {
        service.revoke_token(&caller, id).await?;
    }
    if !selection.is("new") {
        return Ok(None);
    }
    let request = TokenRequest {
        name: form.get("name").to_owned(),
        role: role_in(form, "role")?,
        owner: None,
        expires: form.filled("expires").map(str::to_owned),
    };
    service.create_token(&caller, request).await.map(Some)
}

async fn page(
    selection: &Selection,
    sent: Option<Draft>,
    made: Option<NewToken>,
) -> Result<Response, Failed> {
    let tokens = service().tokens(&caller()).await?;
    let refused = sent.is_some();
    let dialogs = if let Some(made) = made {
        Some(reveal(made))
    } else if let Some(token) = tokens
        .iter()
        .find(|it| Some(&it.id) == selection.delete.as_ref())
    {
        let effect = "Whatever uses it is refused from now on. It cannot be brought back.";
        let to = Link::tokens().with("delete", &token.id);
        Some(confirm(
            format!("Revoke {}?", token.name),
            effect,
            to,
            "Revoke token",
            &sent.unwrap_or_default(),
        ))
    } else {
        selection.is("new").then(|| new_dialog(sent))
    };
    let list = if tokens.is_empty() {
        view! {
            <Empty title="No tokens yet">
                <p>"Press New token, then give it to the command line or a script."</p>
                <pre>"REPRISE_TOKEN=rp_… reprise instances"</pre>
            </Empty>
        }
        .into_any()
    } else {
        let rows = tokens.iter().map(row).collect();
        view! { <Table label="API Tokens" columns=COLUMNS rows /> }.into_any()
    };
    let new = main_button(Link::tokens().with("dialog", "new"), "New token");
    let content = view! {
        {heading("API Tokens", "For the API and the command line. A token never has more than its owner's role.", new)}
        <div id="tokens" class="panel security">{list}</div>
    };
    let screen = Screen {
        title: "API Tokens".to_owned(),
        place: Place::Tokens,
        address: Link::tokens(),
        content: content.into_any(),
        dialogs,
        refused,
    };
    screen.respond().await
}

fn row(token: &TokenView) -> AnyView {
    let has_expired = token.expires_at.is_some_and(|at| at <= Timestamp::now());
    let flag = has_expired.then(|| view! { " " <span class="flag">"Expired"</span> });
    let owner = match token.owner.clone() {
        Some(owner) => owner.into_any(),
        None => view! { <span class="muted">"Made on the server"</span> }.into_any(),
    };
    let to = Link::tokens().with("delete", &token.id);
    view! {
        <tr id=format!("token-{}", token.id)>
            <td class="name">{token.name.clone()} {flag}</td>
            <td data-label="Owner">{owner}</td>
            <td data-label="Role">{role_label(Some(token.role))}</td>
            <td data-label="Expires">{time_or_never(token.expires_at)}</td>
            <td data-label="Last used">{time_or_never(token.last_used_at)}</td>
            <td class="corner buttons"><ViewButton to label="Revoke" about=token.name.clone() class="button small" /></td>
        </tr>
    }
    .into_any()
}

fn new_dialog(sent: Option<Draft>) -> AnyView {
    let mut blank = Draft::default();
    blank.set("expires", "90d");
    let draft = sent.unwrap_or(blank);
    let is_allowed =
        |(word, _): &(&str, &str)| word.parse().is_ok_and(|it: Role| it <= caller().role);
    let roles = Vec::from_iter(ROLES.into_iter().filter(is_allowed));
    let fields = vec![
        Field::new(&draft, "name", "Name")
            .required(true)
            .hint("What it is for. Events show it beside your name.")
            .text(),
        Field::new(&draft, "role", "Role").choice(&roles),
        Field::new(&draft, "expires", "Expires").choice(LIFETIMES),
    ];
    let to = Link::tokens().with("dialog", "new");
    view! { <Dialog id="new-token" title="New Token" to draft=&draft submit="Create token">{fields}</Dialog> }.into_any()
}

fn reveal(made: NewToken) -> AnyView {
    let (draft, token) = (Draft::default(), made.token.expose().to_owned());
    view! {
        <Dialog id="made-token" title="Copy Your Token" to=Link::tokens() draft=&draft dismiss="Done">
            <div class="field">
                <label for="token">{made.about.name}</label>
                <input id="token" type="text" value=token readonly autofocus spellcheck="false" aria-describedby="about-token" />
                <div id="about-token" class="about"><p class="hint">"It is shown only this once."</p></div>
            </div>
        </Dialog>
    }
    .into_any()
}
