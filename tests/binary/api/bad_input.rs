use reqwest::{Method, Response, StatusCode};
use serde_json::{Value, json};
use testkit::free_port;

use super::{FLOW, problem};
use crate::{site::Site, smtp::server_at};

async fn send(site: &Site, method: Method, path: &str, body: impl ToString) -> Response {
    site.request(method, path)
        .body(body.to_string())
        .send()
        .await
        .unwrap()
}

/// Requires a refusal that names these fields, and no others.
async fn refused_in(response: Response, fields: &[&str]) {
    let problem = problem(response, StatusCode::BAD_REQUEST).await;
    let errors = problem["errors"].as_array().into_iter().flatten();
    let named: Vec<_> = errors
        .map(|error| error["field"].as_str().unwrap_or_default())
        .collect();
    assert_eq!(named, fields, "{problem}");
}

#[tokio::test]
async fn bad_recovery_settings_name_their_fields_and_none_of_them_applies() {
    let site = Site::serving().await;
    let before = site.get("/settings/recovery").await;
    let cases: [(Value, &[&str]); _] = [
        (
            json!({ "retry_interval_seconds": 19 }),
            &["retry_interval_seconds"],
        ),
        (
            json!({ "retry_interval_seconds": 3601 }),
            &["retry_interval_seconds"],
        ),
        (
            json!({ "retry_interval_seconds": (1_u64 << 32) + 30 }),
            &["retry_interval_seconds"],
        ),
        (
            json!({ "retry_interval_seconds": "30" }),
            &["retry_interval_seconds"],
        ),
        (json!({ "retry_interval": 30 }), &["retry_interval"]),
        (json!({ "attempts": { "other": -1 } }), &["attempts.other"]),
        (json!({ "attempts": { "other": 1.5 } }), &["attempts.other"]),
        (json!({ "attempts": { "others": 1 } }), &["attempts.others"]),
        (json!({ "send_email_alert": true }), &["emails_to_alert"]),
        (
            json!({ "emails_to_alert": ["ops@example.com", "ops"] }),
            &["emails_to_alert"],
        ),
        (
            json!({ "attempts": { "other": 10_001 }, "retry_interval_seconds": 0 }),
            &["attempts.other", "retry_interval_seconds"],
        ),
    ];
    for (mut body, fields) in cases {
        body["attempts"]["read_audit"] = 9.into();
        refused_in(
            send(&site, Method::PUT, "/settings/recovery", body).await,
            fields,
        )
        .await;
    }
    assert_eq!(site.get("/settings/recovery").await, before);
    for seconds in [20, 3600] {
        site.set_recovery(json!({ "retry_interval_seconds": seconds }))
            .await;
        assert_eq!(
            site.get("/settings/recovery").await["retry_interval_seconds"],
            seconds
        );
    }
}

#[tokio::test]
async fn bad_smtp_settings_name_their_field_and_none_of_them_applies() {
    let site = Site::serving().await;
    let before = site.save_smtp(server_at(free_port(), json!({}))).await;
    refused_in(
        send(&site, Method::POST, "/settings/smtp/test", "{}").await,
        &["to"],
    )
    .await;
    site.turn_alerts_on(&["ops@example.com"]).await;
    let cases = [
        ("host", json!("127.0.0.1:25")),
        ("port", json!(0)),
        ("port", json!(65_536)),
        ("security", json!("ssl")),
        ("sender_email", json!("reprise")),
        ("sender_alias", json!("two\r\nlines")),
        ("password", json!(1234)),
        ("ca_certificate", json!("not a certificate")),
        ("hello_name", json!("two words")),
        ("sender", json!("reprise@example.com")),
        ("to", json!(["ops"])),
    ];
    for (field, value) in cases {
        let body = json!({ "username": "changed", field: value });
        refused_in(
            send(&site, Method::PUT, "/settings/smtp", &body).await,
            &[field],
        )
        .await;
        refused_in(
            send(&site, Method::POST, "/settings/smtp/test", &body).await,
            &[field],
        )
        .await;
    }
    assert_eq!(site.get("/settings/smtp").await, before);
}

