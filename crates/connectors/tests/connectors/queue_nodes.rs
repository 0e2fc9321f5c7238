//! One feed read from two data folders in turn, as by two nodes.

use connectors::Load;
use model::Rows;
use testkit::QueueKind;

use crate::queue_rig::{
    CRASH_POINTS, Queue, crash_at, order, reading, recovery_files, rows_of, with_options,
};
use crate::rig::{Rig, run};

fn elsewhere(rig: &Rig, mut load: Load) -> Load {
    load.site.recovery_dir = rig.path("another node");
    load
}

/// The first node dies with 30 messages in its file alone. `shift` is how far ahead its clock is.
async fn stale_file_adds_no_row(ids: bool, shift: u64) {
    let (rig, queue) = (Rig::sqlite(), Queue::rabbit(QueueKind::Classic));
    rig.prepare(0).await;
    let message = |id| (order(id).0.filter(|_| ids), order(id).1);
    queue.publish((1..=30).map(message));
    let first = with_options(reading(&rig, &queue, 1), |it| it.message_count = Some(30));
    crash_at(first, 1, CRASH_POINTS[0]).await;
    let file = recovery_files(&rig).remove(0);
    let name = file.to_str().unwrap().strip_suffix(".dat").unwrap();
    let (feed, number) = name.rsplit_once('_').unwrap();
    let number = u64::from_str_radix(number, 16).unwrap() + shift;
    std::fs::rename(&file, format!("{feed}_{number:016x}.dat")).unwrap();

    queue.publish((31..=40).map(message));
    run(elsewhere(&rig, reading(&rig, &queue, 2))).await;
    rig.assert_holds_once(40).await;
    queue.publish((41..=50).map(message));
    let mut next = reading(&rig, &queue, 1);
    next.site.checkpoint.scope = "second".into();
    let Rows {
        written, rejected, ..
    } = rows_of(&run(next).await);
    assert_eq!((written, rejected), (10, 0));
    rig.assert_holds_once(50).await;
    assert!(recovery_files(&rig).is_empty());
    queue.assert_depth(0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_is_out_of_reach_loses_no_message_and_doubles_none_on_its_return() {
    stale_file_adds_no_row(false, 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn ids_keep_a_stale_file_out_even_if_its_nodes_clock_was_a_day_ahead() {
    stale_file_adds_no_row(true, 86_400_000_000_000).await;
}
