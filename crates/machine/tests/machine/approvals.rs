use machine::{Event, Refusal};
use model::{
    DecisionRequest,
    FailureClass::Other,
    InstanceState::{Failed, Waiting},
    Verdict::{self, Approved, Rejected},
};

use crate::{
    rig::{Rig, minutes},
    waits::flow,
};

const ASK: &str = "name: ask, timeout: 1h, human: { message: 'Pay {{ 6 * 7 }}?', approvers: [ana, ben], notify: f@example.com }";
const PAY: &str = "name: pay, command: x";

fn decision(by: &str, verdict: Verdict, attempt: Option<u32>) -> Event {
    let request = DecisionRequest {
        task: None,
        attempt,
        note: Some("seen".into()),
    };
    Event::Decide {
        by: by.into(),
        known_as: Vec::new(),
        verdict,
        request,
    }
}

#[track_caller]
fn assert_refused(rig: &mut Rig, event: Event, words: &str) {
    let before = rig.instance.clone();
    let Refusal(why) = rig.try_apply(event).unwrap_err();
    assert!(why.contains(words), "{why}");
    assert_eq!(rig.instance, before);
}

#[test]
fn only_an_approver_decides_once_and_is_recorded() {
    let mut rig = Rig::start(&flow("", &[ASK, PAY]));
    let link = "Pay 42?\n\nApprove or reject it at https://etl.example.com/monitor/instances/";
    assert!(rig.mails[0].body.starts_with(link));
    rig.assert_reason_has("waiting for approval by ana or ben, until 2027-01-01 04:00:00 UTC");
    assert_refused(
        &mut rig,
        decision("admin", Approved, None),
        "Only ana or ben",
    );
    rig.pass(minutes(5));
    rig.apply(decision("ben", Approved, Some(1)));
    assert_eq!(rig.story(), "ask completed, pay running");
    let made = rig
        .view()
        .attempts
        .remove(0)
        .approval
        .unwrap()
        .decision
        .unwrap();
    assert_eq!(
        (made.to_string(), made.at),
        ("approved by ben: seen".into(), rig.now)
    );
    assert_refused(
        &mut rig,
        decision("ana", Rejected, None),
        "approved by ben already",
    );
}

#[test]
fn refusal_and_timeout_fail_it_and_each_recovery_asks_again() {
    let mut rig = Rig::start(&flow("", &[ASK, PAY]));
    rig.apply(decision("ana", Rejected, None));
    rig.assert_reason_has("Task ask failed: it was rejected by ana: seen.");
    rig.recover();
    assert_refused(
        &mut rig,
        decision("ana", Approved, Some(1)),
        "has asked again",
    );
    rig.now += minutes(60);
    assert_refused(&mut rig, decision("ana", Approved, None), "has run out");
    rig.apply(Event::Tick);
    assert_eq!(rig.instance.state, Failed);
    rig.recover();
    assert_eq!(rig.story(), "ask failed, ask failed, ask waiting");
    assert_eq!(
        rig.mails
            .iter()
            .filter(|it| it.subject.contains("needs approval"))
            .count(),
        3
    );
}

#[test]
fn decision_must_name_its_task_when_several_ask() {
    let mut rig = Rig::start(&flow(
        "",
        &[ASK, "name: too, after: [], human: { message: go }"],
    ));
    assert_refused(
        &mut rig,
        decision("ana", Approved, None),
        "ask, too. Name one",
    );
}

#[test]
fn approvers_that_come_out_empty_do_not_open_it_to_everybody() {
    let ask = "name: ask, human: { message: go, approvers: '{{ variables.v }}' }";
    let rig = Rig::with_variable(&flow("", &[ask]), Some(" , "));
    assert_eq!(rig.instance.state, Failed);
    assert!(rig.view().recoverable);
}

#[test]
fn no_recovery_gets_past_an_approval_that_was_refused() {
    let ask = format!("when: variables.v, {ASK}");
    let mut rig = Rig::with_variable(&flow("", &[&ask, PAY]), Some("true"));
    rig.apply(decision("ana", Rejected, None));
    assert!(rig.instance.attempts[0].why_unskippable().is_some());
    for tasks in [
        &[PAY][..],
        &["name: ask, command: x", PAY],
        &[ASK, "name: pay, after: [], command: x"],
    ] {
        assert!(
            rig.refusal_of(&flow("", tasks))
                .unwrap()
                .contains("has not been approved"),
            "{tasks:?}"
        );
    }
    assert_eq!(
        rig.refusal_of(&flow("", &[ASK, "name: pay, command: mended"])),
        None
    );
    rig.variables.insert("v".into(), "false".into());
    for from in ["pay", "ask"] {
        rig.recover_from(Some(from));
        assert_eq!(rig.instance.state, Waiting);
        rig.apply(decision("ana", Rejected, None));
    }
    assert_eq!(rig.story(), "ask failed, ask failed, ask failed");
}

#[test]
fn skipped_failure_cannot_make_an_approval_look_needless() {
    let count = "name: count, command: x, recovery_strategy: skip";
    let ask = format!("when: tasks.count.outputs.total > 1000, {ASK}");
    let mut rig = Rig::start(&flow("", &[count, &ask, PAY]));
    rig.fail(Other);
    assert_eq!(rig.story(), "count failed, ask waiting");
}

#[test]
fn when_that_reads_nothing_of_a_skipped_failure_leaves_a_child_out_at_once() {
    let count = "name: count, command: x, recovery_strategy: skip";
    let gate = "name: gate, workflow: other, when: variables.v == 'on'";
    let mut rig = Rig::with_variable(&flow("", &[count, gate, PAY]), Some("off"));
    rig.fail(Other);
    assert_eq!(rig.story(), "count failed, gate skipped, pay running");
}
