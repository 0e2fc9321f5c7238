use crate::*;

const PASSWORD: &str = "a!@:/#%? b";

fn guarded(auth_login: bool) -> (SmtpMock, SmtpSettings) {
    let mock = SmtpMock::start(SmtpScript {
        mode: SmtpMode::StartTls,
        password: Some(PASSWORD.into()),
        auth_login,
        ..SmtpScript::default()
    });
    let settings = settings_for(&mock, SmtpSecurity::StartTls);
    (mock, settings)
}

#[tokio::test]
async fn a_server_without_log_in_gets_the_mail_and_no_auth_command() {
    let mock = mock_in(SmtpMode::Plain);
    for password in [None, Some(""), Some(PASSWORD)] {
        send_one(&settings_for(&mock, SmtpSecurity::None), password)
            .await
            .unwrap();
    }
    let record = mock.record();
    assert_eq!(record.messages.len(), 3);
    assert!(!record.commands.iter().any(|line| line.starts_with("AUTH")));
}

#[tokio::test]
async fn the_user_is_the_sender_unless_one_is_set() {
    for auth_login in [false, true] {
        let (mock, mut settings) = guarded(auth_login);
        send_one(&settings, Some(PASSWORD)).await.unwrap();
        settings.username = "relay".into();
        send_one(&settings, Some(PASSWORD)).await.unwrap();
        let expected = ["reprise@example.test", "relay"].map(|user| (user.into(), PASSWORD.into()));
        assert_eq!(mock.record().credentials, expected);
    }
}

#[tokio::test]
async fn a_password_that_the_server_echoes_is_hidden_in_every_form() {
    for auth_login in [false, true] {
        let (_mock, settings) = guarded(auth_login);
        let outcome = send_one(&settings, Some("marker-9Z")).await;
        let words = ["log-in", "535 5.7.8 Wrong password *** in ***"];
        let error = assert_fails(outcome, Step::LogIn, &words);
        assert!(!format!("{error:?}").contains("marker"));
    }
}

#[tokio::test]
async fn an_empty_password_is_not_tried_and_the_error_asks_for_one() {
    let (mock, settings) = guarded(false);
    let outcome = send_one(&settings, Some("")).await;
    assert_fails(
        outcome,
        Step::LogIn,
        &["530", "Set the Sender Email Password"],
    );
    assert!(mock.record().credentials.is_empty());
}