#[tokio::test]
async fn bad_start_or_order_names_its_field_and_changes_nothing() {
    let site = Site::serving().await;
    let failed = site.raise_alert("broken").await;
    site.deploy(&FLOW.replace("status: 0", "status: 0, region: null"));
    let before = site.get("/instances").await;
    let (start, recover) = (
        "/workflows/flow/instances",
        &format!("/instances/{failed}/recover"),
    );
    let cases = [
        (start, json!({}), "params.region"),
        (
            start,
            json!({ "params": { "region": ["north"] } }),
            "params.region",
        ),
        (
            start,
            json!({ "params": { "region": "a\0b" } }),
            "params.region",
        ),
        (
            start,
            json!({ "params": { "region": "north", "status": "ten" } }),
            "params.status",
        ),
        (
            start,
            json!({ "params": { "region": "north", "colour": "red" } }),
            "params.colour",
        ),
        (
            start,
            json!({ "params": { "region": "north" }, "date": "2027-02-30" }),
            "date",
        ),
        (start, json!({ "parameters": {} }), "parameters"),
        (
            &format!("{start}?wait=yes"),
            json!({ "params": { "region": "north" } }),
            "wait",
        ),
        (recover, json!({ "definition": "newest" }), "definition"),
        (recover, json!({ "dry_run": "yes" }), "dry_run"),
        (recover, json!({ "dryrun": true }), "dryrun"),
        (&format!("{recover}?dry_run=true"), json!({}), "dry_run"),
        (
            &format!("/instances/{failed}/cancel"),
            json!({ "task": 1 }),
            "task",
        ),
        (
            &format!("/instances/{failed}/abort"),
            json!({ "task": "work" }),
            "task",
        ),
    ];
    for (path, body, field) in cases {
        refused_in(send(&site, Method::POST, path, body).await, &[field]).await;
    }
    for body in ["{\"params\": ", "[]", &"[".repeat(100_000)] {
        refused_in(send(&site, Method::POST, start, body).await, &[]).await;
    }
    assert_eq!(site.get("/instances").await, before);
}

#[tokio::test]
async fn bad_query_names_its_field_and_what_is_not_there_is_not_found() {
    let site = Site::serving().await;
    let id = site.raise_alert("flow").await;
    for query in [
        "limit=0",
        "limit=1001",
        "limit=ten",
        "state=failed,broken",
        "cursor=1",
        "status=failed",
        "workflow=%00",
    ] {
        let (field, _) = query.split_once('=').unwrap();
        refused_in(
            send(&site, Method::GET, &format!("/instances?{query}"), "").await,
            &[field],
        )
        .await;
    }
    let log = format!("/instances/{id}/logs");
    refused_in(
        send(&site, Method::GET, &format!("{log}/work/1?from=-1"), "").await,
        &["from"],
    )
    .await;
    let missing = [
        "/nothing",
        "/workflows/other",
        "/instances/1",
        "/instances/0000000000001",
        "/instances/0000000000001/events",
        "/instances/0000000000001/mails",
        &format!("{log}/work/2"),
        &format!("{log}/..%2Fwork/1"),
    ];
    for path in missing {
        problem(
            send(&site, Method::GET, path, "").await,
            StatusCode::NOT_FOUND,
        )
        .await;
    }
    problem(
        send(&site, Method::DELETE, "/instances", "").await,
        StatusCode::METHOD_NOT_ALLOWED,
    )
    .await;
}

#[tokio::test]
async fn bad_workflow_file_is_located_and_the_deployed_one_stays() {
    let site = Site::serving().await;
    site.deploy(FLOW);
    let before = site.get("/workflows").await;
    let misspelt = send(
        &site,
        Method::POST,
        "/workflows",
        FLOW.replace("parameters", "paramters"),
    )
    .await;
    let error = problem(misspelt, StatusCode::BAD_REQUEST).await["errors"][0].take();
    assert_eq!(
        (&error["line"], &error["column"]),
        (&json!(3), &json!(1)),
        "{error}"
    );
    for dir in ["data", site.path("missing").to_str().unwrap()] {
        refused_in(
            send(&site, Method::POST, &format!("/workflows?dir={dir}"), FLOW).await,
            &["dir"],
        )
        .await;
    }
    assert_eq!(site.get("/workflows").await, before);
}

#[tokio::test]
async fn body_is_taken_up_to_its_limit_and_refused_past_it() {
    const LIMIT: usize = 1024 * 1024;
    let site = Site::serving().await;
    let padded = |text: &str, size: usize| text.to_owned() + &" ".repeat(size - text.len());
    for (method, path, text) in [
        (Method::POST, "/workflows", FLOW),
        (Method::PUT, "/settings/recovery", "{}"),
    ] {
        let over = send(&site, method.clone(), path, padded(text, LIMIT + 1)).await;
        let detail = problem(over, StatusCode::PAYLOAD_TOO_LARGE).await["detail"].to_string();
        assert!(detail.contains("1024 KiB"), "{detail}");
        assert_eq!(
            send(&site, method, path, padded(text, LIMIT))
                .await
                .status(),
            StatusCode::OK
        );
    }
    let secret = json!({ "value": "x".repeat(64 * 1024 + 1) });
    refused_in(
        send(&site, Method::PUT, "/secrets/key", secret).await,
        &["value"],
    )
    .await;
}
