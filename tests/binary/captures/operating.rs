//! What an operator does with a capture.

use model::{CaptureView, CopyState, DifferenceKind, InstanceState};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use sqlx::Connection;
use testkit::{Database, Mailpit, Postgres, Proxy, eventually};

use super::{ORDERS, digest, leftovers, source_with, workflow};
use crate::site::Site;

#[tokio::test]
async fn verify_names_the_keys_that_differ_and_a_new_copy_mends_them() {
    let (source, target) = (source_with(ORDERS).await, Database::create().await);
    let site = Site::serving().await;
    let id = site
        .start_capture(&source.url(), &target.url(), "changes: [orders]")
        .await;
    site.until_streaming(id).await;
    assert!(
        site.reprise(&["verify", "flow"])
            .ok()
            .contains("equals the source in 1 table")
    );

    target
        .execute("DELETE FROM orders WHERE id = 1; UPDATE orders SET note = 'other' WHERE id = 2; INSERT INTO orders VALUES (99)")
        .await;
    let mut report: Value =
        serde_json::from_str(&site.reprise(&["verify", "flow", "--json"]).exited(1)).unwrap();
    let capture: CaptureView = serde_json::from_value(report["items"][0].take()).unwrap();
    let mut found = capture.verification.unwrap().tables.remove(0).differences;
    found.sort_by_key(|it| it.kind);
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| (it.kind, it.key.as_str()))),
        [
            (DifferenceKind::Missing, "id = 1"),
            (DifferenceKind::Extra, "id = 99"),
            (DifferenceKind::Changed, "id = 2"),
        ]
    );

    site.reprise(&["recopy", "flow", "odrers"])
        .refused("odrers");
    site.reprise(&["verify", "other"]).refused("has no capture");
    site.reprise(&["recopy", "flow", "orders"]).ok();
    site.until_equal(id, &source, &target, "orders").await;
    assert!(
        site.reprise(&["captures", "flow"])
            .ok()
            .contains(&capture.id)
    );
    assert_eq!(site.instance(id).await.attempts.len(), 1);
}

#[tokio::test]
async fn recovery_and_a_new_instance_go_on_from_the_place_with_other_tables() {
    let source = source_with(&format!(
        "{ORDERS}; CREATE TABLE notes (id int PRIMARY KEY); INSERT INTO notes VALUES (1)"
    ))
    .await;
    let (site, target) = (Site::serving().await, Database::create().await);
    let id = site
        .start_capture(&source.url(), &target.url(), "changes: [orders]")
        .await;
    site.until_streaming(id).await;
    site.stop_capture(id).await;

    source
        .execute("UPDATE orders SET note = 'second' WHERE id = 1")
        .await;
    site.deploy(&workflow("changes: [orders, notes]", ""));
    site.order("recover", id, &["--definition", "current"]).ok();
    site.until_equal(id, &source, &target, "notes").await;
    site.until_equal(id, &source, &target, "orders").await;
    site.stop_capture(id).await;
    assert_eq!(site.instance(id).await.receipts[0].rows.written, 10 + 1 + 1);

    let orders = digest(&target, "orders").await;
    source
        .execute("DELETE FROM orders; INSERT INTO notes VALUES (2)")
        .await;
    site.deploy(&workflow("changes: [notes], idle_time: 200ms", ""));
    let done = site
        .until_state(site.start("flow"), InstanceState::Completed)
        .await;
    assert_eq!(done.receipts[0].rows.written, 1);
    assert_eq!(
        digest(&target, "notes").await,
        digest(&source, "notes").await
    );
    assert_eq!(
        (digest(&target, "orders").await, site.captures().await.len()),
        (orders, 1)
    );
}

#[tokio::test]
async fn check_names_what_is_missing_with_its_statement_and_creates_nothing() {
    let source =
        source_with("CREATE TABLE orders (note text); INSERT INTO orders VALUES ('a')").await;
    let site = Site::serving().await;
    let id = site
        .start_capture(&source.url(), "sqlite:copy.db", "changes: [orders]")
        .await;
    site.until_state(id, InstanceState::Failed).await;
    let checks = [
        &["preview", "flow.yaml"][..],
        &["captures", "flow", "--check"],
    ];
    let reports = checks.map(|arguments| site.reprise(arguments).exited(1));
    assert_eq!(leftovers(&source).await, 0);
    for report in &reports {
        assert!(
            report.contains("Missing:") && report.contains("REPLICA IDENTITY FULL"),
            "{report}"
        );
    }

    let fix = reports[0]
        .lines()
        .find(|line| line.starts_with("    ALTER"));
    source.execute(fix.unwrap()).await;
    for arguments in checks {
        assert!(
            site.reprise(arguments)
                .ok()
                .contains("has all that the capture needs")
        );
    }
    assert_eq!(leftovers(&source).await, 0);
    site.order("recover", id, &[]).ok();
    site.until_streaming(id).await;
    assert_eq!(
        site.captures().await[0].status.tables[0].state,
        CopyState::Copied
    );
}

