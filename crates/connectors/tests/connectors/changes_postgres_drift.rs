//! What happens to a PostgreSQL table without a trace in the log.

use connectors::changes::log::Drift;

use crate::postgres_log_rig::{Source, assert_each_has};

const PLAIN: &str = "CREATE TYPE mood AS ENUM ('calm');
    CREATE TABLE t (id int PRIMARY KEY, note varchar(9), how mood); INSERT INTO t VALUES (1, 'a', 'calm')";
const PARTITIONED: &str = "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id);
    CREATE TABLE one PARTITION OF t FOR VALUES IN (1); CREATE TABLE two PARTITION OF t FOR VALUES IN (2);
    INSERT INTO t VALUES (1), (2)";

/// Each case is a statement and the start of its drift, and begins from the table as it then is.
async fn assert_drifts(script: &str, cases: &[(&str, &str)]) -> Source {
    let source = Source::new(script, &["t"]).await;
    let mut reading = source.begin().await;
    for (statement, expected) in cases {
        reading.log.attach(&reading.place).await.unwrap();
        let stamp = reading.log.table(0).await.unwrap().unwrap().stamp;
        assert_eq!(reading.drift(&stamp).await, Drift::None);
        source.run(statement).await;
        let drift = reading.drift(&stamp).await;
        let shown = format!("{drift:?}").replace("(\"", ": ");
        assert!(shown.starts_with(expected), "{statement}: {shown}");
        if let Drift::Followed(stamp) = drift {
            assert_eq!(reading.drift(&stamp).await, Drift::None);
        }
    }
    source
}

#[tokio::test]
async fn what_leaves_the_rows_as_the_log_has_them_costs_no_copy() {
    let cases = [
        ("VACUUM ANALYZE t", "None"),
        (
            "CREATE INDEX ON t (note); GRANT SELECT ON t TO PUBLIC",
            "None",
        ),
        ("ALTER TABLE t REPLICA IDENTITY FULL", "None"),
        ("VACUUM FULL t", "Followed"),
        ("CLUSTER t USING t_pkey", "Followed"),
        ("ALTER TABLE t ADD extra int", "Followed"),
        ("ALTER TABLE t ALTER extra SET DEFAULT 1", "Followed"),
        ("ALTER TABLE t ALTER note TYPE varchar(20)", "Followed"),
        ("ALTER TYPE mood ADD VALUE 'glad'", "Followed"),
        ("TRUNCATE t", "Followed"),
    ];
    assert_drifts(PLAIN, &cases).await;
}

#[tokio::test]
async fn what_changes_rows_behind_the_log_needs_a_copy() {
    let cases = [
        (
            "ALTER TABLE t ADD a int DEFAULT 1; ALTER TABLE t ALTER a DROP DEFAULT",
            "NeedsCopy: its column a was added with",
        ),
        ("ALTER TABLE t ADD b serial", "NeedsCopy: its column"),
        (
            "ALTER TABLE t ALTER b TYPE int USING b + 1",
            "NeedsCopy: its column b was altered",
        ),
        (
            "ALTER TABLE t ALTER b TYPE int8",
            "NeedsCopy: its column b has another type",
        ),
        (
            "ALTER TABLE t DROP note, ADD note varchar(9)",
            "NeedsCopy: its column note was replaced",
        ),
        (
            "ALTER TYPE mood RENAME VALUE 'calm' TO 'still'",
            "NeedsCopy: its column how has an enum",
        ),
        (
            "ALTER PUBLICATION $NAME DROP TABLE t",
            "NeedsCopy: the publication",
        ),
        (
            "ALTER PUBLICATION $NAME DROP TABLE t; ALTER PUBLICATION $NAME ADD TABLE t",
            "NeedsCopy: the publication",
        ),
        (
            "ALTER PUBLICATION $NAME SET (publish = 'insert')",
            "NeedsCopy: the publication",
        ),
        (
            "ALTER TABLE t RENAME TO old; CREATE TABLE t (LIKE old INCLUDING ALL)",
            "NeedsCopy: another table",
        ),
        ("SELECT", "None"),
    ];
    let source = assert_drifts(PLAIN, &cases).await;
    assert_eq!(
        source
            .count("pg_publication WHERE pubupdate AND pubdelete")
            .await,
        1
    );
    let published = source
        .database
        .column::<String>("SELECT tablename::text FROM pg_publication_tables");
    assert_eq!(published.await, ["t"]);
}

