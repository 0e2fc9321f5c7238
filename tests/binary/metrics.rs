//! What `/metrics` says after real work.

use std::collections::{BTreeMap, BTreeSet};

use model::InstanceState::{Completed, Failed, Queued, Waiting};
use reqwest::{Method, StatusCode};
use serde_json::json;
use testkit::{Database, Proxy, eventually};

use crate::{api::visitor, site::Site};

/// By series, as in `reprise_rows_total{fate="read"}`, and each family's type by its name.
struct Scrape(BTreeMap<String, f64>, BTreeSet<String>);

impl Scrape {
    async fn of(url: &str, token: &str) -> Self {
        Self::if_available(url, token).await.unwrap()
    }

    async fn if_available(url: &str, token: &str) -> Option<Self> {
        let request = visitor().get(format!("{url}/metrics")).bearer_auth(token);
        let response = request.send().await.unwrap();
        if response.status() == StatusCode::SERVICE_UNAVAILABLE {
            return None;
        }
        let text = response.error_for_status().unwrap().text().await.unwrap();
        let samples = text
            .lines()
            .filter(|line| !line.starts_with('#'))
            .map(|line| {
                let (series, value) = line.rsplit_once(' ').unwrap();
                (series.to_owned(), value.parse().unwrap())
            });
        let names = text
            .lines()
            .filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
        Some(Self(samples.collect(), names.map(str::to_owned).collect()))
    }

    #[track_caller]
    fn has(&self, expected: &[(&str, u32)]) {
        for (series, value) in expected {
            assert_eq!(
                self.0.get(&format!("reprise_{series}")),
                Some(&f64::from(*value)),
                "{series} in {:#?}",
                self.0
            );
        }
    }
}

