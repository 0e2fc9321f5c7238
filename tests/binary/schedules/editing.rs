//! Schedules from the command line and the API, beside those of files.

use model::{Tick, TickOutcome};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::marking;
use crate::site::Site;

#[tokio::test]
async fn file_stays_the_truth_about_its_schedule_and_leaves_others_alone() {
    let mut site = Site::new();
    site.serve_at("2026-01-02T00:00Z").await;
    site.deploy(&marking("flow", "schedule: { cron: '0 9 * * 1' }"));
    let schedule = |words: &str| {
        let words: Vec<_> = words.split(' ').collect();
        site.reprise(&[&["schedule"], &words[..]].concat())
    };
    schedule("edit flow --every 1h").refused("pause it");
    schedule("delete flow").refused("in the file");

    let preview = schedule("preview --cron @daily --except sat,sun --timezone Asia/Tokyo").ok();
    assert!(
        preview.starts_with("Mon 2026-01-05 00:00 JST\nTue"),
        "{preview}"
    );
    schedule("create flow south --cron @daily --param region=south --except sat").ok();
    schedule("create flow south --every 1h").refused("has a schedule of this name");
    schedule("edit flow:south --every 12h --except=").ok();
    let edited = site.schedule("flow:south").await;
    assert_eq!(edited.spec.summary(), "every 12h in UTC");
    assert_eq!(edited.spec.params["region"], "south");
    assert_eq!(edited.next[0].local, "Fri 2026-01-02 12:00 UTC");

    site.deploy(&marking("flow", "schedule: { cron: '0 9 * * 2' }"));
    assert!(
        schedule("show flow")
            .ok()
            .contains("Tue 2026-01-06 09:00 UTC")
    );
    site.deploy(&marking("flow", ""));
    schedule("show flow").refused("There is no schedule");
    assert!(schedule("list").ok().contains("flow:south"));
    assert_eq!(site.get("/workflows/flow").await["max_running"], 1);

    schedule("delete flow:south").ok();
    assert_eq!(schedule("list --json").ok(), "{\"items\":[]}\n");
    assert_eq!(
        site.get("/workflows/flow").await["max_running"],
        Value::Null
    );
}

#[tokio::test]
async fn bad_schedule_names_each_field_and_roles_are_checked() {
    let site = Site::serving().await;
    site.deploy(&marking("flow", "schedule: { cron: '@yearly' }"));
    let bad = json!({
        "workflow": "flow", "name": "a/b", "cron": "* *", "timezone": "Mars", "except": ["sat", "x"],
        "params": { "regoin": 1 }, "alert": { "not_started_after": "0s" }
    });
    let (status, reply) = site.api(Method::POST, "/schedules", bad).await;
    assert!(status.is_client_error());
    for field in "name cron timezone except[1] params.regoin alert.not_started_after".split(' ') {
        let named = format!("\"field\":\"{field}\"");
        assert!(reply.to_string().contains(&named), "{field}: {reply}");
    }

    let range = json!({ "from": "2026-01-01", "to": "2026-01-01" });
    let new = json!({ "workflow": "flow", "name": "a", "every": "1h" });
    for (role, method, path, body) in [
        ("viewer", Method::POST, "/schedules/flow/pause", json!({})),
        ("viewer", Method::POST, "/schedules/flow/resume", json!({})),
        ("viewer", Method::POST, "/workflows/flow/ranges", range),
        ("viewer", Method::POST, "/ranges/1/cancel", json!({})),
        ("operator", Method::POST, "/schedules", new),
        ("operator", Method::PUT, "/schedules/flow", json!({})),
        ("operator", Method::DELETE, "/schedules/flow", json!({})),
    ] {
        let token = site.reprise(&["token", "create", "--role", role]).ok();
        let mut headers = reqwest::header::HeaderMap::new();
        let bearer = format!("Bearer {}", token.trim());
        headers.insert("authorization", bearer.parse().unwrap());
        let request = site.request(method, path).headers(headers).json(&body);
        let status = request.send().await.unwrap().status();
        assert_eq!(status, StatusCode::FORBIDDEN, "{path}");
    }
}

#[tokio::test]
async fn schedule_follows_a_paused_deploy_a_disable_and_a_delete() {
    let site = Site::serving().await;
    site.write("flow.yaml", marking("flow", "schedule: { every: 1s }"));
    site.reprise(&["deploy", "flow.yaml", "--paused"]).ok();
    assert!(site.schedule("flow").await.paused_by.is_some());

    let reason = json!({ "reason": "the warehouse is moving" });
    site.call(Method::POST, "/workflows/flow/disable", reason)
        .await;
    site.reprise(&["schedule", "resume", "flow"]).ok();
    let ticks = site.until_history("flow", |it| !it.is_empty()).await;
    let Tick {
        outcome, reason, ..
    } = &ticks[0];
    assert_eq!(*outcome, TickOutcome::Skipped);
    assert!(reason.as_ref().unwrap().contains("the warehouse is moving"));
    assert!(site.schedule("flow").await.problem.is_some());
    assert_eq!(site.runs_of("flow").await, []);

    site.reprise(&["schedule", "create", "flow", "a", "--cron", "@yearly"])
        .ok();
    site.call(Method::DELETE, "/workflows/flow", Value::Null)
        .await;
    site.deploy(&marking("flow", "schedule: { cron: '@yearly' }"));
    assert_eq!(site.history("flow").await, []);
    site.reprise(&["schedule", "show", "flow:a"])
        .refused("There is no schedule");
}

#[tokio::test]
async fn paused_deploy_stops_a_running_schedule_and_outlasts_deploys_and_kills() {
    let mut site = Site::new();
    site.serve_at("2026-01-02T00:10Z").await;
    site.deploy(&marking(
        "flow",
        "schedule: { cron: '@daily', missed: all }",
    ));
    assert_eq!(site.schedule("flow").await.paused_by, None);
    site.reprise(&["deploy", "flow.yaml", "--paused"]).ok();
    site.deploy(&marking(
        "flow",
        "schedule: { cron: '@hourly', missed: all }",
    ));

    site.serve_at("2026-01-04T00:10Z").await;
    assert!(site.schedule("flow").await.paused_by.is_some());
    site.reprise(&["schedule", "resume", "flow"]).ok();
    site.serve_at("2026-01-04T01:10Z").await;
    let ticks = site.until_history("flow", |it| !it.is_empty()).await;
    let times: Vec<_> = ticks.iter().map(|it| it.time.local.as_str()).collect();
    assert_eq!(times, ["Sun 2026-01-04 01:00 UTC"]);
}

#[tokio::test]
async fn all_schedules_are_paused_and_resumed_with_one_command() {
    let site = Site::serving().await;
    for name in ["one", "two"] {
        site.deploy(&marking(name, "schedule: { cron: '@yearly' }"));
    }
    let deployed = site.reprise(&["deploy", "flow.yaml", "--paused"]);
    assert!(deployed.stderr.contains("are paused"));
    for (action, is_paused) in [("pause", true), ("resume", false)] {
        site.reprise(&["schedule", action, "--all"]).ok();
        for name in ["one", "two"] {
            assert_eq!(site.schedule(name).await.paused_by.is_some(), is_paused);
        }
    }
}
