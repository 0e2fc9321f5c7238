//! Nodes that are killed, frozen and cut off, and a store that restarts.

use std::time::Duration;

use model::{
    AttemptState::{Completed, Interrupted},
    FailureClass, InstanceId, InstanceState,
};
use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use sqlx::Executor;
use testkit::{Database, eventually};

use super::{STUCK_ONCE, UNTIL_GO, nodes_of, until_logged};
use crate::{api::visitor, cluster::Cluster, site::Site};

const RETRIED_LATE: &str =
    "tasks: [{ name: work, command: test -e go, retry: { attempts: 1, interval: 9h } }]\n";

/// Starts it on `a` while that is alone, then starts `b`.
async fn stuck_on(a: &Site, cluster: &Cluster) -> (InstanceId, Site) {
    a.deploy(STUCK_ONCE);
    let id = a.start("flow");
    a.until_lines("first", 1).await;
    let b = cluster.node("b", &[]).await;
    // An edit returns once the other node has heard it, and so knows of this one.
    b.set_recovery(json!({})).await;
    (id, b)
}

async fn assert_it_goes_on_alone_on_b(id: InstanceId, a: &Site, b: &Site) {
    let instance = b.until_state(id, InstanceState::Completed).await;
    assert_eq!(nodes_of(&instance), [("a", Interrupted), ("b", Completed)]);
    assert_eq!(
        instance.attempts[0].failure_class,
        Some(FailureClass::RuntimeProcess)
    );
    assert_eq!(a.lines("runs"), ["alone"]);
}

#[tokio::test]
async fn killed_nodes_instances_follow_their_recovery_modes_on_another() {
    let cluster = Cluster::new().await;
    let mut a = cluster.node("a", &[]).await;
    a.deploy("workflow: manual\ntasks: [{ name: work, command: sleep 600 }]\n");
    let manual = a.start("manual");
    let (id, b) = stuck_on(&a, &cluster).await;
    a.kill();
    assert_it_goes_on_alone_on_b(id, &a, &b).await;
    b.until_state(manual, InstanceState::Interrupted).await;
}

#[tokio::test]
async fn halt_that_was_answered_is_not_obeyed_again_at_a_takeover() {
    let cluster = Cluster::new().await;
    let mut a = cluster.node("a", &["--label", "a"]).await;
    a.deploy(
        "workflow: flow\nlabel: a\ntasks: [{ name: work, command: echo >> runs; sleep 600 }]\n",
    );
    let id = a.start("flow");
    a.until_lines("runs", 1).await;
    let b = cluster.node("b", &[]).await;
    let cancel = format!("/instances/{id}/cancel");
    b.call(Method::POST, &cancel, json!({ "task": "work" }))
        .await;
    b.until_state(id, InstanceState::Canceled).await;
    a.order("recover", id, &[]).ok();
    a.until_lines("runs", 2).await;
    a.kill();
    b.until_state(id, InstanceState::Interrupted).await;
}

#[tokio::test]
async fn halt_that_waits_for_a_dead_node_comes_before_the_recovery() {
    let halt = async |order: &str, body: Value, state: InstanceState| {
        let cluster = Cluster::new().await;
        let mut a = cluster.node("a", &[]).await;
        let (id, _b) = stuck_on(&a, &cluster).await;
        let c = cluster.node("c", &[]).await;
        a.kill();
        c.call(Method::POST, &format!("/instances/{id}/{order}"), body)
            .await;
        let instance = c.until_state(id, state).await;
        assert_eq!(instance.attempts.len(), 1, "{instance:#?}");
        assert!(a.lines("runs").is_empty());
    };
    halt("cancel", json!({}), InstanceState::Canceled).await;
    halt("cancel", json!({ "task": "work" }), InstanceState::Canceled).await;
    halt("abort", json!({}), InstanceState::Aborted).await;
}

#[tokio::test]
async fn answered_cancel_does_not_undo_the_recovery_that_follows_it() {
    let cluster = Cluster::new().await;
    let a = cluster.node("a", &[]).await;
    let _east = cluster.node("e", &["--label", "east"]).await;
    a.deploy(&format!("workflow: flow\nlabel: east\n{RETRIED_LATE}"));
    let id = a.start("flow");
    a.until(id, "a wait", |it| it.waiting_until.is_some()).await;
    a.write("go", "");
    for order in ["cancel", "recover"] {
        a.call(Method::POST, &format!("/instances/{id}/{order}"), json!({}))
            .await;
    }
    a.until_state(id, InstanceState::Completed).await;
}

