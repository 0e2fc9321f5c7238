//! Ranges of past dates.

use model::{RangeState, RangeView};
use testkit::eventually;

use super::marking;
use crate::site::{Ran, Site};

/// Fails on a date that has a file of its name. It has room for several at once.
const PICKY: &str = r#"
workflow: flow
max_running: 5
tasks:
  - { name: mark, command: 'test ! -e $REPRISE_DATE && echo $REPRISE_DATE >> marks' }
"#;

impl Site {
    fn range(&self, from: &str, to: &str, options: &[&str]) -> Ran {
        let command = ["schedule", "range", "flow", "--from", from, "--to", to];
        self.reprise(&[&command, options].concat())
    }

    async fn until_range(&self, id: u32, state: RangeState) -> RangeView {
        eventually(&format!("a range that is {state}"), async || {
            let range = self.get(&format!("/ranges/{id}")).await;
            let range: RangeView = serde_json::from_value(range).unwrap();
            (range.state == state).then_some(range)
        })
        .await
    }
}

#[tokio::test]
async fn range_runs_each_date_once_in_order_through_a_failure_and_kills() {
    let mut site = Site::serving().await;
    site.deploy(PICKY);
    site.write("2026-02-28", "");
    site.range("2026-02-27", "2026-03-02", &[]).ok();
    site.until_range(1, RangeState::Stopped).await;
    site.range("2026-01-01", "2026-01-01", &[])
        .refused("under way");

    site.kill();
    site.serve_until("range_step_ended:2").await;
    let stopped = site.until_range(1, RangeState::Stopped).await;
    assert_eq!((stopped.done, stopped.total), (1, 4));
    assert_eq!(site.lines("marks"), ["2026-02-27"]);
    std::fs::remove_file(site.path("2026-02-28")).unwrap();
    site.order("recover", stopped.instance.unwrap(), &[]).ok();
    assert_eq!(site.server_ends().await, None);

    site.serve().await;
    assert_eq!(site.until_range(1, RangeState::Completed).await.done, 4);
    let dates = ["2026-02-27", "2026-02-28", "2026-03-01", "2026-03-02"];
    assert_eq!(site.lines("marks"), dates);
}

#[tokio::test]
async fn range_starts_nothing_after_a_cancel_or_an_abort() {
    let site = Site::serving().await;
    site.deploy(PICKY);
    site.write("2026-01-01", "");
    site.range("2026-01-01", "2026-01-05", &[]).ok();
    let first = site.until_range(1, RangeState::Stopped).await;
    site.order("abort", first.instance.unwrap(), &[]).ok();
    site.until_range(1, RangeState::Aborted).await;

    site.range("2026-01-01", "2026-01-05", &[]).ok();
    let second = site.until_range(2, RangeState::Stopped).await;
    site.reprise(&["schedule", "cancel-range", "2"]).ok();
    site.reprise(&["schedule", "cancel-range", "2"])
        .refused("canceled already");
    std::fs::remove_file(site.path("2026-01-01")).unwrap();
    site.order("recover", second.instance.unwrap(), &["--wait"])
        .ok();

    site.range("2026-02-01", "2026-02-01", &[]).ok();
    site.until_range(3, RangeState::Completed).await;
    assert_eq!(site.lines("marks"), ["2026-01-01", "2026-02-01"]);
}

#[tokio::test]
async fn range_of_a_schedule_has_its_ticks_and_is_previewed_and_bounded() {
    let site = Site::serving().await;
    site.deploy(&marking(
        "flow",
        "schedule: { cron: '30 0 * 1 *', timezone: Asia/Tokyo, except: [sat, sun], params: { region: east } }",
    ));
    site.reprise(&["schedule", "pause", "flow"]).ok();
    site.range("2020-01-01", "2026-01-01", &[])
        .refused("1,000 instances");
    site.range("2026-01-02", "2026-01-01", &[])
        .refused("before the first");
    site.range("2026-01-02", "9999-12-31", &[])
        .refused("past dates");
    site.range("2026-01-03", "2026-01-04", &["--schedule", "flow"])
        .refused("no tick");

    let plan = site.range(
        "2026-01-02",
        "2026-01-05",
        &["--schedule", "flow", "--dry-run"],
    );
    assert_eq!(
        plan.ok(),
        "Fri 2026-01-02 00:30 JST\nMon 2026-01-05 00:30 JST\n"
    );
    assert_eq!(site.get("/ranges").await["items"], serde_json::json!([]));
    site.range("2026-01-02", "2026-01-05", &["--schedule", "flow"])
        .ok();
    site.until_range(1, RangeState::Completed).await;
    let expected = [
        "2026-01-01T15:30:00Z 2026-01-02 east",
        "2026-01-04T15:30:00Z 2026-01-05 east",
    ];
    assert!(site.lines("flow").ends_with(&expected.map(String::from)));
}

#[tokio::test]
async fn range_does_not_advise_a_recovery_that_its_workflow_forbids() {
    let site = Site::serving().await;
    site.deploy(&format!("recovery: off{PICKY}"));
    site.write("2026-01-01", "");
    site.range("2026-01-01", "2026-01-05", &[]).ok();
    let reason = site
        .until_range(1, RangeState::Stopped)
        .await
        .reason
        .unwrap();
    assert!(
        reason.contains("cannot be recovered. Cancel the range"),
        "{reason}"
    );
}
