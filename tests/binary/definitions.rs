//! Recovery once the definition has changed, from an earlier task, and out of order.

use model::{InstanceId, InstanceState};

use crate::{
    orders_file::{Target, orders},
    site::Site,
};

const FLOW: &str = r#"
workflow: flow
tasks:
  - name: a
    command: echo a >> marks; echo answer=42 >> "$REPRISE_OUTPUT"
  - name: set
    assignment: { twice: "tasks.a.outputs.answer | int * 2" }
  - name: b
    command: test -e mended && echo "b $ANSWER $TWICE" >> marks
    env: { ANSWER: "{{ tasks.a.outputs.answer }}", TWICE: "{{ vars.twice }}" }
"#;

async fn failed_at_b() -> (Site, InstanceId) {
    let site = Site::serving().await;
    site.deploy(FLOW);
    let id = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(1)
        .id;
    site.write("mended", "");
    (site, id)
}

#[tokio::test]
async fn outputs_and_variables_come_back_after_a_restart() {
    let (mut site, id) = failed_at_b().await;
    site.restart().await;
    site.order("recover", id, &["--wait"]).ok();
    assert_eq!(site.lines("marks"), ["a", "b 42 84"]);
}

#[tokio::test]
async fn comments_and_spacing_are_no_change() {
    let (site, id) = failed_at_b().await;
    site.deploy(&format!("# Nightly.\nrecovery:   manual\n{FLOW}\n\n"));
    site.order("recover", id, &["--wait"]).ok();
}

#[tokio::test]
async fn changed_definition_must_be_chosen_or_passed_over() {
    let (site, id) = failed_at_b().await;
    let twin = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(0)
        .id;
    assert_ne!(id, twin);
    site.deploy(&FLOW.replace("\"b $", "\"new b $"));
    let instance = site.instance(id).await;
    assert!(!instance.recoverable);
    assert!(instance.reason.unwrap().contains("definition has changed"));
    site.order("recover", id, &["--out-of-order"])
        .refused("definition has changed");
    site.order(
        "recover",
        id,
        &["--out-of-order", "--definition", "original", "--wait"],
    )
    .ok();
    assert_eq!(site.lines("marks").last().unwrap(), "b 42 84");
}

#[tokio::test]
async fn current_definition_needs_the_finished_tasks_to_be_the_same() {
    let (site, id) = failed_at_b().await;
    site.deploy(&FLOW.replace("42", "43"));
    site.order("recover", id, &["--definition", "current"])
        .refused("task a has finished");
    site.deploy(&FLOW.replace("\"b $", "\"new b $"));
    site.order("recover", id, &["--definition", "current", "--wait"])
        .ok();
    assert_eq!(site.lines("marks"), ["a", "new b 42 84"]);
}

#[tokio::test]
async fn current_definition_needs_a_part_done_mapping_to_keep_its_source_and_target() {
    let site = Site::serving().await;
    let target = Target::sqlite(&site);
    let flow = |mapping: String| {
        format!("workflow: flow\ntasks:\n  - name: load\n    mapping: {mapping}\n")
    };
    site.write("orders.csv", orders(300).replace("\n250,", "\n250,,"));
    site.deploy(&flow(target.mapping(100)));
    let id = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(1)
        .id;
    let warning = site.get("/workflows/flow").await["latest"]["warning"].to_string();
    assert!(
        warning.contains("load left 200 rows in orders"),
        "{warning}"
    );
    site.write("orders.csv", orders(300));

    site.deploy(&flow(
        target
            .mapping(100)
            .replace("table: orders", "table: others"),
    ));
    site.order("recover", id, &["--definition", "current"])
        .refused("has committed 200 rows");
    site.deploy(&flow(target.mapping(7)));
    site.order("recover", id, &["--definition", "current", "--wait"])
        .ok();
    target.assert_holds(300).await;
}

