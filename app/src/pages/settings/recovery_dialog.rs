//! Edit Recovery Settings.

use leptos::prelude::*;
use model::{FailureClass, RETRY_INTERVAL_SECONDS, RecoverySettings, Result, SmtpSettings};

use super::edit_link;
use crate::{
    components::{dialog::Dialog, field::Field},
    web::{
        context::{caller, service},
        draft::Draft,
    },
};

const INTERVAL: &str = "retry_interval_seconds";
const SEND_ALERT: &str = "send_email_alert";
const EMAILS: &str = "emails_to_alert";

fn count_field(class: &FailureClass) -> String {
    format!("attempts.{class}")
}

pub fn field_names() -> impl Iterator<Item = String> {
    let counts = FailureClass::ALL.iter().map(count_field);
    counts.chain([INTERVAL, SEND_ALERT, EMAILS].map(str::to_owned))
}

pub fn draft_of(settings: &RecoverySettings) -> Draft {
    let mut draft = Draft::default();
    set_numbers(&mut draft, settings);
    draft.set(
        SEND_ALERT,
        if settings.send_email_alert {
            "yes"
        } else {
            "no"
        },
    );
    draft.set(EMAILS, settings.emails_to_alert.join(", "));
    draft
}

fn set_numbers(draft: &mut Draft, settings: &RecoverySettings) {
    for class in FailureClass::ALL {
        draft.set(count_field(class), settings.attempts[*class]);
    }
    draft.set(INTERVAL, settings.retry_interval_seconds);
}

pub fn alert_addresses(draft: &Draft) -> Vec<String> {
    let addresses = draft.get(EMAILS).split([',', ';']).map(str::trim);
    addresses
        .filter(|it| !it.is_empty())
        .map(str::to_owned)
        .collect()
}

fn parse(draft: &Draft) -> RecoverySettings {
    // What is no whole number is out of range too, so the service names every problem at once.
    let number = |name: &str| draft.get(name).trim().parse().unwrap_or(u32::MAX);
    let mut settings = RecoverySettings {
        retry_interval_seconds: number(INTERVAL),
        send_email_alert: draft.get(SEND_ALERT) == "yes",
        emails_to_alert: alert_addresses(draft),
        ..RecoverySettings::default()
    };
    for class in FailureClass::ALL {
        settings.attempts[*class] = number(&count_field(class));
    }
    settings
}

pub async fn save(draft: &Draft) -> Result<()> {
    let settings = parse(draft);
    service()
        .set_recovery_settings(&caller(), settings)
        .await
        .map(drop)
}

/// The two alert fields stay as they are typed.
pub async fn reset(mut draft: Draft) -> Draft {
    match service().reset_recovery_settings(&caller()).await {
        Ok(settings) => {
            set_numbers(&mut draft, &settings);
            draft.done = Some("The default counts and interval are restored and saved.".to_owned());
            draft
        }
        Err(error) => draft.refused(error),
    }
}

pub fn view(draft: &Draft, server: &SmtpSettings) -> AnyView {
    let count = |class| Field::new(draft, count_field(class), FailureClass::label(*class)).number();
    let (shortest, longest) = RETRY_INTERVAL_SECONDS.into_inner();
    let interval = Field::new(
        draft,
        INTERVAL,
        format!("Retry Interval ({shortest}–{longest}s)"),
    );
    let server = match server.host.as_str() {
        "" => "No mail server is set up yet.".to_owned(),
        host => format!("Mail goes through {host}:{}.", server.port),
    };
    let fields = view! {
        <fieldset class="rows">
            <legend>"Recovery attempts"</legend>
            {FailureClass::ALL.iter().map(count).collect_view()}
        </fieldset>
        <div class="rows">
            {interval.number()}
            {Field::new(draft, SEND_ALERT, "Send Email Alert").choice(&[("yes", "Yes"), ("no", "No")])}
        </div>
        {Field::new(draft, EMAILS, "Emails to Alert").hint("Separated by commas.").text()}
        <div id="smtp-opener">
            <span class="muted">{server}</span>
            <button class="button" name="button" value="smtp">"Edit SMTP Server"</button>
        </div>
    }
    .into_any();
    let reset =
        view! { <button class="button" name="button" value="reset">"Reset to Default"</button> };
    view! {
        <Dialog
            id="edit-recovery"
            title="Edit Recovery Settings"
            to=edit_link()
            draft
            submit="Save"
            other_buttons=reset.into_any()
        >
            {fields}
        </Dialog>
    }
    .into_any()
}