#[tokio::test]
async fn cancel_of_a_dead_nodes_task_between_its_attempts_is_not_refused() {
    let cluster = Cluster::new().await;
    let mut a = cluster.node("a", &[]).await;
    a.deploy(&format!("workflow: flow\n{RETRIED_LATE}"));
    let id = a.start("flow");
    a.until(id, "a wait", |it| it.waiting_until.is_some()).await;
    let b = cluster.node("b", &[]).await;
    a.kill();
    let task = json!({ "task": "work" });
    b.call(Method::POST, &format!("/instances/{id}/cancel"), task)
        .await;
    b.until_state(id, InstanceState::Canceled).await;
}

#[tokio::test]
async fn idle_node_that_is_cut_off_is_not_ready_and_is_reported_lost_once() {
    let (cluster, mailpit) = (Cluster::new().await, testkit::Mailpit::start());
    let (a, _b) = (cluster.node("a", &[]).await, cluster.node("b", &[]).await);
    let (mut c, proxy) = cluster.node_behind_proxy("c", &[]).await;
    a.alert_through(&mailpit).await;
    let probe = async |site: &Site, path: &str| {
        let reply = visitor().get(format!("{}/{path}", site.url())).send();
        reply.await.unwrap().status().as_u16()
    };
    assert_eq!(probe(&c, "readyz").await, 200);
    proxy.refuse();
    proxy.cut();
    eventually("an alert", async || mailpit.messages().await.pop()).await;
    assert_eq!(probe(&c, "readyz").await, 503);
    assert_eq!(probe(&c, "healthz").await, 200);
    assert_eq!(probe(&a, "readyz").await, 200);
    c.kill();
    assert_eq!(
        a.subjects_at(&mailpit).await,
        ["[Reprise] The node c is lost"]
    );
}

#[tokio::test]
async fn frozen_node_loses_its_commands_changes_nothing_and_joins_again() {
    let cluster = Cluster::new().await;
    let mut a = cluster.node("a", &["--label", "only-a"]).await;
    let (id, b) = stuck_on(&a, &cluster).await;
    let before = b.instance(id).await.attempts[0].started_at;
    a.server().signal(Signal::STOP);
    assert_it_goes_on_alone_on_b(id, &a, &b).await;
    let ended = b.instance(id).await;
    assert_eq!(ended.attempts[0].started_at, before);

    a.server().signal(Signal::CONT);
    until_logged(&a, "It joins again").await;
    eventually("the second start", async || {
        let lines = a.lines("server.log");
        (lines
            .iter()
            .filter(|it| it.contains("Listening on"))
            .count()
            == 2)
            .then_some(())
    })
    .await;
    assert_eq!(a.instance(id).await, ended);
    b.deploy("workflow: back\nlabel: only-a\ntasks: [{ name: work, command: 'true' }]\n");
    let back = b
        .until_state(b.start("back"), InstanceState::Completed)
        .await;
    assert_eq!(nodes_of(&back), [("a", Completed)]);
}

#[tokio::test]
async fn node_that_is_refused_or_unanswered_ends_its_commands_before_the_takeover() {
    let cut_off = async |is_silent: bool| {
        let cluster = Cluster::new().await;
        let (a, proxy) = cluster.node_behind_proxy("a", &[]).await;
        let (id, b) = stuck_on(&a, &cluster).await;
        if is_silent {
            proxy.hold_replies();
        } else {
            proxy.refuse();
            proxy.cut();
        }
        assert_it_goes_on_alone_on_b(id, &a, &b).await;
        proxy.release_replies();
        proxy.accept();
        until_logged(&a, "It joins again").await;
        assert_eq!(b.instance(id).await.attempts.len(), 2);
    };
    cut_off(true).await;
    cut_off(false).await;
}

#[tokio::test]
async fn cut_off_nodes_sql_task_takes_no_effect_after_the_takeover() {
    let cut_off = async |transaction: bool| {
        let (cluster, target) = (Cluster::new().await, Database::create().await);
        target.execute("CREATE TABLE marks (n INT)").await;
        let mut gate = target.connect().await;
        gate.execute("SELECT pg_advisory_lock(7)").await.unwrap();
        let until_count = async |count: i64, sql: &str| {
            eventually(sql, async || {
                (target.scalar::<i64>(sql).await == count).then_some(())
            })
            .await;
        };
        let sessions = "SELECT count(*) FROM pg_stat_activity \
                        WHERE datname = current_database() AND application_name LIKE 'reprise %'";
        let (a, proxy) = cluster.node_behind_proxy("a", &[]).await;
        a.piped(&target.url(), &["connection", "set", "dwh"]).ok();
        let run = "SELECT pg_advisory_xact_lock(7); INSERT INTO marks VALUES (1)";
        a.deploy(&format!(
            "workflow: flow\ntasks:\n  - name: q\n    sql: {{ connection: dwh, transaction: {transaction}, run: '{run}' }}\n"
        ));
        let id = a.start("flow");
        until_count(1, &format!("{sessions} AND wait_event = 'advisory'")).await;
        let b = cluster.node("b", &[]).await;
        proxy.refuse();
        proxy.cut();
        b.until_state(id, InstanceState::Interrupted).await;
        gate.execute("SELECT pg_advisory_unlock(7)").await.unwrap();
        until_count(0, sessions).await;
        assert_eq!(target.scalar::<i64>("SELECT count(*) FROM marks").await, 0);
        b.order("recover", id, &["--wait"]).ok();
        assert_eq!(target.scalar::<i64>("SELECT count(*) FROM marks").await, 1);
    };
    cut_off(true).await;
    cut_off(false).await;
}