#[tokio::test]
async fn reset_removes_the_slots_of_sources_that_the_workflow_no_longer_names() {
    let (old, new) = (source_with(ORDERS).await, source_with(ORDERS).await);
    let (site, proxy) = (Site::serving().await, Proxy::to(old.port()));
    let first = site
        .start_capture(
            &old.url_via(proxy.port()),
            "sqlite:old.db",
            "changes: [orders]",
        )
        .await;
    site.until_streaming(first).await;
    site.stop_capture(first).await;
    let second = site
        .start_capture(&new.url(), "sqlite:new.db", "changes: [orders]")
        .await;
    site.until_streaming(second).await;
    let captures = site.captures().await;
    assert_eq!(
        Vec::from_iter(captures.iter().map(CaptureView::standing)),
        ["streaming", "superseded"]
    );
    site.reprise(&["reset", "flow"]).refused("is live");
    site.reprise(&["reset", "flow", "--capture", &captures[0].id])
        .refused("is live");

    site.stop_capture(second).await;
    site.deploy("workflow: flow\ntasks: [{ name: other, command: 'true' }]");
    site.reprise(&["connection", "delete", "shop"]).ok();
    proxy.refuse();
    site.reprise(&["reset", "flow"]).refused("--force");
    assert_eq!((leftovers(&old).await, leftovers(&new).await), (2, 0));
    proxy.accept();
    assert!(
        site.reprise(&["reset", "flow"])
            .ok()
            .contains("Reset 1 capture")
    );
    assert_eq!(
        (leftovers(&old).await, site.captures().await),
        (0, Vec::new())
    );
}

#[tokio::test]
async fn capture_of_a_source_that_is_gone_is_forgotten_only_by_force() {
    let (source, site) = (source_with(ORDERS).await, Site::serving().await);
    let proxy = Proxy::to(source.port());
    let id = site
        .start_capture(
            &source.url_via(proxy.port()),
            "sqlite:copy.db",
            "changes: [orders]",
        )
        .await;
    site.until_streaming(id).await;
    site.stop_capture(id).await;
    drop(proxy);
    let path = format!("/captures/{}/reset", site.captures().await[0].id);
    assert_eq!(
        site.api(Method::POST, &path, Value::Null).await.0,
        StatusCode::BAD_GATEWAY
    );
    let forced = site.reprise(&["reset", "flow", "--force"]);
    assert!(forced.stderr.contains("by hand"), "{}", forced.stderr);
    forced.ok();
    assert_eq!(
        site.api(Method::POST, &path, Value::Null).await.0,
        StatusCode::NOT_FOUND
    );
}

#[tokio::test]
async fn held_log_of_a_stopped_capture_alerts_once_and_again_only_after_it_has_fallen() {
    let server = Postgres::start();
    let source = Database::create_on(&server).await;
    source
        .execute(&format!("{ORDERS}; CREATE TABLE filler (text text)"))
        .await;
    let (mut site, mailpit) = (Site::new().sped_up(30), Mailpit::start());
    site.serve().await;
    site.alert_through(&mailpit).await;
    let id = site
        .start_capture(
            &source.url(),
            "sqlite:copy.db",
            "changes: [orders], max_held_log: 4MB",
        )
        .await;
    let fill_past = async |site: &Site, megabytes: u64| {
        source
            .execute("INSERT INTO filler SELECT repeat('x', 1000) FROM generate_series(1, 5000)")
            .await;
        eventually("the held log", async || {
            (site.captures().await[0].status.held_log_bytes > Some(megabytes << 20)).then_some(())
        })
        .await;
    };
    let until_mails = async |site: &Site, count| {
        eventually("the alerts", async || {
            (mailpit.messages().await.len() >= count).then_some(())
        })
        .await;
        let expected = vec!["[Reprise] flow: capture holds too much log"; count];
        assert_eq!(site.subjects_at(&mailpit).await, expected);
    };
    site.until_streaming(id).await;
    site.stop_capture(id).await;
    fill_past(&site, 4).await;
    until_mails(&site, 1).await;
    site.restart().await;
    fill_past(&site, 8).await;
    assert!(
        site.reprise(&["captures"])
            .ok()
            .contains("past max_held_log")
    );
    until_mails(&site, 1).await;

    site.order("recover", id, &[]).ok();
    eventually("the log's fall", async || {
        // The source lets go of its log only at the marks that a checkpoint leaves in it.
        source
            .execute("CHECKPOINT; UPDATE orders SET note = 'again' WHERE id = 1")
            .await;
        site.events_of(id)
            .await
            .contains("has fallen")
            .then_some(())
    })
    .await;
    site.stop_capture(id).await;
    fill_past(&site, 4).await;
    until_mails(&site, 2).await;
    assert_eq!(
        site.events_of(id)
            .await
            .matches("past its max_held_log")
            .count(),
        2
    );
}

