//! One attempt writes at a time, and each goes on from what the target really has.

use connectors::{Ended, capture_id, fence, held_log, reset};
use model::{AttemptRows, FailureClass, Mode};
use testkit::{Database, Flavour, MySqlDatabase, Proxy};

use crate::capture_rig::*;

between!(every_target:
    an_attempt_that_is_fenced_commits_nothing_more,
    after_a_reset_the_capture_replaces_the_tables_that_it_filled,
    a_table_that_another_capture_has_replaced_no_longer_passes_for_copied,
);

async fn an_attempt_that_is_fenced_commits_nothing_more(mut capture: Capture) {
    fill(&capture.source, 3).await;
    let load = capture.next_attempt();
    let live = Live::of(load.clone());
    live.streaming().await;
    let fenced = fence(&load).await.unwrap();
    assert_eq!(
        (fenced.attempts[0].rows.written, fenced.is_done),
        (3, false)
    );
    capture.source.run("INSERT INTO t VALUES (4, 'late')").await;
    live.failure().await;
    assert_eq!(capture.target.rows("SELECT count(*) FROM t").await, ["3"]);

    let earlier = capture.start();
    capture.until_equal("t").await;
    capture.site.checkpoint.scope = "a later instance".into();
    let later = capture.start();
    later.streaming().await;
    capture.source.run("INSERT INTO t VALUES (5, 'once')").await;
    earlier.failure().await;
    later
        .until("the row", async || later.rows().read == 1)
        .await;
    capture.assert_equal("t").await;
    later.stop().await.unwrap();
}

async fn after_a_reset_the_capture_replaces_the_tables_that_it_filled(mut capture: Capture) {
    fill(&capture.source, 3).await;
    reset(&capture.site).await.unwrap();
    capture.catch_up().await.unwrap();
    assert!(held_log(&capture.site).await.unwrap().is_some());
    reset(&capture.site).await.unwrap();
    assert_eq!(held_log(&capture.site).await.unwrap(), None);
    capture.source.run("DELETE FROM t WHERE id = 2").await;
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
}

async fn a_table_that_another_capture_has_replaced_no_longer_passes_for_copied(mut first: Capture) {
    fill(&first.source, 3).await;
    first.catch_up().await.unwrap();
    let other_source = Db::source(first.source.kind).await;
    let mut second = Capture::between(other_source, first.target.clone(), &["t"]);
    fill(&second.source, 5).await;
    second.target_settings().mode = Mode::Replace;
    second.catch_up().await.unwrap();

    assert_says(first.catch_up().await.unwrap_err(), &["t already has rows"]);
    first.target_settings().mode = Mode::Replace;
    first.catch_up().await.unwrap();
    first.assert_equal("t").await;
}

#[tokio::test]
async fn a_first_start_leaves_the_slot_that_its_namesake_is_reading() {
    let mut capture = Capture::new(Kind::Postgres, Kind::Sqlite, &["t"]).await;
    fill(&capture.source, 3).await;
    let live = capture.start();
    live.streaming().await;
    let elsewhere = Db::target(Kind::Sqlite).await;
    let mut namesake = Capture::between(capture.source.clone(), elsewhere, &["t"]);
    namesake.site.checkpoint = capture.site.checkpoint.clone();
    assert_eq!(capture_id(&namesake.site), capture_id(&capture.site));
    let failure = namesake.catch_up().await.unwrap_err();
    assert_says(failure, &["is being read", "another name"]);
    capture.source.run("DELETE FROM t WHERE id = 1").await;
    capture.until_equal("t").await;
    live.stop().await.unwrap();
}

