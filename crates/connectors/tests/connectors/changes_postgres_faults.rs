//! Gaps in PostgreSQL's log, and sources that stop or fall silent.

use std::time::Duration;

use connectors::changes::log::Tail;
use model::{Failure, FailureClass};
use testkit::{Postgres, Proxy, eventually};

use crate::postgres_log_rig::{KEYED, Source, assert_failed};

const INSERT: &str = "INSERT INTO t SELECT coalesce(max(id), 0) + 1, 'a' FROM t";
const DROP_SLOT: &str = "SELECT pg_drop_replication_slot('$NAME')";

async fn end_of(tail: &mut dyn Tail) -> Failure {
    eventually("the tail's failure", async || tail.next().await.err()).await
}

#[tokio::test]
async fn a_slot_or_a_publication_that_was_tampered_with_is_a_gap() {
    let source = Source::new(KEYED, &["t"]).await;
    let create_slot = "SELECT pg_create_logical_replication_slot('$NAME', 'pgoutput')";
    let advance = "SELECT pg_replication_slot_advance('$NAME', pg_current_wal_flush_lsn())";
    for (statements, why) in [
        (vec![DROP_SLOT], "no longer exists"),
        (vec![DROP_SLOT, create_slot], "created again or advanced"),
        (vec![advance], "created again or advanced"),
        (vec!["DROP PUBLICATION $NAME"], "was dropped"),
        (
            vec!["DROP PUBLICATION $NAME; CREATE PUBLICATION $NAME FOR TABLE t"],
            "dropped and created again",
        ),
    ] {
        let mut reading = source.begin().await;
        source.run(INSERT).await;
        for statement in statements {
            source.run(statement).await;
        }
        reading.assert_lost(&source, why).await;
    }

    let mut reading = source.begin().await;
    let mut tail = reading.tail().await;
    source.run("DROP PUBLICATION $NAME").await;
    source.run(INSERT).await;
    assert_failed(
        &end_of(&mut *tail).await,
        FailureClass::Other,
        "new snapshot needed",
    );
}

#[tokio::test]
async fn an_invalidated_slot_and_another_cluster_are_gaps() {
    let server = Postgres::start_with(&["max_slot_wal_keep_size=0"]);
    let source = Source::on(&server).await;
    let mut reading = source.begin().await;
    for _ in 0..2 {
        source
            .run(&format!("{INSERT}; SELECT pg_switch_wal()"))
            .await;
    }
    source.run("CHECKPOINT").await;
    reading.assert_lost(&source, "max_slot_wal_keep_size").await;

    // Test clusters are copies of one, so the position is given another's id.
    let mut reading = source.begin().await;
    reading.place.proof = {
        let mut parts = Vec::from_iter(reading.place.proof.split(' '));
        parts[1] = "7";
        parts.join(" ").into()
    };
    reading
        .assert_lost(&source, "another PostgreSQL cluster")
        .await;
}

