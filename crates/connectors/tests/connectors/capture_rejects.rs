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
