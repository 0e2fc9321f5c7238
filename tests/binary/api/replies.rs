use model::LogChunk;
use reqwest::Method;
use serde_json::{Value, json};
use testkit::eventually;

use super::FLOW;
use crate::{
    orders_file::{Target, orders},
    site::Site,
};

/// Requires each key of `expected`, at any depth. `found` may have more.
#[track_caller]
fn assert_includes(found: &Value, expected: &Value) {
    match expected {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert_includes(
                    found
                        .get(key)
                        .unwrap_or_else(|| panic!("no {key} in {found}")),
                    value,
                );
            }
        }
        _ => assert_eq!(found, expected),
    }
}

async fn run(site: &Site, workflow: &str, body: Value) -> Value {
    site.call(
        Method::POST,
        &format!("/workflows/{workflow}/instances?wait=true"),
        body,
    )
    .await
}

#[tokio::test]
async fn reset_restores_the_counts_and_the_interval_and_keeps_the_alert_fields() {
    let mut site = Site::serving().await;
    let mut defaults = json!({
        "attempts": {
            "agent_connection": 3, "agent_process": 3, "runtime_connection": 3, "runtime_process": 3,
            "target_connection": 3, "tracking_database": 3, "read_audit": 3, "other": 0,
        },
        "retry_interval_seconds": 30, "send_email_alert": false, "emails_to_alert": [],
    });
    assert_eq!(site.get("/settings/recovery").await, defaults);

    defaults["send_email_alert"] = true.into();
    defaults["emails_to_alert"] = json!(["a@example.com", "b@example.com"]);
    let mut edited = defaults.clone();
    edited["retry_interval_seconds"] = 45.into();
    for (count, value) in (10..).zip(edited["attempts"].as_object_mut().unwrap().values_mut()) {
        *value = count.into();
    }
    site.set_recovery(edited.clone()).await;
    site.restart().await;
    site.set_recovery(json!({ "attempts": {} })).await;
    assert_eq!(site.get("/settings/recovery").await, edited);

    assert_eq!(
        site.call(Method::DELETE, "/settings/recovery", Value::Null)
            .await,
        defaults
    );
    site.restart().await;
    assert_eq!(site.get("/settings/recovery").await, defaults);
}

#[tokio::test]
async fn instance_has_the_documented_shape() {
    let mut site = Site::new();
    site.serve_with(|command| _ = command.args(["--node", "a"]))
        .await;
    let mapping = Target::sqlite(&site).mapping(100);
    site.write("orders.csv", orders(500));
    let file = format!(
        "workflow: nightly\nparameters: {{ region: north }}\ntasks:\n  - {{ name: load, mapping: {mapping} }}\n  - {{ name: work, command: exit 3 }}\n"
    );
    let deploy = site
        .request(Method::POST, "/workflows")
        .query(&[("dir", site.path(""))]);
    deploy
        .body(file)
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();

    let started = run(
        &site,
        "nightly",
        json!({ "params": { "region": "south" }, "date": "2027-01-31" }),
    )
    .await;
    let path = format!("/instances/{}", started["id"].as_str().unwrap());
    let instance = site
        .call(
            Method::POST,
            &format!("{path}/recover?wait=true"),
            Value::Null,
        )
        .await;
    assert_eq!(site.get(&path).await, instance);
    assert_includes(
        &instance,
        &json!({
            "id": started["id"], "workflow": "nightly", "state": "failed", "recoverable": true, "recoveries": 1,
            "params": { "region": "south" }, "date": "2027-01-31",
        }),
    );
    assert!(instance["reason"].as_str().unwrap().contains("status 3"));
    assert_includes(
        &instance["attempts"][0],
        &json!({
            "task": "load", "attempt": 1, "state": "completed", "node": "a", "failure_class": null, "error": null,
            "rows": { "read": 500, "written": 500, "rejected": 0, "filtered": 0, "duplicates": 0 },
        }),
    );
    assert_includes(
        &instance["attempts"][2],
        &json!({
            "task": "work", "attempt": 2, "state": "failed", "failure_class": "other",
            "error": "the command exited with status 3",
        }),
    );
}

