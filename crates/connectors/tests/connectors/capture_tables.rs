//! Tables that change, come and go, and tables that somebody else made in the target.

use connectors::{check_capture, copy_again};
use model::Mode;

use crate::capture_rig::*;

between!(every_target:
    an_added_or_widened_column_is_followed_and_no_value_shifts,
    a_change_that_cannot_be_followed_stops_until_the_table_is_copied_again,
    tables_are_added_removed_and_copied_again_without_the_others,
    foreign_keys_and_unique_indexes_of_the_target_do_not_change_the_result,
    a_target_table_that_is_dropped_is_made_again,
    rows_that_refer_to_one_another_are_copied_whatever_parents_they_lack,
    a_short_text_of_a_keyless_table_can_become_a_long_one,
);

async fn an_added_or_widened_column_is_followed_and_no_value_shifts(mut capture: Capture) {
    let source = capture.source.clone();
    fill(&source, 3).await;
    capture.catch_up().await.unwrap();
    let script = match source.kind {
        Kind::Postgres => "BEGIN; INSERT INTO t VALUES (4, 'before'); ALTER TABLE t ADD extra text;
            INSERT INTO t (id, note, extra) VALUES (5, 'after', 'x'); COMMIT;
            ALTER TABLE t ALTER note TYPE varchar(300)",
        _ => "INSERT INTO t VALUES (4, 'before'); ALTER TABLE t ADD extra text AFTER id;
            INSERT INTO t (id, note, extra) VALUES (5, 'after', 'x'); ALTER TABLE t MODIFY note varchar(300)",
    };
    source.run(script).await;
    source
        .run("UPDATE t SET note = repeat('w', 300) WHERE id = 1")
        .await;
    capture.catch_up().await.unwrap();
    let query = "SELECT id, note, extra FROM t ORDER BY id";
    assert_eq!(capture.target.rows(query).await, source.rows(query).await);

    let live = capture.start();
    live.streaming().await;
    source
        .run("ALTER TABLE t ADD rank_no int NOT NULL DEFAULT 7")
        .await;
    let is_copied = async || live.notes().iter().any(|it| it == "Copied 5 rows of t.");
    live.until("a new copy", is_copied).await;
    assert_eq!(
        capture.target.rows("SELECT sum(rank_no) FROM t").await,
        ["35"]
    );
    live.stop().await.unwrap();
}

async fn a_short_text_of_a_keyless_table_can_become_a_long_one(mut capture: Capture) {
    let source = capture.source.clone();
    create_keyless(&source, "t", "n int, word varchar(20)").await;
    source.run("INSERT INTO t VALUES (1, 'a'), (2, 'b')").await;
    capture.catch_up().await.unwrap();
    let widen = match source.kind {
        Kind::Postgres => "ALTER TABLE t ALTER word TYPE varchar",
        _ => "ALTER TABLE t MODIFY word longtext",
    };
    source.run(widen).await;
    source
        .run("UPDATE t SET word = repeat('w', 5000) WHERE n = 1")
        .await;
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
}

#[tokio::test]
async fn a_column_that_came_and_went_unseen_leaves_its_values_under_no_other_name() {
    for ending in [
        "ALTER TABLE t RENAME x TO y",
        "ALTER TABLE t DROP x; ALTER TABLE t ADD x int",
        "ALTER TABLE t DROP x",
        "ALTER TABLE t RENAME x TO y; ALTER TABLE t ADD x int",
    ] {
        let mut capture = Capture::new(Kind::Postgres, Kind::Sqlite, &["t"]).await;
        fill(&capture.source, 3).await;
        capture.catch_up().await.unwrap();
        for statement in ["ALTER TABLE t ADD x int", "UPDATE t SET x = id", ending] {
            capture.source.run(statement).await;
        }
        capture.catch_up().await.unwrap();
        capture.assert_equal("t").await;
    }
}

#[tokio::test]
async fn columns_that_were_added_unseen_cost_a_copy_only_if_they_swapped_names() {
    let swap =
        "ALTER TABLE t RENAME x TO z; ALTER TABLE t RENAME y TO x; ALTER TABLE t RENAME z TO y";
    for (ending, rows_read) in [("ALTER TABLE t ADD z int", 1), (swap, 3)] {
        let mut capture = Capture::new(Kind::Postgres, Kind::Sqlite, &["t"]).await;
        fill(&capture.source, 3).await;
        capture.catch_up().await.unwrap();
        let script = "ALTER TABLE t ADD x int, ADD y int; UPDATE t SET x = 1, y = 2 WHERE id = 1";
        capture.source.run(script).await;
        capture.source.run(ending).await;
        let mut live = capture.start_until_idle();
        live.end().await.unwrap();
        assert_eq!(live.rows().read, rows_read);
        capture.assert_equal("t").await;
    }
}

