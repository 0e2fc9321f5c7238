//! Checks and saves the recovery and mail settings.

use engine::MailServer;
use model::{
    Caller, Error, ErrorKind, FailureClass, MAX_RECOVERY_ATTEMPTS, Problem, QueueSettings,
    RETRY_INTERVAL_SECONDS, RecoverySettings, Result, SmtpEdit, SmtpSettings, grouped,
};

use crate::{Reprise, random_password};

const MAX_ADDRESSES: usize = 100;

/// Trims the addresses and drops repeats. Those that are not addresses become problems in `field`.
fn tidy_addresses(given: Vec<String>, field: &str, problems: &mut Vec<Problem>) -> Vec<String> {
    if given.len() > MAX_ADDRESSES {
        problems.push(Problem::in_field(
            field,
            format!("Give at most {MAX_ADDRESSES} addresses."),
        ));
        return given;
    }
    let mut addresses = Vec::new();
    for address in given.iter().map(|address| address.trim().to_owned()) {
        if !address.is_empty() && !addresses.contains(&address) {
            problems.extend(
                mail::check_address(&address)
                    .err()
                    .map(|why| Problem::in_field(field, why)),
            );
            addresses.push(address);
        }
    }
    addresses
}

/// Also returns whether a stored password was left behind, because it belongs to another server.
pub(crate) fn overlay(stored: MailServer, edit: SmtpEdit) -> (MailServer, bool) {
    let old = stored.settings;
    let text = |new: Option<String>, old: &str| new.as_deref().unwrap_or(old).trim().to_owned();
    let new_security = edit.security.filter(|security| *security != old.security);
    let host = text(edit.host, &old.host);
    let port = edit
        .port
        .or(new_security.map(|security| security.default_port()))
        .unwrap_or(old.port);
    let same_server = host.eq_ignore_ascii_case(&old.host) && port == old.port;
    let left_behind = !same_server && stored.password.is_some() && edit.password.is_none();
    let password = edit.password.or(stored.password.filter(|_| same_server));
    let password = password.filter(|password| !password.expose().is_empty());
    let settings = SmtpSettings {
        host,
        port,
        security: new_security.unwrap_or(old.security),
        sender_email: text(edit.sender_email, &old.sender_email),
        sender_alias: text(edit.sender_alias, &old.sender_alias),
        username: text(edit.username, &old.username),
        ca_certificate: edit.ca_certificate.unwrap_or(old.ca_certificate),
        hello_name: text(edit.hello_name, &old.hello_name),
        password_set: password.is_some(),
    };
    (MailServer { settings, password }, left_behind)
}

pub(crate) fn checked_queue_settings(settings: QueueSettings) -> Result<QueueSettings> {
    if !(1..=QueueSettings::MAX_COMMIT_ROWS).contains(&settings.commit_rows) {
        let most = grouped(QueueSettings::MAX_COMMIT_ROWS);
        let message = format!("Give a number from 1 to {most}.");
        return Err(Error::in_field("commit_rows", message));
    }
    Ok(settings)
}

pub(crate) fn checked_recovery_settings(
    mut settings: RecoverySettings,
) -> Result<RecoverySettings> {
    let mut problems = Vec::new();
    for &class in FailureClass::ALL {
        if settings.attempts[class] > MAX_RECOVERY_ATTEMPTS {
            let message = format!(
                "Give a whole number from 0 to {}.",
                grouped(MAX_RECOVERY_ATTEMPTS.into())
            );
            problems.push(Problem::in_field(format!("attempts.{class}"), message));
        }
    }
    if !RETRY_INTERVAL_SECONDS.contains(&settings.retry_interval_seconds) {
        let (least, most) = RETRY_INTERVAL_SECONDS.into_inner();
        problems.push(Problem::in_field(
            "retry_interval_seconds",
            format!("Give from {least} to {most} seconds."),
        ));
    }
    settings.emails_to_alert =
        tidy_addresses(settings.emails_to_alert, "emails_to_alert", &mut problems);
    if settings.send_email_alert && settings.emails_to_alert.is_empty() {
        problems.push(Problem::in_field(
            "emails_to_alert",
            "Give at least one address, or turn alerts off.",
        ));
    }
    Error::if_any(problems)?;
    Ok(settings)
}

impl Reprise {
    pub(crate) async fn save_recovery_settings(
        &self,
        settings: RecoverySettings,
    ) -> Result<RecoverySettings> {
        let settings = checked_recovery_settings(settings)?;
        self.engine.set_recovery_settings(settings.clone()).await?;
        Ok(settings)
    }

    pub(crate) async fn save_smtp_settings(&self, edit: SmtpEdit) -> Result<SmtpSettings> {
        let _turn = self.turn_to_edit().await?;
        let (server, _) = overlay(self.engine.mail_server(), edit);
        Error::if_any(mail::check_settings(&server.settings))?;
        self.engine.set_mail_server(server.clone()).await?;
        Ok(server.settings)
    }

    pub(crate) async fn send_test_mail(
        &self,
        caller: &Caller,
        edit: SmtpEdit,
        to: Vec<String>,
    ) -> Result<Vec<String>> {
        let (server, password_left_behind) = overlay(self.engine.mail_server(), edit);
        let mut problems = mail::check_settings(&server.settings);
        let mut to = tidy_addresses(to, "to", &mut problems);
        if to.is_empty() {
            to = self.engine.recovery_settings().emails_to_alert;
        }
        if to.is_empty() {
            problems.push(Problem::in_field(
                "to",
                "There is nobody to send the test to. Fill in Emails to Alert.",
            ));
        }
        Error::if_any(problems)?;
        let SmtpSettings { host, port, .. } = &server.settings;
        let message = mail::Message {
            to,
            subject: "[Reprise] SMTP settings test".into(),
            body: format!(
                "This confirms that Reprise can send mail through {host}:{port}.\n\nThe test was started by {} at {}\n",
                caller.name, self.engine.public_url
            ),
            id: format!("test.{}", random_password().expose()),
        };
        let failure = match mail::send(&server.settings, server.password.as_ref(), &message).await {
            Ok(delivery) => match delivery.refusals() {
                None => return Ok(delivery.accepted),
                Some(refusals) => format!(
                    "{refusals} The test did reach {}.",
                    delivery.accepted.join(", ")
                ),
            },
            Err(error) if password_left_behind => {
                format!(
                    "{error} The stored password was not used, because the host or the port has changed."
                )
            }
            Err(error) => error.to_string(),
        };
        Err(Error::new(ErrorKind::Upstream, failure))
    }
}
