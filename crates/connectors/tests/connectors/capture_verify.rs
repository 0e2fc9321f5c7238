//! Comparisons of a target with its source.

use std::collections::BTreeSet;

use connectors::verify;
use model::TableComparison;

use crate::capture_changes::workload;
use crate::capture_rig::*;

between!(every_target:
    planted_differences_are_listed_by_key,
    a_capture_that_is_being_written_to_verifies,
    every_type_arrives_by_copy_and_by_log_and_verifies,
);

fn listed(comparison: &TableComparison) -> Vec<String> {
    let differences = comparison.differences.iter();
    differences
        .map(|it| format!("{} {}", it.kind, it.key))
        .collect()
}

async fn planted_differences_are_listed_by_key(mut capture: Capture) {
    fill(&capture.source, 3000).await;
    create_keyless(&capture.source, "u", "n int").await;
    capture
        .source
        .run("INSERT INTO u VALUES (1), (1), (NULL)")
        .await;
    capture.tables().push(captured("u"));
    let early = verify(&capture.site).await.unwrap();
    assert_says(early[0].problem.as_ref().unwrap(), &["not copied"]);
    let live = capture.start();
    live.streaming().await;
    let damage = "DELETE FROM t WHERE id = 7; UPDATE t SET note = 'NOTE 80' WHERE id = 80;
        INSERT INTO t VALUES (9000, 'extra'); INSERT INTO u VALUES (1), (1); DELETE FROM u WHERE n IS NULL";
    capture.target.run(damage).await;
    let [t, u] = &verify(&capture.site).await.unwrap()[..] else {
        panic!("there are two tables");
    };
    assert_eq!(
        listed(t),
        ["missing id = 7", "changed id = 80", "extra id = 9000"]
    );
    assert_eq!(
        (t.source_rows, t.target_rows, t.differing_rows),
        (3000, 3000, 3)
    );
    assert_ne!(t.source_checksum, t.target_checksum);
    assert_eq!(listed(u), ["extra n = 1", "missing n = NULL"]);
    assert_eq!(
        (&t.problem, &u.problem, u.differing_rows),
        (&None, &None, 3)
    );
    live.stop().await.unwrap();

    capture.source.run("DELETE FROM t WHERE id = 1").await;
    let stopped = verify(&capture.site).await.unwrap().remove(0);
    assert_eq!(stopped.differing_rows, 4);
    assert_says(stopped.problem.unwrap(), &["not running"]);
}

async fn a_capture_that_is_being_written_to_verifies(mut capture: Capture) {
    fill(&capture.source, 79).await;
    create_keyless(&capture.source, "history", "n int").await;
    capture.tables().push(captured("history"));
    let live = capture.start();
    live.streaming().await;
    let (mut random, mut ids) = (fastrand::Rng::with_seed(9), BTreeSet::from_iter(1..80));
    let is_verified = std::cell::Cell::new(false);
    let writing = async {
        while !is_verified.get() {
            capture
                .source
                .run(&workload(&mut random, &mut ids, 10))
                .await;
        }
    };
    let verifying = async {
        live.until("some changes", async || live.rows().read > 200)
            .await;
        let both = tokio::join!(verify(&capture.site), verify(&capture.site));
        for comparison in [both.0.unwrap(), both.1.unwrap()].concat() {
            assert!(comparison.is_equal(), "{comparison:?}");
            assert_eq!(comparison.source_checksum, comparison.target_checksum);
        }
        is_verified.set(true);
    };
    tokio::join!(writing, verifying);
    capture.until_equal("t").await;
    live.stop().await.unwrap();
}

/// With no key, each value must also find its row again.
async fn every_type_arrives_by_copy_and_by_log_and_verifies(mut capture: Capture) {
    let source = capture.source.clone();
    let (columns, values) = match source.kind {
        Kind::Postgres => (
            "a boolean, b numeric(10,2), c numeric, d real, e double precision, f char(5), g bytea, h date,
             i time, j timestamp, k timestamptz, l jsonb, m uuid, o int[], p interval, q bit(3), r inet",
            r#"true, 1.5, 100.10, 0.1, 1e300, 'ab', '\x00ff5c', '2026-01-15', '10:00:00.25', '2026-01-15 10:00:00',
             '2026-01-15 10:00:00.5+05:30', '{"b": 1, "a": "x\"y"}', gen_random_uuid(), '{1,NULL}', '1 day 2s',
             B'101', '10.0.0.1'"#,
        ),
        _ => (
            "a tinyint(1), b decimal(10,2), c bigint unsigned, d float, e double, f char(5), g blob, h date,
             i time(2), j datetime, k timestamp(3) NULL, l json, m enum('x','y'), o set('p','q'), p year,
             q bit(3), r binary(2), s text CHARACTER SET latin1",
            r#"5, 1.5, 18446744073709551615, 0.1, 1e300, 'ab', x'00ff5c', '2026-01-15', '-100:00:00.25',
             '2026-01-15 10:00:00', '2026-01-15 10:00:00.5', '{"b": 1}', 'y', 'p,q', 2026, 5, x'0100', 'é'"#,
        ),
    };
    source
        .run(&format!(
            "CREATE TABLE t (id int PRIMARY KEY, n int, {columns})"
        ))
        .await;
    create_keyless(&source, "u", &format!("id int, n int, {columns}")).await;
    capture.tables().push(captured("u"));
    let on_both = async |script: String| {
        for table in ["t", "u"] {
            source.run(&script.replace("TABLE", table)).await;
        }
    };
    on_both(format!(
        "INSERT INTO TABLE VALUES (1, 0, {values}), (2, 0, {values})"
    ))
    .await;
    capture.catch_up().await.unwrap();
    let numbers = series(&source, 150);
    on_both(format!(
        "INSERT INTO TABLE SELECT n + 2, 0, {values} FROM {numbers}; INSERT INTO TABLE (id) VALUES (0)"
    ))
    .await;
    capture.catch_up().await.unwrap();
    on_both("UPDATE TABLE SET n = 1 WHERE id < 6; DELETE FROM TABLE WHERE id IN (2, 9)".into())
        .await;
    capture.catch_up().await.unwrap();
    for comparison in verify(&capture.site).await.unwrap() {
        assert!(comparison.is_equal(), "{comparison:?}");
        assert_eq!(comparison.target_rows, 151);
    }
    if source.kind == capture.target.kind {
        capture.assert_equal("t").await;
        capture.assert_equal("u").await;
    }
}
