//! The instances of a deleted workflow never run again, and count for nothing.

use std::time::Duration;

use model::InstanceState::Failed;
use reqwest::Method;
use serde_json::{Value, json};
use testkit::{Database, eventually};

use crate::site::Site;

#[tokio::test]
async fn order_that_comes_during_a_delete_revives_nothing() {
    let (mut site, store) = (Site::new(), Database::create().await);
    site.env.push(("REPRISE_STORE", store.url()));
    site.serve().await;
    site.deploy("workflow: flow\ntasks: [{ name: work, command: exit 1 }]\n");
    let skipped = site.until_state(site.start("flow"), Failed).await.id;
    let recovered = site.until_state(site.start("flow"), Failed).await.id;

    // The delete finds no live instance, and then waits for this lock.
    let mut blocker = store.connect().await;
    let lock = sqlx::raw_sql("BEGIN; LOCK TABLE reprise.workflows IN EXCLUSIVE MODE");
    lock.execute(&mut blocker).await.unwrap();
    let delete = site.call(Method::DELETE, "/workflows/flow", Value::Null);
    let orders = async {
        eventually("the delete's wait", async || {
            let waits = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'reprise.workflows'::regclass";
            (store.scalar::<i64>(waits).await > 0).then_some(())
        })
        .await;
        let skip = format!("/instances/{skipped}/skip");
        tokio::join!(
            site.api(Method::POST, &skip, json!({ "task": "work", "note": "x" })),
            site.api(
                Method::POST,
                "/instances/recover",
                json!({ "ids": [recovered] })
            ),
            async {
                tokio::time::sleep(Duration::from_millis(300)).await;
                drop(blocker);
            }
        )
    };
    let (_, ((_, skip), (_, bulk), ())) = tokio::join!(delete, orders);
    for reply in [skip, bulk] {
        assert!(reply.to_string().contains("has been deleted"), "{reply}");
    }
}

#[tokio::test]
async fn wait_is_not_met_by_an_instance_from_before_a_delete() {
    const FEED: &str = "workflow: feed\ntasks: [{ name: work, command: exit 0 }]\n";
    const DAY: &str = "2027-03-01";
    let site = Site::serving().await;
    site.deploy(FEED);
    site.until_completed(site.start_for("feed", DAY)).await;
    site.call(Method::DELETE, "/workflows/feed", Value::Null)
        .await;
    site.deploy(FEED);
    site.deploy("workflow: report\ntasks:\n  - { name: fed, wait: { workflow: feed } }\n  - { name: tell, env: { ID: '{{ tasks.fed.outputs.instance }}' }, command: echo $ID >> marks }\n");
    let report = site.start_for("report", DAY);
    let new = site.start_for("feed", DAY);
    site.until_completed(report).await;
    assert_eq!(site.lines("marks"), [new.to_string()]);
}
