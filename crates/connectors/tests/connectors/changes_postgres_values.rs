//! The rows that PostgreSQL's log and its snapshots give.

use testkit::{Database, Postgres};

use crate::postgres_log_rig::{KEYED, LONG, Source, assert_each_has};

/// A type, a value, and its text.
const VALUES: &[(&str, &str, &str)] = &[
    ("int8", "-9223372036854775808", "-9223372036854775808"),
    ("numeric(12,2)", "-0.05", "-0.05"),
    ("numeric", "'NaN'", "NaN"),
    ("numeric", "1e-20", "0.00000000000000000001"),
    ("real", "1.2345678", "1.2345678"),
    ("real", "3", "3.0"),
    ("float8", "0.1::float8 + 0.2", "0.30000000000000004"),
    ("float8", "1e-7", "1e-7"),
    ("float8", "'-Infinity'", "-Infinity"),
    ("float8", "'NaN'", "NaN"),
    ("money", "-1234567.5", "-1234567.50"),
    ("money", "0.07", "0.07"),
    ("bool", "true", "true"),
    ("bool", "false", "false"),
    ("text", "''", ""),
    ("text", "NULL", "NULL"),
    ("char(3)", "'é'", "é  "),
    ("varchar(9)", "E'a\\n\\\\b'", "a\n\\b"),
    ("\"char\"", "'x'", "x"),
    ("bytea", r"'\x00ff'", "00ff"),
    ("bytea", "''", ""),
    ("date", "'0044-03-15 BC'", "0044-03-15 BC"),
    ("date", "'infinity'", "infinity"),
    ("time", "'24:00'", "24:00:00"),
    ("timestamp", "'2026-01-15 10:00'", "2026-01-15 10:00:00"),
    (
        "timestamp(2)",
        "'12026-01-15 10:00:00.5'",
        "12026-01-15 10:00:00.5",
    ),
    (
        "timestamptz",
        "'2026-01-15 10:00'",
        "2026-01-15 04:30:00+00:00",
    ),
    (
        "timestamptz",
        "'0044-03-15 10:00Z BC'",
        "0044-03-15 10:00:00+00:00 BC",
    ),
    ("timestamptz", "'-infinity'", "-infinity"),
    ("timetz", "'10:00+05:30'", "10:00:00+05:30"),
    ("interval", "'-1 day 02:00:00.5'", "-1 days +02:00:00.5"),
    (
        "uuid",
        "'A0EEBC999C0B4EF8BB6D6BB9BD380A11'",
        "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    ),
    (
        "json",
        r#"'{"b": 1.10,"a":null}'"#,
        r#"{"b": 1.10,"a":null}"#,
    ),
    ("jsonb", "'[1.10,2]'", "[1.10, 2]"),
    ("xml", r#"'<?xml version="1.0"?><a/>'"#, "<a/>"),
    ("inet", "'10.0.0.1'", "10.0.0.1"),
    ("cidr", "'10.0.0.0/8'", "10.0.0.0/8"),
    ("bit(3)", "B'010'", "010"),
    ("point", "'(0.1,2)'", "(0.1,2)"),
    (
        "float8[]",
        "ARRAY[0.1::float8 + 0.2, NULL]",
        "{0.30000000000000004,NULL}",
    ),
    ("bytea[]", r"ARRAY['\x00'::bytea]", r#"{"\\x00"}"#),
    ("date[]", "'{2026-01-02}'", "{2026-01-02}"),
    ("int4[]", "NULL", "NULL"),
    (
        "tstzrange",
        "'[2026-01-15 10:00,)'",
        r#"["2026-01-15 04:30:00+00",)"#,
    ),
    ("mood", "'calm'", "calm"),
    ("mood[]", "'{calm}'", "{calm}"),
    ("price", "1.5", "1.50"),
    ("flag", "true", "true"),
    ("pair", "ROW(NULL, NULL)", "(,)"),
];

#[tokio::test]
async fn every_type_is_the_same_by_snapshot_and_by_log_whatever_the_settings() {
    let columns = VALUES.iter().enumerate();
    let columns = Vec::from_iter(columns.map(|(index, it)| format!("c{index} {}", it.0))).join(",");
    let script = format!(
        "CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN price AS numeric(6,2);
         CREATE DOMAIN flag AS bool; CREATE TYPE pair AS (a int, b int);
         CREATE TABLE t ({columns}, PRIMARY KEY (c1, c0));
         DO $$ DECLARE setting text; BEGIN FOREACH setting IN ARRAY ARRAY['TimeZone = ''Asia/Kolkata''',
            'DateStyle = German', 'IntervalStyle = iso_8601', 'extra_float_digits = -3', 'bytea_output = escape']
         LOOP EXECUTE format('ALTER DATABASE %I SET %s', current_database(), setting); END LOOP; END $$"
    );
    let source = Source::new(&script, &["t"]).await;
    let mut reading = source.begin().await;
    let values = Vec::from_iter(VALUES.iter().map(|it| it.1)).join(",");
    let insert = format!("SET TimeZone = 'Asia/Kolkata'; INSERT INTO t VALUES ({values})");
    source.run(&insert).await;

    let (given, copied) = (reading.try_read().await.unwrap(), reading.copy(0).await);
    let row = Vec::from_iter(VALUES.iter().map(|it| it.2)).join("|");
    assert_eq!(given.changes, [format!("insert 0: {row}")]);
    assert_eq!(copied.rows, [row]);
    assert_eq!(given.forms, copied.forms);
    assert_eq!(copied.shape.key, [1, 0]);
    assert_eq!(given.shapes, [(0, copied.shape)]);
}

#[tokio::test]
async fn text_and_odd_names_arrive_from_another_encoding() {
    let server = Postgres::start();
    let first = Database::create_on(&server).await;
    let create = "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0";
    first.execute(create).await;
    let mut source = Source::of(first, "", &["Öl 'x'.A \"b\""]).await;
    let url = server.url().trim_end_matches("postgres").to_owned() + "latin";
    source.subscription.database.url.clone_from(&url);
    let mut session = <sqlx::PgConnection as sqlx::Connection>::connect(&url)
        .await
        .unwrap();
    let create =
        r#"CREATE SCHEMA "Öl 'x'"; CREATE TABLE "Öl 'x'"."A ""b""" ("é; --" text PRIMARY KEY)"#;
    sqlx::raw_sql(create).execute(&mut session).await.unwrap();
    let mut reading = source.begin().await;
    let insert = r#"INSERT INTO "Öl 'x'"."A ""b""" VALUES ('Zürich')"#;
    sqlx::raw_sql(insert).execute(&mut session).await.unwrap();

    let given = reading.try_read().await.unwrap();
    assert_eq!(given.changes, ["insert 0: Zürich"]);
    assert_eq!(given.shapes[0].1.fields[0].name, "é; --");
    assert_eq!(reading.copy(0).await.rows, ["Zürich"]);
}

#[tokio::test]
async fn a_long_value_that_an_update_leaves_alone_is_never_null() {
    let script = "CREATE TABLE t (id int PRIMARY KEY, n int, long text);
        CREATE TABLE whole (LIKE t INCLUDING ALL); ALTER TABLE whole REPLICA IDENTITY FULL;
        CREATE TABLE keyed (id text PRIMARY KEY, n int); ALTER TABLE keyed ALTER id SET STORAGE EXTERNAL";
    let source = Source::new(script, &["t", "whole", "keyed"]).await;
    let mut reading = source.begin().await;
    let long: String = source.database.scalar(&format!("SELECT {LONG}")).await;
    for table in ["t", "whole"] {
        let script = format!(
            "INSERT INTO {table} VALUES (1, 1, {LONG}); UPDATE {table} SET n = 2; UPDATE {table} SET long = NULL"
        );
        source.run(&script).await;
    }
    let script =
        format!("INSERT INTO keyed VALUES (left({LONG}, 2300), 1); UPDATE keyed SET n = 2");
    source.run(&script).await;

    let given = reading.try_read().await.unwrap();
    let short = |it: &String| it.replace(&long, "LONG").replace(&long[..2300], "KEY");
    let expected = [
        "insert 0: 1|1|LONG",
        "update 0: 1|2|~",
        "update 0: 1|2|NULL",
        "insert 1: 1|1|LONG",
        "update 1: 1|1|LONG -> 1|2|LONG",
        "update 1: 1|2|LONG -> 1|2|NULL",
        "insert 2: KEY|1",
        "update 2: KEY|NULL -> KEY|2",
    ];
    assert_eq!(Vec::from_iter(given.changes.iter().map(short)), expected);
    assert!(given.shapes.iter().all(|it| it.1.key == [0]));
}

#[tokio::test]
async fn rows_are_named_by_the_identity_that_is_unique_after_every_change() {
    let script = "CREATE TABLE indexed (id int PRIMARY KEY, code int NOT NULL UNIQUE);
        ALTER TABLE indexed REPLICA IDENTITY USING INDEX indexed_code_key;
        CREATE TABLE late (id int PRIMARY KEY DEFERRABLE); ALTER TABLE late REPLICA IDENTITY FULL";
    let source = Source::new(script, &["indexed", "LATE"]).await;
    let mut reading = source.begin().await;
    let script =
        "INSERT INTO indexed VALUES (1, 10); UPDATE indexed SET code = 11; DELETE FROM indexed;
        INSERT INTO late VALUES (1); UPDATE late SET id = 2; TRUNCATE indexed, late";
    source.run(script).await;

    let given = reading.try_read().await.unwrap();
    let expected = [
        "insert 0: 1|10",
        "update 0: NULL|10 -> 1|11",
        "delete 0: NULL|11",
        "insert 1: 1",
        "update 1: 1 -> 2",
        "truncate 0",
        "truncate 1",
    ];
    assert_eq!(given.changes, expected);
    for (table, key) in [(0, vec![1]), (1, vec![])] {
        assert_eq!(reading.copy(table).await.shape.key, key);
        assert_eq!(given.shapes[table].1.key, key);
    }
}

#[tokio::test]
async fn partitions_come_as_their_root_and_heirs_stay_apart() {
    let script = "CREATE TABLE t (id int PRIMARY KEY, note text) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
        CREATE TABLE high (note text, id int PRIMARY KEY); ALTER TABLE high REPLICA IDENTITY FULL;
        ALTER TABLE t ATTACH PARTITION high DEFAULT;
        CREATE TABLE parent (id int PRIMARY KEY, net inet); CREATE TABLE heir () INHERITS (parent)";
    let source = Source::new(script, &["t", "parent"]).await;
    let mut reading = source.begin().await;
    let script = "INSERT INTO t VALUES (1, 'a'); UPDATE t SET id = 11; UPDATE t SET note = 'b';
        INSERT INTO heir VALUES (1); INSERT INTO parent VALUES (2); UPDATE heir SET id = 3";
    source.run(script).await;

    let expected = [
        "insert 0: 1|a",
        "delete 0: 1|NULL",
        "insert 0: 11|a",
        "update 0: 11|a -> 11|b",
        "insert 1: 2|NULL",
    ];
    assert_eq!(reading.changes().await, expected);
    assert_eq!(reading.copy(0).await.rows, ["11|b"]);
    assert_eq!(reading.copy(1).await.rows, ["2|NULL"]);
    assert_each_has(&source.lacks().await, &["risk: The table heir inherits"]);
}

#[tokio::test]
async fn a_shape_is_of_the_time_of_its_changes_and_never_has_an_excluded_column() {
    let script = "CREATE TABLE t (id int PRIMARY KEY, secret text, twice int GENERATED ALWAYS AS (2 * id) STORED)";
    let mut source = Source::new(script, &["t"]).await;
    source.subscription.tables[0].exclude = vec!["secret".into(), "twice".into()];
    let mut reading = source.begin().await;
    let script = "INSERT INTO t VALUES (1, 's'); CREATE DOMAIN flag AS bool; CREATE TYPE mood AS ENUM ('calm');
        ALTER TABLE t ADD is_set flag, ADD how mood; INSERT INTO t (id, is_set, how) VALUES (2, true, 'calm')";
    source.run(script).await;
    source.run("DROP TYPE flag, mood CASCADE").await;
    assert_eq!(
        reading.changes().await,
        ["insert 0: 1", "insert 0: 2|true|calm"]
    );
    assert_eq!(reading.copy(0).await.rows, ["1", "2"]);

    let mut tail = reading.tail().await;
    source
        .run("ALTER TABLE t RENAME secret TO open; INSERT INTO t VALUES (3, 's')")
        .await;
    let given = reading.read_on(&mut *tail).await.unwrap();
    assert_each_has(
        &given.changes,
        &["excluded column secret may have been renamed"],
    );
}

#[tokio::test]
async fn a_row_that_is_too_long_is_named_and_the_log_goes_on() {
    let source = Source::new(KEYED, &["t"]).await;
    let mut reading = source.begin().await;
    let script = "INSERT INTO t VALUES (1, repeat(repeat('a', 1024), 65 * 1024)), (2, 'b')";
    source.run(script).await;
    assert_each_has(
        &reading.changes().await,
        &["longer than the 64 MiB", "insert 0: 2|b"],
    );
}
