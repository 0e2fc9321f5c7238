use crate::*;

async fn deliver(mock: &SmtpMock, message: &Message) -> Result<Delivery, SendError> {
    mail::send(&settings_for(mock, SmtpSecurity::None), None, message).await
}

#[tokio::test]
async fn bad_recipients_do_not_stop_the_good_ones() {
    let mock = mock_in(SmtpMode::Plain);
    mock.edit_script(|script| script.refused_recipients.push("gone@example.test".into()));
    let injected = "a@example.test>\r\nRCPT TO:<b@example.test";
    let to = [
        "gone@example.test",
        injected,
        "ops@example.test",
        "ops@example.test",
    ];
    let delivery = deliver(&mock, &message_to(&to)).await.unwrap();

    assert_eq!(delivery.accepted, ["ops@example.test"]);
    let refused = [
        (to[0], "550 5.1.1 No such user"),
        (injected, "not an email address"),
    ];
    assert_eq!(delivery.refused, refused.map(|(a, b)| (a.into(), b.into())));
    assert_eq!(mock.record().messages[0].to, ["ops@example.test"]);

    let outcome = deliver(&mock, &message_to(&to[..2])).await;
    assert_fails(
        outcome,
        Step::Recipient,
        &["recipient", "gone@example.test", "550 5.1.1"],
    );
    assert_fails(
        deliver(&mock, &message_to(&[])).await,
        Step::Recipient,
        &["no address"],
    );
}

#[tokio::test]
async fn line_breaks_make_no_headers_and_end_no_mail() {
    let mock = mock_in(SmtpMode::Plain);
    let mut message = message_to(&["ops@example.test"]);
    message.subject = "Failed\r\nBcc: spy@example.test".into();
    message.id = "7>\r\nBcc: spy@example.test".into();
    message.body = "one\r.\r\ntwo\n.\nthree".into();
    deliver(&mock, &message).await.unwrap();

    let data = &mock.record().messages[0].data;
    assert!(
        data.contains("\nSubject: Failed Bcc: spy@example.test\n"),
        "{data}"
    );
    assert!(!data.contains("\nBcc"), "{data}");
    assert!(data.ends_with("\n\none\n.\ntwo\n.\nthree\n"), "{data}");
}

#[tokio::test]
async fn a_retry_has_the_same_message_id() {
    let mock = mock_in(SmtpMode::Plain);
    for attempt in 0..2 {
        deliver(&mock, &message_to(&["ops@example.test"]))
            .await
            .unwrap();
        let data = &mock.record().messages[attempt].data;
        assert!(
            data.contains("Message-ID: <alert-7@example.test>\n"),
            "{data}"
        );
    }
}
