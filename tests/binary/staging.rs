//! Loads whose rows readers do not see until they are whole: `replace`, and files.

use std::fs;

use model::{AttemptState::Completed, InstanceState};

use crate::{
    orders_file::{Target, orders, run_until},
    site::{Site, states},
};

fn write_flow(site: &Site, target: &str, rest: &str) {
    site.write("orders.csv", orders(1_000));
    site.write(
        "flow.yaml",
        format!("workflow: flow\ntasks:\n  - {{ name: load, mapping: {{ source: {{ file: orders.csv }}, target: {{ {target} }}, commit_rows: 100, {rest} }} }}\n"),
    );
}

/// `out/orders.csv` has the one line `old`.
fn into_file(site: Site, rest: &str) -> Site {
    fs::create_dir(site.path("out")).unwrap();
    site.write("out/orders.csv", "old\n");
    write_flow(&site, "file: out/orders.csv", rest);
    site
}

fn files_in(site: &Site, folder: &str) -> usize {
    fs::read_dir(site.path(folder)).unwrap().count()
}

#[tokio::test]
async fn file_resumes_from_its_checkpoint_with_either_store() {
    for (site, ledgers) in [(Site::new(), true), (Site::on_postgres().await, false)] {
        let site = into_file(site, "");
        run_until(&site, "load_committed:3");
        assert_eq!(site.lines("out/orders.csv"), ["old"]);
        let instance = site
            .reprise(&["run", "flow.yaml", "--recover", "--json"])
            .instance(0);
        assert!(instance.receipts[0].saved_rows >= 300);
        assert_eq!(site.lines("out/orders.csv"), site.lines("orders.csv"));
        assert_eq!(
            (files_in(&site, "out"), files_in(&site, "data/ledgers") > 0),
            (1, ledgers)
        );
    }
}

#[tokio::test]
async fn fresh_run_removes_the_temporary_file_and_needs_no_keep_partial() {
    let site = into_file(Site::new(), "");
    run_until(&site, "load_committed:3");
    assert!(files_in(&site, "out") > 1);
    site.reprise(&["run", "flow.yaml", "--fresh"]).ok();
    assert_eq!(files_in(&site, "out"), 1);
    assert_eq!(site.lines("out/orders.csv"), site.lines("orders.csv"));
}

#[tokio::test]
async fn skip_leaves_the_old_file_unless_the_new_one_was_published() {
    for (crash_point, is_published) in [("load_committed:1", false), ("load_published:1", true)] {
        let site = into_file(Site::new(), "recovery_strategy: skip");
        run_until(&site, crash_point);
        let instance = site.reprise(&["run", "flow.yaml", "--json"]).instance(0);
        assert_eq!(states(&instance, "load") == [Completed], is_published);
        assert_eq!(instance.skipped_failures.is_empty(), is_published);
        assert_eq!(
            site.lines("out/orders.csv").len(),
            if is_published { 1_001 } else { 1 }
        );
        assert_eq!(files_in(&site, "out"), 1);
    }
}

#[tokio::test]
async fn abort_drops_the_staging_table_and_says_that_nothing_changed() {
    let mut site = Site::new();
    let target = Target::sqlite(&site);
    let database = rusqlite::Connection::open(site.path("warehouse.db")).unwrap();
    database
        .execute_batch("INSERT INTO orders (id) VALUES (0)")
        .unwrap();
    write_flow(
        &site,
        "url: 'sqlite:warehouse.db', table: orders, mode: replace",
        "",
    );
    run_until(&site, "load_committed:3");
    let tables = || -> i64 {
        let sql = "SELECT count(*) FROM sqlite_schema WHERE type = 'table'";
        database.query_row(sql, [], |row| row.get(0)).unwrap()
    };
    let with_stage = tables();

    site.serve().await;
    let id = site.get("/instances").await["items"][0]["id"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    let stopped = site.until_state(id, InstanceState::Interrupted).await;
    assert!(stopped.receipts[0].staged_rows >= 300);
    let reason = site
        .order("abort", id, &["--json"])
        .instance(0)
        .reason
        .unwrap();
    assert!(
        reason.ends_with("Nothing was changed in orders."),
        "{reason}"
    );
    assert_eq!((tables(), target.count().await), (with_stage - 1, 1));
}

#[tokio::test]
async fn backup_counts_the_ledgers_of_file_targets() {
    let site = into_file(Site::new(), "");
    site.reprise(&["run", "flow.yaml"]).ok();
    let printed = site.reprise(&["backup", "backup"]).ok();
    assert!(printed.contains("1 file target ledger"), "{printed}");
}