async fn a_change_that_cannot_be_followed_stops_until_the_table_is_copied_again(
    mut capture: Capture,
) {
    let source = capture.source.clone();
    let create = "CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL, b int, c int); INSERT INTO t VALUES (1, 2, 3, 4)";
    source.run(create).await;
    capture.catch_up().await.unwrap();
    let [retype, rekey] = match source.kind {
        Kind::Postgres => [
            "ALTER d TYPE text",
            "DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (a)",
        ],
        _ => ["MODIFY d text", "DROP PRIMARY KEY, ADD PRIMARY KEY (a)"],
    };
    let changes = [
        ("DROP b", " b"),
        ("RENAME COLUMN c TO d", " c"),
        (retype, " d"),
        (rekey, "key"),
    ];
    for (id, (change, named)) in (10..).zip(changes) {
        let script = format!("ALTER TABLE t {change}; INSERT INTO t VALUES ({id}, {id}, 5)");
        source.run(&script).await;
        let failure = capture.catch_up().await.unwrap_err();
        assert_says(
            &failure,
            &["The table t changed", named, "reprise recopy mirror t"],
        );
        copy_again(&capture.site, &["t".into()]).await.unwrap();
        capture.catch_up().await.unwrap();
        source.run("UPDATE t SET id = id + 100").await;
        capture.catch_up().await.unwrap();
        capture.assert_equal("t").await;
    }
}

async fn tables_are_added_removed_and_copied_again_without_the_others(mut capture: Capture) {
    let source = capture.source.clone();
    fill(&source, 50).await;
    let other = "CREATE TABLE u (id int PRIMARY KEY, secret int); INSERT INTO u VALUES (1, 5)";
    source.run(other).await;
    capture.catch_up().await.unwrap();
    capture
        .target
        .run("UPDATE t SET note = 'never copied again' WHERE id = 1")
        .await;

    capture.tables().push(captured("u"));
    capture.catch_up().await.unwrap();
    capture.assert_equal("u").await;
    capture.tables().pop();
    source.run("INSERT INTO u VALUES (2, 6)").await;
    capture.catch_up().await.unwrap();
    capture.tables().push(captured("u"));
    capture.catch_up().await.unwrap();
    capture.assert_equal("u").await;
    capture.tables()[1].exclude = vec!["secret".into()];
    capture.catch_up().await.unwrap();
    assert_eq!(
        capture.target.rows("SELECT * FROM u ORDER BY id").await,
        ["1", "2"]
    );
    capture.tables()[1].renamed = Some("v".into());
    source.run("INSERT INTO u VALUES (3, 7)").await;

    let live = capture.start();
    live.streaming().await;
    assert_eq!(capture.target.rows("SELECT count(*) FROM v").await, ["3"]);
    let first = capture.target.rows("SELECT note FROM t WHERE id = 1").await;
    assert_eq!(first, ["never copied again"]);
    let unknown = copy_again(&capture.site, &["w".into()]).await.unwrap_err();
    assert_says(unknown, &["no table w", "t, u"]);
    copy_again(&capture.site, &["t".into()]).await.unwrap();
    capture.until_equal("t").await;
    live.stop().await.unwrap();
}

async fn foreign_keys_and_unique_indexes_of_the_target_do_not_change_the_result(
    mut capture: Capture,
) {
    let tables = |more: &str, action: &str| {
        format!(
            "CREATE TABLE t (id int PRIMARY KEY, mail varchar(20) UNIQUE {more});
             CREATE TABLE child (id int PRIMARY KEY, parent int {action})"
        )
    };
    capture.source.run(&tables("", "")).await;
    let cascade = ", FOREIGN KEY (parent) REFERENCES t (id) ON DELETE CASCADE ON UPDATE CASCADE";
    capture
        .target
        .run(&tables(", own int DEFAULT 1", cascade))
        .await;
    let rows = "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c'); INSERT INTO child VALUES (1, 1), (2, 3)";
    capture.source.run(rows).await;
    capture.tables().insert(0, captured("child"));
    capture.catch_up().await.unwrap();
    capture
        .target
        .run("UPDATE t SET own = 9 WHERE id = 2")
        .await;
    let script = "BEGIN; UPDATE t SET mail = 'x' WHERE id = 1; UPDATE t SET mail = 'a' WHERE id = 2;
        UPDATE t SET mail = 'b' WHERE id = 1; DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (3, 'c');
        UPDATE t SET id = 20 WHERE id = 2; COMMIT";
    capture.source.run(script).await;
    capture.catch_up().await.unwrap();
    let rows = capture.target.rows("SELECT * FROM t ORDER BY id").await;
    assert_eq!(rows, ["1|b|1", "3|c|1", "20|a|9"]);
    copy_again(&capture.site, &["t".into()]).await.unwrap();
    capture.catch_up().await.unwrap();
    capture.assert_equal("child").await;
}

