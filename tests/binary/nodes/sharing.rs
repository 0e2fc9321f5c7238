//! Any node serves everything, and each rule of the domain holds across all of them.

use std::collections::BTreeSet;

use model::{AttemptState::Completed, InstanceState};
use reqwest::Method;
use serde_json::json;
use sqlx::Executor;
use testkit::{Database, Mailpit, eventually};

use super::{UNTIL_GO, nodes_of};
use crate::{cluster::Cluster, site::Site};

/// Each has its name for a label.
async fn two(cluster: &Cluster) -> (Site, Site) {
    let a = cluster.node("a", &["--label", "a"]).await;
    (a, cluster.node("b", &["--label", "b"]).await)
}

#[tokio::test]
async fn orders_and_waits_reach_an_instance_on_another_node() {
    let cluster = Cluster::new().await;
    let (a, b) = two(&cluster).await;
    a.deploy("workflow: ask\nlabel: a\ntasks: [{ name: ask, human: { message: Go on } }, { name: work, command: 'true' }]\n");
    let [approved, canceled, aborted] = [(); 3].map(|()| b.start("ask"));
    for id in [approved, canceled, aborted] {
        b.until_state(id, InstanceState::Waiting).await;
    }
    b.order("approve", approved, &[]).ok();
    let instance = b.until_state(approved, InstanceState::Completed).await;
    assert_eq!(nodes_of(&instance), [("a", Completed); 2]);
    b.order("cancel", canceled, &[]).ok();
    assert_eq!(b.instance(canceled).await.state, InstanceState::Canceled);
    b.order("recover", canceled, &[]).ok();
    b.order("abort", aborted, &[]).ok();
    assert_eq!(b.instance(aborted).await.state, InstanceState::Aborted);
    b.reprise(&["cancel", "--workflow", "ask", "--yes"]).ok();
    assert_eq!(a.instance(canceled).await.state, InstanceState::Canceled);

    // Its answer is far longer than one notification.
    let tasks: String = (0..150)
        .map(|it| format!("  - {{ name: t{it}, assignment: {{ x{it}: '1' }} }}\n"))
        .collect();
    a.deploy(&format!(
        "workflow: long\nlabel: a\ntasks:\n{tasks}  - {{ name: work, command: sleep 600 }}\n"
    ));
    let id = b.start("long");
    b.until(id, "its command", |it| it.attempts.len() == 151)
        .await;
    let answer = b
        .call(Method::POST, &format!("/instances/{id}/abort"), json!({}))
        .await;
    assert_eq!(answer["attempts"].as_array().unwrap().len(), 151);

    a.deploy("workflow: quick\nlabel: a\ntasks: [{ name: work, command: sleep 0.2 }]\n");
    let waited = b
        .call(
            Method::POST,
            "/workflows/quick/instances?wait=true",
            json!({}),
        )
        .await;
    assert_eq!(
        (&waited["state"], &waited["attempts"][0]["node"]),
        (&json!("completed"), &json!("a"))
    );
}

#[tokio::test]
async fn edit_on_one_node_is_in_force_on_the_other_when_it_returns() {
    let cluster = Cluster::new().await;
    let (a, b) = two(&cluster).await;
    for round in 0..3 {
        a.piped(
            &format!("secret number {round}"),
            &["secret", "set", "word"],
        )
        .ok();
        a.deploy(&format!(
            "workflow: flow\nlabel: b\ntasks:\n  - name: work\n    command: echo \"{round} $WORD\" >> seen\n    env: {{ WORD: {{ secret: word }} }}\n"
        ));
        b.reprise(&["start", "flow", "--wait"]).ok();
        assert_eq!(
            a.lines("seen")[round],
            format!("{round} secret number {round}")
        );
    }
    a.reprise(&["workflow", "disable", "flow", "--reason", "repairs"])
        .ok();
    b.reprise(&["start", "flow"]).refused("repairs");
    b.reprise(&["workflow", "enable", "flow"]).ok();
    a.reprise(&["start", "flow", "--wait"]).ok();
    b.reprise(&["workflow", "delete", "flow"]).ok();
    assert_eq!(a.reprise(&["start", "flow"]).code, Some(2));
}

#[tokio::test]
async fn edit_whose_place_in_line_has_gone_from_the_store_lines_up_again() {
    let cluster = Cluster::new().await;
    let a = cluster.node("a", &[]).await;
    let mut store = cluster.session().await;
    let take_turn = "INSERT INTO tickets (id, line, owner) SELECT 1, 'turn edit', owner FROM nodes";
    store.execute(take_turn).await.unwrap();
    let smtp = json!({ "host": "127.0.0.1", "port": 25, "security": "none", "sender_email": "reprise@example.com" });
    let edit = a.call(Method::PUT, "/settings/smtp", smtp);
    let lose_its_place_twice = async {
        for _ in 0..2 {
            eventually("its ticket", async || {
                let lost =
                    store.execute("DELETE FROM tickets WHERE id <> 1 AND line = 'turn edit'");
                (lost.await.unwrap().rows_affected() > 0).then_some(())
            })
            .await;
        }
        store
            .execute("DELETE FROM tickets WHERE id = 1")
            .await
            .unwrap();
    };
    tokio::join!(edit, lose_its_place_twice);
}

