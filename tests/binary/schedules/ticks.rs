//! Each tick runs once, or says why it did not.

use std::time::Duration;

use futures_util::future::join_all;
use model::{InstanceState, Tick, TickOutcome, Timestamp};
use reqwest::Method;
use serde_json::{Value, json};
use testkit::{Database, Proxy, eventually};

use super::{marking, words};
use crate::site::Site;

#[tokio::test]
async fn killed_run_is_interrupted_and_does_not_block_the_next_tick() {
    let mut site = Site::serving().await;
    site.deploy(
        "workflow: flow\nschedule: { every: 1s, overlap: skip }\n\
         tasks: [{ name: work, command: 'echo on >> marks; sleep 300' }]",
    );
    site.until_lines("marks", 1).await;
    let ticks = site.until_history("flow", |ticks| ticks.len() >= 2).await;
    assert_eq!(words(&ticks[..2]), ["running", "skipped"]);
    assert!(ticks[1].reason.as_ref().unwrap().contains("overlap: skip"));

    site.restart().await;
    site.until_lines("marks", 2).await;
    let first = site.instance(ticks[0].instance.unwrap()).await;
    assert_eq!(first.state, InstanceState::Interrupted);
    assert!(first.attempts[0].ended_at.is_some());
}

#[tokio::test]
async fn tick_runs_once_wherever_the_server_is_killed() {
    let mut site = Site::new();
    site.serve_at("2026-01-01T11:00Z").await;
    site.deploy(
        "workflow: flow\nrecovery: automatic\nschedule: { cron: '0 12 * * *', overlap: skip }\n\
         tasks: [{ name: work, command: 'until [ -e go$REPRISE_DATE ]; do sleep 0.05; done' }]",
    );
    for (point, day) in [
        "ticks_claimed",
        "before_save",
        "after_save",
        "ticks_started",
    ]
    .into_iter()
    .zip(1..)
    {
        site.set_clock(&format!("2026-01-0{day}T12:00:05Z"));
        site.serve_until(&format!("{point}:1")).await;
        assert_eq!(site.server_ends().await, None, "{point}");
        site.serve().await;
        site.until_history("flow", |ticks| ticks.len() >= day).await;
        site.write(&format!("go2026-01-0{day}"), "");
        let done = |ticks: &[Tick]| ticks.iter().all(|it| !it.state.unwrap().is_live());
        let ticks = site.until_history("flow", done).await;
        assert_eq!(words(&ticks), vec!["completed"; day], "{point}");
        assert_eq!(site.runs_of("flow").await.len(), day, "{point}");
    }
}

#[tokio::test]
async fn no_tick_is_lost_or_doubled_by_kills_or_by_a_store_that_goes_away() {
    let store = Database::create().await;
    let proxy = Proxy::to(store.port());
    let mut site = Site::new();
    site.env
        .push(("REPRISE_STORE", store.url_via(proxy.port())));
    site.serve().await;
    site.deploy(
        "workflow: flow\nschedule: { every: 1s, missed: all }\n\
         tasks: [{ name: a, assignment: { a: 1 } }]",
    );
    for count in 1..=2 {
        site.until_history("flow", |it| it.len() >= count).await;
        site.restart().await;
    }
    proxy.refuse();
    proxy.cut();
    tokio::time::sleep(Duration::from_millis(2500)).await;
    proxy.accept();
    let back = Timestamp::now();
    eventually("the store's return", async || {
        let (status, _) = site.api(Method::GET, "/schedules", Value::Null).await;
        status.is_success().then_some(())
    })
    .await;
    let is_past = |ticks: &[Tick]| ticks.last().is_some_and(|tick| tick.time.at > back);
    let ticks = site.until_history("flow", is_past).await;

    let runs = site.runs_of("flow").await;
    let seconds = runs.iter().map(|run| run.scheduled_at.unwrap().as_second());
    let first = ticks[0].time.at.as_second();
    assert!(seconds.eq(first..first + runs.len() as i64), "{ticks:#?}");
    let recorded = ticks.iter().map(|tick| tick.instance.unwrap());
    assert!(recorded.eq(runs.iter().map(|run| run.id).take(ticks.len())));
}

