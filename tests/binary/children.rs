//! `workflow` tasks, with real kills.

use model::{
    InstanceId,
    InstanceState::{Aborted, Canceled, Failed, Queued},
};
use reqwest::Method;
use serde_json::Value;
use testkit::eventually;

use crate::site::{Site, is_alive};

const PARENT: &str = r#"
workflow: parent
tasks:
  - { name: sub, workflow: child, params: { tag: "of {{ instance.date }}" } }
  - { name: then, command: echo then >> marks }
"#;

/// The child marks its start, and then runs `last`.
async fn family(head: &str, last: &str) -> Site {
    let site = Site::serving().await;
    site.deploy(&format!(
        "workflow: child\n{head}\nparameters: {{ tag: null }}\ntasks:\n  - {{ name: first, command: echo $PARAM_TAG $REPRISE_DATE >> marks }}\n  - {{ name: last, {last} }}\n"
    ));
    site.deploy(PARENT);
    site
}

const MARK: &str = "of 2027-03-01 2027-03-01";
const FRAGILE: &str = "command: test -e mended";
const GATED: &str = "wait: { file: go, stable_for: 0s }";

fn start(site: &Site) -> InstanceId {
    site.start_for("parent", "2027-03-01")
}

pub async fn child_of(site: &Site, parent: InstanceId) -> InstanceId {
    eventually("the child's start", async || {
        let attempts = site.instance(parent).await.attempts;
        attempts.into_iter().rev().find_map(|it| Some(it.child?.id))
    })
    .await
}

async fn count_children(site: &Site) -> usize {
    site.get("/instances?workflow=child").await["items"]
        .as_array()
        .unwrap()
        .len()
}

#[tokio::test]
async fn child_starts_once_wherever_the_server_is_killed() {
    for crash_point in [
        "after_save:1",
        "after_save:2",
        "child_started:1",
        "after_save:3",
        "after_save:4",
        "after_save:5",
    ] {
        let mut site = Site::serving().await;
        site.deploy(&format!(
            "workflow: child\nparameters: {{ tag: null }}\ntasks: [{{ name: hold, {GATED} }}]\n"
        ));
        site.deploy(
            "workflow: parent\ntasks: [{ name: sub, workflow: child, params: { tag: a } }]\n",
        );
        site.write("go", "");
        site.kill();
        site.serve_until(crash_point).await;
        site.reprise(&["start", "parent"]);
        assert_eq!(site.server_ends().await, None);
        site.serve().await;
        let id = &site.get("/instances?workflow=parent").await["items"][0]["id"];
        let parent = site
            .until_completed(id.as_str().unwrap().parse().unwrap())
            .await;
        assert_eq!(
            (count_children(&site).await, parent.attempts.len()),
            (1, 1),
            "{crash_point}"
        );
        let child = site.instance(child_of(&site, parent.id).await).await;
        assert_eq!(child.parent.unwrap().id, parent.id);
    }
}

#[tokio::test]
async fn recovering_either_one_finishes_both_and_repeats_nothing() {
    for recovers_child in [false, true] {
        let site = family("", FRAGILE).await;
        let parent = start(&site);
        let reason = site.until_state(parent, Failed).await.reason.unwrap();
        assert!(
            reason.contains("of child ended as failed. Task last failed"),
            "{reason}"
        );
        site.write("mended", "");
        let chosen = if recovers_child {
            child_of(&site, parent).await
        } else {
            parent
        };
        site.order("recover", chosen, &["--wait"]).ok();
        assert_eq!(site.until_lines("marks", 2).await, [MARK, "then"]);
        site.until_completed(parent).await;
        assert_eq!(count_children(&site).await, 1);
    }
}

#[tokio::test]
async fn kill_during_a_recovery_does_not_recover_the_child_twice() {
    let mut site = family("", FRAGILE).await;
    let parent = start(&site);
    site.until_state(parent, Failed).await;
    site.kill();
    site.serve_until("child_recovered:1").await;
    site.order("recover", parent, &[]);
    site.server_ends().await;
    site.serve().await;
    site.get(&format!("/instances/{parent}?wait=true")).await;
    assert_eq!(
        site.instance(child_of(&site, parent).await)
            .await
            .recoveries,
        1
    );
}

