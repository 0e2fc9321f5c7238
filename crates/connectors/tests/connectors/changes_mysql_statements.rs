//! What the binary log has as statements, or in part, is followed or named.

use testkit::{Flavour, MySqlDatabase};

use crate::changes_mysql_rig::*;

#[tokio::test]
async fn a_truncate_is_found_however_it_is_written() {
    for flavour in FLAVOURS {
        let create = format!("{PLAIN}; CREATE TABLE `é``x` LIKE t; CREATE TABLE other LIKE t");
        let mut reading = Reading::new(flavour, &create, &["t", "é`x"]).await;
        let (name, beside) = (
            reading.source.name().to_owned(),
            MySqlDatabase::create(flavour).await,
        );
        let script = format!(
            "INSERT INTO t VALUES (1, 'a'); TRUNCATE t; /* t */ truncate /*!50000 table */ \"é`x\";
             TRUNCATE other -- t\n; USE {}; {PLAIN}; TRUNCATE t; TRUNCATE TABLE `{name}` . `é``x`;
             INSERT INTO {name}.t VALUES (2, 'b')",
            beside.name()
        );
        let expected = [
            "0 + 1|a",
            "0 truncate",
            "1 truncate",
            "1 truncate",
            "0 + 2|b",
        ];
        assert_eq!(reading.after(&script).await, expected);
    }
}

#[tokio::test]
async fn values_stay_under_their_names_when_a_column_is_added_between_them() {
    for flavour in FLAVOURS {
        let mut reading = Reading::new(flavour, PLAIN, &["t"]).await;
        let stamp = reading.log.table(0).await.unwrap().unwrap().stamp;
        assert_eq!(
            said(&reading.log.drift(&[&stamp]).await.unwrap()[0]),
            "none"
        );
        let script = "INSERT INTO t VALUES (1, 'old'); ALTER TABLE t ADD extra text AFTER id;
            INSERT INTO t VALUES (2, 'extra', 'new')";
        assert_eq!(
            reading.after(script).await,
            ["0 + 1|old", "0 + 2|extra|new"]
        );
        let names = reading.shapes.iter().map(|(_, shape)| {
            Vec::from_iter(shape.fields.iter().map(|it| it.name.as_str())).join(" ")
        });
        assert_eq!(Vec::from_iter(names), ["id note", "id extra note"]);
        assert_eq!(
            said(&reading.log.drift(&[&stamp]).await.unwrap()[0]),
            "followed"
        );

        let script = "INSERT INTO t VALUES (3, 'x', '7'); DELETE FROM t WHERE id < 3;
            ALTER TABLE t MODIFY note int; INSERT INTO t VALUES (4, 'y', 8)";
        let changed = "0 copy: its column note was changed";
        assert_start(
            reading.after(script).await,
            &[changed, changed, changed, "0 + 4|y|8"],
        );
    }
}

