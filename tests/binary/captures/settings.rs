//! The recovery settings of a connection.

use model::{InstanceState, Role};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use testkit::{Mailpit, free_port};

use crate::site::{ALERT_ADDRESS, Site};

const SHOP: &str = "/connections/shop/settings/recovery";

fn nowhere() -> String {
    format!("postgres://reader@127.0.0.1:{}/shop", free_port())
}

#[tokio::test]
async fn value_that_is_not_overridden_follows_the_domain() {
    let mut site = Site::serving().await;
    assert_eq!(
        site.api(Method::GET, SHOP, Value::Null).await.0,
        StatusCode::NOT_FOUND
    );
    site.point("shop", &nowhere()).await;
    let own = json!({ "attempts": { "read_audit": 9 }, "emails_to_alert": [" dba@example.com"] });
    let mut reply = site.call(Method::PUT, SHOP, own).await;
    reply["retry_interval_seconds"] = 45.into();
    site.call(Method::PUT, SHOP, reply).await;
    site.set_recovery(
        json!({ "attempts": { "read_audit": 5, "other": 2 }, "retry_interval_seconds": 60 }),
    )
    .await;
    site.restart().await;
    let summary = |it: Value| {
        let (attempts, followed) = (&it["attempts"], it["from_domain"].as_array().unwrap().len());
        json!([
            attempts["read_audit"],
            attempts["other"],
            it["retry_interval_seconds"],
            it["emails_to_alert"],
            followed
        ])
    };
    assert_eq!(
        summary(site.get(SHOP).await),
        json!([9, 2, 45, ["dba@example.com"], 8])
    );

    let edit = |arguments: &[&str]| {
        site.reprise(&[&["connection", "recovery", "shop"], arguments].concat())
    };
    edit(&[
        "--set",
        "attempts.other=7",
        "--unset",
        "attempts.read_audit",
    ])
    .ok();
    edit(&["--set", "retry_interval_seconds=19"]).refused("from 20 to 3600");
    edit(&["--set", "attempts.other=many"]).refused("attempts.other");
    edit(&["--set", "attempts=1"]).refused("attempts.agent_process");
    edit(&[
        "--set",
        "send_email_alert=true",
        "--set",
        "emails_to_alert=",
    ])
    .refused("at least one address");
    assert_eq!(
        summary(site.get(SHOP).await),
        json!([5, 7, 45, ["dba@example.com"], 8])
    );
    let reset = site.call(Method::DELETE, SHOP, Value::Null).await;
    assert_eq!(summary(reset), json!([5, 2, 60, ["dba@example.com"], 10]));

    site.reprise(&["connection", "delete", "shop"]).ok();
    site.point("shop", &nowhere()).await;
    assert_eq!(summary(site.get(SHOP).await), json!([5, 2, 60, [], 11]));
}

#[tokio::test]
async fn host_governs_its_waiting_capture_and_gets_its_alerts() {
    let (site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    site.set_recovery(json!({ "send_email_alert": false, "retry_interval_seconds": 3600 }))
        .await;
    let id = site
        .start_capture(&nowhere(), "sqlite:copy.db", "changes: [orders]")
        .await;
    site.until(id, "a wait", |it| it.waiting_until.is_some())
        .await;
    let host = site.get("/hosts").await["items"].take();
    assert_eq!(host.as_array().unwrap().len(), 1);
    assert_eq!(
        host[0]["captures"][0]["failure_sessions"][0]["class"],
        "agent_connection"
    );

    let own = json!({ "attempts": { "agent_connection": 0 }, "send_email_alert": true, "emails_to_alert": ["dba@example.com"] });
    site.call(Method::PUT, SHOP, own).await;
    site.until_state(id, InstanceState::Failed).await;
    site.set_recovery(json!({ "send_email_alert": true })).await;
    site.raise_alert("other").await;
    site.subjects_at(&mailpit).await;
    let recipients = Vec::from_iter(mailpit.messages().await.into_iter().flat_map(|it| it.to));
    assert_eq!(recipients, ["dba@example.com", ALERT_ADDRESS]);
}

#[tokio::test]
async fn each_action_needs_its_role() {
    let site = Site::serving().await;
    let routes = [
        (Method::POST, "/captures/none/check", Role::Operator),
        (Method::POST, "/captures/none/verify", Role::Operator),
        (Method::POST, "/captures/none/recopy", Role::Operator),
        (Method::POST, "/captures/none/reset", Role::Deployer),
        (Method::PUT, SHOP, Role::Administrator),
        (Method::DELETE, SHOP, Role::Administrator),
    ];
    site.point("shop", &nowhere()).await;
    for role in [Role::Viewer, Role::Operator] {
        let token = site
            .reprise(&["token", "create", "--role", role.as_str()])
            .ok();
        for (method, path, least) in routes.clone() {
            let mut request = site.request(method, path).build().unwrap();
            let credentials = format!("Bearer {}", token.trim()).parse().unwrap();
            request.headers_mut().insert("authorization", credentials);
            let (client, _) = site.request(Method::GET, "").build_split();
            let status = client.execute(request).await.unwrap().status();
            assert_eq!(
                status == StatusCode::FORBIDDEN,
                role < least,
                "{role} {path}"
            );
        }
    }
}