#[tokio::test]
async fn a_source_that_is_put_back_to_a_copy_of_its_files_is_a_gap_however_far_it_has_written_since()
 {
    let server = Postgres::start();
    let source = Source::on(&server).await;
    let mut reading = source.begin().await;
    let restart_after = |script| {
        server.shut_down();
        server.shell(script);
        server.resume();
    };
    restart_after("cp -Rp data copy");
    source
        .run("INSERT INTO t SELECT generate_series(1, 2000)")
        .await;
    reading.log = source.open();
    assert_eq!(reading.changes().await.len(), 2000);

    restart_after("rm -r data; mv copy data");
    reading
        .assert_lost(&source, "restored to an earlier point")
        .await;
    source.run(INSERT).await;
    source
        .run("INSERT INTO t SELECT generate_series(2, 9000)")
        .await;
    let failure = reading.try_read().await.err().unwrap();
    assert_failed(
        &failure,
        FailureClass::Other,
        "restored to an earlier point",
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_source_that_crashes_or_shuts_down_gives_each_transaction_once() {
    let server = Postgres::start();
    let source = Source::on(&server).await;
    let mut reading = source.begin().await;
    for id in 1..=2 {
        source.run(INSERT).await;
        let mut tail = reading.tail().await;
        let given = reading.read_on(&mut *tail).await.unwrap();
        assert_eq!(given.changes, [format!("insert 0: {id}|a")]);
        if id == 1 {
            // The server seldom saves this, so its slot goes back in the crash.
            tail.confirm(&reading.place);
            let is_confirmed = async || source.confirmed().await == reading.place.order;
            eventually("the confirmation", async || {
                is_confirmed().await.then_some(())
            })
            .await;
            server.stop();
        } else {
            // It waits for the tail, which has confirmed nothing.
            tokio::task::block_in_place(|| server.shut_down());
        }
        assert_eq!(end_of(&mut *tail).await.class, FailureClass::AgentProcess);
        reading.log = source.open();
        let failure = reading.log.attach(&reading.place).await.unwrap_err();
        assert_failed(&failure, FailureClass::AgentConnection, "cannot be reached");
        server.resume();
    }
    assert!(source.confirmed().await < reading.place.order);
    source.run(INSERT).await;
    assert_eq!(reading.changes().await, ["insert 0: 3|a"]);
}

#[tokio::test]
async fn only_what_is_confirmed_is_let_go_and_an_idle_table_holds_nothing_back() {
    let source = Source::new(&format!("{KEYED}; CREATE TABLE other (n int)"), &["t"]).await;
    let mut reading = source.begin().await;
    let (start, mut tail) = (reading.place.clone(), reading.tail().await);
    source.run(INSERT).await;
    source
        .run("INSERT INTO other SELECT generate_series(1, 50000)")
        .await;
    let gauge = reading.log.gauge(&start).await.unwrap().unwrap();
    assert!(gauge.held_bytes >= gauge.lag_bytes && gauge.lag_bytes > 1 << 20);
    assert_eq!(reading.read_on(&mut *tail).await.unwrap().changes.len(), 1);
    tail.close().await;
    assert_eq!(source.confirmed().await, start.order);

    let tail = reading.tail().await;
    tail.confirm(&reading.place);
    tail.close().await;
    assert!(reading.place.order >= gauge.end);
    assert_eq!(source.confirmed().await, reading.place.order);
}

#[tokio::test]
async fn the_connection_lives_while_nobody_takes_its_changes() {
    let mut source = Source::new(KEYED, &["t"]).await;
    source.subscription.database.url += "?options=-c%20wal_sender_timeout%3D3s";
    let mut reading = source.begin().await;
    let mut tail = reading.tail().await;
    source
        .run("INSERT INTO t SELECT generate_series(1, 40000), repeat('a', 1500)")
        .await;
    let blocked = "pg_stat_activity JOIN pg_replication_slots ON active_pid = pid
        WHERE slot_name = '$NAME' AND wait_event ILIKE 'WalSenderWriteData'";
    let is_blocked = async || (source.count(blocked).await == 1).then_some(());
    eventually("a full socket", is_blocked).await;
    tokio::time::sleep(Duration::from_secs(6)).await;
    eventually("the same", is_blocked).await;
    assert!(tail.is_behind());
    assert_eq!(
        reading.read_on(&mut *tail).await.unwrap().changes.len(),
        40000
    );
}

#[tokio::test]
async fn a_source_that_falls_silent_is_a_failure_of_the_reader() {
    let mut source = Source::new(KEYED, &["t"]).await;
    let proxy = Proxy::to(source.database.port());
    let url = source.database.url_via(proxy.port());
    source.subscription.database.url = url + "?options=-c%20wal_sender_timeout%3D5s";
    let mut tail = source.begin().await.tail().await;
    proxy.hold_replies();
    assert_failed(
        &end_of(&mut *tail).await,
        FailureClass::AgentProcess,
        "fell silent",
    );
}

#[tokio::test]
async fn a_log_file_that_cannot_be_opened_is_a_failure_that_may_pass() {
    let server = Postgres::start();
    let source = Source::on(&server).await;
    let mut reading = source.begin().await;
    source.run(INSERT).await;
    let switch = "SELECT pg_walfile_name(pg_switch_wal())";
    let file: String = source.database.scalar(switch).await;
    server.shell(&format!("chmod 0 data/pg_wal/{file}"));
    let failure = reading.try_read().await.err().unwrap();
    assert_failed(&failure, FailureClass::ReadAudit, "cannot be read just now");
    server.shell(&format!("chmod 600 data/pg_wal/{file}"));
    assert_eq!(reading.changes().await, ["insert 0: 1|a"]);
}

#[tokio::test]
async fn the_server_is_told_the_time_of_each_status() {
    let source = Source::new(KEYED, &["t"]).await;
    let mut reading = source.begin().await;
    let tail = reading.tail().await;
    let recent = "pg_stat_replication JOIN pg_replication_slots ON active_pid = pid
        WHERE slot_name = '$NAME' AND abs(extract(epoch FROM now() - reply_time)) < 60";
    let is_told = async || (source.count(recent).await == 1).then_some(());
    eventually("a status has the present time", is_told).await;
    tail.close().await;
}
