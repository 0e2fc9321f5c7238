//! The outbox: mail waits in it for as long as it must, and never fails a workflow.

use model::{InstanceId, InstanceState, MailView};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use testkit::{Mailpit, SmtpMock, SmtpScript, eventually, free_port};

use crate::{
    site::{ALERT_ADDRESS, Site},
    smtp::server_at,
};

const TELLS: &str = r#"
workflow: tell
parameters: { subject: null }
tasks:
  - name: tell
    notification: { to: ops@example.com, subject: "{{ params.subject }}", body: "See {{ instance.url }}" }
"#;

fn failing(name: &str) -> String {
    format!(
        "workflow: {name}\ntasks:\n  - {{ name: work, command: echo the disk is full; exit 3 }}\n"
    )
}

impl Site {
    /// Deploys a workflow that fails, and runs it to its end.
    pub async fn raise_alert(&self, workflow: &str) -> InstanceId {
        self.deploy(&failing(workflow));
        self.until_state(self.start(workflow), InstanceState::Failed)
            .await
            .id
    }

    async fn only_mail_of(&self, id: InstanceId) -> MailView {
        let items = self.get(&format!("/instances/{id}/mails")).await["items"].take();
        let [mail]: [MailView; 1] = serde_json::from_value(items).unwrap();
        mail
    }

    /// Waits until the instance's only mail is unsent, with `words` in its error.
    pub async fn until_mail_fails(&self, id: InstanceId, words: &str) -> MailView {
        let has_failed = |mail: &MailView| {
            mail.error
                .as_ref()
                .is_some_and(|error| error.contains(words))
        };
        let mail = eventually(words, async || {
            Some(self.only_mail_of(id).await).filter(has_failed)
        })
        .await;
        assert!(
            mail.sent_at.is_none() && mail.next_try_at.is_some(),
            "{mail:?}"
        );
        mail
    }

    pub async fn discard(&self, mail: &MailView) {
        self.call(
            Method::DELETE,
            &format!("/outbox/{}", mail.id.0),
            Value::Null,
        )
        .await;
    }

    /// Requires that the notification's workflow completes.
    fn tell(&self, subject: &str) -> InstanceId {
        self.reprise(&[
            "start",
            "tell",
            "--param",
            &format!("subject={subject}"),
            "--wait",
            "--json",
        ])
        .instance(0)
        .id
    }

