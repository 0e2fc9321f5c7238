//! The SMTP settings and their test. Mailpit is a real server; a mock stands in for a strict one.

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use testkit::{Mailpit, SmtpMock, SmtpMode, SmtpScript, eventually, free_port};

use crate::site::{ALERT_ADDRESS, Site};

const SENDER: &str = "reprise@example.com";
const PASSWORD: &str = "mail-marker-7c41";

/// The settings for a plain server on loopback, with `more` laid over them.
pub fn server_at(port: u16, more: Value) -> Value {
    let mut settings =
        json!({ "host": "127.0.0.1", "port": port, "security": "none", "sender_email": SENDER });
    settings
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    settings
}

pub fn mock_with_password(password: &str) -> SmtpMock {
    SmtpMock::start(SmtpScript {
        password: Some(password.into()),
        ..SmtpScript::default()
    })
}

impl Site {
    pub async fn save_smtp(&self, settings: Value) -> Value {
        self.call(Method::PUT, "/settings/smtp", settings).await
    }

    pub async fn turn_alerts_on(&self, addresses: &[&str]) {
        self.set_recovery(json!({ "send_email_alert": true, "emails_to_alert": addresses }))
            .await;
    }

    async fn smtp_test_passes(&self, fields: Value) -> Value {
        self.call(Method::POST, "/settings/smtp/test", fields).await
    }

    /// Requires a failure that has all of `words`, and returns what it says.
    pub async fn smtp_test_fails(&self, fields: Value, words: &[&str]) -> String {
        let (status, problem) = self.api(Method::POST, "/settings/smtp/test", fields).await;
        assert_eq!(status, StatusCode::BAD_GATEWAY, "{problem}");
        let detail = problem["detail"].as_str().unwrap();
        for word in words {
            assert!(detail.contains(word), "no \"{word}\" in: {detail}");
        }
        detail.to_owned()
    }
}

async fn alerting() -> Site {
    let site = Site::serving().await;
    site.turn_alerts_on(&[ALERT_ADDRESS]).await;
    site
}

#[tokio::test]
async fn password_outlives_an_edit_of_the_alias_and_is_never_in_a_reply() {
    let (mut site, mock) = (alerting().await, mock_with_password(PASSWORD));
    let saved = site
        .save_smtp(server_at(mock.port(), json!({ "password": PASSWORD })))
        .await;
    site.restart().await;
    let mut form = site.get("/settings/smtp").await;
    assert_eq!(
        (&form, &form["password_set"], form.get("password")),
        (&saved, &json!(true), None)
    );

    form["sender_alias"] = "Night shift".into();
    let replies = json!([
        saved,
        site.smtp_test_passes(form.clone()).await,
        site.save_smtp(form).await
    ]);
    assert!(!replies.to_string().contains(PASSWORD), "{replies}");
    site.raise_alert("flow").await;
    let record = eventually("the alert", async || {
        Some(mock.record()).filter(|record| record.messages.len() == 2)
    })
    .await;
    assert_eq!(
        record.credentials,
        vec![(SENDER.to_owned(), PASSWORD.to_owned()); 2]
    );
    assert!(
        record
            .messages
            .iter()
            .all(|mail| mail.data.contains("Night shift")),
        "{record:?}"
    );
}

#[tokio::test]
async fn stored_password_is_never_sent_to_a_changed_host_or_port() {
    let site = alerting().await;
    let (mock, other) = (mock_with_password(PASSWORD), mock_with_password(PASSWORD));
    let original = server_at(mock.port(), json!({ "password": PASSWORD }));
    for change in [
        json!({ "host": "localhost" }),
        json!({ "port": other.port() }),
    ] {
        site.save_smtp(original.clone()).await;
        site.smtp_test_fails(change.clone(), &["530", "password was not used"])
            .await;
        assert_eq!(site.get("/settings/smtp").await["password_set"], true);

        assert_eq!(site.save_smtp(change).await["password_set"], false);
        site.smtp_test_fails(json!({}), &["530"]).await;
        let mail = site
            .until_mail_fails(site.raise_alert("flow").await, "530")
            .await;
        site.discard(&mail).await;
    }
    assert_eq!(
        (mock.record().credentials, other.record().credentials),
        (vec![], vec![])
    );

    site.smtp_test_passes(json!({ "password": PASSWORD })).await;
    assert_eq!(
        other.record().messages.len(),
        1,
        "a password that is typed again is used"
    );
}

#[tokio::test]
async fn test_sends_a_real_mail_with_unsaved_fields_and_saves_nothing() {
    let (site, mailpit) = (alerting().await, Mailpit::start());
    let saved = site
        .save_smtp(server_at(free_port(), json!({ "sender_alias": "Saved" })))
        .await;
    let alias = "Équipe \"ETL\", <nuit>";
    let mut typed =
        json!({ "port": mailpit.smtp_port(), "sender_alias": alias, "password": PASSWORD });
    assert_eq!(
        site.smtp_test_passes(typed.clone()).await,
        json!({ "sent_to": [ALERT_ADDRESS] })
    );
    typed["to"] = json!(["a@example.com", "b@example.com"]);
    site.smtp_test_passes(typed).await;

    let messages = mailpit.messages().await;
    let recipients: Vec<_> = messages
        .iter()
        .map(|message| message.to.join(" "))
        .collect();
    assert_eq!(recipients, [ALERT_ADDRESS, "a@example.com b@example.com"]);
    assert_eq!(
        (&*messages[0].from_name, &*messages[0].from),
        (alias, SENDER)
    );
    assert_eq!(site.get("/settings/smtp").await, saved);
    assert_eq!(
        site.get("/settings/recovery").await["emails_to_alert"],
        json!([ALERT_ADDRESS])
    );
}