#[tokio::test]
async fn endless_capture_leaves_its_connections_slots_to_other_tasks() {
    let (source, site) = (source_with(ORDERS).await, Site::serving().await);
    let id = site
        .start_capture(&source.url(), "sqlite:copy.db", "changes: [orders]")
        .await;
    site.call(Method::PUT, "/connections/shop", json!({ "max_tasks": 1 }))
        .await;
    site.until_streaming(id).await;
    site.deploy("workflow: write\ntasks: [{ name: write, sql: { connection: shop, run: 'DELETE FROM orders' } }]");
    site.reprise(&["start", "write", "--wait"]).ok();
    eventually("the changes in the chart", async || {
        let rates = site.captures().await.remove(0).rates;
        rates
            .iter()
            .any(|it| it.changes_per_second > 0)
            .then_some(())
    })
    .await;
}

#[tokio::test]
async fn reset_goes_to_every_server_that_the_source_has_been_on_and_to_no_mistyped_one() {
    let (servers, site) = (
        [Postgres::start(), Postgres::start()],
        Site::serving().await,
    );
    site.set_recovery(json!({ "attempts": { "agent_connection": 0 } }))
        .await;
    for mistyped in ["postgres", "shpo"] {
        let url = format!(
            "postgres://postgres@127.0.0.1:{}/{mistyped}",
            testkit::free_port()
        );
        let id = site
            .start_capture(&url, "sqlite:copy.db", "changes: [orders]")
            .await;
        site.until_state(id, InstanceState::Failed).await;
    }
    let on = async |server: &Postgres, sql: &str| {
        let mut connection = sqlx::PgConnection::connect(&server.url()).await.unwrap();
        let rows = sqlx::raw_sql(sqlx::AssertSqlSafe(sql))
            .fetch_all(&mut connection)
            .await;
        rows.unwrap().len()
    };
    for server in &servers {
        on(server, ORDERS).await;
    }
    let id = site
        .start_capture(&servers[0].url(), "sqlite:copy.db", "changes: [orders]")
        .await;
    site.until_streaming(id).await;
    site.stop_capture(id).await;
    let id = site
        .start_capture(&servers[1].url(), "sqlite:copy.db", "changes: [orders]")
        .await;
    let failed = site.until_state(id, InstanceState::Failed).await;
    assert!(failed.reason.unwrap().contains("position lost"));
    assert_eq!(on(&servers[0], "TABLE pg_replication_slots").await, 1);

    assert!(
        site.reprise(&["reset", "flow"])
            .ok()
            .contains("Reset 1 capture")
    );
    for server in &servers {
        assert_eq!(
            on(server, "TABLE pg_replication_slots; TABLE pg_publication").await,
            0
        );
    }
}

#[tokio::test]
async fn deleting_the_workflow_removes_its_slot_and_publication() {
    let (source, site) = (source_with(ORDERS).await, Site::serving().await);
    let id = site
        .start_capture(&source.url(), "sqlite:copy.db", "changes: [orders]")
        .await;
    site.until_streaming(id).await;
    site.stop_capture(id).await;
    assert_eq!(leftovers(&source).await, 2);
    site.call(Method::DELETE, "/workflows/flow", Value::Null)
        .await;
    assert_eq!(leftovers(&source).await, 0);
}

#[tokio::test]
async fn deploy_says_that_a_live_capture_keeps_its_old_columns() {
    let (source, target) = (source_with(ORDERS).await, Database::create().await);
    let site = Site::serving().await;
    let id = site
        .start_capture(&source.url(), &target.url(), "changes: [orders]")
        .await;
    site.until_streaming(id).await;
    let narrower = workflow("changes: [{ table: orders, exclude: [note] }]", "");
    site.write("flow.yaml", narrower);
    let said = site.reprise(&["deploy", "flow.yaml"]).stderr;
    assert!(said.contains(&format!("reprise cancel {id}")), "{said}");
}
