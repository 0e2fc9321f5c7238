//! Order, conditions, parameters and handlers.

use model::{
    AttemptState::{Completed, Failed, Skipped},
    InstanceState,
};
use reqwest::Method;
use serde_json::json;

use crate::site::{Site, states};

#[tokio::test]
async fn handlers_run_on_each_failure_and_finished_tasks_do_not() {
    let site = Site::serving().await;
    site.deploy(
        r#"
workflow: flow
tasks:
  - { name: a, command: echo a >> marks }
  - { name: b, command: test -e mended && echo b >> marks }
  - { name: c, command: echo c >> marks }
on_failure:
  - { name: clean, command: exit 1 }
  - { name: page, command: echo "page $TASK" >> marks, env: { TASK: "{{ failure.task }}" } }
"#,
    );
    let id = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(1)
        .id;
    assert_eq!(
        site.order("recover", id, &["--wait", "--json"])
            .instance(1)
            .state,
        InstanceState::Failed
    );
    site.write("mended", "");
    let instance = site.order("recover", id, &["--wait", "--json"]).instance(0);
    assert_eq!(site.lines("marks"), ["a", "page b", "page b", "b", "c"]);
    assert_eq!(
        (states(&instance, "b"), instance.recoveries),
        (vec![Failed, Failed, Completed], 2)
    );
}

#[tokio::test]
async fn branches_run_together_and_a_skipped_task_lets_its_followers_run() {
    let site = Site::serving().await;
    site.deploy(
        r#"
workflow: flow
parameters: { region: north }
tasks:
  - { name: join, after: [left, right, south], command: 'echo "join [$SEEN]" >> marks', env: { SEEN: "{{ tasks.south.outputs.seen }}" } }
  - { name: left, after: [], command: "touch left; until [ -e right ]; do sleep 0.02; done" }
  - { name: right, after: [], command: "touch right; until [ -e left ]; do sleep 0.02; done" }
  - { name: south, after: [], when: params.region == "south", command: echo seen=yes >> "$REPRISE_OUTPUT" }
"#,
    );
    let instance = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(0);
    assert_eq!(states(&instance, "south"), [Skipped]);
    site.reprise(&["start", "flow", "--wait", "--param", "region=south"])
        .ok();
    assert_eq!(site.lines("marks"), ["join []", "join [yes]"]);
}

#[tokio::test]
async fn parameters_stay_text_and_recovery_keeps_them_and_the_date() {
    let site = Site::serving().await;
    site.deploy(
        r#"
workflow: flow
parameters: { note: null }
tasks:
  - name: work
    command: printf '%s|%s|%s\n' "$PARAM_NOTE" "$NOTE" "$DAY" >> marks; test -e mended
    env: { NOTE: "{{ params.note }}", DAY: "{{ instance.date }}" }
"#,
    );
    site.reprise(&["start", "flow"]).refused("note");
    let note = "$(touch planted); '{{ 1 + 1 }}' = \"é\"";
    let started = site.reprise(&[
        "start",
        "flow",
        "--wait",
        "--json",
        "--date",
        "2026-02-28",
        "--param",
        &format!("note={note}"),
    ]);
    let id = started.instance(1).id;
    site.write("mended", "");
    site.order("recover", id, &["--wait"]).ok();
    assert_eq!(
        site.lines("marks"),
        vec![format!("{note}|{note}|2026-02-28"); 2]
    );
    assert!(!site.path("planted").exists());
}

#[tokio::test]
async fn max_running_holds_under_simultaneous_starts() {
    let site = Site::serving().await;
    site.deploy("workflow: flow\nmax_running: 2\ntasks:\n  - { name: work, command: 'echo 1 >> marks; sleep 0.2; echo -1 >> marks' }\n");
    let starts = (0..12).map(|_| {
        site.call(
            Method::POST,
            "/workflows/flow/instances?wait=true",
            json!({}),
        )
    });
    for instance in futures_util::future::join_all(starts).await {
        assert_eq!(instance["state"], "completed");
    }
    let running = site.lines("marks").into_iter().scan(0, |running, change| {
        *running += change.parse::<i32>().unwrap();
        Some(*running)
    });
    assert_eq!(running.max(), Some(2));
}
