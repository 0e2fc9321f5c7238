//! The event log, the audit trail and bundles.

mod retention;
mod size;

use std::{collections::BTreeMap, io::Read};

use model::{EventKind, EventPage, InstanceState, LogEvent};
use reqwest::{Method, StatusCode};
use rustix::process::Signal;
use serde_json::json;
use testkit::{Database, Proxy, eventually};

use crate::site::Site;

const FAILING: &str = "workflow: flow\ntasks:\n  - {name: work, command: 'echo hello; exit 3'}\n";

async fn events(site: &Site, query: &str) -> Vec<LogEvent> {
    let page = site.get(&format!("/events?{query}")).await;
    serde_json::from_value::<EventPage>(page).unwrap().items
}

async fn until_event(site: &Site, query: &str) -> LogEvent {
    eventually(query, async || events(site, query).await.pop()).await
}

fn unzipped(path: &std::path::Path) -> BTreeMap<String, String> {
    let mut zip = zip::ZipArchive::new(std::fs::File::open(path).unwrap()).unwrap();
    let mut files = BTreeMap::new();
    for index in 0..zip.len() {
        let (mut file, mut text) = (zip.by_index(index).unwrap(), String::new());
        file.read_to_string(&mut text).unwrap();
        let path = file.enclosed_name().unwrap();
        let name: std::path::PathBuf = path.components().skip(1).collect();
        files.insert(name.display().to_string(), text);
    }
    files
}

async fn log_has_four_kinds_and_each_event_once(mut site: Site) {
    site.serve().await;
    site.deploy(FAILING);
    let id = site.start("flow");
    site.until_state(id, InstanceState::Failed).await;
    site.order("abort", id, &[]).ok();
    site.server().signal(Signal::TERM);
    assert_eq!(site.server_ends().await, Some(0));
    site.serve().await;

    let said = events(&site, "kind=domain").await;
    for words in ["has started", "Shutting down", "has stopped"] {
        assert!(
            said.iter().any(|it| it.message.contains(words)),
            "{said:#?}"
        );
    }
    assert!(
        said.iter().all(|it| !it.message.contains(&id.to_string())),
        "{said:#?}"
    );
    let kinds = |events: Vec<LogEvent>| Vec::from_iter(events.iter().map(|it| it.kind));
    assert_eq!(
        kinds(events(&site, "text=aborted+by").await),
        [EventKind::Instance]
    );
    assert_eq!(
        kinds(events(&site, "severity=error&workflow=flow&since=1h").await),
        [EventKind::Task; 2]
    );
    assert_eq!(events(&site, "until=1h").await, []);
    let start = until_event(&site, &format!("text={id}&command=Start+workflow")).await;
    assert_eq!((start.instance, start.node.is_some()), (Some(id), true));

    let printed = site.reprise(&["events", "--kind", "task", "WORK"]).ok();
    assert!(printed.contains(&format!("flow {id} work")), "{printed}");
    for query in [
        "kind=all",
        "limit=0",
        "text=%00",
        "since=soon",
        "cursor=1",
        "colour=red",
    ] {
        let (status, _) = site
            .api(Method::GET, &format!("/events?{query}"), json!(null))
            .await;
        assert!(status.is_client_error(), "{query}: {status}");
    }
}

#[tokio::test]
async fn log_has_four_kinds_and_each_event_once_on_sqlite() {
    log_has_four_kinds_and_each_event_once(Site::new()).await;
}

#[tokio::test]
async fn log_has_four_kinds_and_each_event_once_on_postgres() {
    log_has_four_kinds_and_each_event_once(Site::on_postgres().await).await;
}

#[tokio::test]
async fn what_the_server_said_while_the_store_was_away_is_kept() {
    let database = Database::create().await;
    let proxy = Proxy::to(database.port());
    let mut site = Site::new();
    site.env
        .push(("REPRISE_STORE", database.url_via(proxy.port())));
    site.serve().await;
    site.deploy("workflow: flow\ntasks:\n  - {name: work, command: 'until [ -e go ]; do sleep 0.05; done'}\n");
    let id = site.start("flow");
    site.until_state(id, InstanceState::Running).await;
    proxy.refuse();
    proxy.cut();
    site.write("go", "");
    eventually("the server's complaint", async || {
        let lines = site.lines("server.log");
        lines
            .iter()
            .any(|it| it.contains("cannot be written"))
            .then_some(())
    })
    .await;
    proxy.accept();
    let back = until_event(&site, "kind=domain&text=store+is+back").await;
    let away = until_event(&site, "severity=error&text=cannot+be+written").await;
    assert!(away.at < back.at);
}

#[tokio::test]
async fn follower_prints_each_new_event_once_across_a_restart() {
    let mut site = Site::serving().await;
    site.deploy(FAILING);
    let mut ids = vec![site.start("flow")];
    let follow = &mut site.command(&["events", "--follow", "--kind", "task", "exited"]);
    let _follower = site.spawn(follow, "followed");
    for round in 1..=3 {
        let lines = eventually("the failure", async || {
            let mut lines = site.lines("followed");
            lines.retain(|it| !it.contains("server is away"));
            (lines.len() >= round).then_some(lines)
        })
        .await;
        assert_eq!(lines.len(), round, "{lines:#?}");
        assert!(
            lines[round - 1].contains(&ids[round - 1].to_string()),
            "{lines:#?}"
        );
        if round == 2 {
            site.restart().await;
        }
        ids.push(site.start("flow"));
    }
}

