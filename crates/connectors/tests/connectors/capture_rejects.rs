//! Rows that the target cannot take, and rows that it has lost.

use connectors::{copy_again, discard_rejects, rejects, resend_rejects};
use model::{RejectChoice, RejectFilter};

use crate::capture_rig::*;

between!(every_target:
    a_rejected_row_is_absent_until_a_version_of_it_fits,
    a_change_to_a_row_that_the_target_lost_stops_the_capture,
);

async fn a_rejected_row_is_absent_until_a_version_of_it_fits(mut capture: Capture) {
    let (source, target) = (capture.source.clone(), capture.target.clone());
    let rows = "CREATE TABLE t (id int PRIMARY KEY, n varchar(9)); INSERT INTO t VALUES (1, '1'), (2, '2'), (3, '3')";
    source.run(rows).await;
    target
        .run("CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n < 100))")
        .await;
    capture.catch_up().await.unwrap();
    source.run("INSERT INTO t VALUES (4, '4')").await;
    source.run("UPDATE t SET n = 'many' WHERE id = 1").await;
    let failure = capture.catch_up().await.unwrap_err();
    assert_says(failure, &["t id = 1, column n: \"many\"", "max_rejects"]);
    assert_eq!(target.rows("SELECT count(*) FROM t").await, ["4"]);

    capture.site.mapping.rules.max_rejects = 3;
    source
        .run("UPDATE t SET n = '200' WHERE id = 2; INSERT INTO t VALUES (5, '500'), (6, '6')")
        .await;
    let live = capture.start();
    live.until("the rejects", async || live.rows().read == 4)
        .await;
    assert_eq!((live.rows().written, live.rows().rejected), (1, 3));
    assert_eq!(
        target.rows("SELECT id FROM t ORDER BY id").await,
        ["3", "4", "6"]
    );
    let page = rejects(&capture.site, &RejectFilter::default())
        .await
        .unwrap();
    let origins = Vec::from_iter(page.items.iter().map(|it| it.origin.as_str()));
    assert_eq!(origins, ["t id = 1", "t id = 2", "t id = 5"]);
    let resent = resend_rejects(&capture.site, &RejectChoice::All, "ann").await;
    assert_says(resent.unwrap_err(), &["reprise recopy mirror"]);
    live.stop().await.unwrap();

    let first = RejectChoice::Numbers(vec![page.items[0].number]);
    let discarded = discard_rejects(&capture.site, &first, "ann");
    assert_eq!(discarded.await.unwrap().0, 1);
    source
        .run("UPDATE t SET n = '7' WHERE id <= 3; DELETE FROM t WHERE id = 5")
        .await;
    let live = capture.start();
    capture.until_equal("t").await;
    source.run("INSERT INTO t VALUES (8, 'bad')").await;
    live.until("one more", async || live.rows().rejected == 1)
        .await;
    copy_again(&capture.site, &[]).await.unwrap();
    live.until("the copy", async || live.rows().rejected == 2)
        .await;
    let counts = rejects(&capture.site, &RejectFilter::default())
        .await
        .unwrap()
        .counts;
    assert_eq!(
        (counts.open, counts.superseded, counts.discarded),
        (1, 3, 1)
    );
    live.stop().await.unwrap();
}

async fn a_change_to_a_row_that_the_target_lost_stops_the_capture(mut capture: Capture) {
    fill(&capture.source, 9).await;
    capture.catch_up().await.unwrap();
    for change in ["UPDATE t SET note = 'changed'", "DELETE FROM t"] {
        capture.target.run("DELETE FROM t WHERE id = 7").await;
        capture.source.run(change).await;
        let failure = capture.catch_up().await.unwrap_err();
        assert_says(failure, &["t id = 7: ", "reprise recopy mirror t"]);
        assert_eq!(capture.target.rows("SELECT count(*) FROM t").await, ["8"]);
        copy_again(&capture.site, &["t".into()]).await.unwrap();
        capture.catch_up().await.unwrap();
        capture.assert_equal("t").await;
    }
}