#[tokio::test]
async fn starts_on_one_node_spread_and_one_key_starts_once() {
    let cluster = Cluster::new().await;
    let (a, b) = two(&cluster).await;
    let _c = cluster.node("c", &[]).await;
    a.deploy(&format!("workflow: flow\n{UNTIL_GO}"));
    for _ in 0..12 {
        a.launch("flow").await;
    }
    let nodes = BTreeSet::from_iter(a.until_lines("runs", 12).await);
    assert_eq!(Vec::from_iter(nodes), ["a", "b", "c"]);
    let [first, second] =
        [&a, &b].map(|node| node.reprise(&["start", "flow", "--key", "once"]).ok());
    assert_eq!(first, second);
}

/// A second command at the same time would find the folder there.
const ALONE: &str = "mkdir busy && echo $REPRISE_INSTANCE >> runs && sleep 0.1 && rmdir busy";

#[tokio::test]
async fn max_running_holds_across_nodes_and_the_oldest_goes_first() {
    let cluster = Cluster::new().await;
    let (a, b) = two(&cluster).await;
    a.deploy(&format!(
        "workflow: flow\nmax_running: 1\ntasks: [{{ name: work, command: '{ALONE}' }}]\n"
    ));
    let mut ids = Vec::new();
    for node in [&a, &b].repeat(5) {
        ids.push(node.launch("flow").await);
    }
    let mut nodes = BTreeSet::new();
    for id in &ids {
        nodes.insert(
            a.until_state(*id, InstanceState::Completed)
                .await
                .attempts
                .remove(0)
                .node,
        );
    }
    assert_eq!(nodes.len(), 2);
    assert_eq!(
        a.lines("runs"),
        Vec::from_iter(ids.iter().map(ToString::to_string))
    );
}

#[tokio::test]
async fn connections_max_tasks_and_hold_count_every_node() {
    let (cluster, target) = (Cluster::new().await, Database::create().await);
    let (a, b) = two(&cluster).await;
    a.piped(
        &target.url(),
        &["connection", "set", "dwh", "--max-tasks", "1"],
    )
    .ok();
    // It divides by zero if another task has the lock.
    let run = "SELECT 1 / CAST(pg_try_advisory_xact_lock(7) AS INT), pg_sleep(0.2)";
    let mut ids = Vec::new();
    for name in ["a", "b"] {
        a.deploy(&format!("workflow: {name}\nlabel: {name}\ntasks:\n  - name: q\n    sql: {{ connection: dwh, run: '{run}' }}\n"));
    }
    for name in ["a", "b"].repeat(3) {
        ids.push(a.launch(name).await);
    }
    for id in ids {
        a.until_state(id, InstanceState::Completed).await;
    }

    a.reprise(&["connection", "hold", "dwh", "--note", "upgrade"])
        .ok();
    let id = b.start("b");
    eventually("a quiet hold with a task that waits", async || {
        let hold = a.get("/connections/dwh").await["hold"].take();
        (hold["quiet"] == true && hold["waiting"] == 1).then_some(())
    })
    .await;
    a.reprise(&["connection", "release", "dwh"]).ok();
    a.until_state(id, InstanceState::Completed).await;
}

#[tokio::test]
async fn parents_and_waits_hear_of_instances_on_another_node() {
    let cluster = Cluster::new().await;
    let (a, b) = two(&cluster).await;
    a.deploy(&format!("workflow: child\nlabel: b\n{UNTIL_GO}"));
    a.deploy("workflow: parent\nlabel: a\ntasks: [{ name: sub, workflow: child }]\n");
    a.deploy("workflow: waiter\nlabel: a\ntasks: [{ name: sub, wait: { workflow: child } }]\n");
    let (waiter, parent) = (a.start("waiter"), a.start("parent"));
    assert_eq!(a.until_lines("runs", 1).await, ["b"]);
    b.order("abort", parent, &[]).ok();
    assert_eq!(
        a.get("/instances?workflow=child").await["items"][0]["state"],
        "aborted"
    );
    a.write("go", "");
    a.reprise(&["start", "parent", "--wait"]).ok();
    a.until_state(waiter, InstanceState::Completed).await;
}

#[tokio::test]
async fn each_tick_starts_once_and_the_schedule_outlives_the_node_that_fired_it() {
    let cluster = Cluster::new().await;
    let clock = Site::new().sped_up(120).env;
    let mut nodes = ["a", "b", "c"].map(|name| cluster.site(name, &[]));
    for node in &mut nodes {
        node.env.extend(clock.clone());
        node.serve().await;
    }
    let [a, b, _c] = &mut nodes;
    b.deploy("workflow: flow\nmax_running: 100\nschedule: { every: 1m }\ntasks:\n  - name: work\n    command: echo $AT >> ticks\n    env: { AT: '{{ instance.scheduled_at }}' }\n");
    b.until_lines("ticks", 4).await;
    a.kill();
    let ticks = b.until_lines("ticks", b.lines("ticks").len() + 3).await;
    assert_eq!(BTreeSet::from_iter(&ticks).len(), ticks.len(), "{ticks:?}");
}

#[tokio::test]
async fn each_mail_is_sent_by_one_node() {
    let (cluster, mailpit) = (Cluster::new().await, Mailpit::start());
    let (a, b) = two(&cluster).await;
    a.alert_through(&mailpit).await;
    a.deploy("workflow: flow\ntasks:\n  - name: tell\n    notification: { to: [team@example.com], subject: 'Of {{ instance.id }}', body: News }\n");
    for node in [&a, &b].repeat(10) {
        node.launch("flow").await;
    }
    let subjects = a.subjects_at(&mailpit).await;
    assert_eq!(
        (subjects.len(), BTreeSet::from_iter(&subjects).len()),
        (20, 20)
    );
}