#[tokio::test]
async fn audit_survives_a_kill_is_for_administrators_and_exports_no_formula() {
    let mut site = Site::serving().await;
    let token = |role, name| {
        let made = site.reprise(&["token", "create", "--role", role, "--name", name]);
        made.ok().trim().to_owned()
    };
    let (admin, viewer) = (token("administrator", "=cmd"), token("viewer", "vera"));
    let http = reqwest::Client::builder()
        .tls_certs_only([])
        .build()
        .unwrap();
    let api = format!("{}/api/v1", site.url());
    let edit = http
        .put(format!("{api}/settings/retention"))
        .bearer_auth(admin);
    let edited = edit.json(&json!({ "logs_days": 7 })).send().await.unwrap();
    assert_eq!(edited.status(), StatusCode::OK);
    site.restart().await;

    let trail = site.get("/audit?subject=retention").await;
    assert_eq!(trail["items"][0]["action"]["detail"], "logs_days: 90 → 7");
    let sheet = site.request(Method::GET, "/audit/download?subject=retention");
    let sheet = sheet.send().await.unwrap().text().await.unwrap();
    assert_eq!(sheet.lines().count(), 2, "{sheet}");
    assert!(sheet.contains(r#""'=cmd"#), "{sheet}");
    let log_in = http.post(format!("{}/login", site.url()));
    let log_in = log_in.header("content-type", "application/x-www-form-urlencoded");
    log_in
        .body("user=admin&password=wrong")
        .send()
        .await
        .unwrap();
    assert_eq!(events(&site, "kind=user&severity=warning").await.len(), 1);
    assert_eq!(events(&site, "kind=user&text=vera").await.len(), 1);
    let seen = http
        .get(format!("{api}/events?kind=user"))
        .bearer_auth(&viewer);
    let seen: EventPage = seen.send().await.unwrap().json().await.unwrap();
    assert_eq!(
        json!(seen.items),
        trail["items"],
        "the edit, and no log-in or token"
    );
    for (path, status) in [("audit", 403), ("audit/download", 403), ("events", 200)] {
        let reply = http
            .get(format!("{api}/{path}"))
            .bearer_auth(&viewer)
            .send();
        assert_eq!(reply.await.unwrap().status(), status, "{path}");
    }
}

#[tokio::test]
async fn bundle_has_every_attempts_whole_log_and_no_secret() {
    let site = Site::serving().await;
    site.piped("first-secret", &["secret", "set", "key"]).ok();
    site.deploy(
        "workflow: flow\ntasks:\n  - name: tell\n    notification: {to: ops@example.com, subject: Hello, body: later-secret is here}\n  \
         - name: work\n    env: {KEY: {secret: key}}\n    command: 'seq -f \"%g later-secret\" 40000; echo $KEY; test -e mended'\n",
    );
    let id = site.start("flow");
    site.until_state(id, InstanceState::Failed).await;
    site.write("mended", "");
    site.order("recover", id, &[]).ok();
    site.until_state(id, InstanceState::Completed).await;
    site.piped("later-secret", &["secret", "set", "other"]).ok();

    site.order("bundle", id, &[]).ok();
    let files = unzipped(&site.path(&format!("reprise-{id}.zip")));
    let names = [
        "events.jsonl",
        "instance.json",
        "logs/work.1.log",
        "logs/work.2.log",
        "mails.txt",
        "summary.txt",
        "workflow.yaml",
    ];
    assert!(files.keys().eq(names), "{:?}", files.keys());
    for (name, text) in &files {
        assert!(
            !text.contains("first-secret") && !text.contains("later-secret"),
            "{name}"
        );
    }
    let numbers = files["logs/work.1.log"]
        .lines()
        .filter_map(|it| it.split(' ').next()?.parse::<u32>().ok());
    assert!(numbers.eq(1..=40_000));
    let instance: model::InstanceView = serde_json::from_str(&files["instance.json"]).unwrap();
    assert_eq!(instance, site.instance(id).await);
    assert!(files["summary.txt"].contains("Task work, attempt 1: failed"));
    assert!(files["events.jsonl"].contains("Recovery started"));
    assert!(files["mails.txt"].contains("is here"));
    assert!(files["workflow.yaml"].starts_with("workflow: flow"));
    site.reprise(&["bundle", "0000000000001"])
        .refused("no instance");
    assert!(!site.path("reprise-0000000000001.zip").exists());
}

#[tokio::test]
async fn statistics_that_cannot_be_counted_are_warned_of_once() {
    let site = Site::serving().await;
    site.deploy(FAILING);
    let store = rusqlite::Connection::open(site.path("data/store.db")).unwrap();
    store.execute("DROP TABLE tallies", []).unwrap();
    site.start("flow");
    let query = "severity=warning&text=statistics";
    until_event(&site, query).await;
    tokio::time::sleep(std::time::Duration::from_millis(2_500)).await;
    assert_eq!(events(&site, query).await.len(), 1);
}
