//! Cancel, abort and time-outs.

use model::{
    AttemptState::{Aborted, Canceled, Completed, Failed},
    InstanceState,
};

use crate::{
    orders_file::{Target, orders},
    site::{Site, is_alive, states, written},
};

const STUBBORN_TREE: &str = r#"
workflow: flow
tasks:
  - name: tree
    command: |
      sleep 300 & echo $! >> pids
      sh -c 'trap "" TERM; echo $$ >> pids; exec sleep 300' &
      echo $$ >> pids
      wait
"#;

const TWO_STEPS: &str = r#"
workflow: flow
max_running: 1
tasks:
  - name: first
    command: echo first >> marks; until [ -e go ]; do sleep 0.05; done
  - name: second
    command: echo second >> marks
on_failure:
  - name: page
    command: echo paged >> marks
"#;

#[tokio::test]
async fn abort_kills_the_whole_tree_and_is_final() {
    let mut site = Site::serving().await;
    site.deploy(STUBBORN_TREE);
    let id = site.start("flow");
    let pids = site.until_lines("pids", 3).await;
    let instance = site.order("abort", id, &["--json"]).instance(0);
    assert!(!pids.iter().any(|pid| is_alive(pid)));
    assert_eq!(
        (instance.state, states(&instance, "tree")),
        (InstanceState::Aborted, vec![Aborted])
    );

    site.restart().await;
    site.order("recover", id, &[]).refused("aborted");
    site.order("cancel", id, &[]).refused("aborted");
    assert_eq!(site.instance(id).await, instance);
}

#[tokio::test]
async fn timeout_kills_the_whole_tree() {
    let site = Site::serving().await;
    site.deploy(&format!("{STUBBORN_TREE}    timeout: 3s\n"));
    let instance = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(1);
    let pids = site.until_lines("pids", 3).await;
    assert!(!pids.iter().any(|pid| is_alive(pid)));
    assert_eq!(states(&instance, "tree"), [Failed]);
    assert!(instance.reason.unwrap().contains("timeout"));
}

#[tokio::test]
async fn cancel_during_a_retry_wait_is_immediate_and_frees_the_slot() {
    let mut site = Site::serving().await;
    site.deploy("workflow: flow\nmax_running: 1\ntasks:\n  - name: work\n    command: exit 1\n    retry: { attempts: 5, interval: 60s }\n");
    let (first, second) = (site.start("flow"), site.start("flow"));
    site.until_state(first, InstanceState::Waiting).await;
    assert_eq!(
        site.order("cancel", first, &["--json"]).instance(0).state,
        InstanceState::Canceled
    );
    site.until_state(second, InstanceState::Waiting).await;

    // The other instance shows that all five waits have passed.
    site.kill();
    let mut site = site.sped_up(200);
    site.serve().await;
    assert_eq!(
        site.until_state(second, InstanceState::Failed)
            .await
            .attempts
            .len(),
        6
    );
    let instance = site.instance(first).await;
    assert_eq!(
        (instance.state, instance.attempts.len()),
        (InstanceState::Canceled, 1)
    );
}

#[tokio::test]
async fn instances_canceled_while_queued_or_starting_recover_to_the_end() {
    let site = Site::serving().await;
    site.deploy(TWO_STEPS);
    let (running, queued) = (site.start("flow"), site.start("flow"));
    assert_eq!(
        site.order("cancel", queued, &["--json"]).instance(0).state,
        InstanceState::Canceled
    );
    site.until_lines("marks", 1).await;
    assert!(
        site.order("cancel", running, &["--json"])
            .instance(0)
            .stopping
    );
    site.write("go", "");
    let instance = site.until_state(running, InstanceState::Canceled).await;
    assert_eq!(
        states(&instance, "first"),
        [Completed],
        "a running command is left to finish"
    );
    assert_eq!(site.lines("marks"), ["first"]);

    site.order("recover", running, &["--wait"]).ok();
    site.order("recover", queued, &["--wait"]).ok();
    assert_eq!(site.lines("marks"), ["first", "second", "first", "second"]);
}

#[tokio::test]
async fn canceling_one_task_ends_its_command_and_lets_other_branches_finish() {
    let site = Site::serving().await;
    site.deploy(
        r#"
workflow: flow
recovery: automatic
tasks:
  - { name: slow, command: "echo $$ >> pids; [ -e go ] || sleep 300" }
  - { name: follower, command: "true" }
  - { name: other, after: [], command: "until [ -e go ]; do sleep 0.05; done" }
"#,
    );
    let id = site.start("flow");
    let pid = site.until_lines("pids", 1).await.remove(0);
    site.order("cancel", id, &["--task", "follower"])
        .refused("neither running nor waiting");
    site.order("cancel", id, &["--task", "slow"]).ok();
    let instance = site
        .until(id, "the task's end", |instance| {
            states(instance, "slow") == [Canceled]
        })
        .await;
    assert!(!is_alive(&pid));
    assert_eq!(instance.state, InstanceState::Running);

    site.write("go", "");
    let instance = site.until_state(id, InstanceState::Canceled).await;
    assert_eq!(
        (states(&instance, "other"), states(&instance, "follower")),
        (vec![Completed], vec![])
    );
    let instance = site.order("recover", id, &["--wait", "--json"]).instance(0);
    assert_eq!(
        (states(&instance, "slow"), states(&instance, "other")),
        (vec![Canceled, Completed], vec![Completed])
    );
}

#[tokio::test]
async fn load_stops_at_a_commit_on_cancel_and_abort_says_what_stays() {
    let site = Site::serving().await;
    let target = Target::sqlite(&site);
    site.write("orders.csv", orders(300_000));
    site.deploy(&format!(
        "workflow: flow\ntasks:\n  - name: load\n    mapping: {}\n",
        target.mapping(10)
    ));
    let id = site.start("flow");
    site.until(id, "rows are committed", |instance| written(instance) > 0)
        .await;
    site.order("cancel", id, &[]).ok();
    let at_cancel = written(&site.until_state(id, InstanceState::Canceled).await);
    target.assert_holds(at_cancel).await;

    site.order("recover", id, &[]).ok();
    site.until(id, "more rows are committed", |instance| {
        written(instance) > at_cancel
    })
    .await;
    let instance = site.order("abort", id, &["--json"]).instance(0);
    target.assert_holds(written(&instance)).await;
    assert_eq!(states(&instance, "load"), [Canceled, Aborted]);
    let stays = format!(
        "{} rows stay committed in orders",
        model::grouped(written(&instance))
    );
    assert!(instance.reason.unwrap().contains(&stays));
}

#[tokio::test]
async fn abort_says_when_the_target_could_not_confirm_its_count() {
    let (site, cluster) = (Site::serving().await, testkit::Postgres::start());
    let target = Target::postgres(testkit::Database::create_on(&cluster).await).await;
    site.write("orders.csv", orders(300_000));
    site.deploy(&format!(
        "workflow: flow\ntasks:\n  - name: load\n    mapping: {}\n",
        target.mapping(10)
    ));
    let id = site.start("flow");
    site.until(id, "rows are committed", |instance| written(instance) > 0)
        .await;
    cluster.stop();
    site.until_state(id, InstanceState::Failed).await;
    let reason = site
        .order("abort", id, &["--json"])
        .instance(0)
        .reason
        .unwrap();
    assert!(reason.contains("and perhaps more"), "{reason}");
}
