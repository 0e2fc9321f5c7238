//! What passes between a parent and its child: approvals, a recovery's choices, and Retry now.

use model::{InstanceId, InstanceState::Failed};

use crate::{children::child_of, site::Site};

const SUM: &str = "name: sum, command: 'test -e mended && echo total=5 >> $REPRISE_OUTPUT'";
const IS_LARGE: &str = "tasks.sum.outputs.total == 'large'";

/// Returns an instance whose `sum` has failed. `gate` is the one task of its child.
async fn payment(sum: &str, call: &str, gate: &str) -> (Site, InstanceId) {
    let site = Site::serving().await;
    site.deploy(&format!(
        "workflow: gate\nparameters: {{ total: '' }}\ntasks: [{{ name: ask, {gate} }}]\n"
    ));
    site.deploy(&format!(
        "workflow: pay\ntasks:\n  - {{ {SUM}, {sum} }}\n  - {{ name: check, workflow: gate, {call} }}\n  - {{ name: pay, command: echo paid >> marks }}\n"
    ));
    let id = site.start("pay");
    site.get(&format!("/instances/{id}?wait=true")).await;
    (site, id)
}

#[tokio::test]
async fn skipped_failure_does_not_leave_out_a_workflow_that_asks_for_approval() {
    for sum in ["", "recovery_strategy: skip"] {
        let call = format!("when: {IS_LARGE}");
        let (site, id) = payment(sum, &call, "human: { message: go }").await;
        if sum.is_empty() {
            site.order("skip", id, &["sum", "--note", "x", "--wait"])
                .exited(1);
        }
        let again = site.order("recover", id, &["--wait", "--json"]).instance(1);
        assert!(
            again
                .reason
                .unwrap()
                .contains("leave out an approval in gate")
        );
        site.order("skip", id, &["check", "--note", "x"])
            .refused("cannot be skipped");
        assert!(site.lines("marks").is_empty());

        site.write("mended", "");
        site.order("recover", id, &["--from", "sum", "--wait"]).ok();
        assert_eq!(site.lines("marks"), ["paid"]);
    }
}

#[tokio::test]
async fn skipped_failure_does_not_run_another_workflow_against_its_when() {
    let call = format!("when: {IS_LARGE}");
    let (site, id) = payment("", &call, "command: echo ran >> marks").await;
    site.order("skip", id, &["sum", "--note", "x", "--wait"])
        .ok();
    assert_eq!(site.lines("marks"), ["paid"]);
}

#[tokio::test]
async fn child_asks_whatever_its_when_makes_of_parameters_from_a_skipped_failure() {
    let call = "params: { total: '{{ tasks.sum.outputs.total }}' }";
    let gate = "when: params.total == 'large', human: { message: go }";
    let (site, id) = payment("", call, gate).await;
    site.order("skip", id, &["sum", "--note", "x"]).ok();
    let child = site.until_it_waits(child_of(&site, id).await).await;
    assert!(site.lines("marks").is_empty());
    site.order("approve", child.id, &[]).ok();
    site.until_completed(id).await;
}

const PARENT: &str = "workflow: parent\ntasks: [{ name: sub, workflow: child }]\n";

#[tokio::test]
async fn choices_of_a_recovery_reach_the_child_across_a_kill() {
    let mut site = Site::serving().await;
    site.deploy("workflow: child\ntasks: [{ name: work, command: exit 1 }]\n");
    site.deploy(PARENT);
    let parent = site.until_state(site.start("parent"), Failed).await.id;
    site.deploy("workflow: child\ntasks: [{ name: work, command: exit 0 }]\n");
    site.kill();
    site.serve_until("after_save:1").await;
    site.order("recover", parent, &["--definition", "current"]);
    assert_eq!(site.server_ends().await, None);
    site.serve().await;
    site.until_completed(parent).await;
}

#[tokio::test]
async fn retry_now_passes_down_to_a_child_at_any_depth() {
    let site = Site::serving().await;
    site.deploy("workflow: child\ntasks: [{ name: work, command: test -e mended, retry: { attempts: 2, interval: 1h } }]\n");
    site.deploy(PARENT);
    site.deploy("workflow: top\ntasks: [{ name: sub, workflow: parent }]\n");
    let top = site.start("top");
    let child = child_of(&site, child_of(&site, top).await).await;
    let due = site.until_it_waits(child).await.waiting_until;
    assert_eq!(site.instance(top).await.waiting_until, due);

    site.reprise(&["recover", "--state", "waiting", "--yes"])
        .ok();
    assert_eq!(site.until_it_waits(child).await.attempts.len(), 2);
    site.write("mended", "");
    site.order("recover", top, &["--wait"]).ok();
}
