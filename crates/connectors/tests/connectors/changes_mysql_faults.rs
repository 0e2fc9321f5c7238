//! A source that stops, or whose binary log has a gap or is damaged.

use std::path::PathBuf;

use model::FailureClass::{AgentConnection, AgentProcess, Other, ReadAudit};
use sqlx::Executor;
use testkit::{Flavour, MySqlDatabase, Proxy, eventually};

use crate::changes_mysql_rig::*;

const LOST: &str = "Log position lost, new snapshot needed";
const RESET: &str = "/*M! RESET MASTER */ /*!80200 RESET BINARY LOGS AND GTIDS */";
const NO_END: u64 = u64::MAX;

impl Reading {
    /// The file that holds its place, and the offset.
    async fn file(&self) -> (PathBuf, usize) {
        let folder = self.source.column("SELECT @@datadir").await.remove(0);
        let spelled = self.log.spell(&self.place);
        let (name, offset) = spelled.split_once(':').unwrap();
        (PathBuf::from(folder).join(name), offset.parse().unwrap())
    }

    async fn assert_lost(&mut self, why: &str) {
        assert_fails(self.log.attach(&self.place).await, Other, why);
        assert_fails(self.changes().await, Other, LOST);
    }
}

pub async fn reset(source: &MySqlDatabase) {
    // MariaDB refuses while a reader that has gone is not yet noticed.
    let reset = async || source.connect().await.execute(RESET).await.ok();
    testkit::eventually("the reset", reset).await;
}

#[tokio::test]
async fn a_purged_or_reset_log_is_a_lost_position() {
    for flavour in FLAVOURS {
        let server = own_server(flavour).await;
        let mut reading = Reading::on(&server, PLAIN, &["t"]).await;
        let script = "INSERT INTO t VALUES (1, 'a'); FLUSH BINARY LOGS; FLUSH BINARY LOGS";
        reading.source.execute(script).await;
        let (old, lag) = (
            reading.place.clone(),
            reading.log.gauge(&reading.place).await,
        );
        assert!(
            lag.unwrap()
                .is_some_and(|it| (400..4000).contains(&it.held_bytes))
        );
        assert_eq!(reading.changes().await.unwrap(), ["0 + 1|a"]);
        let (file, _) = reading.file().await;
        let purge = format!(
            "PURGE BINARY LOGS TO '{}'",
            file.file_name().unwrap().display()
        );
        testkit::eventually("the purge", async || {
            reading.source.execute(&purge).await;
            Some(()).filter(|()| {
                std::fs::read_to_string(file.with_extension("index"))
                    .unwrap()
                    .lines()
                    .count()
                    == 1
            })
        })
        .await;
        assert_eq!(
            reading.after("INSERT INTO t VALUES (2, 'b')").await,
            ["0 + 2|b"]
        );
        let newer = std::mem::replace(&mut reading.place, old);
        reading.assert_lost("was purged").await;

        reading.place = newer;
        reset(&reading.source).await;
        reading.assert_lost("was reset").await;

        // The same events again end at the same offset of a file of the same name.
        reading.place = reading.log.begin().await.unwrap();
        reading.after("INSERT INTO t VALUES (3, 'c')").await;
        reset(&reading.source).await;
        reading
            .source
            .execute("INSERT INTO t VALUES (4, 'd'); INSERT INTO t VALUES (5, 'e')")
            .await;
        reading.assert_lost("is another file than it was").await;

        reading.place = reading.log.begin().await.unwrap();
        reading.place.order += 1000;
        reading.assert_lost("past the end").await;
        reading.log = log_of(
            at(&MySqlDatabase::create(Flavour::MariaDb).await.url()),
            &["t"],
        );
        reading
            .assert_lost("not the server that was captured")
            .await;
    }
}