async fn figures_follow_the_work(mut site: Site) {
    site.serve().await;
    let token = site.create_token("viewer");
    let local = rusqlite::Connection::open(site.path("local.db")).unwrap();
    local
        .execute_batch("CREATE TABLE orders (id INTEGER)")
        .unwrap();
    site.write("orders.csv", "id\n1\n2\n3\nfour\nfive\n");
    site.deploy(
        "workflow: flow\ntasks:
  - { name: load, mapping: { source: { file: orders.csv }, target: { url: 'sqlite:local.db', table: orders }, max_rejects: 9 } }
  - { name: check, command: test -e mended }
  - { name: tell, notification: { to: a@example.com, subject: Done } }",
    );
    let id = site.until_state(site.start("flow"), Failed).await.id;
    Scrape::of(&site.url(), &token)
        .await
        .has(&[(r#"instances{state="failed"}"#, 1), ("open_rejects", 2)]);

    site.write("mended", "");
    site.order("recover", id, &[]).ok();
    site.until_state(id, Completed).await;
    let discard = format!("/instances/{id}/rejects/load/discard");
    site.call(Method::POST, &discard, json!({ "numbers": [4] }))
        .await;
    site.deploy(
        "workflow: asks\nmax_running: 1\ntasks: [{ name: ask, human: { message: Well? } }]",
    );
    site.until_state(site.start("asks"), Waiting).await;
    site.until_state(site.start("asks"), Queued).await;
    let gauges = [
        (r#"instances{state="failed"}"#, 0),
        (r#"instances{state="waiting"}"#, 1),
        (r#"instances{state="queued"}"#, 1),
        ("open_rejects", 1),
        ("pending_approvals", 1),
        ("outbox_messages", 1),
        ("store_readable", 1),
        ("store_outage_seconds", 0),
    ];
    let scrape = Scrape::of(&site.url(), &token).await;
    scrape.has(&gauges);
    scrape.has(&[
        (r#"instance_outcomes_total{state="failed"}"#, 1),
        (r#"instance_outcomes_total{state="completed"}"#, 1),
        (r#"attempts_total{kind="command",state="failed"}"#, 1),
        (r#"attempts_total{kind="mapping",state="completed"}"#, 1),
        (r#"failures_total{class="other"}"#, 1),
        (r#"failures_total{class="target_connection"}"#, 0),
        (r#"recoveries_total{way="by_hand"}"#, 1),
        (r#"recoveries_total{way="automatic"}"#, 0),
        (r#"rows_total{fate="read"}"#, 5),
        (r#"rows_total{fate="written"}"#, 3),
        (r#"rows_total{fate="rejected"}"#, 2),
        (r#"task_duration_seconds_count{kind="command"}"#, 2),
        (r#"http_requests_total{method="POST",route="/api/v1/workflows/{name}/instances",status="200"}"#, 3),
    ]);
    assert!(scrape.0["reprise_store_commit_duration_seconds_count"] > 0.0);
    assert!(scrape.0["process_resident_memory_bytes"] > 1e6);

    // What the store holds outlives the process, and nothing is counted twice.
    site.restart().await;
    let scrape = Scrape::of(&site.url(), &token).await;
    scrape.has(&gauges);
    scrape.has(&[(r#"rows_total{fate="read"}"#, 0)]);
}

#[tokio::test]
async fn figures_follow_the_work_on_sqlite() {
    figures_follow_the_work(Site::new()).await;
}

#[tokio::test]
async fn figures_follow_the_work_on_postgres() {
    figures_follow_the_work(Site::on_postgres().await).await;
}

#[tokio::test]
async fn captures_and_schedules_are_measured_and_every_metric_is_in_the_manual() {
    let mut site = Site::new().sped_up(60);
    site.serve().await;
    let token = site.create_token("viewer");
    let (shop, copy) = (Database::create_captured().await, Database::create().await);
    shop.execute("CREATE TABLE orders (id int PRIMARY KEY)")
        .await;
    site.until_streaming(
        site.start_capture(&shop.url(), &copy.url(), "changes: [orders]")
            .await,
    )
    .await;
    site.deploy(
        "workflow: often\nschedule: { every: 1m }\ntasks: [{ name: work, command: 'true' }]",
    );
    let scrape = eventually("a tick, and a capture's figures", async || {
        let scrape = Scrape::of(&site.url(), &token).await;
        let has = |name| {
            scrape
                .0
                .keys()
                .any(|it| it.starts_with(name) && it.contains(r#"workflow="flow",task="capture""#))
        };
        let is_measured =
            has("reprise_capture_lag_seconds") && has("reprise_capture_held_log_bytes");
        (is_measured && scrape.0["reprise_schedule_lateness_seconds_count"] > 0.0).then_some(scrape)
    })
    .await;
    let manual = include_str!("../../docs/metrics.md");
    for name in scrape.1 {
        assert!(manual.contains(&format!("| `{name}`")), "{name}");
    }
}

#[tokio::test]
async fn no_client_can_add_series_and_the_base_path_is_in_no_label() {
    let mut site = Site::new();
    site.serve_with(|command| _ = command.args(["--base-path", "/etl"]))
        .await;
    let (url, token) = (format!("{}/etl", site.url()), site.create_token("viewer"));
    for (method, path) in [
        ("ODD", "/odd"),
        ("GET", "/api/v1/odd"),
        ("GET", "/api/v1/workflows/odd?odd"),
    ] {
        let request = visitor().request(method.parse().unwrap(), format!("{url}{path}"));
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["x-content-type-options"], "nosniff");
    }
    let scrape = Scrape::of(&url, &token).await;
    scrape.has(&[(
        r#"http_requests_total{method="GET",route="/api/v1/workflows/{name}",status="401"}"#,
        1,
    )]);
    let leak = scrape
        .0
        .keys()
        .find(|it| it.to_lowercase().contains("odd") || it.contains("/etl"));
    assert_eq!(leak, None);
}

#[tokio::test]
async fn outage_of_the_store_is_reported_while_it_lasts() {
    let (mut site, store) = (Site::new(), Database::create().await);
    let proxy = Proxy::to(store.port());
    site.env
        .push(("REPRISE_STORE", store.url_via(proxy.port())));
    site.serve().await;
    let token = site.create_token("viewer");
    let until = async |is_away: bool| {
        eventually("the outage's figures", async || {
            // No token can be checked until the server has noticed the outage.
            let Scrape(values, _) = Scrape::if_available(&site.url(), &token).await?;
            let seen = [
                values["reprise_store_outage_seconds"] > 0.0,
                values["reprise_store_readable"] == 0.0,
            ];
            (seen == [is_away; 2]).then_some(())
        })
        .await;
    };
    until(false).await;
    proxy.refuse();
    proxy.cut();
    until(true).await;
    proxy.accept();
    until(false).await;
}
