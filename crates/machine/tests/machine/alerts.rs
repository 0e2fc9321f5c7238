use model::FailureClass::{Other, TargetConnection};

use crate::rig::{ONE_COMMAND, Rig, minutes};

fn news(rig: &Rig) -> Vec<&str> {
    rig.mails
        .iter()
        .map(|mail| mail.subject.trim_start_matches("[Reprise] flow: work "))
        .collect()
}

#[test]
fn one_mail_each_for_the_start_the_giving_up_and_the_recovery() {
    let mut rig = Rig::start(ONE_COMMAND);
    (0..4).for_each(|_| rig.fail_and_wait(TargetConnection));
    rig.recover();
    rig.complete();
    assert_eq!(
        news(&rig),
        ["failed, retrying", "failed, gave up", "recovered"]
    );
    for mail in &rig.mails {
        assert!(mail.body.contains("no luck"));
        assert!(
            mail.body
                .contains("https://etl.example.com/monitor/instances/0000000000001")
        );
    }
}

#[test]
fn failure_with_no_budget_sends_only_the_giving_up() {
    let mut rig = Rig::start(ONE_COMMAND);
    rig.fail(Other);
    assert_eq!(news(&rig), ["failed, gave up"]);
}

#[test]
fn long_task_has_recovered_once_its_session_ends() {
    let mut rig = Rig::start(ONE_COMMAND);
    rig.fail_and_wait(TargetConnection);
    rig.pass(minutes(30));
    assert_eq!(news(&rig), ["failed, retrying", "recovered"]);
    rig.complete();
    assert_eq!(rig.mails.len(), 2);
}

#[test]
fn nothing_is_sent_for_an_own_retry_or_while_alerts_are_off() {
    let mut rig =
        Rig::start(&ONE_COMMAND.replace("work }", "work, retry: { attempts: 1, interval: 1s } }"));
    rig.fail_and_wait(Other);
    rig.complete();
    assert_eq!(rig.mails, []);

    let mut rig = Rig::start(ONE_COMMAND);
    rig.settings.send_email_alert = false;
    rig.fail(Other);
    assert_eq!(rig.mails, []);
}
