//! Each kind of change leaves the target as it leaves the source.

use std::collections::BTreeSet;

use connectors::Ended;

use crate::capture_rig::*;

between!(every_target:
    keys_that_move_swap_and_chain_end_where_the_source_has_them,
    equal_rows_of_a_keyless_table_are_removed_one_at_a_time,
    a_truncate_removes_only_what_came_before_it,
    a_random_workload_with_crashes_ends_equal,
);
between!(from_postgres:
    large_values_that_an_update_leaves_alone_are_kept,
    readers_never_see_half_of_a_transaction_that_is_written_in_pieces,
);

async fn keys_that_move_swap_and_chain_end_where_the_source_has_them(mut capture: Capture) {
    fill(&capture.source, 300).await;
    capture.catch_up().await.unwrap();
    let chain = String::from_iter(
        (10..=20)
            .rev()
            .map(|id| format!("UPDATE t SET id = {} WHERE id = {id};", id + 1)),
    );
    let script = format!(
        "BEGIN; UPDATE t SET id = -1 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2;
         UPDATE t SET id = 2 WHERE id = -1; DELETE FROM t WHERE id = 21; {chain} COMMIT;
         INSERT INTO t VALUES (10, 'it''s \"new\", {{x}}\t\n'), (1000, 'NULL'), (1001, NULL), (1002, '');
         DELETE FROM t WHERE id = 30; INSERT INTO t VALUES (30, 'again');
         UPDATE t SET id = id + 5000 WHERE id BETWEEN 40 AND 60;
         UPDATE t SET note = concat(note, chr(92), 'é') WHERE id BETWEEN 100 AND 300"
    );
    capture.source.run(&script).await;
    let mut live = capture.start_until_idle();
    assert_eq!(live.end().await.unwrap(), Ended::Done);
    capture.assert_equal("t").await;
    let changes = 4 + 11 + 4 + 2 + 21 + 201;
    assert_eq!((live.rows().read, live.rows().written), (changes, changes));
    assert_eq!(live.status().changes, changes);
}

async fn equal_rows_of_a_keyless_table_are_removed_one_at_a_time(mut capture: Capture) {
    let source = capture.source.clone();
    create_keyless(
        &source,
        "t",
        "n int, word varchar(20), x double precision, doc json",
    )
    .await;
    let rows = r#"(1, 'a', 0.1, '{"a": 1}'), (1, 'A', 0.1, '{"a": 1}'), (NULL, NULL, NULL, NULL)"#;
    let numbers = series(&source, 2000);
    let script = format!(
        "INSERT INTO t VALUES {rows}, {rows}, {rows}; INSERT INTO t (n) SELECT 2 + n % 700 FROM {numbers}"
    );
    source.run(&script).await;
    capture.catch_up().await.unwrap();
    let one = |condition: &str| match source.kind {
        Kind::Postgres => format!("ctid = (SELECT ctid FROM t WHERE {condition} LIMIT 1)"),
        _ => format!("{condition} LIMIT 1"),
    };
    let (upper, null) = (one("ascii(word) = 65"), one("n IS NULL"));
    let script = format!(
        "DELETE FROM t WHERE {upper}; DELETE FROM t WHERE {null}; UPDATE t SET x = 2.5 WHERE {null};
         INSERT INTO t VALUES {rows}; DELETE FROM t WHERE n > 300"
    );
    source.run(&script).await;
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
    source.run(&format!("DELETE FROM t WHERE {upper}")).await;
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
}

async fn a_truncate_removes_only_what_came_before_it(mut capture: Capture) {
    fill(&capture.source, 5).await;
    let other = "CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)";
    capture.source.run(other).await;
    capture.tables().push(captured("u"));
    let live = capture.start();
    live.streaming().await;
    let script = match capture.source.kind {
        Kind::Postgres => {
            "BEGIN; INSERT INTO t VALUES (6, 'a'); TRUNCATE t, u; INSERT INTO t VALUES (2, 'b'); COMMIT"
        }
        _ => "INSERT INTO t VALUES (6, 'a'); TRUNCATE t; TRUNCATE u; INSERT INTO t VALUES (2, 'b')",
    };
    capture.source.run(script).await;
    capture.until_equal("t").await;
    capture.source.run("INSERT INTO u VALUES (7)").await;
    capture.until_equal("u").await;
    assert_eq!(live.stop().await.unwrap(), Ended::Stopped);
    assert_eq!(capture.target.rows("SELECT * FROM t").await, ["2|b"]);
}

