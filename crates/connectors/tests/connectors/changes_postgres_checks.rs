//! What a PostgreSQL source must have, and the ways of logging in to its log.

use model::{FailureClass, Secret, TlsMode, TlsOptions};
use testkit::{Authority, Postgres, eventually};

use crate::capture_rig::captured;
use crate::postgres_log_rig::{KEYED, Source, assert_each_has, assert_failed};

const PASSWORD: &str = "a!@:/#%? b";

/// Puts rules before the cluster's own, and restarts it.
fn admit(server: &Postgres, rules: &str) {
    server.stop();
    server.shell(&format!(
        "echo '{rules}' | cat - data/pg_hba.conf >rules; mv rules data/pg_hba.conf"
    ));
    server.resume();
}

async fn assert_streams(source: &Source) {
    let mut reading = source.begin().await;
    source
        .run("TRUNCATE t; INSERT INTO t VALUES (1, 'a')")
        .await;
    assert_eq!(reading.changes().await, ["truncate 0", "insert 0: 1|a"]);
    assert_eq!(reading.copy(0).await.rows, ["1|a"]);
    reading.log.remove().await.unwrap();
    assert_eq!(source.count("pg_publication").await, 0);
    assert_eq!(reading.log.held_bytes().await.unwrap(), None);
}

