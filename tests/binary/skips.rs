//! A person goes on without a task that has failed.

use model::InstanceState;

use crate::{
    orders_file::{Target, orders},
    site::Site,
};

#[tokio::test]
async fn skipped_load_says_what_stays_and_its_note_outlives_a_kill() {
    let mut site = Site::serving().await;
    let target = Target::sqlite(&site);
    site.write("orders.csv", orders(250) + "251,not a number,x\n");
    site.deploy(&format!("workflow: flow\ntasks:\n  - {{ name: load, mapping: {} }}\n  - {{ name: next, command: echo ran >> trace }}\n", target.mapping(100)));
    let id = site
        .until_state(site.start("flow"), InstanceState::Failed)
        .await
        .id;
    site.order("skip", id, &["load", "--note", " "])
        .refused("Say why");
    site.order("skip", id, &["load", "--note", &"x".repeat(2001)])
        .refused("up to 2,000 characters");
    site.order("skip", id, &["next", "--note", "x"])
        .refused("has not failed");
    let stays = format!(
        "orders keeps a part of the load: {} rows",
        target.count().await
    );
    assert!(
        site.order("skip", id, &["load", "--dry-run"])
            .ok()
            .contains(&stays)
    );

    site.order(
        "skip",
        id,
        &["load", "--note", "the rest comes tomorrow", "--wait"],
    )
    .ok();
    site.restart().await;
    assert_eq!(site.instance(id).await.skipped_failures, ["load"]);
    let shown = site.order("show", id, &[]).ok();
    assert!(
        shown.contains(&stays) && shown.contains("UTC: “the rest comes tomorrow”"),
        "{shown}"
    );
    assert_eq!(site.lines("trace"), ["ran"]);
}

#[tokio::test]
async fn skip_keeps_to_the_rules_of_a_recovery() {
    const FLOW: &str = "workflow: flow\ntasks:\n  - { name: a, command: 'true' }\n  - { name: b, command: exit 1 }\n  - { name: c, command: echo old >> trace }\n";
    let site = Site::serving().await;
    site.deploy(FLOW);
    let id = site
        .until_state(site.start("flow"), InstanceState::Failed)
        .await
        .id;
    site.deploy(&FLOW.replace("old", "new"));
    site.until_state(site.start("flow"), InstanceState::Failed)
        .await;
    let skip =
        |options: &[&str]| site.order("skip", id, &[&["b", "--note", "x"], options].concat());
    let preview = site
        .order(
            "recover",
            id,
            &["--dry-run", "--definition", "current", "--out-of-order"],
        )
        .ok();
    assert!(
        preview.contains("+  - { name: c, command: echo new") && preview.contains("staging table"),
        "{preview}"
    );
    skip(&["--out-of-order"]).refused("--definition");
    skip(&["--definition", "current"]).refused("--out-of-order");
    skip(&["--definition", "current", "--out-of-order", "--wait"]).ok();
    assert_eq!(site.lines("trace"), ["new"]);
}

#[tokio::test]
async fn approval_is_never_skipped_nor_the_workflow_that_holds_it() {
    let site = Site::serving().await;
    site.deploy("workflow: gate\ntasks:\n  - { name: ask, human: { message: Pay? } }\n");
    site.deploy("workflow: outer\ntasks:\n  - { name: inner, workflow: gate }\n");
    let outer = site.start("outer");
    let gate: model::InstanceId = testkit::eventually("the question", async || {
        let asking = site.get("/instances?workflow=gate&state=waiting").await;
        asking["items"][0]["id"].as_str()?.parse().ok()
    })
    .await;
    let skip = |id, task| {
        site.order("skip", id, &[task, "--note", "x"])
            .refused("cannot be skipped")
    };
    skip(gate, "ask");
    site.order("reject", gate, &[]).ok();
    site.until_state(outer, InstanceState::Failed).await;
    skip(gate, "ask");
    skip(outer, "inner");

    let both = site
        .reprise(&["recover", "--state", "failed", "--yes"])
        .ok();
    assert!(
        both.contains("left to its parent") && both.contains("2 instances recovered."),
        "{both}"
    );
}
