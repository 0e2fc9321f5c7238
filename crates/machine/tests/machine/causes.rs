use machine::{Cause, Event, Outage, trouble};
use model::{
    ConnectionKey,
    FailureClass::{self, AgentConnection, Other, TargetConnection},
};

use crate::rig::Rig;

fn failed(source: &str, target: &str, class: FailureClass) -> Rig {
    let mut rig = Rig::start(&format!(
        "workflow: flow\ntasks:\n  - {{ name: load, mapping: {{ source: {{ connection: {source}, table: a }}, target: {{ connection: {target}, table: b }} }} }}\n"
    ));
    fail(&mut rig, class);
    rig
}

fn fail(rig: &mut Rig, class: FailureClass) {
    let attempt = rig.instance.attempts.len() - 1;
    rig.apply(Event::SlotsTaken {
        attempt,
        addresses: Default::default(),
    });
    rig.fail(class);
}

fn outage(rig: &Rig) -> Option<Outage> {
    rig.mails.last().unwrap().outage.clone()
}

#[test]
fn errors_that_differ_only_in_their_variable_parts_have_one_cause() {
    let cause = |error: &str| Cause {
        class: Other,
        database: None,
        error: error.into(),
    };
    let first = cause("drop/a_01.csv line 412, column amount: \"12,5 O\" is not a number.");
    assert_eq!(
        first.pattern(),
        "… line …, column amount: … is not a number."
    );
    assert_eq!(
        first.id(),
        cause("b.csv line 7, column amount: \"x\" is not a number.").id()
    );
    assert_ne!(
        first.id(),
        cause("b.csv line 7, column day: \"x\" is not a date.").id()
    );
    assert_ne!(
        cause("exited with status 1").id(),
        cause("exited with status 3").id()
    );
}

#[test]
fn failure_is_found_by_the_connection_that_caused_it_until_it_is_recovered() {
    let key = |name| Some(ConnectionKey::of(name));
    for (class, connections) in [
        (AgentConnection, [key("shop"), None]),
        (TargetConnection, [None, key("dwh")]),
        (Other, [key("shop"), key("dwh")]),
    ] {
        let mut rig = failed("shop", "dwh", class);
        let found = trouble(&rig.instance, &rig.workflow).unwrap();
        assert_eq!(
            (found.cause.unwrap().class, found.connections),
            (class, connections)
        );
        rig.recover();
        assert_eq!(trouble(&rig.instance, &rig.workflow).unwrap().cause, None);
    }
}

#[test]
fn alerts_share_an_outage_only_if_they_share_its_cause() {
    let mut down = failed("shop", "dwh", TargetConnection);
    let first = outage(&down);
    assert!(first.is_some());
    assert_eq!(first, outage(&failed("dwh", "mart", AgentConnection)));
    assert_ne!(first, outage(&failed("shop", "dwh", AgentConnection)));
    assert_eq!(outage(&failed("shop", "dwh", Other)), None);

    down.recover();
    fail(&mut down, TargetConnection);
    assert_ne!(outage(&down), first, "a recovery that did not help is news");
}