#[tokio::test]
async fn ticks_missed_in_an_outage_follow_the_policy_and_are_shown() {
    let mut site = Site::new();
    site.serve_at("2026-01-01T20:10Z").await;
    for policy in ["latest", "all", "none"] {
        let schedule =
            format!("schedule: {{ cron: '0 * * * *', timezone: Europe/Paris, missed: {policy} }}");
        site.deploy(&marking(policy, &schedule));
    }
    site.serve_at("2026-01-02T01:00:05Z").await;

    assert_eq!(
        site.until_lines("all", 5).await,
        [
            "2026-01-01T21:00:00Z 2026-01-01 north",
            "2026-01-01T22:00:00Z 2026-01-01 north",
            "2026-01-01T23:00:00Z 2026-01-02 north",
            "2026-01-02T00:00:00Z 2026-01-02 north",
            "2026-01-02T01:00:00Z 2026-01-02 north",
        ]
    );
    let latest = site.until_lines("latest", 1).await;
    assert_eq!(latest, ["2026-01-02T01:00:00Z 2026-01-02 north"]);
    for (id, words, runs) in [("latest", "4 ticks", 1), ("none", "5 ticks", 0)] {
        let missed = site.history(id).await.remove(0);
        assert_eq!(missed.outcome, TickOutcome::Missed);
        assert!(missed.reason.unwrap().starts_with(words));
        assert_eq!(site.runs_of(id).await.len(), runs);
    }
}

#[tokio::test]
async fn repeated_hour_runs_once_across_a_restart_and_so_does_a_day_that_a_wrong_clock_repeats() {
    let mut site = Site::new();
    site.serve_at("2026-10-24T23:00Z").await;
    let schedule = "schedule: { cron: '30 2 * * *', timezone: Europe/Paris, missed: all }";
    site.deploy(&marking("flow", schedule));
    site.deploy(&marking("beat", "schedule: { every: 1s }"));
    for time in ["25T00:31", "25T01:31", "24T12:00", "25T00:31", "26T01:31"] {
        let time = format!("2026-10-{time}Z");
        site.serve_at(&time).await;
        // The other schedule shows that the timer has dealt with this time.
        let time: Timestamp = time.parse().unwrap();
        let is_now = |tick: &Tick| (time..time + Duration::from_secs(600)).contains(&tick.time.at);
        site.until_history("beat", |it| it.last().is_some_and(is_now))
            .await;
    }
    let runs = site.runs_of("flow").await;
    let ticks: Vec<_> = runs
        .iter()
        .map(|it| it.scheduled_at.unwrap().to_string())
        .collect();
    assert_eq!(ticks, ["2026-10-25T00:30:00Z", "2026-10-26T01:30:00Z"]);
}

#[tokio::test]
async fn pause_outlasts_restarts_and_deploys_and_makes_no_back_runs() {
    let mut site = Site::new();
    site.serve_at("2026-01-01T11:00Z").await;
    let file = marking("flow", "schedule: { cron: '0 12 * * *', missed: all }");
    site.deploy(&file);
    site.reprise(&["schedule", "pause", "flow"]).ok();

    site.serve_at("2026-01-11T11:00Z").await;
    site.deploy(&file.replace("north", "south"));
    let paused = site.schedule("flow").await;
    assert!(paused.paused_by.is_some() && paused.next.is_empty());
    let resumed = site.reprise(&["schedule", "resume", "flow"]).ok();
    assert_eq!(resumed, "flow: next Sun 2026-01-11 12:00 UTC\n");

    site.serve_at("2026-01-11T12:00Z").await;
    let ticks = site.until_history("flow", |it| words(it).contains(&"completed"));
    assert_eq!(words(&ticks.await), ["completed"]);
    assert_eq!(
        site.lines("flow"),
        ["2026-01-11T12:00:00Z 2026-01-11 south"]
    );
}

#[tokio::test]
async fn max_running_holds_over_ticks_starts_a_recovery_and_a_range() {
    let site = Site::serving().await;
    // The file sets no limit: the schedule from the API does.
    site.deploy(
        "workflow: flow\ntasks:\n  - name: work\n    \
         command: test -e go && echo in >> marks && sleep 0.1 && echo out >> marks",
    );
    let old = site.start("flow");
    site.until_state(old, InstanceState::Failed).await;
    site.write("go", "");
    let schedule = json!({ "workflow": "flow", "name": "often", "every": "1s" });
    site.call(Method::POST, "/schedules", schedule).await;

    let range = json!({ "from": "2026-01-01", "to": "2026-01-03" });
    let mut calls = vec![("/workflows/flow/instances".to_owned(), Value::Null); 10];
    calls.push(("/workflows/flow/ranges".into(), range));
    calls.push((
        format!("/instances/{old}/recover"),
        json!({ "out_of_order": true }),
    ));
    let calls = calls.iter();
    join_all(calls.map(|(path, body)| site.call(Method::POST, path, body.clone()))).await;
    site.until_history("flow:often", |it| !it.is_empty()).await;
    site.reprise(&["schedule", "pause", "flow:often"]).ok();
    eventually("the range's end", async || {
        (site.get("/ranges/1").await["state"] == "completed").then_some(())
    })
    .await;

    let marks = site.until_lines("marks", 2 * 15).await;
    let expected = ["in", "out"].into_iter().cycle().take(marks.len());
    assert!(marks.iter().eq(expected), "{marks:?}");
}
