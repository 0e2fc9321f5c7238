use std::fs;

use model::InstanceState;
use serde_json::{Value, json};
use testkit::{Database, Proxy, eventually};

use super::LOADS_INTO_MAIN_DB;
use crate::{
    orders_file::{Target, orders},
    secrets::sweep::Sweep,
    site::{Ran, Site},
};

#[tokio::test]
async fn missing_connection_says_how_to_define_it_and_recovery_takes_the_mended_one() {
    let (site, mut sweep, database) = (
        Site::serving().await,
        Sweep::default(),
        Database::create().await,
    );
    let url = database.create_user("loader", "rightmarker22f1").await;
    let target = Target::postgres(database).await;
    site.write("orders.csv", orders(100));
    site.write("flow.yaml", LOADS_INTO_MAIN_DB);
    site.reprise(&["deploy", "flow.yaml", "--allow-missing"])
        .ok();
    let failed = site
        .until_state(site.start("load"), InstanceState::Failed)
        .await;
    let reason = failed.reason.unwrap();
    for advice in [
        "reprise connection set main-db",
        "REPRISE_CONNECTION_MAIN_DB",
    ] {
        assert!(reason.contains(advice), "{reason}");
    }
    for (url, code) in [(url.replace("right", "wrong"), 1), (url, 0)] {
        site.put_connection("main-db", json!({ "url": url })).await;
        sweep.output(site.order("recover", failed.id, &["--wait"]), code);
    }
    target.assert_holds(100).await;
    sweep.site(&site).await;
    sweep.assert_absent(&["marker22f1"]);
}

#[tokio::test]
async fn passwords_of_connections_are_masked_in_what_commands_print() {
    let mut site = Site::new();
    site.env.push((
        "REPRISE_CONNECTION_GIVEN",
        "mysql://etl:given-marker@localhost/dw".into(),
    ));
    site.serve().await;
    site.put_connection(
        "dw",
        json!({ "url": "mysql://etl:stored-marker@localhost/dw" }),
    )
    .await;
    site.write("notes", "given-marker, stored-marker\n");
    site.deploy("workflow: flow\ntasks:\n  - { name: say, command: cat notes }\n");
    for arguments in [
        &["start", "flow", "--wait", "--json"][..],
        &["run", "flow.yaml", "--json"],
    ] {
        let id = site.reprise(arguments).instance(0).id;
        assert_eq!(site.log_text(id, "say").await, "***, ***\n");
    }
}

#[tokio::test]
async fn relative_sqlite_path_starts_from_the_workflows_folder() {
    let site = Site::serving().await;
    fs::create_dir(site.path("flows")).unwrap();
    site.write("flows/orders.csv", orders(10));
    site.write("flows/flow.yaml", LOADS_INTO_MAIN_DB);
    site.put_connection("main-db", json!({ "url": "sqlite:stored.db" }))
        .await;
    site.reprise(&["deploy", "flows"]).ok();
    let refusal = site
        .test_connection("main-db", Value::Null)
        .await
        .unwrap_err();
    assert!(
        refusal.contains("flows: ") && refusal.contains("does not exist"),
        "{refusal}"
    );

    site.reprise(&["start", "load", "--wait"]).ok();
    site.test_connection("main-db", Value::Null).await.unwrap();
    let mut run = site.command(&["run", "flows/flow.yaml"]);
    Ran::of(run.env("REPRISE_CONNECTION_Main_Db", "sqlite:given.db")).ok();
    for file in ["flows/stored.db", "flows/given.db"] {
        let file = rusqlite::Connection::open(site.path(file)).unwrap();
        let rows = file.query_row("SELECT count(*) FROM orders", [], |row| row.get(0));
        assert_eq!(rows, Ok(10));
    }
}

#[tokio::test]
async fn edits_on_the_server_reach_the_next_task_of_a_run_beside_it() {
    let site = Site::serving().await;
    let target = Target::sqlite(&site);
    site.put_connection("main-db", json!({ "url": "sqlite:old.db" }))
        .await;
    site.write("orders.csv", orders(10));
    let wait = "tasks:\n  - { name: wait, command: 'echo > started; until [ -e go ]; do sleep 0.02; done' }";
    let flow = LOADS_INTO_MAIN_DB
        .replace("tasks:", wait)
        .replace("orders.csv", "'{{ variables.file }}'");
    site.write("flow.yaml", flow);
    let run = site.spawn(&mut site.command(&["run", "flow.yaml"]), "run.log");
    site.until_lines("started", 1).await;

    site.piped("orders.csv", &["variable", "set", "file"]).ok();
    site.put_connection("main-db", json!({ "url": target.url() }))
        .await;
    site.write("go", "");
    assert_eq!(run.end().await, Some(0), "{:?}", site.lines("run.log"));
    target.assert_holds(10).await;
}

#[tokio::test]
async fn tasks_past_max_tasks_wait_and_follow_an_edit_at_once() {
    let (site, database) = (Site::serving().await, Database::create().await);
    let proxy = Proxy::to(database.port());
    let url = database.url_via(proxy.port());
    let target = Target::postgres(database).await;
    site.put_connection("main-db", json!({ "url": url, "max_tasks": 1 }))
        .await;
    site.write("orders.csv", orders(10));
    site.deploy(LOADS_INTO_MAIN_DB);
    let until_tasks = async |running: u32, waiting: u32| {
        eventually(
            &format!("{running} running, {waiting} waiting"),
            async || {
                let now = site.get("/connections/main-db").await;
                (now["running"] == running && now["waiting"] == waiting).then_some(())
            },
        )
        .await;
    };

    proxy.hold_replies_after(b"orders");
    let [first, second, third, canceled] = [(); 4].map(|()| site.start("load"));
    until_tasks(1, 3).await;
    site.order("cancel", canceled, &[]).ok();
    until_tasks(1, 2).await;
    site.put_connection("main-db", json!({ "max_tasks": 2 }))
        .await;
    until_tasks(2, 1).await;
    proxy.release_replies();
    for id in [first, second, third] {
        site.until_state(id, InstanceState::Completed).await;
    }
    until_tasks(0, 0).await;
    assert_eq!(target.count().await, 30);
}
