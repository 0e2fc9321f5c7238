//! Skips by hand, and recoveries that wait for their turn.

use machine::{Ahead, Effect, Event, Outcome, Transition, skip_refusal};
use model::{
    AttemptState, Failure, FailureClass::Other, InstanceId, InstanceState, RecoverRequest,
    VersionId,
};

use crate::rig::{APPEND, REPLACE, Rig, minutes, with_load};

fn skip(rig: &mut Rig, task: &str) -> Transition {
    let skipped = rig.apply(Event::Skip {
        task: task.into(),
        by: "admin".into(),
        note: "done by hand".into(),
        version: VersionId(1),
    });
    rig.apply(Event::Admitted);
    skipped
}

fn await_turn(rig: &mut Rig) {
    let ahead = Ahead {
        ends: Some(InstanceId(0)),
        completes: None,
    };
    rig.apply(Event::AwaitTurn {
        by: "admin".into(),
        request: RecoverRequest::default(),
        ahead,
    });
}

#[test]
fn skip_keeps_its_note_flags_the_instance_and_says_what_stays() {
    for (target, words, drops_staging) in [
        (APPEND, "orders keeps a part of the load: 5 rows", false),
        (REPLACE, "nothing was loaded into orders", true),
    ] {
        let mut rig = Rig::start(&with_load(target, ""));
        rig.commit(5);
        rig.fail(Other);
        let effects = skip(&mut rig, "load").effects;
        assert_eq!(effects == [Effect::Abandon { attempt: 0 }], drops_staging);
        rig.complete();
        let view = rig.view();
        assert_eq!(
            (view.state, view.skipped_failures),
            (InstanceState::Completed, vec!["load".into()])
        );
        let kept = &view.skips[0];
        assert_eq!(
            (&*kept.by, &*kept.note, kept.at),
            ("admin", "done by hand", rig.now)
        );
        rig.assert_reason_has(words);
    }
}

#[test]
fn skip_runs_no_other_failed_task_again() {
    let mut rig = Rig::start(
        "workflow: flow\ntasks:\n  - { name: a, command: x }\n  - { name: b, after: [], command: x }\n",
    );
    rig.fail(Other);
    rig.apply(Event::TaskEnded {
        attempt: 0,
        outcome: Outcome::Failed(Failure::new(Other, "no")),
    });
    skip(&mut rig, "a");
    assert_eq!(
        (rig.instance.state, rig.instance.attempts.len()),
        (InstanceState::Failed, 2)
    );
    skip(&mut rig, "b");
    assert_eq!(rig.instance.state, InstanceState::Completed);
}

#[test]
fn handlers_run_again_when_a_follower_of_a_skipped_task_fails() {
    let mut rig = Rig::start(
        "workflow: flow\ntasks:\n  - { name: a, command: x }\n  - { name: b, command: x }\non_failure:\n  - { name: page, command: x }\n",
    );
    rig.fail(Other);
    rig.complete();
    skip(&mut rig, "a");
    rig.fail(Other);
    let last = rig.instance.attempts.last().unwrap();
    assert_eq!(
        (&*last.task, last.number, last.state),
        ("page", 2, AttemptState::Running)
    );
}

#[test]
fn no_task_is_skipped_while_a_handler_runs() {
    let mut rig = Rig::start(
        "workflow: flow\ntasks:\n  - { name: a, command: x }\n  - { name: b, command: x }\non_failure:\n  - { name: page, command: x }\n",
    );
    rig.fail(Other);
    let refusal = |rig: &Rig| skip_refusal(&rig.instance, &rig.workflow, "a");
    assert!(refusal(&rig).unwrap().contains("page is still handling"));
    rig.complete();
    assert_eq!(refusal(&rig), None);
}

#[test]
fn only_a_task_that_has_failed_can_be_skipped() {
    let mut rig = Rig::start(&with_load(APPEND, ""));
    let refusal = |rig: &Rig, task| skip_refusal(&rig.instance, &rig.workflow, task);
    assert!(refusal(&rig, "load").unwrap().contains("has not failed"));
    rig.fail(Other);
    assert!(refusal(&rig, "next").unwrap().contains("has not failed"));
    assert!(refusal(&rig, "lod").unwrap().contains("no task"));
    assert_eq!(refusal(&rig, "load"), None);
}

#[test]
fn instance_whose_turn_never_comes_is_left_as_it_was() {
    let mut rig = Rig::start(&with_load(APPEND, ""));
    rig.apply(Event::Cancel { by: "admin".into() });
    rig.end(Outcome::Stopped);
    let before = rig.instance.clone();
    await_turn(&mut rig);
    rig.pass(minutes(5));
    assert_eq!(rig.apply(Event::Admitted).effects, []);
    assert_eq!(rig.instance.state, InstanceState::Queued);
    rig.assert_reason_has("waits for the earlier instance");
    rig.apply(Event::TurnCame {
        obstacle: Some("No.".into()),
    });
    assert_eq!(rig.instance, before);
}

#[test]
fn cancel_ends_the_wait_for_a_turn() {
    let mut rig = Rig::start(&with_load(APPEND, ""));
    rig.fail(Other);
    await_turn(&mut rig);
    rig.apply(Event::Cancel { by: "admin".into() });
    rig.apply(Event::TurnCame { obstacle: None });
    assert_eq!(
        (rig.instance.state, &rig.instance.turn),
        (InstanceState::Canceled, &None)
    );
}

#[test]
fn queued_instance_does_not_claim_that_max_running_holds_it_back() {
    let mut rig = Rig::start("workflow: flow\nmax_running: 1\ntasks: [{ name: a, command: x }]");
    rig.fail(model::FailureClass::Other);
    rig.apply(Event::Recover {
        by: "admin".into(),
        from: None,
        version: model::VersionId(1),
    });
    rig.assert_reason_has("Waiting for a node to take it up, or for its turn if");
}
