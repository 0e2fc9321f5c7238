//! The cleaner, on a server whose clock has been put forward.

use std::time::Duration;

use model::{InstanceId, InstanceState::*, Removal, RetentionView, Timestamp};
use reqwest::Method;
use serde_json::{Value, json};
use testkit::{Database, QueueKind, RabbitMq, eventually};

use super::events;
use crate::site::Site;

/// At `speed`, from an origin that makes it `days` ahead now.
async fn travel(site: &mut Site, days: u32, speed: u32) {
    let lead = Duration::from_secs(24 * 60 * 60) * days / (speed - 1);
    site.kill();
    site.env.retain(|(name, _)| *name != "REPRISE_TEST_CLOCK");
    site.env.push((
        "REPRISE_TEST_CLOCK",
        format!("{} {speed}", Timestamp::now() - lead),
    ));
    site.serve().await;
}

async fn run(site: &Site, arguments: &[&str], state: model::InstanceState) -> InstanceId {
    let id = site.reprise(&[&["start"], arguments].concat()).ok();
    site.until_state(id.trim().parse().unwrap(), state).await.id
}

async fn until_cleaned(site: &Site) -> Removal {
    eventually("the cleaning's end", async || {
        let view: RetentionView =
            serde_json::from_value(site.get("/settings/retention").await).unwrap();
        let cleaning = view.last_cleaning.filter(|it| it.ended_at.is_some())?;
        assert_eq!(cleaning.error, None);
        Some(cleaning.removed)
    })
    .await
}

async fn clean(site: &Site) -> Removal {
    site.call(Method::POST, "/settings/retention/clean", Value::Null)
        .await;
    until_cleaned(site).await
}

async fn keep(site: &Site, days: Value) {
    site.call(Method::PUT, "/settings/retention", days).await;
}

async fn exists(site: &Site, id: InstanceId) -> bool {
    let (status, _) = site
        .api(Method::GET, &format!("/instances/{id}"), Value::Null)
        .await;
    assert!([200, 404].contains(&status.as_u16()), "{status}");
    status.is_success()
}

async fn has_log(site: &Site, id: InstanceId) -> bool {
    site.get(&format!("/instances/{id}/logs/first/1")).await["text"] == "hello\n"
}

fn flow(name: &str, more: &str) -> String {
    format!(
        "workflow: {name}\n{more}tasks:\n  - {{name: first, command: 'echo hello; echo >> {name}.runs'}}\n  \
         - {{name: second, command: 'test ! -e broken'}}\n"
    )
}

async fn cleaning_removes_the_old_and_keeps_what_a_recovery_needs(mut site: Site) {
    site.serve().await;
    site.deploy(&flow("flow", ""));
    site.deploy(&flow("final", "recovery: off\n"));
    let plain = run(&site, &["flow", "--key", "once"], Completed).await;
    site.write("broken", "");
    let failed = run(&site, &["flow"], Failed).await;
    let lost = run(&site, &["final"], Failed).await;
    std::fs::remove_file(site.path("broken")).unwrap();
    let in_the_way = run(&site, &["flow"], Completed).await;
    let between = run(&site, &["flow"], Completed).await;
    let latest = run(&site, &["flow"], Completed).await;
    run(&site, &["final"], Completed).await;

    travel(&mut site, 40, 2).await;
    assert_eq!(
        clean(&site).await,
        Removal::default(),
        "the defaults keep 40 days"
    );
    let days = json!({ "logs_days": 30, "history_days": 30 });
    let preview = site
        .call(Method::POST, "/settings/retention/preview", days.clone())
        .await;
    assert!(exists(&site, plain).await && has_log(&site, plain).await);
    keep(&site, days).await;
    let removed = clean(&site).await;
    assert_eq!(json!(removed), preview);
    assert_eq!((removed.instances, removed.instances_kept), (3, 4));
    assert!(
        removed.log_files >= 6 && removed.domain_events > 0,
        "{removed:?}"
    );
    for id in [plain, lost, between] {
        assert!(!exists(&site, id).await);
        assert!(!site.path(&format!("data/logs/{id}")).exists());
        let left = events(&site, &format!("instance={id}")).await;
        assert!(
            left.len() == 1 && left[0].action.is_some(),
            "only its start: {left:?}"
        );
    }
    assert!(has_log(&site, failed).await && !has_log(&site, latest).await);
    for (id, is_cleaned) in [(failed, false), (latest, true)] {
        let silent = site.get(&format!("/instances/{id}/logs/second/1")).await;
        assert_eq!(silent["is_cleaned"], is_cleaned);
        let said = site.order("logs", id, &[]).stderr;
        assert_eq!(said.contains("were cleaned"), is_cleaned, "{said}");
    }

    site.order("recover", failed, &[])
        .refused(&in_the_way.to_string());
    site.order("recover", failed, &["--out-of-order"]).ok();
    site.until_state(failed, Completed).await;
    assert_eq!(
        site.lines("flow.runs").len(),
        5,
        "its first task did not run again"
    );
    assert_ne!(
        run(&site, &["flow", "--key", "once"], Completed).await,
        plain
    );

    keep(&site, json!({ "audit_days": 30 })).await;
    assert!(clean(&site).await.audit_entries >= 7);
    assert!(exists(&site, failed).await, "its age counts from its end");
    assert!(!exists(&site, in_the_way).await);
    assert_eq!(events(&site, "command=Start+workflow").await.len(), 1);
}

