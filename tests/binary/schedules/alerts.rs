//! Runs that are late, too long, or cannot start.

use model::{Tick, TickOutcome};
use testkit::Mailpit;

use super::{marking, words};
use crate::site::Site;

#[tokio::test]
async fn tick_that_cannot_start_is_shown_and_raises_one_alert() {
    let (site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    let file = marking("flow", "");
    site.deploy(&file);
    site.reprise(&["schedule", "create", "flow", "a", "--every", "1s"])
        .ok();
    site.deploy(&file.replace("north", "null"));

    let is_refused = |tick: &&Tick| tick.outcome == TickOutcome::Refused;
    site.until_history("flow:a", |it| it.iter().filter(is_refused).count() >= 2)
        .await;
    let schedule = site.schedule("flow:a").await;
    for text in [schedule.problem, schedule.last.unwrap().reason] {
        assert!(text.unwrap().contains("`region` has no default"));
    }
    let subjects = site.subjects_at(&mailpit).await;
    assert_eq!(subjects, ["[Reprise] flow: a scheduled run was refused"]);

    site.reprise(&["schedule", "edit", "flow:a", "--param", "region=east"])
        .ok();
    let runs_again = |ticks: &[Tick]| ticks.last().unwrap().outcome == TickOutcome::Started;
    site.until_history("flow:a", runs_again).await;
}

#[tokio::test]
async fn late_run_raises_its_alert_once_across_restarts_and_a_timely_one_none() {
    let (mut site, mailpit) = (Site::new(), Mailpit::start());
    site.serve_at("2026-01-01T11:00Z").await;
    site.alert_through(&mailpit).await;
    let file = |name: &str, alert: &str, command: &str| {
        format!(
            "workflow: {name}\nschedule: {{ cron: '0 12 * * *', alert: {{ {alert} }} }}\n\
             tasks: [{{ name: a, command: '{command}', retry: {{ attempts: 1, interval: 9h }} }}]"
        )
    };
    let all = "not_started_after: 1h, not_completed_after: 1h, running_longer_than: 1h";
    site.deploy(&file("timely", all, "true"));
    site.deploy(&file("unfinished", "not_completed_after: 1h", "false"));
    site.deploy(&file("long", "running_longer_than: 1h", "false"));
    site.deploy(&file("queued", "not_started_after: 1h", "false"));
    site.until_state(site.start("queued"), model::InstanceState::Waiting)
        .await;

    site.serve_at("2026-01-01T12:00Z").await;
    let states = [
        ("timely", "completed"),
        ("unfinished", "waiting"),
        ("long", "waiting"),
        ("queued", "queued"),
    ];
    for (id, state) in states {
        site.until_history(id, |it| words(it) == [state]).await;
    }
    for time in ["2026-01-01T13:30Z", "2026-01-01T14:30Z"] {
        site.serve_at(time).await;
        for (id, state) in &states[1..] {
            site.until_history(id, |it| words(it) == [*state, "late"])
                .await;
        }
        let mut subjects = site.subjects_at(&mailpit).await;
        subjects.retain(|subject| subject.contains("scheduled"));
        subjects.sort();
        let late = |name| format!("[Reprise] {name}: a scheduled run is late");
        assert_eq!(subjects, ["long", "queued", "unfinished"].map(late));
    }
    assert_eq!(words(&site.history("timely").await), ["completed"]);
    let id = site.history("long").await[1].instance.unwrap();
    let events = site.get(&format!("/instances/{id}/events")).await;
    assert!(events.to_string().contains("It ran for longer than 1 h"));
}