#[tokio::test]
async fn move_touches_no_file_while_its_nodes_lease_is_not_held() {
    let cluster = Cluster::new().await;
    let a = cluster.node("a", &[]).await;
    a.write("in.csv", "1");
    a.deploy("workflow: flow\ntasks: [{ name: work, move: { from: in.csv, to: out.csv } }]\n");
    // Renewals wait for this lock, and saves do not.
    let mut blocker = cluster.session().await;
    blocker
        .execute("BEGIN; SELECT FROM nodes FOR UPDATE")
        .await
        .unwrap();
    until_logged(&a, "lease cannot be renewed").await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    let id = a.start("flow");
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(a.instance(id).await.state, InstanceState::Running);
    assert!(a.path("in.csv").exists());
    blocker.execute("COMMIT").await.unwrap();
    a.until_state(id, InstanceState::Completed).await;
    assert_eq!(a.lines("out.csv"), ["1"]);
}

#[tokio::test]
async fn node_that_finds_itself_lost_while_it_shuts_down_stays_down() {
    let cluster = Cluster::new().await;
    let (mut a, proxy) = cluster.node_behind_proxy("a", &["--grace", "10m"]).await;
    let (id, b) = stuck_on(&a, &cluster).await;
    proxy.refuse();
    proxy.cut();
    a.server().signal(Signal::TERM);
    assert_it_goes_on_alone_on_b(id, &a, &b).await;
    proxy.accept();
    assert_eq!(a.server_ends().await, Some(1));
}

#[tokio::test]
async fn order_for_a_frozen_nodes_instance_is_taken_once_that_is_lost() {
    let cluster = Cluster::new().await;
    let mut a = cluster.node("a", &[]).await;
    a.deploy("workflow: flow\ntasks: [{ name: ask, human: { message: Go on } }]\n");
    let id = a.start("flow");
    let b = cluster.node("b", &[]).await;
    a.server().signal(Signal::STOP);
    b.order("cancel", id, &[]).ok();
    assert_eq!(b.instance(id).await.state, InstanceState::Canceled);
}

#[tokio::test]
async fn node_that_restarts_on_its_own_folder_does_not_wait_for_its_lease() {
    let cluster = Cluster::new().await;
    let mut a = cluster.site("a", &[]);
    a.serve_options = ["--node", "a", "--lease", "10m"].map(Into::into).into();
    a.serve().await;
    let (id, _b) = stuck_on(&a, &cluster).await;
    a.restart().await;
    let instance = a.until_state(id, InstanceState::Completed).await;
    assert_eq!(instance.attempts.len(), 2);
    assert_eq!(a.lines("runs"), ["alone"]);
}

#[tokio::test]
async fn live_nodes_name_is_refused_and_a_dead_ones_is_free_after_its_lease() {
    let cluster = Cluster::new().await;
    let mut a = cluster.node("a", &[]).await;
    a.deploy(STUCK_ONCE);
    let id = a.start("flow");
    a.until_lines("first", 1).await;
    let mut namesake = cluster.site("a", &[]);
    let listen = format!("127.0.0.1:{}", namesake.port);
    let ran = namesake.reprise(&["serve", "--node", "a", "--listen", &listen]);
    ran.refused("A live node is named a already");
    a.kill();
    namesake.serve().await;
    namesake.until_state(id, InstanceState::Completed).await;
}