#[tokio::test]
async fn text_with_a_nul_is_a_reject_in_postgres() {
    let mut capture = Capture::new(Kind::MariaDb, Kind::Postgres, &["t"]).await;
    fill(&capture.source, 1).await;
    capture.catch_up().await.unwrap();
    capture
        .source
        .run(r"INSERT INTO t VALUES (2, 'a\0b')")
        .await;
    let failure = capture.catch_up().await.unwrap_err();
    assert_says(failure, &["t id = 2, column note", "NUL"]);
}

/// `t` has the keys `a` and `b`, and the target's is made by `script`.
async fn into_postgres(script: &str) -> Capture {
    let mut capture = Capture::new(Kind::Postgres, Kind::Postgres, &["t"]).await;
    let rows =
        "CREATE TABLE t (id text PRIMARY KEY, n int); INSERT INTO t VALUES ('a', 1), ('b', 2)";
    capture.source.run(rows).await;
    capture.target.run(script).await;
    capture.site.mapping.rules.max_rejects = 9;
    capture.catch_up().await.unwrap();
    capture
}

const VETO: &str =
    "CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''not today''; END'";

#[tokio::test]
async fn a_reject_leaves_the_row_whose_key_differs_only_in_case() {
    let mut capture =
        into_postgres("CREATE EXTENSION citext; CREATE TABLE t (id citext PRIMARY KEY, n int)")
            .await;
    for change in [
        "INSERT INTO t VALUES ('A', 3)",
        "UPDATE t SET n = 4 WHERE id = 'A'",
        "DELETE FROM t WHERE id = 'A'",
    ] {
        capture.source.run(change).await;
        capture.catch_up().await.unwrap();
        let rows = capture.target.rows("SELECT * FROM t ORDER BY id").await;
        assert_eq!(rows, ["a|1", "b|2"], "{change}");
    }
}

#[tokio::test]
async fn after_a_reject_only_the_delete_of_a_row_that_cannot_be_there_is_passed_over() {
    let table = "CREATE DOMAIN letter AS text CHECK (length(VALUE) = 1);
        CREATE TABLE t (id letter PRIMARY KEY, n int CHECK (n < 100))";
    let mut capture = into_postgres(table).await;
    let (source, target) = (capture.source.clone(), capture.target.clone());
    let guard = format!(
        "{VETO}; CREATE TRIGGER guard BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION veto()"
    );
    target.run(&guard).await;
    for change in [
        "INSERT INTO t VALUES ('long', 3)",
        "DELETE FROM t WHERE n = 3",
    ] {
        source.run(change).await;
        capture.catch_up().await.unwrap();
    }
    for (change, left) in [
        ("DELETE FROM t WHERE id = 'a'", "1"),
        ("UPDATE t SET n = 100", "0"),
    ] {
        target
            .run("ALTER TABLE t ENABLE ALWAYS TRIGGER guard")
            .await;
        source.run(change).await;
        let failure = capture.catch_up().await.unwrap_err();
        assert_says(failure, &["cannot be deleted", "not today"]);
        target.run("ALTER TABLE t DISABLE TRIGGER guard").await;
        capture.catch_up().await.unwrap();
        assert_eq!(target.rows("SELECT count(*) FROM t").await, [left]);
    }
}

#[tokio::test]
async fn a_commit_that_the_target_refuses_is_reported_in_its_words() {
    let mut capture = into_postgres("CREATE TABLE t (id text PRIMARY KEY, n int)").await;
    let guard = format!(
        "{VETO}; CREATE CONSTRAINT TRIGGER guard AFTER INSERT ON t INITIALLY DEFERRED
         FOR EACH ROW EXECUTE FUNCTION veto(); ALTER TABLE t ENABLE ALWAYS TRIGGER guard"
    );
    capture.target.run(&guard).await;
    capture.source.run("INSERT INTO t VALUES ('c', 3)").await;
    let failure = capture.catch_up().await.unwrap_err();
    assert_says(failure, &["At the commit", "not today"]);
    capture.target.run("DROP TRIGGER guard ON t").await;
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
}
