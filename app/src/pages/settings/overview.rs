use leptos::prelude::*;
use model::{FailureClass, RecoverySettings, Role, SmtpSecurity, SmtpSettings, grouped};

use super::edit_link;
use crate::components::{
    dialog::ViewButton,
    layout::{Column, Facts, Panel, Table, fact},
    status::Done,
};

pub fn content(
    settings: &RecoverySettings,
    server: &SmtpSettings,
    queues: model::QueueSettings,
    saved: bool,
) -> AnyView {
    view! {
        <header class="heading">
            <div>
                <h1>"Recovery"</h1>
                <p class="muted">
                    "The attempts are for workflows with " <code>"recovery: automatic"</code>
                    ". Edits to them apply at once, to waiting and running work too."
                </p>
            </div>
            <div class="actions"><ViewButton to=edit_link() label="Edit" needs=Role::Administrator class="button primary" /></div>
        </header>
        {saved.then(|| view! { <Done text="The recovery settings are saved." /> })}
        <div id="settings" class="columns">
            {attempts(settings)} <div class="stack">{alerts(settings)} {mail_server(server)} {super::queue_dialog::panel(queues)}</div>
        </div>
    }
    .into_any()
}

fn attempts(settings: &RecoverySettings) -> AnyView {
    const COLUMNS: &[Column] = &[Column::Text("Failure class"), Column::Number("Attempts")];
    let row = |class: &FailureClass| {
        view! {
            <tr>
                <td class="name wraps">{class.label()} <p class="hint">{class.cause()}</p></td>
                <td class="number corner">{grouped(settings.attempts[*class].into())}</td>
            </tr>
        }
        .into_any()
    };
    let rows = FailureClass::ALL.iter().map(row).collect();
    view! { <div class="panel"><Table label="Recovery attempts" columns=COLUMNS rows /></div> }
        .into_any()
}

fn or_none(text: String) -> String {
    if text.is_empty() {
        "None".to_owned()
    } else {
        text
    }
}

fn alerts(settings: &RecoverySettings) -> AnyView {
    let facts = vec![
        fact(
            "Retry Interval",
            format!("{} s", settings.retry_interval_seconds),
        ),
        fact(
            "Send Email Alert",
            if settings.send_email_alert {
                "Yes"
            } else {
                "No"
            },
        ),
        fact(
            "Emails to Alert",
            or_none(settings.emails_to_alert.join(", ")),
        ),
    ];
    view! { <Panel id="retries" title="Retries and alerts"><Facts facts /></Panel> }.into_any()
}

fn mail_server(server: &SmtpSettings) -> AnyView {
    let body = if server.host.is_empty() {
        view! {
            <p class="padded muted">
                "None yet. Press Edit, set Send Email Alert to Yes, and add the server there."
            </p>
        }
        .into_any()
    } else {
        let security = match server.security {
            SmtpSecurity::None => "None".to_owned(),
            secured => secured.as_str().to_uppercase(),
        };
        let facts = vec![
            fact("Server", format!("{}:{}", server.host, server.port)),
            fact("Security", security),
            fact("Sender", server.sender_email.clone()),
            fact("Alias", or_none(server.sender_alias.clone())),
            fact(
                "Password",
                if server.password_set {
                    "Stored"
                } else {
                    "None"
                },
            ),
        ];
        view! { <Facts facts /> }.into_any()
    };
    view! { <Panel id="mail-server" title="Mail server">{body}</Panel> }.into_any()
}
