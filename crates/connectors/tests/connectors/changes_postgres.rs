//! Whole captures from PostgreSQL, through the faults that its log is known for.

use model::FailureClass;
use testkit::{Database, eventually};

use crate::capture_rig::{Capture, Db, Kind};
use crate::postgres_log_rig::{KEYED, LONG, assert_failed};

const OWN_SLOT: &str =
    "FROM pg_replication_slots WHERE database = current_database() AND NOT temporary";

async fn capture(script: &str, tables: &[&str]) -> Capture {
    let capture = Capture::new(Kind::Postgres, Kind::Postgres, tables).await;
    capture.source.run(script).await;
    capture
}

#[tokio::test]
async fn long_values_outlast_updates_of_other_columns_under_either_identity() {
    let script = "CREATE TABLE t (id int PRIMARY KEY, n int, long text);
        CREATE TABLE whole (LIKE t INCLUDING ALL); ALTER TABLE whole REPLICA IDENTITY FULL";
    let mut capture = capture(script, &["t", "whole"]).await;
    capture.catch_up().await.unwrap();
    for step in [
        format!("INSERT INTO $T SELECT id, 0, {LONG} || id FROM generate_series(1, 3) AS id"),
        "UPDATE $T SET n = 1; UPDATE $T SET id = 20 WHERE id = 2; UPDATE $T SET long = NULL WHERE id = 3".into(),
        format!("INSERT INTO $T VALUES (4, 0, {LONG}); UPDATE $T SET n = 2"),
    ] {
        for table in ["t", "whole"] {
            capture.source.run(&step.replace("$T", table)).await;
        }
        capture.catch_up().await.unwrap();
        capture.assert_equal("t").await;
        capture.assert_equal("whole").await;
    }
    let lengths = capture
        .target
        .rows("SELECT id, length(long) FROM t ORDER BY id");
    assert_eq!(
        lengths.await,
        ["1|102401", "3|NULL", "4|102400", "20|102401"]
    );
}

#[tokio::test]
async fn a_keyless_table_is_refused_until_it_has_a_full_identity_and_then_loses_one_twin_at_a_time()
{
    let mut capture = capture(
        "CREATE TABLE t (n int); INSERT INTO t VALUES (1), (1)",
        &["t"],
    )
    .await;
    let failure = capture.catch_up().await.unwrap_err();
    assert_failed(
        &failure,
        FailureClass::Other,
        "ALTER TABLE t REPLICA IDENTITY FULL",
    );
    assert_eq!(
        capture
            .source
            .rows("SELECT count(*) FROM pg_publication")
            .await,
        ["0"]
    );
    capture
        .source
        .run("UPDATE t SET n = 2; ALTER TABLE t REPLICA IDENTITY FULL")
        .await;

    capture.catch_up().await.unwrap();
    capture
        .source
        .run("DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t)")
        .await;
    capture.catch_up().await.unwrap();
    assert_eq!(capture.target.rows("SELECT n FROM t").await, ["2"]);
}

#[tokio::test]
async fn the_slot_follows_writes_to_other_tables_and_other_databases() {
    let mut capture = capture(KEYED, &["t"]).await;
    let live = capture.start();
    live.streaming().await;
    let write = "CREATE TABLE other AS SELECT repeat('a', 500) FROM generate_series(1, 10000)";
    for database in [capture.source.clone(), Db::source(Kind::Postgres).await] {
        database.run(write).await;
        let end = &database
            .rows("SELECT pg_current_wal_flush_lsn()::text")
            .await[0];
        let passed = format!("SELECT 1 {OWN_SLOT} AND confirmed_flush_lsn >= '{end}'");
        eventually("the slot", async || {
            capture.source.rows(&passed).await.pop()
        })
        .await;
    }
    live.stop().await.unwrap();
}

#[tokio::test]
async fn a_long_transaction_reaches_a_target_that_stalls_for_longer_than_the_sender_waits() {
    let (source, target) = (Database::create_captured().await, Database::create().await);
    source.execute(KEYED).await;
    let url = source.url() + "?options=-c%20wal_sender_timeout%3D3s";
    let into = Db::at(Kind::Postgres, &target.url());
    let mut capture = Capture::between(Db::at(Kind::Postgres, &url), into, &["t"]);
    let live = capture.start();
    live.streaming().await;
    let stall = "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(6); RETURN NEW; END';
        CREATE TRIGGER stall BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION stall();
        ALTER TABLE t ENABLE ALWAYS TRIGGER stall";
    target.execute(stall).await;
    let reader = format!("SELECT active_pid {OWN_SLOT} AND active");
    let first = eventually("a reader", async || {
        capture.source.rows(&reader).await.pop()
    })
    .await;

    source
        .execute("INSERT INTO t SELECT generate_series(1, 60000), repeat('a', 1000)")
        .await;
    let count = "SELECT count(*) FROM t HAVING count(*) > 0";
    let arrived = eventually("the rows", async || target.column::<i64>(count).await.pop()).await;
    assert_eq!(arrived, 60000);
    assert_eq!(capture.source.rows(&reader).await, [first]);
    live.stop().await.unwrap();
}

#[tokio::test]
async fn a_slot_that_was_created_again_stops_the_capture_where_it_was() {
    let mut capture = capture(&format!("{KEYED}; INSERT INTO t VALUES (1)"), &["t"]).await;
    capture.catch_up().await.unwrap();
    let slot = &capture
        .source
        .rows(&format!("SELECT slot_name::text {OWN_SLOT}"))
        .await[0];
    for statement in [
        "INSERT INTO t VALUES (2)".to_owned(),
        format!("SELECT pg_drop_replication_slot('{slot}')"),
        format!("SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')"),
        "INSERT INTO t VALUES (3)".to_owned(),
    ] {
        capture.source.run(&statement).await;
    }
    let failure = capture.catch_up().await.unwrap_err();
    assert_failed(
        &failure,
        FailureClass::Other,
        "position lost, new snapshot needed",
    );
    assert_eq!(capture.target.rows("SELECT id FROM t").await, ["1"]);
}
