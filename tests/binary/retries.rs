//! The recovery settings at work.

use model::{AttemptState::Failed, FailureClass, InstanceState, InstanceView};
use serde_json::json;
use testkit::free_port;

use crate::site::{Site, states};

/// Its target's port is closed.
fn unreachable_target(site: &Site) {
    site.write("orders.csv", "id\n1\n");
    site.deploy(&format!(
        "workflow: flow\nrecovery: automatic\ntasks:\n  - name: load\n    mapping:\n      source: {{ file: orders.csv }}\n      \
         target: {{ url: 'postgres://etl@127.0.0.1:{}/warehouse', table: orders }}\n",
        free_port()
    ));
}

fn waits_after(attempts: usize) -> impl Fn(&InstanceView) -> bool {
    move |instance| instance.state == InstanceState::Waiting && instance.attempts.len() == attempts
}

#[tokio::test]
async fn restarts_do_not_refill_the_budget_and_recovery_by_hand_does() {
    let mut site = Site::serving().await;
    site.set_recovery(json!({ "retry_interval_seconds": 3600 }))
        .await;
    unreachable_target(&site);
    let id = site.start("flow");
    for next in 1..=3 {
        site.until(id, "a wait", waits_after(next)).await;
        site.restart().await;
        let reason = site.instance(id).await.reason.unwrap();
        assert!(
            reason.contains(&format!("recovery attempt {next} of 3")),
            "{reason}"
        );
        site.order("recover", id, &[]).ok();
    }
    assert_eq!(
        states(&site.until_state(id, InstanceState::Failed).await, "load"),
        [Failed; 4]
    );

    site.order("recover", id, &[]).ok();
    let reason = site
        .until(id, "a wait", waits_after(5))
        .await
        .reason
        .unwrap();
    assert!(reason.contains("recovery attempt 1 of 3"), "{reason}");
}

#[tokio::test]
async fn edits_apply_to_an_instance_that_is_already_waiting() {
    let mut site = Site::new().sped_up(10);
    site.serve().await;
    site.set_recovery(
        json!({ "retry_interval_seconds": 3600, "attempts": { "target_connection": 1000 } }),
    )
    .await;
    unreachable_target(&site);
    let id = site.start("flow");
    site.until(id, "a wait", waits_after(1)).await;

    site.set_recovery(json!({ "retry_interval_seconds": 20 }))
        .await;
    site.until(id, "a second attempt", |instance| {
        instance.attempts.len() > 1
    })
    .await;
    site.set_recovery(json!({ "retry_interval_seconds": 3600 }))
        .await;
    let attempts = site
        .until_state(id, InstanceState::Waiting)
        .await
        .attempts
        .len();
    site.set_recovery(json!({ "attempts": { "target_connection": 1 } }))
        .await;
    assert_eq!(
        site.until_state(id, InstanceState::Failed)
            .await
            .attempts
            .len(),
        attempts
    );
}

#[tokio::test]
async fn own_retry_is_spent_first_and_other_failures_get_no_attempt_by_default() {
    let mut site = Site::new().sped_up(100);
    site.serve().await;
    site.deploy("workflow: flow\nrecovery: automatic\ntasks:\n  - name: work\n    command: echo no luck; exit 3\n    retry: { attempts: 2, interval: 1s }\n");
    let instance = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(1);
    assert_eq!((instance.attempts.len(), instance.recoveries), (3, 0));
    assert_eq!(
        instance.attempts[2].failure_class,
        Some(FailureClass::Other)
    );
    assert_eq!(
        instance.reason.unwrap(),
        "Task work failed: the command exited with status 3: no luck."
    );

    site.set_recovery(json!({ "attempts": { "other": 2 } }))
        .await;
    let instance = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(1);
    assert_eq!((instance.attempts.len(), instance.recoveries), (5, 2));
    let events = site
        .get(&format!("/instances/{}/events", instance.id))
        .await
        .to_string();
    let log = site.lines("server.log").join("\n");
    for words in [
        "exited with status 3",
        "Recovery attempt 2 of 2 started",
        "gave up after 2 recovery attempts",
    ] {
        assert!(events.contains(words) && log.contains(words), "{words}");
    }
}