    async fn until_alert_problem(&self, words: Option<&str>) {
        eventually(&format!("the problem {words:?}"), async || {
            match (self.get("/outbox").await["problem"].as_str(), words) {
                (Some(problem), Some(words)) => problem.contains(words),
                (problem, words) => problem == words,
            }
            .then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn unsent_mail_is_shown_survives_a_kill_and_goes_once_when_the_server_is_back() {
    let (mut site, mailpit) = (Site::new().sped_up(20), Mailpit::start());
    site.serve().await;
    site.alert_through(&mailpit).await;
    mailpit.stop();
    site.deploy(TELLS);
    let ids = [
        site.tell("first"),
        site.raise_alert("flow").await,
        site.tell("third"),
    ];
    for id in ids {
        site.until_mail_fails(id, "connection").await;
    }
    site.restart().await;
    site.until_alert_problem(Some("connection")).await;
    let outbox = site.get("/outbox").await;
    assert_eq!(
        (&outbox["unsent"], outbox["items"].as_array().unwrap().len()),
        (&json!(3), 3)
    );

    mailpit.resume();
    assert_eq!(
        site.subjects_at(&mailpit).await,
        ["first", "[Reprise] flow: work failed, gave up", "third"]
    );
    site.until_alert_problem(None).await;
    let sent = site.only_mail_of(ids[0]).await;
    assert!(sent.sent_at.is_some() && sent.error.is_none(), "{sent:?}");

    site.restart().await;
    site.tell("fourth");
    assert_eq!(site.subjects_at(&mailpit).await[3..], ["fourth"]);
}

#[tokio::test]
async fn new_mail_does_not_overtake_what_was_unsent_before_a_restart() {
    let (mut site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    mailpit.stop();
    site.deploy(TELLS);
    site.until_mail_fails(site.tell("older"), "connection")
        .await;
    site.kill();
    mailpit.resume();
    site.serve().await;
    site.tell("newer");
    assert_eq!(site.subjects_at(&mailpit).await, ["older", "newer"]);
}

#[tokio::test]
async fn mail_waits_for_the_first_set_up_and_the_outbox_says_what_is_missing() {
    let (site, mailpit) = (Site::serving().await, Mailpit::start());
    site.until_alert_problem(Some("Send Email Alert")).await;
    site.raise_alert("unwatched").await;
    site.turn_alerts_on(&[ALERT_ADDRESS]).await;
    site.until_alert_problem(Some("No SMTP server")).await;
    site.raise_alert("flow").await;
    site.deploy(TELLS);
    site.until_mail_fails(site.tell("second"), "No SMTP server")
        .await;

    site.alert_through(&mailpit).await;
    assert_eq!(
        site.subjects_at(&mailpit).await,
        ["[Reprise] flow: work failed, gave up", "second"]
    );
    site.until_alert_problem(None).await;
}

#[tokio::test]
async fn refused_recipient_neither_stops_nor_doubles_the_others() {
    let mut site = Site::new().sped_up(20);
    let mock = SmtpMock::start(SmtpScript {
        refused_recipients: vec!["gone@example.com".into()],
        ..SmtpScript::default()
    });
    let recipients = || {
        mock.record()
            .messages
            .iter()
            .map(|mail| mail.to.join(" "))
            .collect::<Vec<_>>()
    };
    site.serve().await;
    site.save_smtp(server_at(mock.port(), json!({}))).await;
    site.turn_alerts_on(&["a@example.com", "gone@example.com", "b@example.com"])
        .await;
    let id = site.raise_alert("flow").await;
    let mail = site.until_mail_fails(id, "gone@example.com").await;
    assert!(mail.error.unwrap().contains("550 5.1.1"));
    site.restart().await;
    let tries = site.only_mail_of(id).await.tries;
    eventually("another try", async || {
        (site.only_mail_of(id).await.tries > tries).then_some(())
    })
    .await;
    site.deploy(TELLS);
    let later = site.tell("later");
    eventually("the later mail", async || {
        site.only_mail_of(later).await.sent_at
    })
    .await;
    site.until_alert_problem(None).await;

    mock.edit_script(|script| script.refused_recipients.clear());
    site.call(Method::POST, "/outbox/retry", Value::Null).await;
    eventually("the last recipient", async || {
        site.only_mail_of(id).await.sent_at
    })
    .await;
    assert_eq!(
        recipients(),
        [
            "a@example.com b@example.com",
            "ops@example.com",
            "gone@example.com"
        ]
    );
}

#[tokio::test]
async fn discarded_mail_is_never_sent() {
    let (mut site, mailpit) = (Site::serving().await, Mailpit::start());
    site.deploy(TELLS);
    let id = site.tell("unwanted");
    site.tell("wanted");
    let mail = site.until_mail_fails(id, "No SMTP server").await;
    site.discard(&mail).await;
    let again = site
        .api(
            Method::DELETE,
            &format!("/outbox/{}", mail.id.0),
            Value::Null,
        )
        .await;
    assert_eq!(again.0, StatusCode::NOT_FOUND);

    site.restart().await;
    site.alert_through(&mailpit).await;
    assert_eq!(site.subjects_at(&mailpit).await, ["wanted"]);
    assert!(
        site.only_mail_of(id)
            .await
            .error
            .unwrap()
            .contains("Discarded by")
    );
}

#[tokio::test]
async fn run_sends_its_mail_before_it_exits_and_says_when_it_cannot() {
    let (mut site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    site.kill();
    site.write("tell.yaml", TELLS);
    site.write("fails.yaml", failing("flow"));
    let tell = |site: &Site, subject| site.reprise(&["run", "tell.yaml", "--param", subject]);
    let delivered = tell(&site, "subject=first");
    assert!(!delivered.stderr.contains("outbox"), "{}", delivered.stderr);
    delivered.ok();
    site.reprise(&["run", "fails.yaml"]).exited(1);
    assert_eq!(mailpit.messages().await.len(), 2);

    mailpit.stop();
    let stranded = tell(&site, "subject=third");
    for words in ["1 message left in the outbox", "connection"] {
        assert!(stranded.stderr.contains(words), "{}", stranded.stderr);
    }
    stranded.ok();
    mailpit.resume();
    site.serve().await;
    assert_eq!(
        site.subjects_at(&mailpit).await,
        ["first", "[Reprise] flow: work failed, gave up", "third"]
    );
}

#[tokio::test]
async fn mail_gives_the_cause_and_a_link_under_the_public_url_and_base_path() {
    let (mut site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    site.deploy(TELLS);
    site.deploy(&failing("flow"));
    // Nothing listens there: it is only the text of links.
    let public = format!("https://localhost:{}", free_port());
    let own = format!("{}/etl", site.url());
    let cases = [
        (vec!["--public-url", &public], site.url(), public.clone()),
        (vec!["--base-path", "/etl/"], own.clone(), own.clone()),
        (
            vec!["--public-url", &public, "--base-path", "/etl"],
            own.clone(),
            format!("{public}/etl"),
        ),
    ];
    let mut seen = 0;
    for (options, server, root) in cases {
        site.kill();
        site.serve_with(|command| _ = command.args(options)).await;
        let start = |arguments: &[&str]| {
            site.reprise(
                &[
                    &["start", "--server", &server, "--wait", "--json"],
                    arguments,
                ]
                .concat(),
            )
        };
        let ids = [
            start(&["flow"]).instance(1).id,
            start(&["tell", "--param", "subject=news"]).instance(0).id,
        ];
        // A mail that is not yet marked as sent would be sent again after the kill.
        let outbox = format!("{server}/api/v1/outbox");
        eventually("an empty outbox", async || {
            (site.fetch(&outbox).await.1["items"] == json!([])).then_some(())
        })
        .await;
        let messages = mailpit.messages().await.split_off(seen);
        assert_eq!(messages.len(), 2);
        seen += 2;
        assert_eq!(messages[0].to, [ALERT_ADDRESS]);
        assert!(
            messages[0].text.contains("status 3: the disk is full"),
            "{}",
            messages[0].text
        );
        for (message, id) in messages.iter().zip(ids) {
            let link = format!("{root}/monitor/instances/{id}");
            assert!(
                message.text.split_whitespace().any(|word| word == link),
                "no {link} in: {}",
                message.text
            );
        }
    }
}

#[tokio::test]
async fn mail_that_the_server_keeps_hanging_up_on_does_not_hold_up_the_others() {
    let mut site = Site::new().sped_up(50);
    site.serve().await;
    let hangs_up = vec![("DATA".into(), String::new())];
    let mock = SmtpMock::start(SmtpScript {
        replies: hangs_up,
        ..SmtpScript::default()
    });
    site.save_smtp(server_at(mock.port(), json!({}))).await;
    site.deploy(&TELLS.replace(
        "to: ops@example.com",
        "to: \"{{ params.subject }}@example.com\"",
    ));
    for name in ["subject=first", "subject=second"] {
        site.reprise(&["start", "tell", "--param", name]).ok();
    }
    let second_is_tried = async || {
        mock.record()
            .commands
            .iter()
            .any(|line| line.contains("second@"))
            .then_some(())
    };
    eventually("a try of the second mail", second_is_tried).await;
}

#[tokio::test]
async fn alert_history_hides_a_secret_in_the_last_error() {
    let (site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    mailpit.stop();
    site.deploy(TELLS);
    site.until_mail_fails(site.tell("news"), "connection").await;

    site.piped("connection", &["secret", "set", "word"]).ok();
    let report = site.get("/reports/alert-history").await;
    let error = report["rows"][0]["values"]["error"].as_str().unwrap();
    assert!(
        error.contains("***") && !error.contains("connection"),
        "{error}"
    );
}