#[tokio::test]
async fn each_security_has_its_usual_port_unless_one_is_given() {
    // The outbox is empty, so nothing connects to these ports.
    let site = Site::serving().await;
    for (security, port) in [("tls", 465), ("starttls", 587), ("none", 25)] {
        let saved = site
            .save_smtp(json!({ "host": "127.0.0.1", "security": security, "sender_email": SENDER }))
            .await;
        assert_eq!(saved["port"], port, "{security}");
    }
    site.save_smtp(json!({ "security": "tls", "port": 2465 }))
        .await;
    assert_eq!(
        site.save_smtp(json!({ "security": "tls" })).await["port"],
        2465
    );
}

#[tokio::test]
async fn failed_test_names_its_step_and_gives_the_reply_of_the_server() {
    let (site, mock) = (alerting().await, mock_with_password("another password"));
    let closed = free_port();
    site.smtp_test_fails(
        server_at(closed, json!({})),
        &["connection step", "refused", &closed.to_string()],
    )
    .await;

    let typed = server_at(mock.port(), json!({ "password": PASSWORD }));
    let detail = site
        .smtp_test_fails(typed.clone(), &["log-in step", "535 5.7.8 Wrong password"])
        .await;
    assert!(!detail.contains(PASSWORD), "the mock echoes it: {detail}");

    mock.edit_script(|script| {
        script.password = Some(PASSWORD.into());
        script.refused_recipients = vec![ALERT_ADDRESS.into()];
    });
    site.smtp_test_fails(
        typed.clone(),
        &["recipient step", ALERT_ADDRESS, "550 5.1.1 No such user"],
    )
    .await;
    site.turn_alerts_on(&[ALERT_ADDRESS, "good@example.com"])
        .await;
    site.smtp_test_fails(
        typed,
        &[ALERT_ADDRESS, "550 5.1.1", "did reach good@example.com"],
    )
    .await;
}

#[tokio::test]
async fn tls_needs_the_right_mode_a_trusted_authority_and_the_right_name() {
    let site = alerting().await;
    let start = |mode, name: Option<&str>| {
        SmtpMock::start(SmtpScript {
            mode,
            certificate_name: name.map(Into::into),
            ..SmtpScript::default()
        })
    };
    let trusting = |mock: &SmtpMock, security| {
        server_at(
            mock.port(),
            json!({ "security": security, "ca_certificate": mock.ca_certificate() }),
        )
    };
    let (implicit, upgrading) = (
        start(SmtpMode::ImplicitTls, None),
        start(SmtpMode::StartTls, None),
    );
    let misnamed = start(SmtpMode::ImplicitTls, Some("other.example.test"));

    site.smtp_test_fails(
        trusting(&upgrading, "tls"),
        &["TLS step", "set Security to STARTTLS"],
    )
    .await;
    site.smtp_test_fails(
        server_at(implicit.port(), json!({ "security": "tls" })),
        &["TLS step", "certificate"],
    )
    .await;
    site.smtp_test_fails(trusting(&misnamed, "tls"), &["TLS step", "name"])
        .await;
    assert!(misnamed.record().messages.is_empty());

    for (mock, security) in [(&implicit, "tls"), (&upgrading, "starttls")] {
        site.smtp_test_passes(trusting(mock, security)).await;
        let encrypted: Vec<_> = mock
            .record()
            .messages
            .iter()
            .map(|mail| mail.encrypted)
            .collect();
        assert_eq!(encrypted, [true], "{security}");
    }
}

#[tokio::test]
async fn blank_user_and_password_send_no_log_in() {
    let (site, mock) = (alerting().await, SmtpMock::start(SmtpScript::default()));
    let saved = site
        .save_smtp(server_at(
            mock.port(),
            json!({ "username": "", "password": "" }),
        ))
        .await;
    assert_eq!(saved["password_set"], false);
    site.smtp_test_passes(json!({})).await;
    let record = mock.record();
    assert_eq!(record.messages.len(), 1);
    assert!(
        !record
            .commands
            .iter()
            .any(|command| command.starts_with("AUTH")),
        "{record:?}"
    );
}

#[tokio::test]
async fn hello_name_satisfies_a_server_that_wants_a_full_name() {
    let site = alerting().await;
    let mock = SmtpMock::start(SmtpScript {
        qualified_hello_only: true,
        ..SmtpScript::default()
    });
    let named = |name| server_at(mock.port(), json!({ "hello_name": name }));
    site.smtp_test_fails(named("etl"), &["504 5.5.2 Need a fully-qualified hostname"])
        .await;
    site.smtp_test_passes(named("etl.example.test")).await;
    assert_eq!(mock.record().messages.len(), 1);
}