#[tokio::test]
async fn child_waits_for_its_own_turn_and_a_cancel_reaches_it_across_a_kill() {
    let mut site = family("max_running: 1", GATED).await;
    let first = start(&site);
    let running = child_of(&site, first).await;
    site.until_it_waits(running).await;
    let second = start(&site);
    site.until_state(child_of(&site, second).await, Queued)
        .await;

    site.kill();
    site.serve_until("child_stopping:1").await;
    site.order("cancel", first, &[]);
    site.server_ends().await;
    site.serve().await;
    site.until_state(first, Canceled).await;
    site.until_state(running, Canceled).await;
    site.write("go", "");
    site.until_completed(second).await;

    site.order("recover", first, &[]).refused("--out-of-order");
    site.order("recover", first, &["--out-of-order", "--wait"])
        .ok();
    assert_eq!(site.lines("marks"), [MARK, MARK, "then", "then"]);
}

#[tokio::test]
async fn abort_reaches_a_running_child_and_a_stopped_one() {
    let site = family("", "command: 'test -e slow && echo $$ > pid && sleep 300'").await;
    let stopped = start(&site);
    site.until_state(stopped, Failed).await;
    site.write("slow", "");
    let running = start(&site);
    let pid = site.until_lines("pid", 1).await;
    for parent in [stopped, running] {
        assert_eq!(
            site.order("abort", parent, &["--json"]).instance(0).state,
            Aborted
        );
        assert_eq!(
            site.instance(child_of(&site, parent).await).await.state,
            Aborted
        );
    }
    assert!(!is_alive(&pid[0]));
}

#[tokio::test]
async fn child_that_cannot_be_recovered_is_replaced_and_the_plan_says_so() {
    let site = family("recovery: off", FRAGILE).await;
    let parent = start(&site);
    site.until_state(parent, Failed).await;
    assert!(
        site.order("recover", parent, &["--dry-run"])
            .ok()
            .contains("so a new one starts")
    );
    site.write("mended", "");
    site.order("recover", parent, &["--wait"]).ok();
    assert_eq!(site.lines("marks"), [MARK, MARK, "then"]);
}

#[tokio::test]
async fn skip_on_a_parent_does_not_get_past_an_approval_that_its_child_never_reached() {
    let site = Site::serving().await;
    site.deploy("workflow: gate\ntasks: [{ name: ask, human: { message: go } }]\n");
    site.deploy("workflow: child\ntasks: [{ name: work, command: exit 1 }, { name: sub, workflow: gate }]\n");
    site.deploy(
        "workflow: parent\ntasks: [{ name: sub, workflow: child, recovery_strategy: skip }]\n",
    );
    assert_eq!(
        site.reprise(&["start", "parent", "--wait", "--json"])
            .instance(1)
            .state,
        Failed
    );
}

#[tokio::test]
async fn task_is_not_skipped_while_its_child_runs_again() {
    let site = family("", "command: 'test -e mended && sleep 300'").await;
    let parent = start(&site);
    site.until_state(parent, Failed).await;
    // With a changed definition, the parent does not follow its child.
    site.deploy(&PARENT.replace("echo then", "echo later"));
    site.write("mended", "");
    let child = child_of(&site, parent).await;
    site.order("recover", child, &[]).ok();
    let skip = ["sub", "--note", "x", "--definition", "original", "--wait"];
    site.order("skip", parent, &skip)
        .refused("cancel that one first");
    site.order("abort", child, &[]).ok();
    site.order("skip", parent, &skip).ok();
    assert_eq!(site.lines("marks"), [MARK, "then"]);
}

#[tokio::test]
async fn child_of_a_workflow_that_was_deleted_and_deployed_anew_is_replaced() {
    let site = family("", FRAGILE).await;
    let parent = start(&site);
    site.until_state(parent, Failed).await;
    site.deploy("workflow: parent\ntasks: [{ name: sub, command: exit 0 }]\n");
    site.call(Method::DELETE, "/workflows/child", Value::Null)
        .await;
    site.deploy("workflow: child\nparameters: { tag: null }\ntasks: [{ name: only, command: echo new >> marks }]\n");
    site.deploy(PARENT);
    site.order("recover", parent, &["--wait"]).ok();
    assert_eq!(site.lines("marks"), [MARK, "new", "then"]);
}
