use testkit::Mailpit;

use crate::*;

#[tokio::test]
async fn a_real_server_reads_back_the_alias_subject_and_long_link() {
    let mailpit = Mailpit::start();
    let mut settings = settings_for_port(mailpit.smtp_port(), SmtpSecurity::None);
    let link = format!(
        "http://127.0.0.1:7420/instances/1?tab=log&x={}",
        "y".repeat(1200)
    );
    let mut message = message_to(&["ops@example.test", "oncall@example.test"]);
    message.subject = "Échec du chargement: 3 lignes rejetées".into();
    message.body = format!("Voilà:\n{link}");

    for alias in ["Ops, \"Night\" <shift>", "Équipe (données): a\\b"] {
        settings.sender_alias = alias.into();
        mail::send(&settings, None, &message).await.unwrap();

        let received = mailpit.messages().await;
        let mail = received.iter().find(|mail| mail.from_name == alias);
        let mail = mail.unwrap_or_else(|| panic!("no mail from {alias} in {received:?}"));
        assert_eq!(mail.from, settings.sender_email);
        assert_eq!((&mail.to, &mail.subject), (&message.to, &message.subject));
        assert_eq!(mail.text.lines().collect::<Vec<_>>(), ["Voilà:", &link]);
        message.id += "b";
    }
}
