//! Edit SMTP Server Settings.

use leptos::prelude::*;
use model::{Error, Result, SmtpEdit, SmtpSettings};

use super::recovery_dialog::alert_addresses;
use crate::{
    components::{
        dialog::Dialog,
        field::{Field, hidden},
    },
    islands::smtp_connection::SmtpConnection,
    web::{
        context::{caller, service},
        draft::Draft,
    },
};

const ADVANCED: [&str; 3] = ["username", "hello_name", "ca_certificate"];

pub fn draft_of(settings: &SmtpSettings) -> Draft {
    let mut draft = Draft::default();
    draft.set_stored("host", &settings.host);
    draft.set_stored("port", settings.port);
    draft.set_stored("security", settings.security);
    draft.set_stored("sender_email", &settings.sender_email);
    draft.set_stored("sender_alias", &settings.sender_alias);
    draft.set_stored("username", &settings.username);
    draft.set_stored("hello_name", &settings.hello_name);
    draft.set_stored("ca_certificate", &settings.ca_certificate);
    draft
}

fn parse(draft: &Draft) -> Result<SmtpEdit> {
    let text = |name| Some(draft.get(name).trim().to_owned());
    Ok(SmtpEdit {
        host: text("host"),
        port: draft.parse("port", "Enter a port from 1 to 65535.")?,
        security: draft.parse("security", "Choose TLS, STARTTLS or None.")?,
        sender_email: text("sender_email"),
        sender_alias: text("sender_alias"),
        password: draft.password(),
        username: text("username"),
        ca_certificate: text("ca_certificate"),
        hello_name: text("hello_name"),
        password_set: None,
    })
}

/// Returns what to tell the user.
pub async fn save(draft: &Draft) -> Result<&'static str> {
    let (service, caller) = (service(), caller());
    let stored = service.smtp_settings(&caller).await?;
    let mut merged = draft.over(&draft_of(&stored));
    // A typed password is for the server that the dialog shows.
    if draft.filled("password").is_some() {
        for name in ["host", "port"] {
            merged.set(name, draft.get(name));
        }
    }
    let edit = parse(&merged)?;
    let meant_to_stay = edit.password.is_none() && stored.password_set;
    let saved = service.set_smtp_settings(&caller, edit).await?;
    Ok(if meant_to_stay && !saved.password_set {
        "The SMTP server settings are saved, with no password: the stored one belonged to another \
         host or port."
    } else {
        "The SMTP server settings are saved."
    })
}

pub async fn test(mut draft: Draft, recovery: &Draft) -> Draft {
    match send_test(&draft, alert_addresses(recovery)).await {
        Ok(addresses) => {
            draft.done = Some(format!("A test mail was sent to {}.", addresses.join(", ")));
            draft
        }
        Err(error) => draft.refused(error),
    }
}

async fn send_test(draft: &Draft, to: Vec<String>) -> Result<Vec<String>> {
    // The service would fall back on the stored addresses, which the user has just deleted.
    if to.is_empty() {
        return Err(Error::refused(
            "There is nobody to send the test to. Save or cancel, then fill in Emails to Alert.",
        ));
    }
    let edit = parse(draft)?;
    service().test_smtp(&caller(), edit, to).await
}

pub fn view(
    draft: &Draft,
    recovery: &Draft,
    stored: &SmtpSettings,
    to: crate::web::link::Link,
) -> AnyView {
    let carried = recovery.values().map(|(name, value)| hidden(name, value));
    let port = Field::new(draft, "port", "SMTP Port");
    let security = draft.get("security").parse().unwrap_or_default();
    let fields = view! {
        <div hidden>{hidden("dialog", "smtp")} {carried.collect_view()}</div>
        {Field::new(draft, "host", "SMTP Host").placeholder("smtp.example.com").text()}
        <div id="smtp-connection" class="pair">
            <SmtpConnection
                security
                port=draft.get("port").to_owned()
                port_invalid=draft.problem("port").is_some()
            />
            {port.about()}
        </div>
        <div id="smtp-sender" class="pair">
            {Field::new(draft, "sender_email", "Sender Email Address").text()}
            {Field::new(draft, "sender_alias", "Sender Alias").text()}
        </div>
        {Field::new(draft, "password", "Sender Email Password").stored_password(stored.password_set, "host or port")}
        {advanced(draft)}
    }
    .into_any();
    let test =
        view! { <button class="button" name="button" value="test">"Test SMTP Settings"</button> };
    view! {
        <Dialog
            id="edit-smtp"
            title="Edit SMTP Server Settings"
            to
            draft
            submit="Save"
            other_buttons=test.into_any()
        >
            {fields}
        </Dialog>
    }
    .into_any()
}

fn advanced(draft: &Draft) -> AnyView {
    let has_problem = ADVANCED.iter().any(|name| draft.problem(name).is_some());
    view! {
        <details id="smtp-advanced" open=has_problem>
            <summary>"Advanced"</summary>
            <div class="pair">
                {Field::new(draft, "username", "Username").placeholder("The sender's address").text()}
                {Field::new(draft, "hello_name", "Hello Name").placeholder("This machine's name").text()}
            </div>
            {Field::new(draft, "ca_certificate", "CA Certificate")
                .hint("PEM text, trusted beside the system's certificates.")
                .lines()}
        </details>
    }
    .into_any()
}