#[tokio::test]
async fn filters_and_pages_give_each_match_once_newest_first() {
    let site = Site::serving().await;
    site.deploy(FLOW);
    site.deploy(&FLOW.replace("workflow: flow", "workflow: other"));
    let mut ids = Vec::new();
    for (workflow, status) in [
        ("flow", 0),
        ("other", 1),
        ("flow", 1),
        ("flow", 0),
        ("other", 0),
        ("flow", 1),
    ] {
        ids.push(
            run(&site, workflow, json!({ "params": { "status": status } })).await["id"].take(),
        );
    }
    let cases: [(&str, &[usize]); _] = [
        ("workflow=&state=", &[5, 4, 3, 2, 1, 0]),
        ("workflow=flow", &[5, 3, 2, 0]),
        ("state=failed", &[5, 2, 1]),
        ("workflow=flow&state=completed", &[3, 0]),
        ("workflow=other&state=failed,completed", &[4, 1]),
        ("workflow=flo%25", &[]),
    ];
    for (filter, positions) in cases {
        let (mut found, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page = site
                .get(&format!("/instances?{filter}&limit=2&cursor={after}"))
                .await;
            let items = page["items"].as_array().unwrap();
            assert_eq!(
                items.len(),
                (positions.len() - found.len()).min(2),
                "{filter}"
            );
            found.extend(items.iter().map(|item| item["id"].clone()));
            cursor = page["next"].as_str().map(str::to_owned);
            assert_eq!(cursor.is_some(), found.len() < positions.len(), "{filter}");
        }
        assert!(
            found
                .iter()
                .eq(positions.iter().map(|position| &ids[*position])),
            "{filter}: {found:?}"
        );
    }

    let first = site.get("/instances?limit=2").await;
    run(&site, "flow", Value::Null).await;
    let second = site
        .get(&format!(
            "/instances?limit=2&cursor={}",
            first["next"].as_str().unwrap()
        ))
        .await;
    assert_eq!(
        second["items"][0]["id"], ids[3],
        "a new start does not shift the pages"
    );
}

/// Starts a command, and returns what reads its log for a query.
async fn log_of(site: &Site, command: &str) -> impl AsyncFn(&str) -> LogChunk {
    site.deploy(&format!(
        "workflow: flow\ntasks:\n  - name: work\n    command: {command}\n"
    ));
    let id = site.start("flow");
    site.until(id, "an attempt", |instance| !instance.attempts.is_empty())
        .await;
    async move |query| {
        serde_json::from_value(
            site.get(&format!("/instances/{id}/logs/work/1?{query}"))
                .await,
        )
        .unwrap()
    }
}

async fn whole_log_of(site: &Site, text: &str) -> impl AsyncFn(&str) -> LogChunk {
    site.write("text", text);
    let read = log_of(site, "cat text").await;
    eventually("the whole log", async || {
        (read("").await.size == text.len() as u64).then_some(())
    })
    .await;
    read
}

#[tokio::test]
async fn log_is_read_by_offset_in_whole_characters_and_opens_at_its_tail() {
    let site = Site::serving().await;
    let text = "aé€😀\n".repeat(5) + "the end\n";
    let read = whole_log_of(&site, &text).await;
    for max_bytes in [1, 5, 7, 1_000] {
        let mut so_far = String::new();
        while so_far.len() < text.len() {
            let chunk = read(&format!("from={}&max_bytes={max_bytes}", so_far.len())).await;
            assert!(
                (1..=max_bytes.max(4)).contains(&chunk.text.len()),
                "{chunk:?}"
            );
            so_far += &chunk.text;
            assert_eq!(chunk.end, so_far.len() as u64);
        }
        assert_eq!(so_far, text);
    }
    let size = text.len() as u64;
    assert_eq!(
        read("max_bytes=12").await,
        LogChunk {
            text: "the end\n".into(),
            start: size - 8,
            end: size,
            size,
            is_cleaned: false
        }
    );
    assert_eq!(
        read("from=99999").await,
        LogChunk {
            text: String::new(),
            start: size,
            end: size,
            size,
            is_cleaned: false
        }
    );
}

#[tokio::test]
async fn tail_of_one_long_line_starts_on_a_whole_character() {
    let site = Site::serving().await;
    let text = "€".repeat(100);
    let read = whole_log_of(&site, &text).await;
    assert_eq!(
        read("max_bytes=10").await,
        LogChunk {
            text: "€€€".into(),
            start: 291,
            end: 300,
            size: 300,
            is_cleaned: false
        }
    );
}

#[tokio::test]
async fn live_log_holds_back_a_character_that_is_half_written() {
    let site = Site::serving().await;
    let read = log_of(
        &site,
        r"printf 'a\342\202'; until [ -e go ]; do sleep 0.05; done; printf '\254b'",
    )
    .await;
    let first = eventually("the first write", async || {
        Some(read("from=0").await).filter(|chunk| chunk.size > 0)
    })
    .await;
    assert_eq!((&*first.text, first.end), ("a", 1));
    site.write("go", "");
    let rest = eventually("the second write", async || {
        Some(read("from=1").await).filter(|chunk| chunk.size == 5)
    })
    .await;
    assert_eq!(rest.text, "€b");
}
