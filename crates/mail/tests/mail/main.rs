//! `real_server` sends to Mailpit. The other modules use a mock, which can be made to misbehave.

mod connection;
mod log_in;
mod message;
mod real_server;
mod replies;
mod settings;

use mail::{Delivery, Message, SendError, Step};
use model::{SmtpSecurity, SmtpSettings};
use testkit::{SmtpMock, SmtpMode, SmtpScript};

fn settings_for_port(port: u16, security: SmtpSecurity) -> SmtpSettings {
    SmtpSettings {
        host: "127.0.0.1".into(),
        port,
        security,
        sender_email: "reprise@example.test".into(),
        ..SmtpSettings::default()
    }
}

/// Settings that trust the mock's authority.
fn settings_for(mock: &SmtpMock, security: SmtpSecurity) -> SmtpSettings {
    SmtpSettings {
        ca_certificate: mock.ca_certificate().into(),
        ..settings_for_port(mock.port(), security)
    }
}

fn mock_in(mode: SmtpMode) -> SmtpMock {
    SmtpMock::start(SmtpScript {
        mode,
        ..SmtpScript::default()
    })
}

fn message_to(to: &[&str]) -> Message {
    Message {
        to: to.iter().map(|address| (*address).into()).collect(),
        subject: "Load failed".into(),
        body: "See the instance.".into(),
        id: "alert-7".into(),
    }
}

async fn send_one(settings: &SmtpSettings, password: Option<&str>) -> Result<Delivery, SendError> {
    let password = password.map(model::Secret::new);
    mail::send(
        settings,
        password.as_ref(),
        &message_to(&["ops@example.test"]),
    )
    .await
}

#[track_caller]
fn assert_fails(outcome: Result<Delivery, SendError>, step: Step, words: &[&str]) -> SendError {
    let error = outcome.expect_err("the mail was sent");
    assert_eq!(error.step, step, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "no {word:?} in: {error}");
    }
    error
}
