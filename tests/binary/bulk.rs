//! Causes, filters, and orders for many instances.

mod leaving;
mod refusals;
mod relatives;

use model::{BulkReport, InstanceId, InstanceState};
use reqwest::{Method, StatusCode};
use serde_json::json;

use crate::site::Site;

/// A night fails until `mended` exists, or while it has a file of its own. It then waits for `go`.
const NIGHTLY: &str = r#"
workflow: nightly
tasks:
  - name: merge
    env: { DAY: "{{ instance.date }}" }
    command: test -e mended -a ! -e "bad-$DAY" || exit 3; echo "begin $DAY" >> trace; until [ -e go ]; do sleep 0.05; done; echo "end $DAY" >> trace
"#;
const DAYS: [&str; 3] = ["2027-01-04", "2027-01-05", "2027-01-06"];

async fn three_bad_nights(workflow: &str) -> (Site, [InstanceId; 3]) {
    let site = Site::serving().await;
    site.deploy(workflow);
    let ids = DAYS.map(|day| {
        site.reprise(&["start", "nightly", "--date", day, "--wait", "--json"])
            .instance(1)
            .id
    });
    site.write("mended", "");
    (site, ids)
}

fn report(site: &Site, code: i32, arguments: &str) -> BulkReport {
    let arguments: Vec<_> = arguments.split(' ').chain(["--json"]).collect();
    serde_json::from_str(&site.reprise(&arguments).exited(code)).unwrap()
}

fn accepted(report: &BulkReport) -> Vec<InstanceId> {
    report.accepted().map(|item| item.id).collect()
}

#[tokio::test]
async fn nights_run_one_after_another_oldest_first_even_across_a_kill() {
    let (mut site, ids) = three_bad_nights(&format!("recovery: automatic{NIGHTLY}")).await;
    site.reprise(&["recover", "--state", "failed"])
        .refused("3 instances would be recovered");
    assert_eq!(
        accepted(&report(&site, 0, "recover --state failed --dry-run")),
        ids
    );
    assert_eq!(site.instance(ids[0]).await.state, InstanceState::Failed);

    assert_eq!(accepted(&report(&site, 0, "recover --since 1h --yes")), ids);
    site.until_lines("trace", 1).await;
    site.restart().await;
    site.until_lines("trace", 2).await;
    let last = site.instance(ids[2]).await;
    assert_eq!(last.state, InstanceState::Queued);
    assert!(last.reason.unwrap().contains(&ids[1].to_string()));
    site.write("go", "");
    site.until_state(ids[2], InstanceState::Completed).await;
    let expected = DAYS.map(|day| [format!("begin {day}"), format!("end {day}")]);
    assert_eq!(site.lines("trace")[1..], expected.concat());
}

#[tokio::test]
async fn new_instance_does_not_take_the_slot_of_a_night_that_waits_for_its_turn() {
    let (mut site, ids) =
        three_bad_nights(&format!("max_running: 1\nrecovery: automatic{NIGHTLY}")).await;
    assert_eq!(accepted(&report(&site, 0, "recover --since 1h --yes")), ids);
    site.until_lines("trace", 1).await;
    let newest = site.start_for("nightly", "2027-01-07");
    site.restart().await;
    site.write("go", "");
    site.until_completed(newest).await;
    let mut ends = site.lines("trace");
    ends.retain(|line| line.starts_with("end"));
    assert_eq!(ends, [4, 5, 6, 7].map(|day| format!("end 2027-01-0{day}")));
}

#[tokio::test]
async fn instance_that_gives_up_its_turn_lets_none_start_beside_an_earlier_one() {
    let site = Site::serving().await;
    site.deploy(&format!("parameters: {{ region: null }}{NIGHTLY}"));
    let regions = ["north", "south", "north", "west"];
    let ids = Vec::from_iter(regions.iter().zip(4..).map(|(region, day)| {
        let line =
            format!("start nightly --date 2027-01-0{day} --param region={region} --wait --json");
        site.reprise(&Vec::from_iter(line.split(' ')))
            .instance(1)
            .id
    }));
    site.write("mended", "");
    site.write("bad-2027-01-04", "");
    assert_eq!(accepted(&report(&site, 0, "recover --since 1h --yes")), ids);
    site.until_lines("trace", 1).await;
    for id in &ids[2..] {
        assert_eq!(site.instance(*id).await.state, InstanceState::Queued);
    }
    site.write("go", "");
    site.until_completed(ids[3]).await;
    let expected = [5, 7].map(|day| ["begin", "end"].map(|it| format!("{it} 2027-01-0{day}")));
    assert_eq!(site.lines("trace"), expected.concat());
    assert_eq!(site.instance(ids[2]).await.attempts.len(), 1);
}

