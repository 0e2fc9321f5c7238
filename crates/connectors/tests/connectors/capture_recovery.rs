//! One attempt writes at a time, and each goes on from what the target really has.

use connectors::{Ended, capture_id, check_capture, fence, held_log, reset};
use model::{AttemptRows, CopyState, FailureClass, Mode};
use testkit::{Database, Flavour, MySqlDatabase, Proxy};

use crate::capture_rig::*;

between!(every_target:
    an_attempt_that_is_fenced_commits_nothing_more,
    after_a_reset_the_capture_replaces_the_tables_that_it_filled,
    a_table_that_another_capture_has_replaced_no_longer_passes_for_copied,
    two_captures_never_both_write_to_one_table,
    a_later_attempt_shows_the_rows_that_were_copied,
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

async fn two_captures_never_both_write_to_one_table(mut first: Capture) {
    let (source, target) = (first.source.clone(), first.target.clone());
    create_keyless(&source, "t", "n int").await;
    let live = first.start();
    live.streaming().await;
    let mut twin = Capture::between(source.clone(), target.clone(), &["t"]);
    twin.target_settings().mode = Mode::Replace;
    let name = |it: &Capture| format!("the capture mirror / {}", it.site.checkpoint.task);
    let failure = twin.catch_up().await.unwrap_err();
    assert_says(failure, &["t is being filled", &name(&first)]);

    // The check lets this one by, as the same task with another source.
    let other_source = Db::source(source.kind).await;
    create_keyless(&other_source, "t", "n int").await;
    other_source.run("INSERT INTO t VALUES (7)").await;
    let mut heir = Capture::between(other_source, target, &["t"]);
    heir.site.checkpoint.task = first.site.checkpoint.task.clone();
    heir.site.checkpoint.scope = "another instance".into();
    heir.target_settings().mode = Mode::Replace;
    heir.catch_up().await.unwrap();
    source.run("INSERT INTO t VALUES (1), (2)").await;
    assert_says(live.failure().await, &["has taken over the target table t"]);
    heir.assert_equal("t").await;
    let failure = first.catch_up().await.unwrap_err();
    assert_says(failure, &["t already has rows", &name(&heir)]);
}

async fn a_later_attempt_shows_the_rows_that_were_copied(mut capture: Capture) {
    fill(&capture.source, 3).await;
    capture.catch_up().await.unwrap();
    let live = capture.start();
    live.streaming().await;
    let shown = live.status().tables.remove(0);
    assert_eq!((shown.state, shown.copied_rows), (CopyState::Copied, 3));
    live.stop().await.unwrap();
}

#[tokio::test]
async fn the_check_names_a_slot_that_is_gone_and_a_schema_that_sqlite_cannot_have() {
    let mut capture = Capture::new(Kind::Postgres, Kind::Sqlite, &["t"]).await;
    fill(&capture.source, 3).await;
    capture.catch_up().await.unwrap();
    let elsewhere = Db::target(Kind::Sqlite).await;
    let mut namesake = Capture::between(capture.source.clone(), elsewhere, &["t"]);
    namesake.site.checkpoint = capture.site.checkpoint.clone();
    // With no target to ask, a reset removes just the slot.
    reset(&namesake.site).await.unwrap();
    let lack = check_capture(&capture.site).await.unwrap().pop().unwrap();
    assert!(lack.is_blocking);
    assert_says(lack.problem, &["Log position lost", "reprise reset"]);

    capture.target_settings().schema = Some("shop".into());
    let failure = check_capture(&capture.site).await.unwrap_err();
    assert_says(failure, &["Remove `schema: shop`"]);
}

#[tokio::test]
async fn a_namesake_takes_over_a_slot_only_once_it_is_idle_and_released() {
    let mut capture = Capture::new(Kind::Postgres, Kind::Sqlite, &["t"]).await;
    let source = capture.source.clone();
    fill(&source, 3).await;
    capture.catch_up().await.unwrap();
    let elsewhere = Db::target(Kind::Sqlite).await;
    let mut namesake = Capture::between(source.clone(), elsewhere, &["t"]);
    namesake.site.checkpoint = capture.site.checkpoint.clone();
    assert_eq!(capture_id(&namesake.site), capture_id(&capture.site));
    let id = capture_id(&capture.site).unwrap();
    let release = format!("COMMENT ON PUBLICATION reprise_{id} IS NULL;");
    let refusal = ["kept for another target", "another name", &release];
    assert_says(namesake.catch_up().await.unwrap_err(), &refusal);
    assert_says(reset(&namesake.site).await.unwrap_err(), &refusal);

    let live = capture.start();
    live.streaming().await;
    source.run(&release).await;
    let failure = namesake.catch_up().await.unwrap_err();
    assert_says(failure, &["is being read", "another name"]);
    source.run("DELETE FROM t WHERE id = 1").await;
    capture.until_equal("t").await;
    live.stop().await.unwrap();

    namesake.catch_up().await.unwrap();
    namesake.assert_equal("t").await;
    reset(&namesake.site).await.unwrap();
    assert_eq!(held_log(&namesake.site).await.unwrap(), None);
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