#[tokio::test]
async fn what_a_person_must_decide_is_named() {
    let cases = [
        (
            "ALTER TABLE t RENAME note TO remark",
            "Unfollowable: its column note was renamed to remark",
        ),
        (
            "ALTER TABLE t DROP how",
            "Unfollowable: its column how was dropped",
        ),
        (
            "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (remark)",
            "Unfollowable: its key changed from (id) to (remark)",
        ),
        (
            "ALTER TABLE t RENAME TO other",
            "Unfollowable: it was dropped or renamed",
        ),
    ];
    assert_drifts(PLAIN, &cases).await;
    let generated = "ALTER TABLE t ADD twice int GENERATED ALWAYS AS (2 * id) STORED";
    assert_drifts(
        PLAIN,
        &[(generated, "Unfollowable: its column twice is generated")],
    )
    .await;
}

#[tokio::test]
async fn a_table_that_loses_its_key_can_be_updated_again_once_that_is_seen() {
    let cases = [(
        "ALTER TABLE t DROP CONSTRAINT t_pkey",
        "Unfollowable: t no longer has",
    )];
    let source = assert_drifts(PLAIN, &cases).await;
    source.run("UPDATE t SET note = 'b'").await;
}

#[tokio::test]
async fn only_partitions_whose_rows_come_or_go_unlogged_need_a_copy() {
    let cases = [
        (
            "CREATE TABLE three PARTITION OF t FOR VALUES IN (3); INSERT INTO t VALUES (3)",
            "Followed",
        ),
        (
            "ALTER TABLE t ADD a int DEFAULT 1",
            "NeedsCopy: its column a was added with",
        ),
        (
            "TRUNCATE one; INSERT INTO t VALUES (1)",
            "NeedsCopy: its partition one may have been truncated",
        ),
        (
            "CREATE TABLE four (LIKE t); INSERT INTO four VALUES (4); ALTER TABLE t ATTACH PARTITION four FOR VALUES IN (4)",
            "NeedsCopy: its partition four was attached",
        ),
        (
            "ALTER TABLE t DETACH PARTITION four; ALTER TABLE t ATTACH PARTITION four DEFAULT",
            "NeedsCopy: its partition four was attached",
        ),
        (
            "ALTER TABLE t DETACH PARTITION two",
            "NeedsCopy: a partition was detached",
        ),
        (
            "ALTER TABLE one REPLICA IDENTITY NOTHING",
            "Unfollowable: one no longer has",
        ),
    ];
    assert_drifts(PARTITIONED, &cases).await;
    // The new slot has waited for every transaction that is older than the rows.
    assert_drifts(PARTITIONED, &[("VACUUM FULL t", "Followed")]).await;
}

#[tokio::test]
async fn a_partition_that_comes_and_goes_between_two_looks_is_found_in_the_log() {
    let source = Source::new(PARTITIONED, &["t"]).await;
    let mut reading = source.begin().await;
    let add = |id| {
        format!(
            "CREATE TABLE p{id} PARTITION OF t FOR VALUES IN ({id}); INSERT INTO t VALUES ({id})"
        )
    };
    source.run(&format!("{}; DROP TABLE p3", add(3))).await;
    let mut tail = reading.tail().await;
    source.run(&add(4)).await;
    let given = reading.read_on(&mut *tail).await.unwrap();
    assert_each_has(
        &given.changes,
        &[
            "a partition was detached or dropped",
            "insert 0: 3",
            "insert 0: 4",
        ],
    );
}