#[tokio::test]
async fn later_nights_stay_as_they_were_when_an_earlier_one_fails_again() {
    let (site, ids) = three_bad_nights(NIGHTLY).await;
    site.write("go", "");
    site.write(&format!("bad-{}", DAYS[1]), "");
    let ended = report(&site, 1, "recover --workflow nightly --yes --wait");
    let states: Vec<_> = ended
        .items
        .iter()
        .map(|item| item.state.unwrap().as_str())
        .collect();
    assert_eq!(states, ["completed", "failed", "failed"]);
    let last = site.instance(ids[2]).await;
    assert_eq!(
        (last.attempts.len(), last.recoveries, last.recoverable),
        (1, 0, true)
    );
    assert!(
        site.get(&format!("/instances/{}/events", ids[2]))
            .await
            .to_string()
            .contains("was to complete first")
    );
}

#[tokio::test]
async fn night_that_relies_on_its_finished_tasks_needs_out_of_order_behind_an_earlier_one() {
    let site = Site::serving().await;
    site.deploy("workflow: nightly\ntasks:\n  - { name: stage, command: test -e staged }\n  - { name: merge, command: test -e mended }\n");
    let monday = site
        .reprise(&["start", "nightly", "--date", DAYS[0], "--wait", "--json"])
        .instance(1)
        .id;
    site.write("staged", "");
    let tuesday = site
        .reprise(&["start", "nightly", "--date", DAYS[1], "--wait", "--json"])
        .instance(1)
        .id;
    site.write("mended", "");
    let trial = report(&site, 2, "recover --state failed --dry-run");
    assert_eq!(accepted(&trial), [monday]);
    assert!(trial.items[1].message.contains("--out-of-order"));
    let done = report(
        &site,
        0,
        &format!("recover {tuesday} {monday} --from stage --wait"),
    );
    assert_eq!(accepted(&done), [monday, tuesday]);
}

#[tokio::test]
async fn causes_lead_to_their_instances_and_each_order_has_a_result_for_each() {
    let (site, ids) = three_bad_nights(NIGHTLY).await;
    site.connect("dwh", "sqlite:dwh.db").await;
    site.write("dwh.db", "");
    site.deploy(
        "workflow: other\ntasks:\n  - { name: q, sql: { connection: dwh, run: SELECT nothing } }\n",
    );
    let other = site
        .until_state(site.start("other"), InstanceState::Failed)
        .await
        .id;
    let causes = site.get("/causes").await["items"].take();
    assert_eq!(
        (&causes[0]["instances"], &causes[1]["connection"]),
        (&json!(3), &json!("dwh"))
    );
    let cause = causes[0]["id"].as_str().unwrap();
    assert!(site.reprise(&["causes"]).ok().contains(cause));
    let listed = site
        .reprise(&["instances", "--cause", cause, "--class", "other"])
        .ok();
    assert_eq!(listed.lines().count(), 4, "{listed}");
    assert_eq!(
        site.get("/instances?since=2999-01-01").await["items"],
        json!([])
    );

    assert_eq!(
        accepted(&report(&site, 0, "abort --connection dwh --yes")),
        [other]
    );
    let live = site.start("nightly");
    let canceled = report(&site, 2, &format!("cancel {live} {} 0000000000001", ids[0]));
    assert_eq!((accepted(&canceled), canceled.items.len()), (vec![live], 3));

    site.reprise(&["abort", "--yes"])
        .refused("Give ids, or a filter");
    site.reprise(&["abort", "--yes", "--workflow", ""])
        .refused("is empty");
    for body in [
        json!({}),
        json!({ "filter": {} }),
        json!({ "filter": { "sate": "failed" } }),
        json!({ "filter": { "since": "soon" } }),
        json!({ "filter": { "workflow": "" } }),
    ] {
        assert_eq!(
            site.api(Method::POST, "/instances/abort", body).await.0,
            StatusCode::BAD_REQUEST
        );
    }
    assert_eq!(site.instance(ids[0]).await.state, InstanceState::Failed);
}

#[tokio::test]
async fn viewer_may_ask_what_would_happen_and_order_nothing() {
    let (site, [id, ..]) = three_bad_nights(NIGHTLY).await;
    let token = site.reprise(&["token", "create", "--role", "viewer"]).ok();
    let as_viewer = |line: &str| {
        site.reprise(&Vec::from_iter(
            line.split(' ').chain(["--token", token.trim()]),
        ))
    };
    as_viewer("abort --state failed --dry-run").ok();
    for line in [
        "abort --state failed --yes",
        &format!("skip {id} merge --note x"),
        "connection hold dwh",
        "connection release dwh",
    ] {
        as_viewer(line).refused("needs the role operator");
    }
}

#[tokio::test]
async fn burst_of_one_date_is_recovered_side_by_side() {
    let site = Site::serving().await;
    site.deploy("workflow: burst\ntasks:\n  - { name: a, assignment: { n: variables.x } }\n");
    for _ in 0..120 {
        site.call(
            Method::POST,
            "/workflows/burst/instances",
            json!({ "date": DAYS[0] }),
        )
        .await;
    }
    let trial = report(&site, 0, "recover --state failed --dry-run");
    let free = trial
        .accepted()
        .filter(|item| !item.message.contains("waits for"));
    // A stall of the machine may split the burst, and those after it then wait.
    assert!(free.count() > 1);
    site.piped("1", &["variable", "set", "x"]).ok();
    assert_eq!(
        accepted(&report(&site, 0, "recover --state failed --yes --wait")).len(),
        120
    );
}
