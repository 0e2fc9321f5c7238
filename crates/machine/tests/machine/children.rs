use machine::{Arrival, ChildEnd, ChildRecord, ChildStop, Effect, Event, Parent};
use model::{
    InstanceId,
    InstanceState::{self, Aborted, Canceled, Completed, Failed, Interrupted, Queued, Waiting},
    PlannedAction,
};

use crate::{
    rig::{Rig, minutes},
    waits::flow,
};

const CHILD: InstanceId = InstanceId(9);

fn parent(head: &str, keys: &str) -> Rig {
    let task =
        format!("name: sub, workflow: other, params: {{ day: '{{{{ variables.v }}}}' }}, {keys}");
    let mut rig = Rig::with_variable(&flow(head, &[&task, "name: next, command: x"]), Some("one"));
    rig.arrive(Arrival::ChildStarted(CHILD));
    rig
}

fn ended(state: InstanceState, lacks_approval: bool) -> Arrival {
    Arrival::ChildEnded(ChildEnd {
        state,
        cause: format!("ended as {state}."),
        lacks_approval,
        outage: None,
    })
}

fn child(rig: &Rig) -> &ChildRecord {
    rig.instance.last_child("sub").unwrap().1
}

#[test]
fn recovery_keeps_the_child_and_only_a_fresh_start_replaces_it() {
    let mut rig = parent("", "");
    rig.arrive(ended(Failed, false));
    rig.variables.insert("v".into(), "two".into());
    assert_eq!(rig.first_step(None).action, PlannedAction::Resume);
    rig.recover();
    let kept = child(&rig);
    assert_eq!(
        (kept.pass, kept.id, kept.params["day"].as_str()),
        (1, Some(CHILD), "one")
    );
    rig.arrive(ended(Failed, false));
    assert!(rig.first_step(Some("sub")).detail.contains("may repeat"));
    rig.recover_from(Some("sub"));
    let new = child(&rig);
    assert_eq!((new.pass, new.id, new.replaces), (2, None, Some(CHILD)));
}

#[test]
fn parent_stops_only_once_its_child_has_and_a_crash_does_not_lose_the_order() {
    let by = || "ana".to_owned();
    let through = || "ana, through flow".to_owned();
    for (order, stop, state) in [
        (
            Event::Cancel { by: by() },
            ChildStop::Cancel { by: through() },
            Canceled,
        ),
        (
            Event::CancelTask {
                task: "sub".into(),
                by: by(),
            },
            ChildStop::Cancel { by: through() },
            Canceled,
        ),
        (
            Event::Abort { by: by() },
            ChildStop::Abort { by: through() },
            Aborted,
        ),
    ] {
        let mut rig = parent("", "retry: { attempts: 1 }");
        rig.apply(order);
        assert_eq!(rig.crash(None).watches[0].stop, Some(stop));
        assert_eq!(rig.instance.state, Waiting);
        rig.arrive(ended(state, false));
        assert_eq!(
            (rig.instance.state, rig.instance.attempts.len()),
            (state, 1)
        );
    }
}

#[test]
fn abort_of_a_stopped_parent_reaches_its_stopped_child() {
    let mut rig = parent("", "");
    rig.arrive(ended(Failed, false));
    let effects = rig.apply(Event::Abort { by: "ana".into() }).effects;
    assert!(matches!(
        effects[..],
        [Effect::AbortChild { id: CHILD, .. }]
    ));
}

#[test]
fn timeout_ends_the_child_and_then_fails_the_task() {
    for (head, keys) in [("timeout: 5m", ""), ("", "timeout: 5m")] {
        let mut rig = parent(head, keys);
        rig.pass(minutes(6));
        let watches = rig.apply(Event::Tick).watches;
        assert!(matches!(watches[0].stop, Some(ChildStop::TimeUp { .. })));
        rig.arrive(ended(Canceled, false));
        assert_eq!(rig.instance.state, Failed);
        rig.assert_reason_has("timeout of 5 min 00 s");
    }
}

#[test]
fn automatic_recovery_leaves_a_child_to_its_own_mode_and_retry_revives_nothing_that_a_person_stopped()
 {
    for (keys, end, state) in [
        ("", Interrupted, Interrupted),
        ("", Failed, Failed),
        ("retry: { attempts: 1 }", Failed, Waiting),
        ("retry: { attempts: 1 }", Canceled, Canceled),
        ("retry: { attempts: 1 }", Aborted, Failed),
    ] {
        let mut rig = parent("recovery: automatic", keys);
        rig.settings.attempts.other = 3;
        rig.arrive(ended(end, false));
        assert_eq!(rig.instance.state, state, "{keys} {end}");
    }
}

#[test]
fn child_is_skipped_unless_it_lacks_an_approval() {
    for (lacks_approval, story) in [(false, "sub failed, next running"), (true, "sub failed")] {
        let mut rig = parent("", "recovery_strategy: skip");
        rig.arrive(ended(Failed, lacks_approval));
        assert_eq!(rig.story(), story);
    }
}

#[test]
fn child_that_is_recovered_alone_takes_only_its_own_branch_along() {
    let mut rig = Rig::start(&flow(
        "",
        &[
            "name: sub, workflow: other",
            "name: own, after: [], command: x",
        ],
    ));
    rig.fail(model::FailureClass::Other);
    rig.arrive(Arrival::ChildStarted(CHILD));
    rig.arrive(ended(Failed, false));
    assert!(!rig.apply(Event::ChildRecovered(InstanceId(8))).changed);
    rig.apply(Event::ChildRecovered(CHILD));
    assert_eq!(rig.instance.state, Queued);
    rig.apply(Event::Admitted);
    assert!(child(&rig).only_watches);
    rig.arrive(ended(Completed, false));
    assert_eq!(rig.story(), "sub failed, own failed, sub completed");
}

#[test]
fn child_does_not_revive_a_parent_that_a_person_canceled() {
    let mut rig = parent("", "");
    rig.apply(Event::Cancel { by: "ana".into() });
    rig.arrive(ended(Canceled, false));
    assert!(!rig.apply(Event::ChildRecovered(CHILD)).changed);
}

#[test]
fn cycle_or_deep_nesting_starts_no_child() {
    for lineage in [
        vec!["other".to_owned()],
        (1..10).map(|it| format!("w{it}")).collect(),
    ] {
        let mut rig = Rig::start(&flow(
            "",
            &["name: a, command: x", "name: sub, workflow: other"],
        ));
        rig.instance.parent = Some(Box::new(Parent {
            id: InstanceId(2),
            lineage,
            attempt: 1,
            skipped: None,
        }));
        assert_eq!(rig.complete().watches, []);
        rig.assert_reason_has("flow → other");
    }
}
