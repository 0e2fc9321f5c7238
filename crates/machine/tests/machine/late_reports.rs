use machine::{Arrival, ChildEnd, Count, Event};
use model::{FailureClass::Other, InstanceId, InstanceState};

use crate::rig::{APPEND, Rig, with_load};

#[test]
fn late_news_of_progress_does_not_lower_a_final_count() {
    let mut rig = Rig::start(&with_load(APPEND, ""));
    let progress = Count {
        exact: 0..0,
        ..rig.count(10)
    };
    rig.commit(20);
    rig.fail(Other);
    rig.apply(Event::Counted(progress));
    let receipt = &rig.view().receipts[0];
    assert_eq!((receipt.rows.written, receipt.is_final), (20, true));
}

#[test]
fn recovered_child_changes_nothing_of_a_parent_that_awaits_its_turn() {
    let mut rig = Rig::start("workflow: flow\ntasks: [{ name: child, workflow: other }]");
    let end = ChildEnd {
        state: InstanceState::Failed,
        cause: "failed.".into(),
        lacks_approval: false,
        outage: None,
    };
    for arrival in [
        Arrival::ChildStarted(InstanceId(2)),
        Arrival::ChildEnded(end),
    ] {
        rig.apply(Event::Arrived {
            attempt: 0,
            arrival,
        });
    }
    let failed = rig.instance.clone();
    rig.apply(Event::AwaitTurn {
        by: "admin".into(),
        request: Default::default(),
        ahead: Default::default(),
    });
    rig.apply(Event::ChildRecovered(InstanceId(2)));
    let obstacle = Some("The earlier one failed.".into());
    rig.apply(Event::TurnCame { obstacle });
    assert_eq!(rig.instance, failed);
}
