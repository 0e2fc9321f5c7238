//! A connection that is held for maintenance.

use model::{AttemptState, InstanceState};
use reqwest::Method;
use serde_json::json;
use testkit::{Database, Proxy, eventually};

use crate::{
    orders_file::{Target, orders},
    site::{Site, states, written},
};

impl Site {
    pub async fn connect(&self, name: &str, url: &str) {
        self.call(
            Method::PUT,
            &format!("/connections/{name}"),
            json!({ "url": url, "max_tasks": 1 }),
        )
        .await;
    }
}

#[tokio::test]
async fn load_stops_at_a_commit_waits_through_a_kill_and_goes_on_at_the_release() {
    const ROWS: u64 = 60_000;
    let mut site = Site::serving().await;
    let target = Target::sqlite(&site);
    site.write("orders.csv", orders(ROWS));
    site.connect("dwh", &target.url()).await;
    site.deploy("workflow: flow\nrecovery: off\ntasks:\n  - { name: load, mapping: { source: { file: orders.csv }, target: { connection: dwh, table: orders }, commit_rows: 500 } }\n");
    // The load cannot end before it is held.
    let lock = rusqlite::Connection::open(site.path("warehouse.db")).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    let id = site.start("flow");
    site.reprise(&["connection", "hold", "dwh", "--note", "upgrade"])
        .ok();
    drop(lock);
    assert!(
        site.reprise(&["connection", "hold", "DWH", "--wait"])
            .ok()
            .contains("It is quiet")
    );
    let waiting = site.until_state(id, InstanceState::Waiting).await;
    assert!(written(&waiting) < ROWS && written(&waiting) == target.count().await);

    site.restart().await;
    let waiting = site.instance(id).await;
    assert!(waiting.reason.unwrap().contains("“upgrade”"));
    assert!(site.reprise(&["instances"]).stderr.contains("dwh is held"));
    assert_eq!(
        site.get("/instances?connection=dwh&state=waiting").await["items"][0]["id"],
        json!(id)
    );
    site.reprise(&["connection", "delete", "dwh", "--force"])
        .refused("is held");
    site.reprise(&["connection", "hold", "nowhere"])
        .refused("nowhere");

    site.reprise(&["connection", "release", "dwh"]).ok();
    let done = site.until_state(id, InstanceState::Completed).await;
    assert_eq!(
        (done.recoveries, states(&done, "load")),
        (0, vec![AttemptState::Interrupted, AttemptState::Completed])
    );
    target.assert_holds(ROWS).await;
}

#[tokio::test]
async fn statement_that_the_maintenance_cuts_off_takes_effect_once_after_the_release() {
    let (site, database) = (Site::serving().await, Database::create().await);
    let proxy = Proxy::to(database.port());
    database.execute("CREATE TABLE marks (n int)").await;
    site.connect("dwh", &database.url_via(proxy.port())).await;
    site.deploy("workflow: flow\nrecovery: off\ntasks:\n  - { name: q, sql: { connection: dwh, run: INSERT INTO marks VALUES (41) } }\n");
    proxy.hold_replies_after(b"INSERT INTO marks");
    let id = site.start("flow");
    eventually("the statement", async || {
        proxy.is_holding_a_reply().then_some(())
    })
    .await;
    assert!(
        site.reprise(&["connection", "hold", "dwh"])
            .ok()
            .contains("not quiet")
    );
    proxy.refuse();
    proxy.cut();
    site.until_state(id, InstanceState::Waiting).await;
    let hold = &site.get("/holds").await["items"][0];
    assert_eq!(
        (&hold["quiet"], &hold["waiting"]),
        (&json!(true), &json!(1))
    );

    proxy.release_replies();
    proxy.accept();
    site.reprise(&["connection", "release", "dwh"]).ok();
    site.until_state(id, InstanceState::Completed).await;
    assert_eq!(
        database.scalar::<i64>("SELECT count(*) FROM marks").await,
        1
    );
}

#[tokio::test]
async fn task_that_waits_for_a_hold_keeps_nobody_from_its_other_connection() {
    let site = Site::serving().await;
    site.connect("shop", "sqlite:shop.db").await;
    site.connect("dwh", "sqlite:dwh.db").await;
    site.write("shop.db", "");
    site.reprise(&["connection", "hold", "dwh"]).ok();
    site.deploy("workflow: copy\ntasks:\n  - { name: load, mapping: { source: { connection: shop, table: a }, target: { connection: dwh, table: a } } }\n");
    site.deploy(
        "workflow: ask\ntasks:\n  - { name: q, sql: { connection: shop, run: SELECT 1 } }\n",
    );
    let held = site.start("copy");
    site.until_state(site.start("ask"), InstanceState::Completed)
        .await;
    assert_eq!(site.instance(held).await.state, InstanceState::Waiting);
}
