//! What RFC 5321 and RFC 6531 ask of a client.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::*;

fn mock_replying(command: &str, reply: &str) -> SmtpMock {
    let mock = mock_in(SmtpMode::Plain);
    mock.edit_script(|script| script.replies.push((command.into(), reply.into())));
    mock
}

#[tokio::test]
async fn a_positive_reply_of_the_wrong_kind_ends_the_exchange() {
    for (command, reply) in [
        ("MAIL", "354 Go ahead"),
        ("RCPT", "354 Go ahead"),
        ("DATA", "250 OK"),
    ] {
        let mock = mock_replying(command, reply);
        let outcome = send_one(&settings_for(&mock, SmtpSecurity::None), None).await;
        assert_fails(outcome, Step::Connection, &[reply]);
        let commands = mock.record().commands;
        let mut later = commands.iter().skip_while(|it| !it.starts_with(command));
        assert!(later.nth(1).is_none_or(|it| it == "QUIT"), "{commands:?}");
    }
}

#[tokio::test]
async fn a_recipient_that_is_forwarded_is_accepted() {
    let mock = mock_replying("RCPT", "251 Not local, will forward");
    let delivery = send_one(&settings_for(&mock, SmtpSecurity::None), None).await;
    assert_eq!(delivery.unwrap().accepted, ["ops@example.test"]);
}

#[tokio::test]
async fn a_mail_is_sent_only_once_its_end_has_a_reply_of_completion() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = settings_for_port(listener.local_addr().unwrap().port(), SmtpSecurity::None);
    std::thread::spawn(move || {
        let client = listener.accept()?.0;
        write!(&client, "220 mock.test\r\n")?;
        for line in BufReader::new(&client).lines() {
            match line?.split(' ').next() {
                Some("EHLO" | "MAIL" | "RCPT" | "QUIT") => write!(&client, "250 OK\r\n")?,
                Some("DATA" | ".") => write!(&client, "354 Go ahead\r\n")?,
                _ => {}
            }
        }
        std::io::Result::Ok(())
    });
    let error = assert_fails(send_one(&settings, None).await, Step::Connection, &["354"]);
    assert!(error.during_data);
}

#[tokio::test]
async fn a_sender_beyond_ascii_is_named_only_to_a_server_that_takes_it() {
    let send_by = async |mock: &SmtpMock| {
        let mut settings = settings_for(mock, SmtpSecurity::None);
        settings.sender_email = "zoë@example.test".into();
        send_one(&settings, None).await
    };
    let plain = mock_in(SmtpMode::Plain);
    assert_fails(send_by(&plain).await, Step::Sender, &["only ASCII"]);
    assert!(plain.record().commands.concat().is_ascii());

    let able = mock_replying("EHLO", "250-mock.test\r\n250-8BITMIME\r\n250 SMTPUTF8");
    send_by(&able).await.unwrap();
    assert_eq!(
        able.record().commands[1],
        "MAIL FROM:<zoë@example.test> SMTPUTF8 BODY=8BITMIME"
    );
}
