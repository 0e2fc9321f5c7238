//! Target tables that somebody empties, or drops and makes anew.

use connectors::copy_again;

use crate::capture_rig::*;

between!(every_target:
    an_emptied_table_is_copied_again_wherever_its_rows_came_from,
    a_table_that_was_made_anew_is_filled_and_never_dropped,
    rows_of_a_table_that_was_made_anew_are_replaced_only_on_request,
);

const THEIRS: &str =
    "DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, note varchar(200), own int DEFAULT 7)";

async fn an_emptied_table_is_copied_again_wherever_its_rows_came_from(mut capture: Capture) {
    let source = capture.source.clone();
    create_keyless(&source, "t", "note varchar(9)").await;
    capture.catch_up().await.unwrap();
    let live = capture.start();
    live.streaming().await;
    assert!(!live.notes().concat().contains("copied again"));
    source.run("INSERT INTO t VALUES ('streamed')").await;
    capture.until_equal("t").await;
    live.crash().await;
    for _ in ["from the log", "from a copy"] {
        capture.target.run("DELETE FROM t").await;
        source.run("INSERT INTO t VALUES ('later')").await;
        capture.catch_up().await.unwrap();
        capture.assert_equal("t").await;
    }
}

async fn a_table_that_was_made_anew_is_filled_and_never_dropped(mut capture: Capture) {
    let (source, target) = (capture.source.clone(), capture.target.clone());
    fill(&source, 3).await;
    capture.catch_up().await.unwrap();
    target.run(THEIRS).await;
    capture.catch_up().await.unwrap();
    assert_eq!(target.rows("SELECT sum(own) FROM t").await, ["21"]);

    let rekey = match source.kind {
        Kind::Postgres => "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, note)",
        _ => "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, note)",
    };
    source.run(rekey).await;
    copy_again(&capture.site, &[]).await.unwrap();
    capture.catch_up().await.unwrap();
    assert_eq!(target.rows("SELECT sum(own) FROM t").await, ["21"]);
}

async fn rows_of_a_table_that_was_made_anew_are_replaced_only_on_request(mut capture: Capture) {
    let target = capture.target.clone();
    fill(&capture.source, 3).await;
    capture.catch_up().await.unwrap();
    target.run(THEIRS).await;
    target.run("INSERT INTO t (id) VALUES (9)").await;
    let failure = capture.catch_up().await.unwrap_err();
    assert_says(failure, &["t is not the one", "reprise recopy mirror t"]);
    assert_eq!(target.rows("SELECT id FROM t").await, ["9"]);
    copy_again(&capture.site, &[]).await.unwrap();
    capture.catch_up().await.unwrap();
    assert_eq!(
        target.rows("SELECT sum(id), sum(own) FROM t").await,
        ["6|21"]
    );
}

#[tokio::test]
async fn tables_that_were_restored_together_with_their_records_need_no_copy() {
    let mut capture = Capture::new(Kind::Postgres, Kind::Postgres, &["t"]).await;
    fill(&capture.source, 3).await;
    capture.catch_up().await.unwrap();
    for table in ["t", "reprise_capture_tables"] {
        let restore = format!(
            "CREATE TABLE restored (LIKE {table} INCLUDING ALL); INSERT INTO restored TABLE {table};
             DROP TABLE {table}; ALTER TABLE restored RENAME TO {table}"
        );
        capture.target.run(&restore).await;
    }
    let live = capture.start();
    live.streaming().await;
    assert_eq!(live.rows().read, 0);
    capture.target.run(THEIRS).await;
    let is_copied = async || live.rows().read == 3;
    live.until("a new copy", is_copied).await;
    live.stop().await.unwrap();
}