#[tokio::test]
async fn a_reset_under_a_running_tail_is_noticed() {
    for flavour in FLAVOURS {
        let server = own_server(flavour).await;
        let mut reading = Reading::on(&server, PLAIN, &["t"]).await;
        let mut tail = reading.tail().await;
        // Some releases of MariaDB refuse it instead.
        if let Err(refusal) = reading.source.connect().await.execute(RESET).await {
            assert!(refusal.to_string().contains("in use"), "{refusal}");
            continue;
        }
        reading
            .source
            .execute("INSERT INTO t VALUES (1, 'a')")
            .await;
        assert!(reading.read_to(NO_END, &mut *tail).await.is_err());
        reading.assert_lost("was reset").await;
    }
}

#[tokio::test]
async fn a_killed_source_fails_by_class_and_is_followed_again_without_its_torn_transaction() {
    for flavour in FLAVOURS {
        let server = own_server(flavour).await;
        let mut reading = Reading::on(&server, PLAIN, &["t"]).await;
        let mut tail = reading.tail().await;
        server.stop();
        assert_fails(
            reading.read_to(NO_END, &mut *tail).await,
            AgentProcess,
            "dropped",
        );
        let mut later = log_of(at(&reading.source.url()), &["t"]);
        assert_fails(
            later.attach(&reading.place).await,
            AgentConnection,
            "cannot be reached",
        );
        server.resume();
        reading.log = later;
        assert_eq!(
            reading.after("INSERT INTO t VALUES (1, 'a')").await,
            ["0 + 1|a"]
        );
        // MySQL takes a torn transaction out of its log by itself.
        if flavour == Flavour::MySql {
            continue;
        }
        // Without its last event, and then with half of that.
        for (id, cut_bytes) in [(2, 31), (4, 5)] {
            let (file, _) = reading.file().await;
            reading
                .source
                .execute(&format!("INSERT INTO t VALUES ({id}, 'torn')"))
                .await;
            server.stop();
            let bytes = std::fs::read(&file).unwrap();
            let is_commit = |at: &usize| bytes[at + 4] == 16 && bytes[at + 9..at + 11] == [31, 0];
            let commit = (0..=bytes.len() - 31).rfind(is_commit).unwrap();
            std::fs::write(&file, &bytes[..commit + 31 - cut_bytes]).unwrap();
            server.resume();
            reading.log = log_of(at(&reading.source.url()), &["t"]);
            let lines = reading
                .after(&format!("INSERT INTO t VALUES ({}, 'b')", id + 1))
                .await;
            assert_start(
                lines,
                &[
                    "0 copy: a crash of the source",
                    &format!("0 + {}|b", id + 1),
                ],
            );
        }
    }
}

#[tokio::test]
async fn a_damaged_or_unknown_event_stops_the_tail_before_it() {
    for flavour in FLAVOURS {
        let server = own_server(flavour).await;
        for (checksum, class, part) in [
            ("NONE", Other, "an event of the unknown type 99"),
            ("CRC32", ReadAudit, "fails its checksum"),
        ] {
            let setup = format!("{PLAIN}; SET GLOBAL binlog_checksum = {checksum}");
            let mut reading = Reading::on(&server, &setup, &["t"]).await;
            let before = reading.place.clone();
            assert_eq!(
                reading.after("INSERT INTO t VALUES (1, 'a')").await,
                ["0 + 1|a"]
            );
            let (file, offset) = reading.file().await;
            reading
                .source
                .execute("INSERT INTO t VALUES (2, 'b'); FLUSH BINARY LOGS")
                .await;
            let mut bytes = std::fs::read(&file).unwrap();
            bytes[offset + 4] = 99;
            std::fs::write(&file, bytes).unwrap();
            reading.place = before;
            assert_fails(reading.changes().await, class, part);
            assert_eq!(
                (reading.inserted.len(), reading.file().await.1),
                (1, offset)
            );
        }
    }
}

#[tokio::test]
async fn an_incident_asks_for_a_new_copy() {
    let server = own_server(Flavour::MariaDb).await;
    let create = format!("{PLAIN}; CREATE TABLE lasting (body text) ENGINE = MyISAM");
    let mut reading = Reading::on(&server, &create, &["t"]).await;
    let limit = |bytes| format!("SET GLOBAL max_binlog_stmt_cache_size = {bytes}");
    reading.source.execute(&limit(4096)).await;
    let mut session = reading.source.connect().await;
    let unlogged = session
        .execute("INSERT INTO lasting VALUES (repeat('x', 60000))")
        .await;
    let lines = reading.after(&limit(1_u64 << 40)).await;
    assert!(unlogged.is_err());
    assert_start(lines, &["0 copy: the source logged an incident"]);
}

