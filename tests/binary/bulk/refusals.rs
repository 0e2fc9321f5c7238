//! What is refused for its order or its filter, and what is not.

use model::InstanceState::{Aborted, Failed};

use super::{DAYS, accepted, report};
use crate::site::Site;

const STAGED: &str = r#"
workflow: nightly
tasks:
  - { name: early, when: "instance.date == '2027-01-01'", terminate: It is a holiday. }
  - { name: stage, command: exit 0 }
  - { name: merge, command: test -e mended && echo $REPRISE_DATE >> marks }
"#;

#[tokio::test]
async fn newest_night_does_not_run_ahead_of_those_that_are_refused() {
    let site = Site::serving().await;
    site.deploy(STAGED);
    let mut ids = Vec::new();
    for day in DAYS {
        ids.push(
            site.until_state(site.start_for("nightly", day), Failed)
                .await
                .id,
        );
    }
    site.write("mended", "");
    let shown = site.order("show", ids[0], &[]).ok();
    assert!(
        shown.contains("--out-of-order") && shown.contains(DAYS[1]),
        "{shown}"
    );
    let trial = report(&site, 2, "recover --state failed --dry-run");
    assert!(accepted(&trial).is_empty());
    assert!(
        trial.items[2]
            .message
            .contains("--from TASK --out-of-order")
    );
    report(
        &site,
        0,
        "recover --state failed --from stage --out-of-order --yes --wait",
    );
    assert_eq!(site.lines("marks"), DAYS);
}

#[tokio::test]
async fn later_instance_that_only_terminated_is_in_nobodys_way() {
    let site = Site::serving().await;
    site.deploy(STAGED);
    let failed = site
        .until_state(site.start_for("nightly", DAYS[0]), Failed)
        .await;
    site.until_state(site.start_for("nightly", "2027-01-01"), Aborted)
        .await;
    site.write("mended", "");
    site.order("recover", failed.id, &["--wait"]).ok();
}

#[tokio::test]
async fn filter_with_an_unknown_name_is_refused() {
    let site = Site::serving().await;
    site.deploy(STAGED);
    site.connect("warehouse", "sqlite:w.db").await;
    for (option, name) in [("--workflow", "nightly"), ("--connection", "warehouse")] {
        site.reprise(&["recover", option, name, "--yes"]).ok();
        site.reprise(&["recover", option, &format!("{name}s"), "--yes"])
            .refused(&format!("Did you mean \"{name}\"?"));
    }
}

#[tokio::test]
async fn order_with_a_query_is_refused_and_does_nothing() {
    let site = Site::serving().await;
    site.deploy(STAGED);
    let id = site.until_state(site.start("nightly"), Failed).await.id;
    for action in ["recover", "cancel", "abort"] {
        let path = format!("/instances/{action}?dry_run=true");
        let body = serde_json::json!({ "ids": [id] });
        assert_eq!(site.api(reqwest::Method::POST, &path, body).await.0, 400);
    }
    let after = site.instance(id).await;
    assert_eq!((after.state, after.recoveries), (Failed, 0));
}
