//! SIGTERM, and a store that goes away.

use model::{
    AttemptState::{Completed, Failed, Interrupted},
    FailureClass, InstanceState,
};
use reqwest::{Method, StatusCode};
use rustix::process::Signal;
use serde_json::json;
use testkit::{Postgres, eventually};

use crate::{
    orders_file::{Target, orders},
    site::{Site, is_alive, states, written},
};

#[tokio::test]
async fn load_resumes_by_itself_after_sigterm_in_any_mode() {
    let mut site = Site::serving().await;
    let target = Target::sqlite(&site);
    site.write("orders.csv", orders(200_000));
    site.deploy(&format!(
        "workflow: flow\nrecovery: off\ntasks:\n  - name: load\n    mapping: {}\n",
        target.mapping(100)
    ));
    let id = site.start("flow");
    site.until(id, "rows are committed", |instance| written(instance) > 0)
        .await;
    site.server().signal(Signal::TERM);
    assert_eq!(site.server_ends().await, Some(0));

    site.serve().await;
    let instance = site.until_state(id, InstanceState::Completed).await;
    assert_eq!(
        (states(&instance, "load"), instance.recoveries),
        (vec![Interrupted, Completed], 0)
    );
    target.assert_holds(200_000).await;
}

#[tokio::test]
async fn command_may_finish_in_the_grace_period_and_the_next_waits_for_the_restart() {
    let mut site = Site::serving().await;
    site.deploy(
        "workflow: flow\ntasks:\n  - { name: a, command: 'echo a >> marks; until [ -e go ]; do sleep 0.05; done' }\n  \
         - { name: b, command: 'echo b >> marks' }\n",
    );
    let id = site.start("flow");
    site.until_lines("marks", 1).await;
    site.server().signal(Signal::TERM);
    eventually("the shutdown's start", async || {
        site.lines("server.log")
            .iter()
            .any(|line| line.contains("Shutting down"))
            .then_some(())
    })
    .await;
    site.reprise(&["start", "flow"]).refused("shutting down");
    site.write("go", "");
    assert_eq!(site.server_ends().await, Some(0));
    assert_eq!(site.lines("marks"), ["a"]);

    site.serve().await;
    site.until_state(id, InstanceState::Completed).await;
    assert_eq!(site.lines("marks"), ["a", "b"]);
}

#[tokio::test]
async fn command_past_the_grace_period_is_interrupted_and_spends_no_attempt() {
    let mut site = Site::new();
    site.serve_with(|command| _ = command.args(["--grace", "0"]))
        .await;
    site.set_recovery(json!({ "attempts": { "runtime_process": 0 } }))
        .await;
    let task = "tasks:\n  - { name: work, command: 'echo $$ >> pids; [ -e go ] || sleep 300' }\n";
    site.deploy(&format!("workflow: automatic\nrecovery: automatic\n{task}"));
    site.deploy(&format!("workflow: manual\n{task}"));
    let (automatic, manual) = (site.start("automatic"), site.start("manual"));
    let pids = site.until_lines("pids", 2).await;
    site.server().signal(Signal::TERM);
    assert_eq!(site.server_ends().await, Some(0));
    assert!(!pids.iter().any(|pid| is_alive(pid)));

    site.write("go", "");
    site.serve().await;
    assert_eq!(
        states(
            &site.until_state(automatic, InstanceState::Completed).await,
            "work"
        ),
        [Interrupted, Completed]
    );
    assert_eq!(
        site.instance(manual).await.state,
        InstanceState::Interrupted
    );
}

const TWO_BRANCHES: &str = r#"
workflow: flow
tasks:
  - { name: long, command: "echo $$ >> pids; until [ -e end ]; do sleep 0.05; done" }
  - { name: short, after: [], command: "until [ -e go ]; do sleep 0.05; done" }
"#;

/// Returns once the server has failed to save the short task's end.
async fn store_goes_away(site: &mut Site, cluster: &Postgres) -> model::InstanceId {
    site.env.push(("REPRISE_STORE", cluster.url()));
    site.serve().await;
    site.deploy(TWO_BRANCHES);
    let id = site.start("flow");
    site.until_lines("pids", 1).await;
    cluster.stop();
    site.write("go", "");
    eventually("the outage", async || {
        site.lines("server.log")
            .iter()
            .any(|line| line.contains("cannot be written"))
            .then_some(())
    })
    .await;
    id
}

#[tokio::test]
async fn short_outage_of_the_store_loses_nothing() {
    let (mut site, cluster) = (Site::new(), Postgres::start());
    let id = store_goes_away(&mut site, &cluster).await;
    assert_eq!(
        site.api(Method::POST, "/workflows/flow/instances", json!({}))
            .await
            .0,
        StatusCode::SERVICE_UNAVAILABLE
    );
    cluster.resume();
    let is_recorded = async || {
        let (_, events) = site
            .api(Method::GET, &format!("/instances/{id}/events"), json!(null))
            .await;
        events
            .to_string()
            .contains("The store was away")
            .then_some(())
    };
    eventually("the outage's event", is_recorded).await;
    site.write("end", "");
    assert_eq!(
        site.until_state(id, InstanceState::Completed)
            .await
            .attempts
            .len(),
        2
    );
}

#[tokio::test]
async fn long_outage_of_the_store_ends_running_tasks() {
    let (mut site, cluster) = (Site::new().sped_up(50), Postgres::start());
    let id = store_goes_away(&mut site, &cluster).await;
    eventually("the command's end", async || {
        (!is_alive(&site.lines("pids")[0])).then_some(())
    })
    .await;
    cluster.resume();
    let instance = site.until_state(id, InstanceState::Failed).await;
    assert_eq!(
        (states(&instance, "long"), states(&instance, "short")),
        (vec![Failed], vec![Completed])
    );
    assert_eq!(
        instance.attempts[0].failure_class,
        Some(FailureClass::TrackingDatabase)
    );
    assert!(instance.recoverable);
}
