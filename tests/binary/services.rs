//! What each service's switch means, and the node that runs them.

use model::{AttemptState, InstanceState, NodeView, ServiceView, Tick, TickOutcome};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use testkit::{Mailpit, eventually};

use crate::site::{Site, states};

impl Site {
    async fn figure(&self, name: &str) -> u64 {
        let services: Vec<ServiceView> =
            serde_json::from_value(self.get("/services").await["items"].take()).unwrap();
        let mut figures = services.into_iter().flat_map(|it| it.figures);
        figures.find(|it| it.name == name).unwrap().value
    }

    async fn until_figure(&self, name: &str, value: u64) {
        eventually(name, async || {
            (self.figure(name).await == value).then_some(())
        })
        .await;
    }

    /// Oldest first.
    async fn ticks(&self, id: &str) -> Vec<Tick> {
        let items = self.get(&format!("/schedules/{id}/history")).await["items"].take();
        let ticks: Vec<Tick> = serde_json::from_value(items).unwrap();
        ticks.into_iter().rev().collect()
    }
}

#[tokio::test]
async fn disabled_task_runner_lets_tasks_finish_starts_none_and_spends_nothing() {
    let mut site = Site::on_postgres().await;
    site.serve().await;
    site.deploy(
        "workflow: flow\nrecovery: off\ntasks:\n  \
         - { name: first, command: 'echo on >> marks; until [ -e go ]; do sleep 0.05; done' }\n  \
         - { name: second, command: echo second >> marks }\n",
    );
    let running = site.start("flow");
    site.until_lines("marks", 1).await;
    site.reprise(&["service", "disable", "task-runner", "--note", "upgrade"])
        .ok();
    assert_eq!(site.figure("running_tasks").await, 1);
    let new = site.start("flow");
    site.write("go", "");
    site.until_state(running, InstanceState::Waiting).await;

    site.restart().await;
    for (id, attempts) in [(running, 1), (new, 0)] {
        let waiting = site.instance(id).await;
        assert_eq!(
            (waiting.state, waiting.attempts.len()),
            (InstanceState::Waiting, attempts)
        );
        let reason = waiting.reason.unwrap();
        assert!(reason.contains("task runner was disabled") && reason.contains("“upgrade”"));
    }
    assert_eq!(site.figure("waiting_instances").await, 2);
    assert_eq!(site.lines("marks"), ["on"]);

    site.reprise(&["service", "enable", "task-runner"]).ok();
    for id in [running, new] {
        let done = site.until_state(id, InstanceState::Completed).await;
        assert_eq!((done.recoveries, done.attempts.len()), (0, 2));
    }
}

#[tokio::test]
async fn retry_that_falls_due_and_a_task_in_line_wait_for_the_task_runner_and_a_cancel_does_not() {
    let site = Site::serving().await;
    site.connect("dwh", "sqlite:dwh.db").await;
    site.write("dwh.db", "");
    site.reprise(&["connection", "hold", "dwh"]).ok();
    site.deploy("workflow: ask\ntasks: [{ name: q, sql: { connection: dwh, run: SELECT 1 } }]");
    site.deploy(
        "workflow: shaky\ntasks:\n  - name: work\n    retry: { attempts: 1, interval: 1s }\n    \
         command: 'test -e tried || { touch tried; until [ -e go ]; do sleep 0.05; done; exit 1; }'",
    );
    let (in_line, shaky) = (site.start("ask"), site.start("shaky"));
    site.reprise(&["service", "disable", "task-runner"]).ok();
    site.reprise(&["connection", "release", "dwh"]).ok();
    site.write("go", "");
    let due = site.until_state(shaky, InstanceState::Waiting).await;
    eventually("the retry's time", async || {
        (Some(model::Timestamp::now()) > due.waiting_until).then_some(())
    })
    .await;
    let canceled = site.start("ask");
    site.order("cancel", canceled, &[]).ok();
    assert_eq!(site.instance(canceled).await.state, InstanceState::Canceled);
    let attempts = |id, task: &'static str| {
        let instance = site.instance(id);
        async move { states(&instance.await, task) }
    };
    assert_eq!(attempts(shaky, "work").await, [AttemptState::Failed]);
    assert_eq!(attempts(in_line, "q").await, [AttemptState::Waiting]);

    site.reprise(&["service", "enable", "task-runner"]).ok();
    site.until_state(shaky, InstanceState::Completed).await;
    site.until_state(in_line, InstanceState::Completed).await;
    assert_eq!(attempts(in_line, "q").await, [AttemptState::Completed]);
}