async fn rows_that_refer_to_one_another_are_copied_whatever_parents_they_lack(
    mut capture: Capture,
) {
    let table = "CREATE TABLE t (id int PRIMARY KEY, partner int, team int";
    let rows = "INSERT INTO t VALUES (1, 2, 5), (2, 1, 5), (3, 1, 5), (4, 9, 5)";
    capture.source.run(&format!("{table}); {rows}")).await;
    let theirs = format!(
        "CREATE TABLE teams (id int PRIMARY KEY); {table},
         FOREIGN KEY (partner) REFERENCES t (id), FOREIGN KEY (team) REFERENCES teams (id))"
    );
    capture.target.run(&theirs).await;
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
}

async fn a_target_table_that_is_dropped_is_made_again(mut capture: Capture) {
    fill(&capture.source, 3).await;
    let live = capture.start();
    live.streaming().await;
    capture.target.run("DROP TABLE t").await;
    capture.source.run("INSERT INTO t VALUES (4, 'x')").await;
    capture.until_equal("t").await;
    live.streaming().await;
    assert_says(
        live.notes().join("\n"),
        &["t is copied again: its table in the target is gone."],
    );
    live.stop().await.unwrap();
}

async fn blocking_lacks(capture: &Capture) -> String {
    let lacks = check_capture(&capture.site).await.unwrap().into_iter();
    let lacks = lacks.filter(|it| it.is_blocking);
    String::from_iter(lacks.map(|it| format!("{} {}\n", it.problem, it.fix.unwrap_or_default())))
}

#[tokio::test]
async fn what_the_target_lacks_is_named_before_anything_is_created() {
    let mut capture = Capture::new(Kind::Postgres, Kind::MariaDb, &["t", "other.t", "u"]).await;
    fill(&capture.source, 3).await;
    let more = "CREATE SCHEMA other; CREATE TABLE other.t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY)";
    capture.source.run(more).await;
    let theirs = "CREATE TABLE t (id int PRIMARY KEY, note text); INSERT INTO t VALUES (9, 'theirs');
        CREATE TABLE u (id int); CREATE TRIGGER doubling BEFORE INSERT ON u FOR EACH ROW SET NEW.id = 2 * NEW.id";
    capture.target.run(theirs).await;
    let lacks = [
        "t and other.t would both go to the table t",
        "t already has rows",
        "CREATE UNIQUE INDEX `u_key`",
        "trigger doubling",
    ];
    assert_says(blocking_lacks(&capture).await, &lacks);
    assert_eq!(capture.target.rows("SHOW TABLES").await, ["t", "u"]);
    assert_says(capture.catch_up().await.unwrap_err(), &lacks);
    let publications = capture
        .source
        .rows("SELECT count(*) FROM pg_publication")
        .await;
    assert_eq!(publications, ["0"]);

    capture.tables().truncate(1);
    capture.target_settings().mode = Mode::Replace;
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
}

#[tokio::test]
async fn a_capture_within_one_database_needs_another_schema_and_still_comes_to_rest() {
    for kind in [Kind::Postgres, Kind::MariaDb] {
        let source = Db::source(kind).await;
        fill(&source, 3).await;
        let mut capture = Capture::between(source.clone(), source.clone(), &["t"]);
        capture.target_settings().mode = Mode::Replace;
        assert_says(
            blocking_lacks(&capture).await,
            &["t is a table that the capture reads"],
        );
        capture.target_settings().schema = Some("beside_itself".into());
        capture.catch_up().await.unwrap();
        source.run("DELETE FROM t WHERE id = 1").await;
        capture.catch_up().await.unwrap();
        assert_eq!(
            source.rows("SELECT count(*) FROM beside_itself.t").await,
            ["2"]
        );
    }
}

#[tokio::test]
async fn triggers_of_a_postgres_target_never_act_on_captured_rows() {
    let target = testkit::Database::create().await;
    let url = target.create_user("mirroring", "secret").await;
    let source = Db::source(Kind::Postgres).await;
    fill(&source, 3).await;
    let script = "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text);
        CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.note = 0; RETURN NEW; END';
        CREATE TRIGGER stamping BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION stamp()";
    target.execute(script).await;
    let mut capture = Capture::between(source.clone(), Db::at(Kind::Postgres, &url), &["t"]);
    let lacks = check_capture(&capture.site).await.unwrap();
    let lack = lacks.iter().find(|it| it.is_blocking).unwrap();
    assert_says(&lack.problem, &["stamping"]);
    target.execute(lack.fix.as_ref().unwrap()).await;
    capture.catch_up().await.unwrap();
    source
        .run("INSERT INTO t VALUES (4, 'a'); UPDATE t SET note = 'b' WHERE id = 1")
        .await;
    capture.catch_up().await.unwrap();
    capture.assert_equal("t").await;
}
