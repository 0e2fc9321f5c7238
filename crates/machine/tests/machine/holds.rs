use machine::{Event, Outcome};
use model::{
    AttemptState, Failure, FailureClass::TargetConnection, Hold, InstanceState, RecoveryOverrides,
};

use crate::rig::{Rig, minutes};

fn running(recovery: &str, sql: &str) -> Rig {
    let mut rig = Rig::start(&format!(
        "workflow: flow\nrecovery: {recovery}\ntasks:\n  - {{ name: q, retry: {{ attempts: 1 }}, sql: {{ connection: dwh, run: x, {sql} }} }}\n"
    ));
    grant(&mut rig);
    rig
}

fn grant(rig: &mut Rig) {
    let attempt = rig.instance.attempts.len() - 1;
    rig.apply(Event::SlotsTaken {
        attempt,
        addresses: Default::default(),
    });
}

fn cut_off(rig: &mut Rig) {
    let failure = Some(Failure::new(TargetConnection, "the database went away"));
    rig.end(Outcome::Held {
        connection: "dwh".into(),
        failure,
    });
}

fn park(rig: &mut Rig) {
    let hold = Hold {
        connection: "dwh".into(),
        by: "admin".into(),
        since: rig.now,
        note: "upgrade".into(),
    };
    let attempt = rig.instance.attempts.len() - 1;
    rig.apply(Event::ConnectionHeld { attempt, hold });
}

#[test]
fn failure_under_a_hold_spends_nothing_in_any_mode() {
    for mode in ["off", "manual", "automatic"] {
        let mut rig = running(mode, "");
        for _ in 0..5 {
            cut_off(&mut rig);
            park(&mut rig);
            assert_eq!(rig.instance.state, InstanceState::Waiting);
            rig.assert_reason_has("connection dwh, which is held by admin");
            grant(&mut rig);
        }
        assert_eq!(rig.instance.attempts[5].retries_spent, 0);
        assert_eq!(
            (
                rig.instance.recoveries,
                rig.instance.sessions.len(),
                rig.mails.len()
            ),
            (0, 0, 0)
        );
    }
}

#[test]
fn hold_does_not_repeat_statements_that_only_a_person_may() {
    let mut rig = running("manual", "transaction: false");
    cut_off(&mut rig);
    assert_eq!(rig.instance.attempts.len(), 1);
    assert_eq!(rig.instance.attempts[0].state, AttemptState::Failed);
}

#[test]
fn people_are_reminded_once_of_a_hold_that_has_kept_a_task_waiting_for_an_hour() {
    let mut rig = running("manual", "");
    cut_off(&mut rig);
    park(&mut rig);
    rig.pass(minutes(59));
    assert_eq!(rig.mails, []);
    rig.pass(minutes(600));
    let subjects: Vec<_> = rig.mails.iter().map(|it| it.subject.as_str()).collect();
    assert_eq!(subjects, ["[Reprise] The connection dwh is still held"]);
}

#[test]
fn reminder_of_a_hold_goes_by_the_connections_own_alert_settings() {
    let mut rig = running("manual", "");
    rig.settings.send_email_alert = false;
    let own = RecoveryOverrides {
        send_email_alert: Some(true),
        ..RecoveryOverrides::default()
    };
    rig.overrides.set("dwh", own);
    cut_off(&mut rig);
    park(&mut rig);
    rig.pass(minutes(61));
    let governors: Vec<_> = rig.mails.iter().map(|it| it.governors.clone()).collect();
    assert_eq!(governors, [["dwh"]]);
}
