use crate::*;

const SECURE: [(SmtpMode, SmtpSecurity); 2] = [
    (SmtpMode::ImplicitTls, SmtpSecurity::Tls),
    (SmtpMode::StartTls, SmtpSecurity::StartTls),
];

#[tokio::test]
async fn matching_tls_modes_deliver_encrypted_on_any_port() {
    for (mode, security) in SECURE {
        let mock = mock_in(mode);
        send_one(&settings_for(&mock, security), None)
            .await
            .unwrap();
        assert!(mock.record().messages[0].encrypted);
    }
}

#[tokio::test]
async fn tls_to_a_starttls_port_suggests_starttls() {
    let mock = mock_in(SmtpMode::StartTls);
    let outcome = send_one(&settings_for(&mock, SmtpSecurity::Tls), None).await;
    assert_fails(outcome, Step::Tls, &["TLS step", "Security to STARTTLS"]);
}

#[tokio::test]
async fn waiting_for_a_greeting_from_a_tls_port_times_out_and_suggests_tls() {
    let mock = mock_in(SmtpMode::ImplicitTls);
    let [starttls, plain] =
        [SmtpSecurity::StartTls, SmtpSecurity::None].map(|s| settings_for(&mock, s));
    let outcomes = tokio::join!(send_one(&starttls, None), send_one(&plain, None));
    for outcome in <[_; 2]>::from(outcomes) {
        assert_fails(outcome, Step::Connection, &["in 9 s", "Security to TLS"]);
    }
}

#[tokio::test]
async fn a_server_that_demands_starttls_is_explained() {
    let mock = mock_in(SmtpMode::StartTls);
    let outcome = send_one(&settings_for(&mock, SmtpSecurity::None), None).await;
    assert_fails(outcome, Step::Tls, &["530", "Security to STARTTLS"]);
}

#[tokio::test]
async fn starttls_never_falls_back_to_plain_text() {
    let mock = mock_in(SmtpMode::Plain);
    mock.edit_script(|script| script.password = Some("right".into()));
    let outcome = send_one(&settings_for(&mock, SmtpSecurity::StartTls), Some("right")).await;
    assert_fails(outcome, Step::Tls, &["does not offer STARTTLS"]);
    let record = mock.record();
    assert!(record.credentials.is_empty() && record.messages.is_empty());
}

#[tokio::test]
async fn an_unknown_authority_is_refused() {
    for (mode, security) in SECURE {
        let mock = mock_in(mode);
        let outcome = send_one(&settings_for_port(mock.port(), security), None).await;
        assert_fails(outcome, Step::Tls, &["trusted authority", "CA certificate"]);
    }
}

#[tokio::test]
async fn a_trusted_certificate_for_another_host_is_refused() {
    for (mode, security) in SECURE {
        let mock = SmtpMock::start(SmtpScript {
            mode,
            certificate_name: Some("other.example.test".into()),
            ..SmtpScript::default()
        });
        let outcome = send_one(&settings_for(&mock, security), None).await;
        assert_fails(
            outcome,
            Step::Tls,
            &["not for 127.0.0.1", "other.example.test"],
        );
    }
}

#[tokio::test]
async fn a_refused_hello_name_shows_the_reply_and_can_be_changed() {
    let mock = mock_in(SmtpMode::Plain);
    mock.edit_script(|script| script.qualified_hello_only = true);
    let mut settings = settings_for(&mock, SmtpSecurity::None);
    settings.hello_name = "etl".into();
    let words = ["504 5.5.2 Need a fully-qualified hostname", "hello name"];
    assert_fails(send_one(&settings, None).await, Step::Connection, &words);

    settings.hello_name = "etl.example.test".into();
    send_one(&settings, None).await.unwrap();
    assert!(
        mock.record()
            .commands
            .contains(&"EHLO etl.example.test".into())
    );
}

#[tokio::test]
async fn a_closed_port_fails_at_the_connection_in_every_mode() {
    let port = testkit::free_port();
    for security in SmtpSecurity::ALL {
        let outcome = send_one(&settings_for_port(port, *security), None).await;
        let error = assert_fails(
            outcome,
            Step::Connection,
            &["connection", &port.to_string()],
        );
        assert!(error.is_about_the_server());
    }
}

#[tokio::test]
async fn an_unknown_host_fails_at_the_name_lookup() {
    let mut settings = settings_for_port(25, SmtpSecurity::None);
    // A label of over 63 bytes does not fit in a DNS query, so none is sent.
    settings.host = format!("{}.invalid", "a".repeat(64));
    let outcome = send_one(&settings, None).await;
    assert_fails(outcome, Step::NameLookup, &["name look-up", "SMTP Host"]);
}

#[tokio::test]
async fn each_refusal_is_put_down_to_its_own_step() {
    for (command, reply, step, about_the_server) in [
        ("MAIL", "553 Not your address", Step::Sender, true),
        ("RCPT", "421 Shutting down", Step::Connection, true),
        ("RCPT", "", Step::Connection, true),
        ("RCPT", "530 Log in first", Step::LogIn, true),
        ("RCPT", "450 Try later", Step::Recipient, false),
        ("DATA", "554 Too big", Step::Message, false),
    ] {
        let mock = mock_in(SmtpMode::Plain);
        mock.edit_script(|script| script.replies.push((command.into(), reply.into())));
        let outcome = send_one(&settings_for(&mock, SmtpSecurity::None), None).await;
        let error = assert_fails(outcome, step, &[reply]);
        assert_eq!(error.is_about_the_server(), about_the_server);
    }
}

#[tokio::test]
async fn a_mail_that_was_accepted_is_sent_even_if_the_server_then_hangs_up() {
    let mock = mock_in(SmtpMode::Plain);
    mock.edit_script(|script| script.replies.push(("QUIT".into(), String::new())));
    let delivery = send_one(&settings_for(&mock, SmtpSecurity::None), None).await;
    assert_eq!(delivery.unwrap().accepted, ["ops@example.test"]);
}
