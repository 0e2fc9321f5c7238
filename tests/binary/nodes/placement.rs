//! Labels, a node's limit, and Drain.

use model::{
    AttemptState::{Completed, Failed},
    FailureClass, InstanceState,
};
use serde_json::json;
use testkit::Database;

use super::{UNTIL_GO, nodes_of};
use crate::{cluster::Cluster, site::Site};

#[tokio::test]
async fn task_with_no_node_for_its_label_is_a_runtime_service_connection_failure() {
    let cluster = Cluster::new().await;
    let a = cluster.node("a", &[]).await;
    let tasks = "label: east\ntasks: [{ name: work, command: 'true' }]\n";
    a.deploy(&format!("workflow: manual\n{tasks}"));
    a.deploy(&format!(
        "workflow: automatic\nrecovery: automatic\n{tasks}"
    ));
    a.set_recovery(json!({ "attempts": { "runtime_connection": 1, "other": 0 } }))
        .await;
    let (manual, automatic) = (a.start("manual"), a.start("automatic"));
    let failed = a
        .until_state(manual, InstanceState::Failed)
        .await
        .attempts
        .remove(0);
    assert_eq!(failed.failure_class, Some(FailureClass::RuntimeConnection));
    assert!(failed.error.unwrap().contains("--label east"));
    a.until(automatic, "a wait", |it| it.waiting_until.is_some())
        .await;

    let _east = cluster.node("e", &["--label", "east"]).await;
    for id in [manual, automatic] {
        a.order("recover", id, &["--wait"]).ok();
        assert_eq!(
            nodes_of(&a.instance(id).await),
            [("a", Failed), ("e", Completed)]
        );
    }
}

#[tokio::test]
async fn instance_follows_the_labels_of_its_connections_from_node_to_node() {
    let (cluster, target) = (Cluster::new().await, Database::create().await);
    let a = cluster.node("a", &["--label", "west"]).await;
    let _b = cluster.node("b", &["--label", "east"]).await;
    for side in ["east", "west"] {
        a.piped(&target.url(), &["connection", "set", side, "--label", side])
            .ok();
    }
    a.piped("", &["connection", "set", "east", "--label", "Far East"])
        .refused("small letters");
    let task = |name, side| {
        format!("  - {{ name: {name}, sql: {{ connection: {side}, run: SELECT 1 }} }}\n")
    };
    a.deploy(&format!(
        "workflow: flow\ntasks:\n{}{}{}",
        task("one", "east"),
        task("two", "west"),
        task("three", "east")
    ));
    let instance = a
        .until_state(a.start("flow"), InstanceState::Completed)
        .await;
    assert_eq!(
        nodes_of(&instance),
        ["b", "a", "b"].map(|node| (node, Completed))
    );
}

#[tokio::test]
async fn node_runs_no_more_than_its_max_tasks_and_those_in_line_survive_a_kill() {
    let mut site = Site::new();
    site.env.push(("NODE", "a".into()));
    site.serve_options = vec!["--max-tasks".into(), "2".into()];
    site.serve().await;
    site.deploy(&format!("workflow: flow\n{UNTIL_GO}"));
    let ids = [(); 4].map(|()| site.start("flow"));
    site.until_lines("runs", 2).await;
    let waiting = site.until_state(ids[3], InstanceState::Waiting).await;
    assert!(waiting.reason.unwrap().contains("--max-tasks"));
    site.order("cancel", ids[3], &[]).ok();
    assert_eq!(site.lines("runs").len(), 2);
    site.restart().await;
    site.write("go", "");
    let instance = site.until_state(ids[2], InstanceState::Completed).await;
    assert_eq!((instance.attempts.len(), site.lines("runs").len()), (1, 3));
}

#[tokio::test]
async fn drained_node_finishes_its_task_and_starts_none_until_it_is_resumed() {
    let cluster = Cluster::new().await;
    let mut a = cluster.node("a", &["--label", "east"]).await;
    a.deploy(&format!(
        "workflow: flow\n{UNTIL_GO}  - {{ name: next, command: 'true' }}\n"
    ));
    a.deploy("workflow: east\nlabel: east\ntasks: [{ name: work, command: 'true' }]\n");
    let id = a.start("flow");
    a.until_lines("runs", 1).await;
    let b = cluster.node("b", &[]).await;
    assert!(
        b.reprise(&["node", "drain", "a"])
            .ok()
            .contains("is draining")
    );
    a.write("go", "");
    assert!(
        b.reprise(&["node", "drain", "a", "--wait"])
            .ok()
            .contains("is drained, with 0")
    );
    let instance = b.until_state(id, InstanceState::Completed).await;
    assert_eq!(nodes_of(&instance), [("a", Completed), ("b", Completed)]);

    a.restart().await;
    let east = b.start("east");
    let waiting = b.until_state(east, InstanceState::Waiting).await;
    assert!(waiting.reason.unwrap().contains("drained or restarting"));
    b.reprise(&["node", "remove", "a"]).refused("Stop it first");
    b.reprise(&["node", "resume", "a"]).ok();
    let instance = b.until_state(east, InstanceState::Completed).await;
    assert_eq!(nodes_of(&instance), [("a", Completed)]);

    a.server().signal(rustix::process::Signal::TERM);
    a.server_ends().await;
    assert!(b.reprise(&["node", "list"]).ok().contains("a     stopped"));
    b.reprise(&["node", "remove", "a"]).ok();
    b.reprise(&["node", "drain", "a"])
        .refused("There is no node");
}

#[tokio::test]
async fn tasks_in_a_full_nodes_line_go_to_a_node_that_joins_as_far_as_it_has_room() {
    let cluster = Cluster::new().await;
    let a = cluster.node("a", &["--max-tasks", "1"]).await;
    a.deploy(&format!("workflow: flow\n{UNTIL_GO}"));
    let ids = [(); 5].map(|()| a.start("flow"));
    a.until_state(ids[4], InstanceState::Waiting).await;
    let _b = cluster.node("b", &["--max-tasks", "2"]).await;
    assert_eq!(a.until_lines("runs", 3).await, ["a", "b", "b"]);
    a.write("go", "");
    for id in ids {
        let instance = a.until_state(id, InstanceState::Completed).await;
        assert_eq!(instance.attempts.len(), 1);
    }
    assert_eq!(a.lines("runs").len(), 5);
}

#[tokio::test]
async fn wait_for_a_file_looks_only_on_a_node_with_the_workflows_label() {
    let cluster = Cluster::new().await;
    let a = cluster.node("a", &[]).await;
    a.write("go", "");
    let tasks = "tasks: [{ name: look, wait: { file: go } }]\n";
    a.deploy(&format!("workflow: east\nlabel: east\n{tasks}"));
    a.deploy(&format!("workflow: any\n{tasks}"));
    let east = a.start("east");
    a.reprise(&["start", "any", "--wait"]).ok();
    assert_eq!(a.instance(east).await.state, InstanceState::Waiting);
    let _e = cluster.node("e", &["--label", "east"]).await;
    a.until_state(east, InstanceState::Completed).await;
}