#[tokio::test]
async fn cleaning_removes_the_old_and_keeps_what_a_recovery_needs_on_sqlite() {
    cleaning_removes_the_old_and_keeps_what_a_recovery_needs(Site::new()).await;
}

#[tokio::test]
async fn cleaning_removes_the_old_and_keeps_what_a_recovery_needs_on_postgres() {
    cleaning_removes_the_old_and_keeps_what_a_recovery_needs(Site::on_postgres().await).await;
}

#[tokio::test]
async fn time_past_the_retention_is_told_by_days_with_the_same_figures() {
    let mut site = Site::serving().await;
    site.deploy(&flow("flow", ""));
    let at = run(&site, &["flow"], Completed).await.created_at();
    let hours_and_count = async |site: &Site| {
        let to = at + Duration::from_millis(1);
        let summary = site
            .get(&format!("/statistics/summary?from={at}&to={to}"))
            .await;
        let summary: model::SummaryStatistics = serde_json::from_value(summary).unwrap();
        let hours = model::hour_of(summary.to) - model::hour_of(summary.from);
        (hours, summary.steps[0].outcomes.get(&Completed).copied())
    };
    let is_counted = async || (hours_and_count(&site).await == (1, Some(1))).then_some(());
    eventually("its hour", is_counted).await;
    keep(&site, json!({ "history_days": 1 })).await;
    travel(&mut site, 3, 2).await;
    clean(&site).await;
    keep(&site, json!({ "history_days": 400 })).await;
    assert_eq!(hours_and_count(&site).await, (24, Some(1)));
}

#[tokio::test]
async fn families_awaited_dates_and_unsent_mail_outlast_the_hourly_cleaning() {
    let mut site = Site::serving().await;
    site.deploy(&flow("child", "").replace("broken", "never"));
    site.deploy("workflow: parent\ntasks:\n  - {name: call, workflow: child}\n  - {name: end, command: 'test ! -e broken'}\n");
    site.deploy(&flow("source", ""));
    site.deploy("workflow: waiter\ntasks:\n  - {name: wait, wait: {workflow: source}}\n");
    site.deploy("workflow: mailer\ntasks:\n  - {name: tell, notification: {to: a@example.com, subject: Hi}}\n");
    let child_of = async |site: &Site, id| {
        site.instance(id).await.attempts[0]
            .child
            .clone()
            .unwrap()
            .id
    };
    let done = run(&site, &["parent"], Completed).await;
    let replaced = run(&site, &["source", "--date", "2020-01-01"], Completed).await;
    let awaited = run(&site, &["source", "--date", "2020-01-01"], Completed).await;
    run(&site, &["source"], Completed).await;
    let unsent = run(&site, &["mailer"], Completed).await;
    run(&site, &["mailer"], Completed).await;
    site.write("broken", "");
    let failed = run(&site, &["parent"], Failed).await;
    let (done_child, needed_child) = (child_of(&site, done).await, child_of(&site, failed).await);
    run(&site, &["child"], Completed).await;
    std::fs::remove_file(site.path("broken")).unwrap();
    keep(&site, json!({ "logs_days": 1, "history_days": 1 })).await;

    travel(&mut site, 2, 600).await;
    assert_eq!(until_cleaned(&site).await.instances, 3);
    for id in [done, done_child, replaced] {
        assert!(!exists(&site, id).await);
    }
    assert!(exists(&site, awaited).await && exists(&site, unsent).await);
    assert!(has_log(&site, needed_child).await);
    run(&site, &["waiter", "--date", "2020-01-01"], Completed).await;
    site.order("recover", failed, &[]).ok();
    site.until_state(failed, Completed).await;
}