#[tokio::test]
async fn live_instance_keeps_its_version() {
    let site = Site::serving().await;
    let flow = "workflow: flow\ntasks:\n  - { name: a, command: 'until [ -e go ]; do sleep 0.05; done' }\n  - { name: b, command: 'echo old > marks' }\n";
    site.deploy(flow);
    let id = site.start("flow");
    site.deploy(&flow.replace("old", "new"));
    site.write("go", "");
    site.until_state(id, InstanceState::Completed).await;
    assert_eq!(site.lines("marks"), ["old"]);
}

#[tokio::test]
async fn fault_of_the_definition_is_recoverable_only_with_a_new_one() {
    let site = Site::serving().await;
    site.deploy(&FLOW.replace("answer | int", "anwser | int"));
    let instance = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(1);
    assert!(!instance.recoverable);
    site.order("recover", instance.id, &[])
        .refused("Only a new definition");
    site.write("mended", "");
    site.deploy(FLOW);
    site.order(
        "recover",
        instance.id,
        &["--definition", "current", "--wait"],
    )
    .ok();
    assert_eq!(site.lines("marks"), ["a", "b 42 84"]);
}

#[tokio::test]
async fn earlier_instance_is_recovered_out_of_order_only_when_asked() {
    let (site, id) = failed_at_b().await;
    let later = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(0)
        .id;
    site.order("recover", id, &[]).refused(&later.to_string());
    site.order("recover", id, &["--out-of-order", "--wait"])
        .ok();
}

#[tokio::test]
async fn dry_run_says_what_would_happen_and_from_runs_finished_tasks_again() {
    let (site, id) = failed_at_b().await;
    let before = site.instance(id).await;
    let actions = |options: &[&str]| {
        let plan = site
            .order("recover", id, &[&["--dry-run", "--json"], options].concat())
            .ok();
        let plan: model::RecoveryPlan = serde_json::from_str(&plan).unwrap();
        plan.steps
            .iter()
            .map(|step| step.action.as_str())
            .collect::<Vec<_>>()
    };
    assert_eq!(actions(&[]), ["keep", "keep", "run_again"]);
    assert_eq!(actions(&["--from", "a"]), ["run_again"; 3]);
    assert_eq!(site.instance(id).await, before);

    site.order("recover", id, &["--from", "c"])
        .refused("no task \"c\"");
    site.order("recover", id, &["--from", "a", "--wait"]).ok();
    assert_eq!(site.lines("marks"), ["a", "a", "b 42 84"]);
}

#[tokio::test]
async fn finished_mapping_loads_again_when_recovery_starts_before_it() {
    let site = Site::serving().await;
    let target = Target::sqlite(&site);
    site.write("orders.csv", orders(100));
    site.deploy(&format!("workflow: flow\ntasks:\n  - {{ name: load, mapping: {} }}\n  - {{ name: merge, command: test -e mended }}\n", target.mapping(30)));
    let id = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(1)
        .id;
    rusqlite::Connection::open(site.path("warehouse.db"))
        .unwrap()
        .execute("DELETE FROM orders", [])
        .unwrap();
    site.write("orders.csv", orders(120));
    site.write("mended", "");
    site.order("recover", id, &["--from", "load", "--wait"])
        .ok();
    target.assert_holds(120).await;
}

#[tokio::test]
async fn new_parameter_does_not_hide_a_later_instance() {
    let (site, id) = failed_at_b().await;
    site.deploy(&format!("parameters: {{ region: north }}{FLOW}"));
    site.reprise(&["start", "flow", "--wait"]).ok();
    site.order("recover", id, &["--definition", "current"])
        .refused("--out-of-order");
}

#[tokio::test]
async fn deploy_counts_versions_for_each_workflow_and_says_when_the_folder_moves() {
    let site = Site::serving().await;
    site.deploy(&FLOW.replace("workflow: flow", "workflow: other"));
    site.deploy(FLOW);
    std::fs::create_dir(site.path("elsewhere")).unwrap();
    site.write("elsewhere/flow.yaml", FLOW);
    let said = site.reprise(&["deploy", "elsewhere"]).ok();
    assert!(
        said.starts_with("Deployed flow as version 2. Its folder has changed"),
        "{said}"
    );
}
