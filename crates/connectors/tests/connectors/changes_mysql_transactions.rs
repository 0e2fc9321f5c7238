//! Just the committed transactions of the binary log arrive, each whole.

use model::FailureClass;
use sqlx::Executor;
use testkit::Flavour;

use crate::changes_mysql_rig::*;

#[tokio::test]
async fn a_compressed_transaction_past_the_limit_stops_the_tail_before_it_is_unpacked() {
    let server = own_server(Flavour::MySql).await;
    let create =
        "CREATE TABLE t (id int, body longblob); INSERT INTO t VALUES (0, repeat('x', 8 << 20))";
    let mut reading = Reading::on(
        &server,
        &format!("{create}; CREATE TABLE u (id int)"),
        &["u"],
    )
    .await;
    let updates = "UPDATE t SET id = id + 1;".repeat(33);
    let script = format!(
        "SET binlog_transaction_compression = 1; INSERT INTO u VALUES (1); BEGIN; {updates} COMMIT"
    );
    reading.source.execute(&script).await;
    assert_fails(
        reading.changes().await,
        FailureClass::Other,
        "unpacks to 528 MiB",
    );
    assert_eq!(reading.inserted.len(), 1);
}

#[tokio::test]
async fn transactions_with_global_ids_arrive_tagged_or_not() {
    let server = own_server(Flavour::MySql).await;
    let mut reading = Reading::on(&server, PLAIN, &["t"]).await;
    let script = "SET GLOBAL gtid_mode = OFF_PERMISSIVE; SET GLOBAL gtid_mode = ON_PERMISSIVE;
        INSERT INTO t VALUES (1, 'a'); SET gtid_next = 'AUTOMATIC:tag'; INSERT INTO t VALUES (2, 'b')";
    assert_eq!(reading.after(script).await, ["0 + 1|a", "0 + 2|b"]);
}

#[tokio::test]
async fn compressed_changes_arrive() {
    for (flavour, on, off) in [
        (
            Flavour::MariaDb,
            "GLOBAL log_bin_compress = 1, GLOBAL log_bin_compress_min_len = 10",
            "GLOBAL log_bin_compress = 0",
        ),
        (
            Flavour::MySql,
            "binlog_transaction_compression = 1",
            "binlog_transaction_compression = 0",
        ),
    ] {
        let server = own_server(flavour).await;
        let mut reading = Reading::on(&server, PLAIN, &["t"]).await;
        let script = format!(
            "SET {on}; INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
             UPDATE t SET note = 'long enough' WHERE id = 2; TRUNCATE TABLE t; SET {off};
             INSERT INTO t VALUES (4, 'd')"
        );
        let expected = [
            "0 + 1|a",
            "0 + 2|b",
            "0 + 3|c",
            "0 2|NULL > 2|long",
            "0 truncate",
            "0 + 4",
        ];
        assert_start(reading.after(&script).await, &expected);
    }
}

#[tokio::test]
async fn what_was_rolled_back_does_not_arrive() {
    for flavour in FLAVOURS {
        // A change that cannot be undone makes the server log those that were.
        let create = format!("{PLAIN}; CREATE TABLE lasting (id int) ENGINE = MyISAM");
        let mut reading = Reading::new(flavour, &create, &["t"]).await;
        let script = "BEGIN; INSERT INTO t VALUES (1, 'a'); SAVEPOINT `One`;
            INSERT INTO t VALUES (2, 'b'); INSERT INTO lasting VALUES (1); ROLLBACK TO one;
            INSERT INTO t VALUES (3, 'c'); COMMIT;
            BEGIN; SAVEPOINT two; INSERT INTO t VALUES (4, 'd'); INSERT INTO lasting VALUES (2);
            ROLLBACK TO two; INSERT INTO t VALUES (5, 'e'); COMMIT;
            BEGIN; INSERT INTO t VALUES (6, 'f'); INSERT INTO lasting VALUES (3);
            CREATE TEMPORARY TABLE passing (id int); ROLLBACK";
        assert_eq!(
            reading.after(script).await,
            ["0 + 1|a", "0 + 3|c", "0 + 5|e"],
            "{flavour:?}"
        );
    }
}

