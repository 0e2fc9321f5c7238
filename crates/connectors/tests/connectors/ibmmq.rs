//! Units of work on IBM MQ under faults. The queue manager is a double.

use connectors::{Ended, Stop};
use model::{FailureClass, MessageFormat};
use mqi_double::{Call, Fault, mq};
use testkit::eventually;

use crate::queue_rig::{
    CRASH_POINTS, Queue, browsing, crash_at, order, reading, rows_of, with_options,
};
use crate::rig::{Edit, Rig, run, start};

async fn with_orders(count: u64) -> (Rig, Queue) {
    let (rig, queue) = (Rig::sqlite(), Queue::double());
    rig.prepare(0).await;
    queue.publish((1..=count).map(order));
    (rig, queue)
}

async fn assert_recovers(rig: &Rig, queue: &Queue, count: u64) {
    queue.manager().mend();
    queue.settle().await;
    run(reading(rig, queue, 2)).await.assert_done();
    rig.assert_holds_once(count).await;
    assert_eq!(queue.manager().depth(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limit_on_uncommitted_messages_below_the_commit_size_only_makes_commits_smaller() {
    for limit in [50, 1] {
        let (rig, queue) = with_orders(230).await;
        queue.manager().limit_uncommitted(limit);
        let outcome = run(reading(&rig, &queue, 1).every(Some(100))).await;
        outcome.assert_done();
        assert!(outcome.commits()[0] <= limit as u64);
        rig.assert_holds_once(230).await;
        assert_eq!(queue.manager().depth(), 0);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limit_that_is_met_by_the_first_get_of_a_call_is_not_an_idle_queue() {
    let (rig, queue) = with_orders(5).await;
    let manager = queue.manager();
    manager.fail(Call::Get, 2, Fault::Reason(mq::MQRC_NO_MSG_AVAILABLE));
    manager.limit_uncommitted(1);
    run(reading(&rig, &queue, 1)).await.assert_done();
    rig.assert_holds_once(5).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_connection_lost_at_any_call_is_an_agent_failure_that_loses_and_repeats_nothing() {
    for (call, nth, fault) in [
        (Call::Connect, 1, Fault::Break),
        (Call::Open, 1, Fault::Break),
        (Call::Get, 130, Fault::Break),
        (Call::Get, 130, Fault::BreakAfter),
        (Call::Get, 130, Fault::Quiesce),
        (Call::Commit, 1, Fault::Break),
        (Call::Commit, 1, Fault::BreakAfter),
        (Call::Commit, 1, Fault::Reason(mq::MQRC_BACKED_OUT)),
        (Call::Commit, 1, Fault::Reason(mq::MQRC_OUTCOME_PENDING)),
        (Call::Open, 1, Fault::Reason(mq::MQRC_CF_NOT_AVAILABLE)),
        (
            Call::Open,
            1,
            Fault::Reason(mq::MQRC_CF_STRUC_LIST_HDR_IN_USE),
        ),
        (Call::Get, 130, Fault::Reason(mq::MQRC_CF_STRUC_IN_USE)),
    ] {
        let (rig, queue) = with_orders(230).await;
        queue.manager().fail(call, nth, fault);
        let outcome = run(reading(&rig, &queue, 1)).await;
        outcome.assert_fails(FailureClass::AgentConnection, &["QM1 at 127.0.0.1"]);
        assert!(queue.manager().hellos().len() <= 1, "it connected again");
        assert_recovers(&rig, &queue, 230).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_backs_out_before_it_disconnects_and_never_disconnects_if_it_cannot() {
    for can_back_out in [true, false] {
        let (rig, queue) = with_orders(30).await;
        let mut calls = vec![Call::Connect, Call::Open, Call::BackOut];
        match can_back_out {
            true => calls.push(Call::Disconnect),
            false => {
                let fault = Fault::Reason(mq::MQRC_UNEXPECTED_ERROR);
                queue.manager().fail(Call::BackOut, 1, fault);
            }
        }
        crash_at(reading(&rig, &queue, 1), 1, CRASH_POINTS[0]).await;
        queue.settle().await;
        assert_eq!(
            (queue.manager().calls(), queue.manager().depth()),
            (calls, 30)
        );
        assert_recovers(&rig, &queue, 30).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn messages_that_the_target_refuses_stay_in_the_queue() {
    let (rig, queue) = with_orders(0).await;
    queue.publish([(None, "not JSON"), (None, "nor this")]);
    let load = reading(&rig, &queue, 1).ruled(|rules| rules.max_rejects = 0);
    assert!(run(load).await.ended.is_err());
    queue.settle().await;
    assert_eq!(queue.manager().depth(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_load_stops_while_a_call_hangs() {
    for (call, nth) in [(Call::Connect, 1), (Call::Get, 130), (Call::Commit, 1)] {
        let (rig, queue) = with_orders(230).await;
        queue.manager().fail(call, nth, Fault::Hang);
        let (stop, running) = start(reading(&rig, &queue, 1), |_, _| {});
        let hangs = async || queue.manager().is_hanging().then_some(());
        eventually("the call hangs", hangs).await;
        stop.send_replace(Stop::Now);
        assert_eq!(running.await.unwrap().ended, Ok(Ended::Stopped));
        assert_recovers(&rig, &queue, 230).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn long_messages_arrive_whole_and_one_too_long_for_the_channel_stays_in_the_queue() {
    let (rig, queue) = (Rig::sqlite(), Queue::double());
    queue.manager().limit_channel_bytes(50_000);
    queue.publish([20_000, 3, 50_000, 50_001, 4].map(|length| (None, "x".repeat(length))));
    let load = |attempt| {
        with_options(reading(&rig, &queue, attempt), |it| {
            it.format = MessageFormat::Text
        })
    };
    run(load(1)).await.assert_refused(&["2010", "MAXMSGL"]);
    queue.assert_depth(2).await;
    queue.manager().limit_channel_bytes(60_000);
    run(load(2)).await.assert_done();
    assert_eq!(
        rig.select("length(body)", "t ORDER BY rowid").await,
        ["20000", "3", "50000", "50001", "4"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_browse_leaves_every_message_and_starts_again_after_a_failure() {
    let (rig, queue) = with_orders(229).await;
    let long = format!(r#"{{"id": 230, "note": "{}"}}"#, "x".repeat(40_000));
    queue.publish([(None, long.as_str()), (None, "not JSON")]);
    queue.manager().fail(Call::Get, 130, Fault::Break);
    let outcome = run(browsing(reading(&rig, &queue, 1))).await;
    outcome.assert_fails(FailureClass::AgentConnection, &["2009"]);
    rig.assert_holds_once(0).await;

    let outcome = run(browsing(reading(&rig, &queue, 2))).await;
    assert_eq!(
        (outcome.commits(), rows_of(&outcome).rejected),
        (vec![230], 1)
    );
    rig.assert_holds_once(230).await;
    assert_eq!(queue.manager().depth(), 231);
    assert!(!queue.manager().calls().contains(&Call::Commit));
}