#[tokio::test]
async fn cleaning_that_is_killed_is_finished_by_the_next() {
    let mut site = Site::serving().await;
    for round in ["one", "two", "three"] {
        site.write("local.yaml", flow("local", "").replace("hello", round));
        site.reprise(&["run", "local.yaml"]).ok();
    }
    let all = site.get("/instances").await;
    keep(&site, json!({ "history_days": 1 })).await;
    site.env
        .push(("REPRISE_TEST_CRASH_AT", "cleaned_batch:1".into()));
    travel(&mut site, 3, 2).await;
    assert!(
        site.request(Method::POST, "/settings/retention/clean")
            .send()
            .await
            .is_err()
    );
    site.restart().await;
    clean(&site).await;

    let left = site.get("/instances").await;
    assert_eq!(left["items"], json!([all["items"][0]]));
    assert_eq!(
        std::fs::read_dir(site.path("data/logs")).unwrap().count(),
        1
    );
    let store = rusqlite::Connection::open(site.path("data/store.db")).unwrap();
    let versions = store.query_row("SELECT count(*) FROM versions", [], |row| {
        row.get::<_, i64>(0)
    });
    assert_eq!(versions.unwrap(), 1);
}

#[tokio::test]
async fn bad_days_are_refused_by_name_and_change_nothing() {
    let site = Site::serving().await;
    let before = site.get("/settings/retention").await;
    for days in [json!(-1), json!(36_501), json!("week")] {
        let edit = json!({ "logs_days": 5, "history_days": days });
        let (status, problem) = site.api(Method::PUT, "/settings/retention", edit).await;
        assert!(
            status.is_client_error() && problem.to_string().contains("history_days"),
            "{problem}"
        );
    }
    assert_eq!(site.get("/settings/retention").await, before);
}

/// Puts a later instance of `workflow` on top, and cleans with everything past its retention.
async fn outlive(site: &mut Site, workflow: &str) {
    site.deploy(&flow(workflow, ""));
    run(site, &[workflow], Completed).await;
    keep(site, json!({ "history_days": 1 })).await;
    travel(site, 3, 2).await;
    clean(site).await;
}

#[tokio::test]
async fn instance_at_which_a_range_stands_is_kept_until_the_range_ends() {
    let mut site = Site::serving().await;
    site.deploy("workflow: flow\nrecovery: off\ntasks: [{name: work, command: exit 3}]\n");
    let dates = json!({ "from": "2026-01-01", "to": "2026-01-02" });
    site.call(Method::POST, "/workflows/flow/ranges", dates)
        .await;
    let stands_at = eventually("a stopped range", async || {
        let range: model::RangeView = serde_json::from_value(site.get("/ranges/1").await).unwrap();
        range
            .instance
            .filter(|_| range.state == model::RangeState::Stopped)
    })
    .await;
    outlive(&mut site, "flow").await;
    assert!(exists(&site, stands_at).await);

    site.reprise(&["schedule", "cancel-range", "1"]).ok();
    clean(&site).await;
    assert!(!exists(&site, stands_at).await);
}

#[tokio::test]
async fn latest_instance_to_read_a_queue_is_kept_for_a_reset() {
    let (mut site, database) = (Site::serving().await, Database::create().await);
    let queue = RabbitMq::shared().queue(QueueKind::Classic);
    database.execute("CREATE TABLE orders (id bigint)").await;
    queue.publish([(Some("m1".to_owned()), r#"{"id": 1}"#)]);
    site.deploy(&format!(
        "workflow: feed\ntasks:\n  - name: read\n    mapping:\n      source: {{ url: '{}', queue: {}, idle_time: 1s }}\n      target: {{ url: '{}', table: orders }}\n",
        queue.url().replace("guest@", "guest:guest@"),
        queue.name,
        database.url()
    ));
    let earlier = run(&site, &["feed"], Completed).await;
    let latest = run(&site, &["feed"], Completed).await;
    outlive(&mut site, "feed").await;
    assert!(!exists(&site, earlier).await && exists(&site, latest).await);
    let said = site.reprise(&["reset", "feed"]).ok();
    assert!(said.contains("keys of 1 queue"), "{said}");
}

#[tokio::test]
async fn latest_instance_of_a_capture_is_kept_until_it_is_reset() {
    let (source, target) = (Database::create_captured().await, Database::create().await);
    source
        .execute("CREATE TABLE orders (id int PRIMARY KEY)")
        .await;
    let mut site = Site::serving().await;
    let id = site
        .start_capture(&source.url(), &target.url(), "changes: [orders]")
        .await;
    site.until_streaming(id).await;
    site.order("abort", id, &[]).ok();
    site.until_state(id, Aborted).await;
    outlive(&mut site, "flow").await;
    assert!(exists(&site, id).await);

    site.reprise(&["reset", "flow"]).ok();
    clean(&site).await;
    assert!(!exists(&site, id).await);
}
