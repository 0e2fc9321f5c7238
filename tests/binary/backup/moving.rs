//! From SQLite to PostgreSQL and back, each time with a new data folder.

use std::fs;

use model::InstanceState;
use testkit::Database;

use crate::{
    orders_file::{Target, orders},
    site::Site,
};

const ROWS: u64 = 5_000;

/// Only the backup and the key go along.
fn move_to(site: &mut Site, store: &str) {
    let _ = fs::remove_file(site.path("backup"));
    site.reprise(&["backup", "backup"]).ok();
    site.kill();
    fs::remove_dir_all(site.path("data")).unwrap();
    site.env.push(("REPRISE_STORE", store.into()));
    site.reprise(&["restore", "backup", "--catch-up"]).ok();
}

#[tokio::test]
async fn loads_that_are_part_done_finish_after_each_move_with_their_logs_and_rejects() {
    let (mut site, store) = (Site::new(), Database::create().await);
    site.env.push(("REPRISE_KEY_FILE", "domain.key".into()));
    let target = Target::postgres(Database::create().await).await;
    site.write("orders.csv", orders(ROWS));
    site.write(
        "flawed.csv",
        orders(ROWS).replacen("\n3,", "\n0,0,0,one too many\n3,", 1),
    );
    site.serve_until("load_committed:2").await;
    site.piped("a secret word", &["secret", "set", "word"]).ok();
    site.deploy(&format!(
        "workflow: flow\ntasks:\n  - name: table\n    mapping: {}\n  - name: file\n    mapping: \
         {{ source: {{ file: flawed.csv }}, target: {{ file: out.jsonl }}, commit_rows: 500, max_rejects: 1 }}\n  \
         - {{ name: tell, command: echo $WORD > told, env: {{ WORD: {{ secret: word }} }} }}\n",
        target.mapping(1_000)
    ));
    site.reprise(&["start", "flow"]);
    assert_eq!(site.server_ends().await, None);
    assert!((1..ROWS).contains(&target.count().await));

    move_to(&mut site, &store.url());
    site.serve_until("load_committed:7").await;
    let id = serde_json::from_value(site.get("/instances").await["items"][0]["id"].take()).unwrap();
    site.until_state(id, InstanceState::Interrupted).await;
    let first_log = site.order("logs", id, &[]).ok();
    assert!(first_log.contains("Loading"), "{first_log}");
    site.order("recover", id, &[]);
    assert_eq!(site.server_ends().await, None);
    target.assert_holds(ROWS).await;
    assert!(!site.path("out.jsonl").exists());

    move_to(&mut site, "");
    site.serve().await;
    site.until_state(id, InstanceState::Interrupted).await;
    site.order("recover", id, &[]).ok();
    let instance = site.until_state(id, InstanceState::Completed).await;
    assert!(
        instance
            .receipts
            .iter()
            .all(|it| it.adds_up && it.saved_rows > 0)
    );
    assert_eq!(site.lines("out.jsonl").len() as u64, ROWS);
    assert_eq!(site.lines("told"), ["a secret word"]);
    let logs = site.order("logs", id, &[]).ok();
    assert_eq!(logs.matches("Loading").count(), 4, "{logs}");

    let store = Database::create().await;
    move_to(&mut site, &store.url());
    site.serve().await;
    assert_eq!(site.order("logs", id, &[]).ok(), logs);
    let rejects = site.reprise(&["rejects", "show", &id.to_string(), "file", "--csv"]);
    assert!(rejects.ok().contains("one too many"));
}
