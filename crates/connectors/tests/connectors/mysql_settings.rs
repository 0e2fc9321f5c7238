//! No setting of a MySQL or MariaDB server changes what a load stores, or how surely.

use model::{FailureClass, RejectChoice};
use testkit::{Flavour, MySqlDatabase, MySqlServer};

use crate::rig::{Edit, Rig, bulky, run, run_with};
use crate::saved::{rejects_of, retry};

/// These share a server, which takes longer to start than they do to run.
async fn on_a_server_of_its_own(flavour: Flavour) {
    let server = std::sync::Arc::new(MySqlServer::start(flavour, &["--log-bin=binlog"]));
    let rig = async || Rig::on_mysql(MySqlDatabase::create_on(&server).await);
    a_kill_in_the_middle_of_a_load_loses_and_repeats_nothing(rig().await, &server).await;
    commits_that_are_not_durable_are_refused(rig().await).await;
    a_binary_log_of_statements_is_refused(rig().await).await;
    a_row_larger_than_a_packet_is_a_reject_that_can_be_resent(rig().await).await;
    a_checkpoint_made_anew_keeps_no_piece_of_its_old_rejects(rig().await).await;
    lax_and_odd_settings_change_no_value(rig().await).await;
}

#[tokio::test]
async fn mariadb_keeps_every_row_whatever_befalls_the_server() {
    on_a_server_of_its_own(Flavour::MariaDb).await;
}

#[tokio::test]
async fn mysql_keeps_every_row_whatever_befalls_the_server() {
    on_a_server_of_its_own(Flavour::MySql).await;
}

/// At the first commit, the second writer has a transaction open.
async fn a_kill_in_the_middle_of_a_load_loses_and_repeats_nothing(
    rig: Rig,
    server: &std::sync::Arc<MySqlServer>,
) {
    rig.prepare(0).await;
    rig.write(bulky(15_000));
    let killed = server.clone();
    let outcome = run_with(rig.attempt(1), move |commits, _| {
        _ = (commits == 1).then(|| killed.stop())
    });
    let outcome = outcome.await;
    outcome.assert_fails(FailureClass::TargetConnection, &[]);
    run(rig.attempt(2))
        .await
        .assert_fails(FailureClass::TargetConnection, &["cannot be reached"]);
    server.resume();
    let committed = outcome.commits()[0];
    rig.assert_holds_once(committed).await;
    assert_eq!(run(rig.attempt(3)).await.earlier(), [(1, committed)]);
    rig.assert_holds_once(15_000).await;
}

async fn commits_that_are_not_durable_are_refused(rig: Rig) {
    rig.prepare(3).await;
    rig.execute("SET GLOBAL innodb_flush_log_at_trx_commit = 2")
        .await;
    let message = run(rig.attempt(1)).await.ended.unwrap_err().message;
    rig.assert_holds_once(0).await;
    rig.execute(&message[message.find("SET GLOBAL").unwrap()..])
        .await;
    run(rig.attempt(2)).await.assert_done();
    rig.assert_holds_once(3).await;
}

async fn a_binary_log_of_statements_is_refused(rig: Rig) {
    rig.prepare(3).await;
    rig.execute("SET GLOBAL binlog_format = STATEMENT").await;
    run(rig.attempt(1))
        .await
        .assert_refused(&["Set binlog_format to ROW"]);
    rig.execute("SET GLOBAL binlog_format = ROW").await;
    run(rig.attempt(2)).await.assert_done();
}

async fn a_row_larger_than_a_packet_is_a_reject_that_can_be_resent(rig: Rig) {
    rig.execute("SET GLOBAL max_allowed_packet = 65536; CREATE TABLE t (id bigint, note longtext)")
        .await;
    let large = "é'😀".repeat(30_000);
    rig.write(bulky(500) + &format!("501,{large}\n502,small\n"));
    let rejects = rejects_of(rig.attempt(1)).await;
    assert_eq!(rejects.len(), 1);
    assert!(rejects[0].reason.contains("max_allowed_packet"));
    assert!(rejects[0].values[1].value.as_ref() == Some(&large));

    let site = rig.attempt(1).site;
    let resend = async || connectors::resend_rejects(&site, &RejectChoice::All, "admin").await;
    assert_eq!(resend().await.unwrap().rejected_again, 1);
    rig.execute("SET GLOBAL max_allowed_packet = 16777216")
        .await;
    assert_eq!(resend().await.unwrap().written, 1);
    rig.assert_holds_once(502).await;
    assert!(rig.select("note", "t WHERE id = 501").await == [large]);
}

async fn a_checkpoint_made_anew_keeps_no_piece_of_its_old_rejects(rig: Rig) {
    rig.execute("SET GLOBAL max_allowed_packet = 65536; CREATE TABLE t (id bigint, note longtext)")
        .await;
    rig.write(format!("id,note\n1,{}\n2,small\n", "x".repeat(200_000)));
    assert_eq!(rejects_of(rig.attempt(1)).await.len(), 1);
    assert!(rig.select("state", "reprise_rejects").await.len() > 1);

    rig.execute("DELETE FROM reprise_checkpoints; DELETE FROM t")
        .await;
    rig.write("id,note\n1,small\n");
    run(rig.attempt(2)).await.assert_done();
    assert_eq!(rig.select("count(*)", "reprise_rejects").await, ["0"]);
    rig.execute("SET GLOBAL max_allowed_packet = 16777216")
        .await;
}

/// `init_connect` spares root, and so the test's own sessions.
async fn lax_and_odd_settings_change_no_value(rig: Rig) {
    let database = rig.mysql_database();
    let url = database.create_user("lax", "secret").await;
    let mode = match database.flavour() {
        Flavour::MariaDb => "ORACLE,EMPTY_STRING_IS_NULL,NO_BACKSLASH_ESCAPES",
        Flavour::MySql => "ANSI,TIME_TRUNCATE_FRACTIONAL,NO_BACKSLASH_ESCAPES",
    };
    rig.execute(&format!(
        "CREATE TABLE parent (id int PRIMARY KEY);
         CREATE TABLE t (id int, note varchar(9) CHARACTER SET latin1, up int,
                         FOREIGN KEY (up) REFERENCES parent (id));
         SET GLOBAL default_storage_engine = MyISAM, GLOBAL max_error_count = 0,
             GLOBAL init_connect = 'SET NAMES gbk, sql_mode = ''{mode}'', autocommit = 0, sql_notes = 0,
                foreign_key_checks = 0, completion_type = 2, sql_select_limit = 1, sql_safe_updates = 1,
                lc_messages = ''de_DE'''"
    ))
    .await;
    rig.write("id,note,up\n1,é\\'\\,\n2,\"\",\n3,ж,\n4,orphan,7\n");
    let load = rig.attempt(1).every(Some(1)).at(&url);
    let rejects = rejects_of(load.clone()).await;
    let columns = Vec::from_iter(rejects.iter().filter_map(|it| it.column.as_deref()));
    assert_eq!(columns, ["note", "up"]);
    run(retry(&load, 2)).await.assert_done();
    assert_eq!(rig.select("note", "t ORDER BY id").await, ["é\\'\\", ""]);
}