/// Each is run in turn, with what it means for the table.
#[rustfmt::skip]
const DEFINITIONS: &[(&str, &str)] = &[
    ("ALTER TABLE t ADD (a int DEFAULT NULL, b enum('x,y', 'NOT NULL')), ADD INDEX i (note)", ""),
    ("ALTER TABLE t COMMENT 'DROP', ALTER note SET DEFAULT 'n', DROP INDEX i, ENGINE = InnoDB", ""),
    ("ALTER TABLE t MODIFY secret text", ""),
    ("CREATE INDEX i ON t (a)", ""),
    ("OPTIMIZE TABLE t", ""),
    ("CREATE TABLE IF NOT EXISTS t (id int)", ""),
    ("CREATE TABLE twin LIKE t", ""),
    ("ALTER TABLE twin DROP note", ""),
    ("ALTER TABLE t ADD c int, ADD COLUMN d int DEFAULT 5", "copy: its column d was added"),
    ("ALTER TABLE t ADD e int NOT NULL FIRST", "copy: its column e was added"),
    ("ALTER TABLE t ADD f int AS (id + 1)", "copy: its column f was added"),
    ("ALTER TABLE t CHANGE a a bigint", "copy: its column a was changed"),
    ("ALTER TABLE t CONVERT TO CHARACTER SET latin1", "copy: it was altered with CONVERT"),
    ("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, e)", "copy: its key was changed"),
    ("ALTER TABLE t ADD g int DEFAULT 1, DROP f", "stop: its column f was dropped"),
    ("ALTER TABLE t RENAME COLUMN c TO cc", "stop: its column c was dropped or renamed"),
    ("ALTER TABLE t ADD CONSTRAINT k FOREIGN KEY (cc) REFERENCES twin (id) ON DELETE SET NULL",
     "stop: it was given a foreign key with ON DELETE SET NULL"),
    ("ALTER TABLE t DROP FOREIGN KEY k", ""),
    ("RENAME TABLE t TO old, twin TO t", "copy: another table was put in its place"),
    ("ALTER TABLE t ENGINE MyISAM", "stop: its engine was changed to MyISAM"),
    ("ALTER TABLE t RENAME TO away", "stop: it was dropped or renamed"),
    ("ALTER TABLE old RENAME t", "copy: another table was put in its place"),
    ("DROP TABLE IF EXISTS away, t", "stop: it was dropped"),
    ("CREATE TABLE filled AS SELECT 1 AS id", ""),
    ("CREATE TABLE t (id int PRIMARY KEY)", "copy: it was created anew"),
    ("CREATE TABLE parts (id int PRIMARY KEY)
        PARTITION BY LIST (id)
        (PARTITION p VALUES IN (1), PARTITION q VALUES IN (2))", ""),
    ("ALTER TABLE parts EXCHANGE PARTITION p WITH TABLE t", "copy: its rows were exchanged"),
    ("ALTER TABLE t DISCARD TABLESPACE", "copy: it was altered with DISCARD"),
    ("DROP TABLE t", "stop: it was dropped"),
    ("RENAME TABLE parts TO t", "copy: another table"),
    ("ALTER TABLE t ADD PARTITION (PARTITION r VALUES IN (3))", ""),
    ("ALTER TABLE t REORGANIZE PARTITION r INTO (PARTITION r VALUES IN (4))", "copy: a partition was given another list"),
    ("ALTER TABLE t TRUNCATE PARTITION p", "copy: the rows of a partition were removed"),
    ("ALTER TABLE t DROP PARTITION q, r", "copy: the rows of a partition were removed"),
];

#[tokio::test]
async fn each_change_of_a_definition_is_followed_or_named() {
    for flavour in FLAVOURS {
        let create = "SET GLOBAL innodb_file_per_table = 1;
            CREATE TABLE t (id int PRIMARY KEY, note varchar(20), secret int)";
        let server = own_server(flavour).await;
        let mut reading = Reading::on(&server, create, &["t secret"]).await;
        let (mut tail, name) = (reading.tail().await, reading.source.name().to_owned());
        let replace = (
            "CREATE OR REPLACE TABLE t (id int)",
            "copy: it was created anew",
        );
        let prefixed = (
            "SET STATEMENT lock_wait_timeout = 9 FOR TRUNCATE t",
            "truncate",
        );
        let own = [replace, prefixed]
            .into_iter()
            .filter(|_| flavour == Flavour::MariaDb);
        for (statement, meaning) in DEFINITIONS.iter().copied().chain(own) {
            reading.source.execute(statement).await;
            let found = reading.read(&mut *tail).await.unwrap().join("\n");
            let found = found.trim_start_matches("0 ");
            let is_right = found.starts_with(meaning) && found.is_empty() == meaning.is_empty();
            assert!(is_right, "{flavour:?}: {statement} gives {found:?}");
        }
        reading
            .source
            .execute(&format!("DROP DATABASE {name}"))
            .await;
        assert_eq!(
            reading.read(&mut *tail).await.unwrap(),
            ["0 stop: its database was dropped"]
        );
    }
}

#[tokio::test]
async fn a_definition_that_was_changed_outside_the_log_is_named() {
    for flavour in FLAVOURS {
        let mut reading = Reading::new(flavour, PLAIN, &["t"]).await;
        for (statement, meaning) in [
            (
                "ALTER TABLE t ADD a int DEFAULT 1",
                "copy: its column a was added",
            ),
            (
                "ALTER TABLE t MODIFY a bigint",
                "copy: its column a was changed",
            ),
            (
                "ALTER TABLE t DROP PRIMARY KEY",
                "copy: its key was changed",
            ),
            ("ALTER TABLE t DROP a", "stop: its column a was dropped"),
            ("DROP TABLE t", "stop: it was dropped"),
        ] {
            let stamp = reading.log.table(0).await.unwrap().unwrap().stamp;
            reading
                .source
                .execute(&format!("SET sql_log_bin = 0; {statement}"))
                .await;
            let drifts = reading.log.drift(&[&stamp]).await.unwrap();
            assert_start(drifts.iter().map(said).collect(), &[meaning]);
        }
        assert!(reading.log.table(0).await.unwrap().is_none());
    }
}

#[tokio::test]
async fn a_column_that_is_no_longer_left_out_needs_a_new_copy() {
    let mut reading = Reading::new(Flavour::MariaDb, PLAIN, &["t note"]).await;
    let stamp = reading.log.table(0).await.unwrap().unwrap().stamp;
    let drifts = log_of(at(&reading.source.url()), &["t"])
        .drift(&[&stamp])
        .await
        .unwrap();
    assert_start(
        drifts.iter().map(said).collect(),
        &["copy: its column note"],
    );
}

#[tokio::test]
async fn a_change_that_is_logged_as_a_statement_is_never_passed_over() {
    for flavour in FLAVOURS {
        let create = format!(
            "{PLAIN}; CREATE TABLE other LIKE t; CREATE TABLE guarded LIKE t;
             CREATE VIEW seen AS SELECT * FROM t;
             CREATE TRIGGER copies AFTER INSERT ON guarded FOR EACH ROW DELETE FROM t;
             CREATE FUNCTION clears() RETURNS int BEGIN DELETE FROM t; RETURN 9; END"
        );
        let mut reading = Reading::new(flavour, &create, &["t"]).await;
        let (direct, indirect) = (["0 stop: a session whose"], ["0 copy: a session whose"]);
        for (statement, meaning) in [
            ("INSERT INTO t VALUES (1, 'a')", &direct[..]),
            ("INSERT INTO other SELECT * FROM t", &[]),
            ("UPDATE other JOIN `t` USING (id) SET t.note = 'b'", &direct),
            ("UPDATE seen SET note = 'c'", &indirect),
            ("INSERT INTO guarded VALUES (1, 'a')", &indirect),
            ("INSERT INTO other VALUES (clears(), 'a')", &indirect),
        ] {
            let script = format!("SET binlog_format = STATEMENT; {statement}");
            assert_start(reading.after(&script).await, meaning);
        }
    }
}

#[tokio::test]
async fn rows_that_are_logged_in_part_are_named() {
    for flavour in FLAVOURS {
        let create = "CREATE TABLE t (id int PRIMARY KEY, a int DEFAULT 5, doc json)";
        let mut reading = Reading::new(flavour, create, &["t"]).await;
        let partial = ["0 stop: a session logged just parts of its rows"];
        let script = "SET binlog_row_image = MINIMAL;
            INSERT INTO t (id, doc) VALUES (1, json_array(1, repeat('x', 99)))";
        assert_start(reading.after(script).await, &partial);
        if flavour == Flavour::MySql {
            let script = "SET binlog_row_value_options = PARTIAL_JSON;
                UPDATE t SET doc = json_set(doc, '$[0]', 2)";
            assert_start(reading.after(script).await, &partial);
        }
    }
}

#[tokio::test]
async fn rows_with_no_names_for_their_columns_are_not_guessed_at() {
    for flavour in FLAVOURS {
        let server = own_server(flavour).await;
        let mut reading = Reading::on(&server, PLAIN, &["t"]).await;
        let script = "SET GLOBAL binlog_row_metadata = MINIMAL; INSERT INTO t VALUES (1, 'a');
            SET GLOBAL binlog_row_metadata = FULL; INSERT INTO t VALUES (2, 'b')";
        let expected = [
            "0 stop: a change to it was logged without the names",
            "0 + 2|b",
        ];
        assert_start(reading.after(script).await, &expected);
    }
}