#[tokio::test]
async fn store_that_is_away_for_longer_than_a_lease_interrupts_nothing() {
    let cluster = Cluster::with_own_postgres();
    let postgres = cluster.postgres.as_ref().unwrap();
    let a = cluster.node("a", &["--label", "a"]).await;
    let b = cluster.node("b", &["--label", "b"]).await;
    // No loop: a shell that is stopped while it starts a child does not show as stopped.
    let work = "sleep 600 & echo $$ >> shells; echo $! >> children; wait";
    let ids = ["a", "b"].map(|name| {
        a.deploy(&format!(
            "workflow: {name}\nlabel: {name}\ntasks: [{{ name: work, command: '{work}' }}]\n"
        ));
        a.start(name)
    });
    let children = a.until_lines("children", 2).await;
    let processes = [a.lines("shells"), children.clone()].concat();
    let are_paused = |paused: bool| {
        let state = |pid| std::fs::read_to_string(format!("/proc/{pid}/stat")).expect("it lives");
        processes
            .iter()
            .all(|pid| state(pid).contains(") T ") == paused)
            .then_some(())
    };
    for stop in [testkit::Postgres::shut_down, testkit::Postgres::kill] {
        stop(postgres);
        eventually("the pause", async || are_paused(true)).await;
        tokio::time::sleep(Duration::from_secs(2)).await;
        postgres.resume();
        eventually("the end of the pause", async || are_paused(false)).await;
    }
    for child in children {
        let child = Pid::from_raw(child.parse().unwrap()).unwrap();
        kill_process(child, Signal::TERM).unwrap();
    }
    for (id, node) in ids.into_iter().zip(["a", "b"]) {
        let instance = b.until_state(id, InstanceState::Completed).await;
        assert_eq!(nodes_of(&instance), [(node, Completed)]);
    }
}

#[tokio::test]
async fn one_alert_goes_out_while_the_store_is_down_and_one_when_it_is_back() {
    let (cluster, mailpit) = (Cluster::with_own_postgres(), testkit::Mailpit::start());
    let postgres = cluster.postgres.as_ref().unwrap();
    let (a, _b) = (cluster.node("a", &[]).await, cluster.node("b", &[]).await);
    a.alert_through(&mailpit).await;
    let mails = async |count: usize| {
        eventually("an alert", async || {
            (mailpit.messages().await.len() >= count).then_some(())
        })
        .await;
    };
    postgres.stop();
    mails(1).await;
    postgres.resume();
    mails(2).await;
    let mut subjects = a.subjects_at(&mailpit).await;
    subjects.sort();
    assert_eq!(
        subjects,
        [
            "[Reprise] The store cannot be reached",
            "[Reprise] The store is back"
        ]
    );
}

#[tokio::test]
async fn alert_goes_out_even_if_the_oldest_node_went_with_the_store() {
    let (cluster, mailpit) = (Cluster::with_own_postgres(), testkit::Mailpit::start());
    let (mut a, _b) = (cluster.node("a", &[]).await, cluster.node("b", &[]).await);
    a.alert_through(&mailpit).await;
    cluster.postgres.as_ref().unwrap().stop();
    a.kill();
    let alert = eventually("an alert", async || mailpit.messages().await.pop()).await;
    assert_eq!(alert.subject, "[Reprise] The store cannot be reached");
}

#[tokio::test]
async fn nodes_restart_one_at_a_time_with_no_failed_instance() {
    let cluster = Cluster::new().await;
    let mut nodes = [
        cluster.node("a", &["--label", "east"]).await,
        cluster.node("b", &[]).await,
    ];
    let steps = "tasks:\n  - { name: one, command: sleep 0.3 }\n  - { name: ask, wait: { file: go } }\n  - { name: two, command: 'true' }\n";
    nodes[0].deploy(&format!("workflow: any\n{steps}"));
    nodes[0].deploy(
        &format!("workflow: east\nlabel: east\n{UNTIL_GO}")
            .replace("until [ -e go ]; do sleep 0.05; done", "true"),
    );
    let mut ids = Vec::new();
    for (stopping, other) in [(0, 1), (1, 0)] {
        for _ in 0..6 {
            ids.push(nodes[stopping].launch("any").await);
        }
        nodes[stopping].server().signal(Signal::TERM);
        assert_eq!(nodes[stopping].server_ends().await, Some(0));
        ids.push(nodes[other].launch("east").await);
        nodes[stopping].serve().await;
    }
    nodes[0].write("go", "");
    for id in ids {
        let instance = nodes[0].until_state(id, InstanceState::Completed).await;
        assert!(
            instance.attempts.iter().all(|it| it.state == Completed),
            "{instance:#?}"
        );
    }
}

#[tokio::test]
async fn run_shares_the_store_from_its_own_folder_and_a_server_finishes_a_killed_one() {
    let cluster = Cluster::new().await;
    let (a, terminal) = (cluster.node("a", &[]).await, cluster.site("terminal", &[]));
    terminal.write(
        "quick.yaml",
        "workflow: quick\nlabel: nowhere\ntasks: [{ name: work, command: echo $NODE }]\n",
    );
    let quick = terminal
        .reprise(&["run", "quick.yaml", "--json"])
        .instance(0);
    assert_eq!(a.instance(quick.id).await.state, InstanceState::Completed);

    terminal.write("flow.yaml", STUCK_ONCE);
    let run = ["run", "flow.yaml", "--lease", crate::cluster::LEASE];
    let run = terminal.spawn(&mut terminal.command(&run), "run.log");
    terminal.until_lines("first", 1).await;
    drop(run);
    assert_eq!(terminal.until_lines("runs", 1).await, ["alone"]);
}
