//! No page or reply grows with history, or with a log.

use model::InstanceState;
use reqwest::{Method, header, redirect::Policy};

use crate::site::Site;

const MAX_REPLY_BYTES: usize = 300_000;
const LOG_BYTES: u64 = 50 * 1024 * 1024;

/// Gives the one instance 110,000 older twins, each with an attempt, a start and an event.
fn multiply(site: &Site) {
    let store = rusqlite::Connection::open(site.path("data/store.db")).unwrap();
    let copy = |table: &str, ids: &[&str]| {
        let columns = store.prepare(&format!("SELECT * FROM {table}")).unwrap();
        let values = columns.column_names().map(|name| match name {
            _ if ids.contains(&name) => format!("{name} - step * 4194304"),
            _ => name.to_owned(),
        });
        let values = Vec::from_iter(values).join(", ");
        format!(
            "INSERT INTO {table} SELECT {values} FROM steps, (SELECT * FROM {table} ORDER BY 1 DESC LIMIT 1);"
        )
    };
    let script = [
        "PRAGMA synchronous = OFF; BEGIN; CREATE TEMP TABLE steps AS WITH RECURSIVE counter (step) AS \
         (SELECT 210000 UNION ALL SELECT step - 1 FROM counter WHERE step > 100001) SELECT step FROM counter;".into(),
        copy("instances", &["id"]),
        copy("attempts", &["instance_id"]),
        copy("starts", &["id"]),
        copy("events", &["id"]),
        "COMMIT".into(),
    ];
    store.execute_batch(&script.concat()).unwrap();
}

#[tokio::test]
async fn pages_stay_small_with_100_000_runs_and_a_50_mb_log_opens_at_its_tail() {
    let mut site = Site::serving().await;
    site.deploy("workflow: flow\ntasks:\n  - {name: work, command: 'echo the first line'}\n");
    let id = site.start("flow");
    site.until_state(id, InstanceState::Completed).await;
    site.kill();
    multiply(&site);
    let filler = "one of very many lines, all alike, of 64 bytes each, end to end\n"
        .repeat(LOG_BYTES as usize / 64);
    site.write(
        &format!("data/logs/{id}/work.1.log"),
        format!("the first line\n{filler}the last line\n"),
    );
    site.serve().await;

    let browser = reqwest::Client::builder()
        .tls_certs_only([])
        .redirect(Policy::none());
    let browser = browser.build().unwrap();
    let log_in = browser.post(format!("{}/login", site.url()));
    let log_in = log_in.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    let session = log_in
        .body("user=admin&password=the+admin%27s+password")
        .send()
        .await
        .unwrap();
    let cookie = session.headers()[header::SET_COOKIE].to_str().unwrap();
    let page = |path: &str| {
        let request = browser.get(format!("{}{path}", site.url()));
        request.header(header::COOKIE, cookie.split(';').next().unwrap())
    };
    let api = |path: &str| site.request(Method::GET, path);
    let bounded = async |request: reqwest::RequestBuilder| {
        let reply = request.send().await.unwrap();
        let (url, status, text) = (
            reply.url().clone(),
            reply.status(),
            reply.text().await.unwrap(),
        );
        assert!(
            status == 200 && text.len() < MAX_REPLY_BYTES,
            "{url}: {status}, {} bytes",
            text.len()
        );
        text
    };
    for path in [
        "/monitor",
        "/monitor?workflow=flow&state=completed",
        "/logs",
        "/security/audit",
    ] {
        assert!(
            bounded(page(path)).await.contains("cursor="),
            "{path} has a next page"
        );
    }
    for path in [
        "/instances",
        "/events",
        "/audit",
        "/workflows",
        &format!("/instances/{id}"),
    ] {
        bounded(api(path)).await;
    }
    bounded(page("/manage/workflows/flow")).await;
    let in_console = page(&format!("/monitor/instances/{id}?log=work&attempt=1"));
    for request in [in_console, api(&format!("/instances/{id}/logs/work/1"))] {
        let text = bounded(request).await;
        assert!(text.contains("the last line") && !text.contains("the first line"));
    }

    assert!(
        bounded(page("/logs?text=nowhere"))
            .await
            .contains("Look further")
    );
    let first = site.get("/events?text=nowhere").await;
    assert!(first["searched_to"].is_string(), "{first}");
    let rest = site
        .get(&format!(
            "/events?text=nowhere&cursor={}",
            first["next"].as_str().unwrap()
        ))
        .await;
    assert!(
        rest["searched_to"].is_null() && rest["next"].is_null(),
        "{rest}"
    );
}