#[tokio::test]
async fn each_table_that_cannot_be_captured_is_named_before_anything_is_created() {
    let script = "CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) STORED);
        CREATE TABLE keyless (n int); CREATE TABLE late (id int PRIMARY KEY DEFERRABLE);
        CREATE UNLOGGED TABLE quick (id int PRIMARY KEY); CREATE VIEW seen AS SELECT 1;
        CREATE TABLE cut (n int) PARTITION BY LIST (n); CREATE TABLE piece PARTITION OF cut DEFAULT;
        CREATE TABLE root (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE leaf PARTITION OF root DEFAULT";
    let tables = [
        "t",
        "keyless",
        "late",
        "quick",
        "seen",
        "public.absent",
        "cut",
        "root",
        "leaf",
    ];
    let mut source = Source::new(script, &tables).await;
    source.subscription.tables[0].exclude = vec!["id".into(), "typo".into()];
    let expected = [
        "The column id is in the key of t",
        "no column typo",
        "The column twice of t is generated",
        "ALTER TABLE keyless REPLICA IDENTITY FULL;",
        "ALTER TABLE late REPLICA IDENTITY FULL;",
        "ALTER TABLE quick SET LOGGED;",
        "seen is not a table",
        "no table public.absent",
        "ALTER TABLE piece REPLICA IDENTITY FULL;",
        "risk: The table cut has partitions and no primary key",
        "The rows of leaf are rows of root",
    ];
    assert_each_has(&source.lacks().await, &expected);
    assert!(source.open().begin().await.is_err());
    assert_eq!(source.count("pg_publication").await, 0);
    assert_eq!(
        source
            .count("pg_replication_slots WHERE slot_name = '$NAME'")
            .await,
        0
    );
}

#[tokio::test]
async fn a_keyless_table_that_is_added_later_can_still_be_updated() {
    let script = format!("{KEYED}; CREATE TABLE keyless AS SELECT 1 AS n");
    let mut source = Source::new(&script, &["t"]).await;
    let reading = source.begin().await;
    source.subscription.tables.push(captured("keyless"));
    let failure = source.open().attach(&reading.place).await.unwrap_err();
    assert_failed(
        &failure,
        FailureClass::Other,
        "ALTER TABLE keyless REPLICA IDENTITY FULL",
    );
    source.run("UPDATE keyless SET n = 2").await;
}

#[tokio::test]
async fn no_statement_that_is_named_takes_a_table_from_an_ordinary_owner() {
    let script = format!("{KEYED}; CREATE ROLE shop_owner; ALTER TABLE t OWNER TO shop_owner");
    let mut source = Source::new(&script, &["t"]).await;
    let url = source.database.create_user("outsider", "secret").await;
    source.subscription.database.url = url;
    source.run("ALTER ROLE outsider REPLICATION").await;
    assert_each_has(&source.lacks().await, &["GRANT shop_owner TO outsider;"]);
    source.run("GRANT shop_owner TO outsider").await;
    assert_streams(&source).await;
}

#[tokio::test]
async fn the_statements_that_are_named_give_a_role_all_that_it_needs() {
    let script = "CREATE SCHEMA shop; CREATE TABLE shop.t (id int PRIMARY KEY, note text);
        ALTER TABLE shop.t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        INSERT INTO shop.t VALUES (1, 'a')";
    let mut source = Source::new(script, &["shop.t"]).await;
    source
        .run(&format!("SET password_encryption = 'scram-sha-256'; CREATE USER \"Bare one\" PASSWORD '{PASSWORD}'"))
        .await;
    let database = &mut source.subscription.database;
    database.url = database.url.replace("postgres@", "Bare%20one@");
    database.password = Some(Secret::new(PASSWORD));
    let expected = [
        "ALTER ROLE \"Bare one\" REPLICATION;",
        "GRANT CREATE ON DATABASE",
        "GRANT USAGE ON SCHEMA",
        "GRANT SELECT ON",
        "OWNER TO",
        "BYPASSRLS;",
    ];
    assert_each_has(&source.lacks().await, &expected);
    for lack in source.open().check().await.unwrap() {
        source.run(&lack.fix.unwrap()).await;
    }
    let mut reading = source.begin().await;
    source
        .run("DELETE FROM shop.t; INSERT INTO shop.t VALUES (2, 'b')")
        .await;
    assert_eq!(
        reading.changes().await,
        ["delete 0: 1|NULL", "insert 0: 2|b"]
    );
    assert_eq!(reading.copy(0).await.rows, ["2|b"]);

    source.run("ALTER ROLE \"Bare one\" NOBYPASSRLS").await;
    let failure = source.open().snapshot(0).await.err().unwrap();
    assert_failed(&failure, FailureClass::Other, "row security");
    source.subscription.database.password = Some(Secret::new("wrong"));
    let failure = source.open().check().await.unwrap_err();
    assert_failed(&failure, FailureClass::Other, "refused the log-in");
}

#[tokio::test]
async fn the_settings_that_a_server_lacks_are_named() {
    let server = Postgres::start_with(&[
        "wal_level=replica",
        "max_replication_slots=1",
        "max_wal_senders=0",
    ]);
    let source = Source::on(&server).await;
    let expected = [
        "standby",
        "ALTER SYSTEM SET wal_level = logical;",
        "ALTER SYSTEM SET max_replication_slots = 4;",
        "ALTER SYSTEM SET max_wal_senders = 4;",
    ];
    assert_each_has(&source.lacks().await, &expected[1..]);

    server.shut_down();
    server.shell("touch data/standby.signal");
    server.resume();
    assert_each_has(&source.lacks().await, &expected);
    admit(&server, "host all all 127.0.0.1/32 reject");
    assert_each_has(&source.lacks().await, &["line of pg_hba.conf"]);
}

#[tokio::test]
async fn a_capture_that_has_its_slot_starts_again_on_a_full_server_and_ends_its_earlier_reader() {
    let server = Postgres::start_with(&["max_replication_slots=2", "max_wal_senders=1"]);
    let source = Source::on(&server).await;
    let mut reading = source.begin().await;
    let mut earlier = reading.tail().await;
    source
        .run("SELECT pg_create_physical_replication_slot('other')")
        .await;
    assert_each_has(
        &source.lacks().await,
        &["risk: Others use 1 of the source's 2 replication slots"],
    );

    reading.log = source.open();
    reading.log.attach(&reading.place).await.unwrap();
    let failure = eventually("its end", async || earlier.next().await.err()).await;
    assert_failed(
        &failure,
        FailureClass::AgentProcess,
        "terminating connection",
    );
    let senders = "pg_stat_activity WHERE backend_type = 'walsender'";
    eventually("a free sender", async || {
        (source.count(senders).await == 0).then_some(())
    })
    .await;
    source.run("INSERT INTO t VALUES (1, 'a')").await;
    assert_eq!(reading.changes().await, ["insert 0: 1|a"]);
    let failure = reading.log.snapshot(0).await.err().unwrap();
    assert_failed(
        &failure,
        FailureClass::ReadAudit,
        "all replication slots are in use",
    );
}

#[tokio::test]
async fn the_log_is_reached_by_every_way_of_logging_in() {
    let (authority, folder) = (Authority::generate(), tempfile::tempdir().unwrap());
    let server = Postgres::start_with_tls(&authority);
    let mut source = Source::on(&server).await;
    source
        .run(&format!(
            "CREATE USER plain SUPERUSER PASSWORD '{PASSWORD}'; CREATE USER certified SUPERUSER;
         SET password_encryption = md5; CREATE USER hashed SUPERUSER PASSWORD '{PASSWORD}'"
        ))
        .await;
    server.shell(
        r#"echo "ssl_ca_file = 'authority.pem'
unix_socket_directories = '$PWD'" >>data/postgresql.conf"#,
    );
    let rules = "local all all trust\nhost all plain 127.0.0.1/32 password\nhost all hashed 127.0.0.1/32 md5\n\
        hostssl all certified 127.0.0.1/32 trust clientcert=verify-ca";
    admit(&server, rules);
    let sockets: String = source.database.scalar("SHOW unix_socket_directories").await;
    let (identity, url) = (authority.issue(&["loader"]), source.database.url());
    let file = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        format!("{name}={}", folder.path().join(name).display())
    };
    let files = [
        file("sslrootcert", &authority.certificate()),
        file("sslcert", &identity.certificate),
        file("sslkey", &identity.key),
    ];
    let of = |user: &str| url.replace("postgres@", &format!("{user}@"));
    let with = |url: String, mode| connectors::Database {
        url,
        password: Some(Secret::new(PASSWORD)),
        tls: TlsOptions {
            mode: Some(mode),
            ca_certificate: Some(authority.certificate()),
            client_certificate: Some(identity.certificate.clone()),
        },
        client_key: Some(Secret::new(identity.key.clone())),
        ..Default::default()
    };
    let by_url = |url| connectors::Database {
        url,
        ..Default::default()
    };
    for database in [
        with(of("plain"), TlsMode::Disable),
        with(of("hashed"), TlsMode::Require),
        with(
            of("certified").replace("127.0.0.1", "localhost"),
            TlsMode::VerifyCa,
        ),
        with(of("certified"), TlsMode::VerifyFull),
        by_url(format!(
            "{}?sslmode=verify-full&{}",
            of("certified"),
            files.join("&")
        )),
        by_url(format!("{url}?host={sockets}&options=-c%20work_mem%3D1MB")),
    ] {
        source.subscription.database = database;
        assert_streams(&source).await;
    }
}