#[tokio::test]
async fn ticks_that_fall_while_the_scheduler_is_disabled_are_shown_and_follow_missed() {
    let mut site = Site::new().sped_up(10);
    site.serve().await;
    site.reprise(&["service", "disable", "scheduler"]).ok();
    for missed in ["all", "none"] {
        site.deploy(&format!(
            "workflow: {missed}\nschedule: {{ every: 5s, missed: {missed} }}\n\
             tasks: [{{ name: a, assignment: {{ a: 1 }} }}]"
        ));
    }
    let range = json!({ "from": "2026-01-01", "to": "2026-01-02" });
    site.call(Method::POST, "/workflows/all/ranges", range)
        .await;
    site.until_figure("overdue_schedules", 2).await;
    site.restart().await;
    let problem = site.get("/schedules/all").await["problem"].take();
    assert!(problem.as_str().unwrap().contains("scheduler was disabled"));
    assert_eq!(site.get("/instances").await["items"], json!([]));
    site.until_state(site.start("none"), InstanceState::Completed)
        .await;

    site.reprise(&["service", "enable", "scheduler"]).ok();
    let first_tick = async |id| site.ticks(id).await.into_iter().next();
    let made_up = eventually("a tick of all", async || first_tick("all").await).await;
    assert_eq!(made_up.outcome, TickOutcome::Started);
    assert!(made_up.reason.unwrap().contains("made up"));
    let lost = eventually("a tick of none", async || first_tick("none").await).await;
    assert_eq!(lost.outcome, TickOutcome::Missed);
    assert!(lost.reason.unwrap().contains("the scheduler was disabled"));
    site.until_figure("live_ranges", 0).await;
    assert_eq!(site.get("/ranges/1").await["state"], "completed");
}

#[tokio::test]
async fn disabled_mailer_keeps_mail_in_the_outbox_and_says_so() {
    let (mut site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    site.reprise(&["service", "disable", "mailer", "--note", "quiet hour"])
        .ok();
    site.deploy("workflow: flow\ntasks: [{ name: work, command: exit 1 }]");
    site.until_state(site.start("flow"), InstanceState::Failed)
        .await;
    site.restart().await;
    site.call(Method::POST, "/outbox/retry", Value::Null).await;
    let outbox = site.get("/outbox").await;
    assert_eq!(outbox["items"][0]["tries"], 0);
    assert!(
        outbox.to_string().contains("mailer was disabled"),
        "{outbox}"
    );
    assert_eq!(site.figure("in_the_outbox").await, 1);
    assert!(mailpit.messages().await.is_empty());

    site.reprise(&["service", "enable", "mailer"]).ok();
    assert_eq!(site.subjects_at(&mailpit).await.len(), 1);
}

#[tokio::test]
async fn switch_needs_an_administrator_and_a_real_service() {
    let site = Site::serving().await;
    let token = site
        .reprise(&["token", "create", "--role", "deployer"])
        .ok();
    site.reprise(&["service", "disable", "mailer", "--token", token.trim()])
        .refused("administrator");
    let unknown = site.api(Method::POST, "/services/toaster/disable", Value::Null);
    assert_eq!(unknown.await.0, StatusCode::NOT_FOUND);
    site.reprise(&["service", "disable", "mailer", "--note", &"x".repeat(5000)])
        .refused("note");
    assert!(!site.reprise(&["service", "list"]).ok().contains("disabled"));
}

#[tokio::test]
async fn node_reports_its_machine() {
    let mut site = Site::new();
    site.serve_with(|command| _ = command.args(["--node", "north"]))
        .await;
    let usage = eventually("a reading", async || {
        let node = site.get("/nodes").await["items"][0].take();
        serde_json::from_value::<NodeView>(node).unwrap().usage
    })
    .await;
    let disk = rustix::fs::statvfs(site.path("data")).unwrap();
    assert_eq!(usage.disk_total_bytes, disk.f_blocks * disk.f_frsize);
    assert!((1..usage.memory_total_bytes).contains(&usage.memory_used_bytes));
    assert!(usage.cores > 0 && usage.processor_percent <= 100);
    assert!(site.reprise(&["node", "list"]).ok().contains("north  up"));
}

#[tokio::test]
async fn server_prints_that_a_service_was_enabled() {
    let site = Site::serving().await;
    site.reprise(&["service", "disable", "task-runner"]).ok();
    site.reprise(&["service", "enable", "task-runner"]).ok();
    let printed = site.lines("server.log").join("\n");
    assert!(printed.contains("was enabled by"), "{printed}");
}