async fn large_values_that_an_update_leaves_alone_are_kept(mut capture: Capture) {
    let large = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 3200))";
    *capture.tables() = vec![captured("t"), captured("whole")];
    for table in ["t", "whole"] {
        let script = format!(
            "CREATE TABLE {table} (id int PRIMARY KEY, n int, a text, b text);
             INSERT INTO {table} SELECT id, 0, {large}, {large} FROM generate_series(1, 6) AS id"
        );
        capture.source.run(&script).await;
    }
    capture
        .source
        .run("ALTER TABLE whole REPLICA IDENTITY FULL")
        .await;
    capture.catch_up().await.unwrap();
    for table in ["t", "whole"] {
        let script = format!(
            "UPDATE {table} SET n = 1 WHERE id <= 2;
             INSERT INTO {table} VALUES (7, 0, {large}, {large}); UPDATE {table} SET n = 2 WHERE id = 7;
             UPDATE {table} SET a = NULL WHERE id = 2; UPDATE {table} SET n = 3 WHERE id = 2;
             UPDATE {table} SET b = {large} WHERE id = 3; UPDATE {table} SET id = 30 WHERE id = 3;
             UPDATE {table} SET id = 0 WHERE id = 4; UPDATE {table} SET id = 4 WHERE id = 5;
             UPDATE {table} SET id = 5 WHERE id = 0"
        );
        capture.source.run(&script).await;
    }
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
    capture.assert_equal("whole").await;
}

/// The transaction is several times what a piece holds, and its end changes its first rows.
async fn readers_never_see_half_of_a_transaction_that_is_written_in_pieces(mut capture: Capture) {
    let create = "CREATE TABLE t (id int PRIMARY KEY, n int, note text)";
    capture.source.run(create).await;
    let live = capture.start();
    live.streaming().await;
    let script =
        "BEGIN; INSERT INTO t SELECT n, 0, repeat('x', 1500) FROM generate_series(1, 16000) AS n;
                  UPDATE t SET n = 1 WHERE id <= 10; DELETE FROM t WHERE id = 11; COMMIT";
    capture.source.run(script).await;
    live.until("the transaction", async || {
        let seen = capture.target.rows("SELECT count(*), sum(n) FROM t").await;
        assert!(seen == ["0|NULL"] || seen == ["15999|10"], "{seen:?}");
        seen == ["15999|10"]
    })
    .await;
    live.until("its report", async || live.rows().read == 16_011)
        .await;
    live.stop().await.unwrap();
}

/// Valid statements on `t` and `history`, in transactions of which some roll back.
pub fn workload(random: &mut fastrand::Rng, ids: &mut BTreeSet<u32>, transactions: u32) -> String {
    let mut script = String::new();
    for _ in 0..transactions {
        let before = ids.clone();
        script += "BEGIN;";
        for _ in 0..random.u32(1..8) {
            let (id, other, n) = (random.u32(1..80), random.u32(1..80), random.u32(..5));
            script += &match random.u32(..6) {
                0 | 1 if ids.insert(id) => format!("INSERT INTO t VALUES ({id}, 'new {n}');"),
                2 if ids.remove(&id) => format!("DELETE FROM t WHERE id = {id};"),
                3 if ids.contains(&id) && ids.insert(other) => {
                    ids.remove(&id);
                    format!("UPDATE t SET id = {other} WHERE id = {id};")
                }
                4 if n == 0 => format!("DELETE FROM history WHERE n = {};", id % 5),
                4 => format!("INSERT INTO history VALUES ({n});"),
                _ => format!(
                    "UPDATE t SET note = 'set {other}' WHERE id BETWEEN {id} AND {id} + {n};"
                ),
            };
        }
        script += if random.u32(..10) > 0 {
            "COMMIT;"
        } else {
            *ids = before;
            "ROLLBACK;"
        };
    }
    script + "SELECT 1"
}

/// The writer never pauses, so every copy is taken among its transactions.
async fn a_random_workload_with_crashes_ends_equal(mut capture: Capture) {
    fill(&capture.source, 20_000).await;
    create_keyless(&capture.source, "history", "n int").await;
    capture.tables().push(captured("history"));
    let (source, (stop, stopping)) = (capture.source.clone(), tokio::sync::watch::channel(false));
    let writer = tokio::spawn(async move {
        let (mut random, mut ids) = (fastrand::Rng::with_seed(5), BTreeSet::from_iter(1..80));
        while !*stopping.borrow() {
            source.run(&workload(&mut random, &mut ids, 10)).await;
        }
    });
    let live = capture.start();
    let has_begun = async || {
        live.status()
            .tables
            .first()
            .is_some_and(|it| it.state != model::CopyState::Waiting)
    };
    live.until("the first copy", has_begun).await;
    live.crash().await;
    for _ in 0..3 {
        let live = capture.start();
        live.until("some changes", async || live.status().changes > 200)
            .await;
        live.crash().await;
    }
    stop.send_replace(true);
    writer.await.unwrap();
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
    capture.assert_equal("history").await;
}