#[tokio::test]
async fn a_second_reader_of_a_capture_ends_the_first_and_no_other_captures() {
    for flavour in FLAVOURS {
        let mut reading = Reading::new(flavour, PLAIN, &["t"]).await;
        let mut other = log_of(at(&reading.source.url()), &["t"]);
        let place = reading.place.clone();
        let (mut first, mut others) = (reading.tail().await, other.tail(&place).await.unwrap());
        reading.log.attach(&place).await.unwrap();
        assert_fails(reading.read_to(NO_END, &mut *first).await, AgentProcess, "");
        reading
            .source
            .execute("INSERT INTO t VALUES (1, 'a')")
            .await;
        assert_eq!(reading.read(&mut *others).await.unwrap(), ["0 + 1|a"]);
    }
}

#[tokio::test]
async fn a_reader_that_has_stopped_reading_does_not_keep_out_the_next() {
    // Together they are more than a tail and its sockets hold.
    const ROWS: usize = 100;
    let server = own_server(Flavour::MariaDb).await;
    let create = "CREATE TABLE t (id int PRIMARY KEY, body longtext)";
    let mut reading = Reading::on(&server, create, &["t"]).await;
    let _frozen = reading.tail().await;
    for id in 0..ROWS {
        let insert = format!("INSERT INTO t VALUES ({id}, repeat('x', 600000))");
        reading.source.execute(&insert).await;
    }
    // Later tests of this server then begin in a small file.
    reading.source.execute("FLUSH BINARY LOGS").await;
    let blocked = "SELECT state FROM information_schema.processlist
        WHERE command = 'Binlog Dump' AND state = 'Writing to net'";
    eventually("the server to wait for the reader", async || {
        reading.source.column(blocked).await.pop()
    })
    .await;

    reading.log.attach(&reading.place).await.unwrap();
    let inserted = reading.changes().await.unwrap();
    assert_eq!(inserted.len(), ROWS);
}

#[tokio::test]
async fn a_silent_source_fails_and_an_idle_one_does_not() {
    let mut reading = Reading::new(Flavour::MariaDb, PLAIN, &["t"]).await;
    let (proxy, place) = (Proxy::to(reading.source.port()), reading.place.clone());
    let mut far = log_of(at(&reading.source.url_via(proxy.port())), &["t"]);
    let (mut silent, mut idle) = (far.tail(&place).await.unwrap(), reading.tail().await);
    proxy.hold_replies();
    assert_fails(
        reading.read_to(NO_END, &mut *silent).await,
        AgentProcess,
        "nothing came",
    );
    reading.place = place;
    reading
        .source
        .execute("INSERT INTO t VALUES (1, 'a')")
        .await;
    assert_eq!(reading.read(&mut *idle).await.unwrap(), ["0 + 1|a"]);
}

#[tokio::test]
async fn an_open_transaction_puts_off_a_mysql_snapshot_and_holds_no_writer_for_long() {
    let mut reading = Reading::new(Flavour::MySql, PLAIN, &["t"]).await;
    let mut holder = reading.source.connect().await;
    holder
        .execute("BEGIN; INSERT INTO t VALUES (0, 'open')")
        .await
        .unwrap();
    let writing = async {
        for id in 1.. {
            let insert = format!(
                "SET lock_wait_timeout = 5; INSERT INTO t VALUES ({id}, 'a'); DO sleep(0.1)"
            );
            reading.source.execute(&insert).await;
        }
    };
    tokio::select! {
        snapshot = reading.log.snapshot(0) => assert_fails(snapshot, ReadAudit, "still open"),
        () = writing => {}
    }
    holder.execute("COMMIT").await.unwrap();
    assert_eq!(line(&reading.snapshot(0).await.2[0]), "0|open");
}