#[tokio::test]
async fn a_commit_whose_reply_is_lost_is_not_repeated() {
    let (postgres, mariadb) = (
        Database::create().await,
        MySqlDatabase::create(Flavour::MariaDb).await,
    );
    for (kind, port) in [
        (Kind::Postgres, postgres.port()),
        (Kind::MariaDb, mariadb.port()),
    ] {
        let proxy = Proxy::to(port);
        let url_via = |port| match kind {
            Kind::Postgres => postgres.url_via(port) + "?sslmode=disable",
            _ => mariadb.url_via(port) + "?ssl-mode=disabled",
        };
        let source = Db::source(Kind::Postgres).await;
        create_keyless(&source, "t", "note text").await;
        let mut capture = Capture::between(source.clone(), Db::at(kind, &url_via(port)), &["t"]);
        capture.target_settings().database.url = url_via(proxy.port());
        let live = capture.start();
        live.streaming().await;
        proxy.hold_replies_after(b"unanswered");
        source.run("INSERT INTO t VALUES ('unanswered')").await;
        // No reply has come, so the row and its commit went in one round trip.
        capture.until_equal("t").await;
        proxy.cut();
        assert_eq!(live.failure().await.class, FailureClass::TargetConnection);
        proxy.release_replies();

        let live = capture.start();
        live.streaming().await;
        source.run("INSERT INTO t VALUES ('next')").await;
        live.until("the next row", async || live.rows().read > 0)
            .await;
        capture.assert_equal("t").await;
        proxy.cut();
        let idle = live.failure().await;
        assert_eq!(idle.class, FailureClass::TargetConnection);
    }
}

#[tokio::test]
async fn a_target_that_lost_its_checkpoint_never_goes_on_in_silence() {
    let mut capture = Capture::new(Kind::MariaDb, Kind::Sqlite, &["t"]).await;
    fill(&capture.source, 3).await;
    let live = capture.start();
    live.streaming().await;
    let known = AttemptRows {
        rows: live.rows(),
        ..AttemptRows::none(1)
    };
    assert_eq!(live.stop().await.unwrap(), Ended::Stopped);
    capture
        .target
        .run("UPDATE reprise_attempts SET rows_read = 1, rows_written = 1")
        .await;
    let mut load = capture.next_attempt();
    load.earlier = vec![known];
    assert_says(
        Live::of(load).failure().await,
        &["committed 3 rows", "reprise reset mirror"],
    );

    capture.source.run("DELETE FROM t WHERE id = 1").await;
    capture.target.run("DELETE FROM reprise_captures").await;
    let live = capture.start();
    live.streaming().await;
    assert_says(live.notes().join("\n"), &["every table is copied again"]);
    capture.assert_equal("t").await;
    live.stop().await.unwrap();

    capture
        .target
        .run("DROP TABLE reprise_captures; DROP TABLE reprise_capture_tables")
        .await;
    assert_says(
        capture.catch_up().await.unwrap_err(),
        &["t already has rows"],
    );
}

#[tokio::test]
async fn a_slot_whose_place_was_never_stored_is_replaced_and_reset_needs_no_target() {
    let target = Database::create().await;
    let source = Db::source(Kind::Postgres).await;
    let mut capture = Capture::between(
        source.clone(),
        Db::at(Kind::Postgres, &target.url()),
        &["t"],
    );
    fill(&source, 3).await;
    capture.catch_up().await.unwrap();
    let forget = "DROP TABLE t; DELETE FROM reprise_captures; DELETE FROM reprise_capture_tables";
    target.execute(forget).await;
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
    let kept =
        "SELECT (SELECT count(*) FROM pg_replication_slots WHERE database = current_database()
        AND NOT temporary), count(*) FROM pg_publication";
    assert_eq!(source.rows(kept).await, ["1|1"]);

    let (id, closed) = (capture_id(&capture.site), Proxy::to(target.port()));
    closed.refuse();
    capture.target_settings().database.url = target.url_via(closed.port());
    capture.tables().push(captured("u"));
    assert_eq!(capture_id(&capture.site), id);
    assert!(held_log(&capture.site).await.unwrap().is_some());
    assert_says(
        reset(&capture.site).await.unwrap_err(),
        &["the target still has its place"],
    );
    assert_eq!(source.rows(kept).await, ["0|0"]);
}
