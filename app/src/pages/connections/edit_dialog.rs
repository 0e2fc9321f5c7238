//! New Connection and Edit Connection.

use leptos::prelude::*;
use model::{ConnectionEdit, ConnectionView, DEFAULT_MAX_TASKS, Error, Result, Secret, TlsMode};

use crate::{
    components::{dialog::Dialog, field::Field},
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

/// The value of `saved` in the address, when the stored password did not stay.
pub const WITHOUT_PASSWORD: &str = "without-password";

const TLS_FIELDS: [&str; 4] = [
    "tls_mode",
    "ca_certificate",
    "client_certificate",
    "client_key",
];

pub fn link(stored: Option<&ConnectionView>) -> Link {
    match stored {
        Some(stored) => Link::connection(&stored.name).with("dialog", "edit"),
        None => Link::connections().with("dialog", "new"),
    }
}

pub fn blank() -> Draft {
    let mut draft = Draft::default();
    draft.set("max_tasks", DEFAULT_MAX_TASKS);
    draft
}

pub fn draft_of(connection: &ConnectionView) -> Draft {
    let mut draft = Draft::default();
    draft.set_stored("url", &connection.url);
    draft.set_stored("max_tasks", connection.max_tasks);
    draft.set_stored("label", &connection.label);
    draft.set_stored("tls_mode", connection.tls_mode.map_or("", TlsMode::as_str));
    draft.set_stored("ca_certificate", &connection.ca_certificate);
    draft.set_stored("client_certificate", &connection.client_certificate);
    draft
}

fn parse(draft: &Draft) -> Result<ConnectionEdit> {
    let max_tasks = draft.parse("max_tasks", "Enter a whole number.")?;
    Ok(ConnectionEdit {
        url: Some(Secret::new(draft.get("url"))),
        password: draft.password(),
        tls_mode: Some(draft.parse("tls_mode", "Choose one of the modes.")?),
        ca_certificate: Some(draft.lines("ca_certificate")),
        client_certificate: Some(draft.lines("client_certificate")),
        client_key: draft.filled("client_key").map(Secret::new),
        max_tasks: max_tasks.or(Some(DEFAULT_MAX_TASKS)),
        label: Some(draft.get("label").trim().to_owned()),
    })
}

fn changes_to(connection: &ConnectionView, draft: &Draft) -> Draft {
    let mut merged = draft.over(&draft_of(connection));
    // A typed password is for the server that the dialog shows.
    if draft.filled("password").is_some() {
        merged.set("url", draft.get("url"));
    }
    merged
}

/// Gives the page of the saved connection, or else the dialog as it stays open.
pub async fn submit(stored: Option<&str>, draft: Draft) -> Result<Link, Box<Draft>> {
    let name = stored.unwrap_or(draft.get("name").trim()).to_owned();
    let (service, caller) = (service(), caller());
    let edit = match stored {
        None if service.connection(&caller, &name).await.is_ok() => Err(Error::in_field(
            "name",
            "A connection has this name already. Edit that one, or choose another.",
        )),
        Some(_) if draft.get("button") != "test" => {
            let present = service.connection(&caller, &name).await;
            present.and_then(|it| parse(&changes_to(&it, &draft)))
        }
        _ => parse(&draft),
    };
    let saved = match edit {
        Ok(edit) if draft.get("button") == "test" => {
            return Err(super::test(&name, edit, draft).await.into());
        }
        Ok(edit) => service.set_connection(&caller, &name, edit).await,
        Err(error) => Err(error),
    };
    let saved = saved.map_err(|error| draft.refused(error))?;
    let how = if saved.password_dropped {
        WITHOUT_PASSWORD
    } else {
        "yes"
    };
    Ok(Link::connection(&saved.connection.name).with("saved", how))
}

/// It errs towards yes, and needs no url that can be read.
fn may_hold_password(url: &str) -> bool {
    let before_host = url.rsplit_once('@').map_or("", |(before, _)| before);
    before_host.replacen("://", "", 1).contains(':') || url.to_lowercase().contains("password")
}

pub fn view(stored: Option<&ConnectionView>, draft: &Draft) -> AnyView {
    let name = stored.is_none().then(|| {
        let field = Field::new(draft, "name", "Name").placeholder("warehouse");
        field.hint("What workflows call it.").focused(true).text()
    });
    let is_typed = stored.is_none_or(|stored| stored.url != draft.get("url"));
    let url = Field::new(draft, "url", "URL")
        .placeholder("postgres://user@host:5432/database")
        .hint(
            "Or mysql://, amqp://, amqps://, ibmmq://, or sqlite:PATH from the workflow's folder.",
        )
        .focused(stored.is_some())
        .write_only(is_typed && may_hold_password(draft.get("url")));
    let max_tasks = Field::new(draft, "max_tasks", "Max Tasks")
        .hint("How many tasks may use it at once. Further ones wait.");
    let label = Field::new(draft, "label", "Node Label")
        .hint("Only a node with this label runs its tasks. Leave it empty for any node.");
    let password = Field::new(draft, "password", "Password").stored_password(
        stored.is_some_and(|it| it.password_set),
        "host, port or user",
    );
    let fields = (
        name,
        url.text(),
        password,
        max_tasks.number(),
        label.text(),
        tls(stored, draft),
    )
        .into_any();
    let title = match stored {
        Some(stored) => format!("Edit {}", stored.name),
        None => "New Connection".to_owned(),
    };
    let test = view! { <button class="button" name="button" value="test">"Test"</button> };
    view! {
        <Dialog id="edit-connection" title to=link(stored) draft submit="Save" other_buttons=test.into_any()>
            {fields}
        </Dialog>
    }
    .into_any()
}

fn tls(stored: Option<&ConnectionView>, draft: &Draft) -> AnyView {
    let modes = TlsMode::ALL
        .iter()
        .map(|mode| (mode.as_str(), mode.label()));
    let modes: Vec<_> = [("", TlsMode::LEFT_TO_URL)]
        .into_iter()
        .chain(modes)
        .collect();
    let certificate = |name, label, hint: &str| {
        let holds_key = draft.get(name).contains("PRIVATE KEY");
        Field::new(draft, name, label)
            .hint(hint)
            .write_only(holds_key)
            .lines()
    };
    let key_hint = if stored.is_some_and(|it| it.client_key_set) {
        "Leave it empty to keep the stored one, which goes when the certificate does."
    } else {
        "PEM text, with no passphrase. It is never shown again."
    };
    let matters = |name: &&str| draft.filled(name).is_some() || draft.problem(name).is_some();
    view! {
        <details id="connection-tls" open=TLS_FIELDS.iter().any(matters)>
            <summary>"TLS"</summary>
            {Field::new(draft, "tls_mode", "TLS Mode").choice(&modes)}
            {certificate("ca_certificate", "CA Certificate", "PEM text, if a private authority signed the server's.")}
            {certificate("client_certificate", "Client Certificate", "PEM text, if the server asks for one.")}
            {Field::new(draft, "client_key", "Client Key").hint(key_hint).write_only(true).lines()}
        </details>
    }
    .into_any()
}
