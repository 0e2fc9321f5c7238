//! Edit Recovery Settings.

use leptos::prelude::*;
use model::{FailureClass, RETRY_INTERVAL_SECONDS, RecoverySettings, Result, SmtpSettings};

use super::host::Owner;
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
    draft.set_stored(
        SEND_ALERT,
        if settings.send_email_alert {
            "yes"
        } else {
            "no"
        },
    );
    draft.set_stored(EMAILS, settings.emails_to_alert.join(", "));
    draft
}

fn set_numbers(draft: &mut Draft, settings: &RecoverySettings) {
    for class in FailureClass::ALL {
        draft.set_stored(count_field(class), settings.attempts[*class]);
    }
    draft.set_stored(INTERVAL, settings.retry_interval_seconds);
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

pub async fn save(draft: &Draft, owner: &Owner) -> Result<()> {
    let draft = &draft.over(&draft_of(&owner.settings().await?));
    let (service, caller, settings) = (service(), caller(), parse(draft));
    match owner {
        Owner::Domain => service
            .set_recovery_settings(&caller, settings)
            .await
            .map(drop),
        Owner::Host(host) => {
            let own = host.own_among(settings, draft);
            service
                .set_connection_recovery(&caller, host.name(), own)
                .await
                .map(drop)
        }
    }
}

/// The two alert fields stay as they are typed.
pub async fn reset(mut draft: Draft, owner: &Owner) -> Draft {
    let (service, caller) = (service(), caller());
    let (restored, done) = match owner {
        Owner::Domain => (
            service.reset_recovery_settings(&caller).await,
            "The default counts and interval are restored and saved.",
        ),
        Owner::Host(host) => (
            service
                .reset_connection_recovery(&caller, host.name())
                .await
                .map(|it| it.settings),
            "The counts and the interval follow the domain again.",
        ),
    };
    match restored {
        Ok(settings) => {
            set_numbers(&mut draft, &settings);
            draft.done = Some(done.to_owned());
            draft
        }
        Err(error) => draft.refused(error),
    }
}

pub fn view(draft: &Draft, server: &SmtpSettings, owner: &Owner) -> AnyView {
    let field = |name: &str, label: &str| match owner.origin_of(name) {
        Some(origin) => Field::new(draft, name, label).hint(origin),
        None => Field::new(draft, name, label),
    };
    let count = |class| field(&count_field(class), FailureClass::label(*class)).number();
    let emails = Vec::from_iter(
        owner
            .origin_of(EMAILS)
            .into_iter()
            .chain(["Separated by commas.".into()]),
    );
    let (lead, to) = (
        owner
            .lead()
            .map(|text| view! { <p class="muted">{text}</p> }),
        owner.edit_link(),
    );
    let (shortest, longest) = RETRY_INTERVAL_SECONDS.into_inner();
    let interval = field(INTERVAL, &format!("Retry Interval ({shortest}–{longest}s)"));
    let server = match server.host.as_str() {
        "" => "No mail server is set up yet.".to_owned(),
        host => format!("Mail goes through {host}:{}.", server.port),
    };
    let fields = view! {
        {lead}
        <fieldset class="rows">
            <legend>"Recovery attempts"</legend>
            {FailureClass::ALL.iter().map(count).collect_view()}
        </fieldset>
        <div class="rows">
            {interval.number()}
            {field(SEND_ALERT, "Send Email Alert").choice(&[("yes", "Yes"), ("no", "No")])}
        </div>
        {Field::new(draft, EMAILS, "Emails to Alert").hint(emails.join(" ")).text()}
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
            to
            draft
            submit="Save"
            other_buttons=reset.into_any()
        >
            {fields}
        </Dialog>
    }
    .into_any()
}