#[tokio::test]
async fn a_rollback_goes_to_the_last_savepoint_of_its_name() {
    for flavour in FLAVOURS {
        let create = format!("{PLAIN}; CREATE TABLE lasting (id int) ENGINE = MyISAM");
        let mut reading = Reading::new(flavour, &create, &["t"]).await;
        let script = "BEGIN; INSERT INTO t VALUES (1, 'a'); SAVEPOINT one;
            INSERT INTO t VALUES (2, 'b'); SAVEPOINT two; INSERT INTO t VALUES (3, 'c');
            SAVEPOINT one; INSERT INTO t VALUES (4, 'd'); INSERT INTO lasting VALUES (1);
            ROLLBACK TO one; COMMIT";
        assert_eq!(
            reading.after(script).await,
            ["0 + 1|a", "0 + 2|b", "0 + 3|c"],
            "{flavour:?}"
        );
    }
}

#[tokio::test]
async fn a_prepared_transaction_arrives_at_its_commit_also_after_a_restart() {
    for flavour in FLAVOURS {
        let server = own_server(flavour).await;
        let mut reading = Reading::on(&server, PLAIN, &["t"]).await;
        let mut sessions = Vec::new();
        for id in [1, 2] {
            let script = format!(
                "XA START 'x{id}'; INSERT INTO t VALUES ({id}, 'xa'); XA END 'x{id}'; XA PREPARE 'x{id}'"
            );
            let mut session = reading.source.connect().await;
            session.execute(sqlx::AssertSqlSafe(script)).await.unwrap();
            sessions.push(session);
        }
        let script = "FLUSH BINARY LOGS; XA START 'y'; INSERT INTO t VALUES (3, 'c'); XA END 'y';
            XA COMMIT 'y' ONE PHASE";
        assert_eq!(reading.after(script).await, ["0 + 3|c"]);
        let too_late = reading.log.begin().await.unwrap();
        sessions[0].execute("XA ROLLBACK 'x1'").await.unwrap();
        sessions[1].execute("XA COMMIT 'x2'").await.unwrap();
        assert_eq!(reading.changes().await.unwrap(), ["0 + 2|xa"]);
        reading.place = too_late;
        assert_start(
            reading.changes().await.unwrap(),
            &["0 copy: an XA transaction"],
        );
    }
}

#[tokio::test]
async fn transactions_that_outgrow_memory_arrive_whole_however_slowly_they_are_taken() {
    for flavour in FLAVOURS {
        let create = "CREATE TABLE t (id serial PRIMARY KEY, body text)";
        let server = own_server(flavour).await;
        let mut reading = Reading::on(&server, create, &["t"]).await;
        let doubling = "INSERT INTO t (body) SELECT body FROM t;".repeat(8);
        let script =
            format!("BEGIN; INSERT INTO t (body) VALUES (repeat('x', 50000)); {doubling} COMMIT");
        reading.source.execute(&script).await;
        reading
            .source
            .execute("INSERT INTO t (body) SELECT body FROM t; SET GLOBAL net_write_timeout = 1")
            .await;
        let mut tail = reading.tail().await;
        reading
            .source
            .execute("SET GLOBAL net_write_timeout = DEFAULT; DO sleep(2.5)")
            .await;
        assert!(tail.is_behind());
        assert_eq!(reading.read(&mut *tail).await.unwrap().len(), 512);
        reading.inserted.truncate(256);
        let first = reading.inserted[0].0;
        assert!(
            reading
                .inserted
                .iter()
                .all(|it| it.0 == first && it.1[1].1.len() == 50000)
        );
    }
}

#[tokio::test]
async fn a_snapshot_has_just_the_transactions_before_its_place() {
    for flavour in FLAVOURS {
        let mut reading = Reading::new(flavour, "CREATE TABLE t (id serial)", &["t"]).await;
        let mut writers = tokio::task::JoinSet::new();
        let (writing, is_wanted) = tokio::sync::watch::channel(());
        for _ in 0..3 {
            let (mut session, is_wanted) = (reading.source.connect().await, is_wanted.clone());
            writers.spawn(async move {
                while is_wanted.has_changed().is_ok() {
                    let script = "BEGIN; INSERT INTO t VALUES (); DO sleep(0.002); COMMIT";
                    session.execute(script).await.unwrap();
                }
            });
        }
        let mut snapshots = Vec::new();
        for _ in 0..3 {
            snapshots.push(reading.snapshot(0).await);
        }
        drop(writing);
        writers.join_all().await;
        reading.changes().await.unwrap();
        assert!(!snapshots[2].2.is_empty());
        for (place, _, rows) in snapshots {
            let before = reading.inserted.iter().filter(|it| it.0 < place.order);
            let logged = std::collections::BTreeSet::from_iter(before.map(|it| line(&it.1)));
            assert_eq!(logged, rows.iter().map(line).collect(), "{flavour:?}");
        }
    }
}
