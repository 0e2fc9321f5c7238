use std::time::Duration;

use reqwest::{Method, header};
use serde_json::json;
use testkit::eventually;

use super::{PASSWORD, add_user, session, token_of};
use crate::{api::visitor, site::Site};

#[tokio::test]
async fn trail_says_who_changed_what_and_holds_no_secret() {
    let site = Site::serving().await;
    add_user(&site, "ana", "deployer");
    let token = token_of(&site, "ana", "deployer");
    site.write(
        "flow.yaml",
        "workflow: flow\ntasks: [{ name: a, command: 'true' }]\n",
    );
    site.reprise(&["deploy", "flow.yaml", "--token", &token])
        .ok();
    site.piped(
        "the partner key",
        &["secret", "set", "key", "--token", &token],
    )
    .ok();
    site.call(Method::PUT, "/settings/queues", json!({ "commit_rows": 7 }))
        .await;
    assert_eq!(session(&site, PASSWORD, "in the wrong field").await, None);
    let cookie = session(&site, "ana", PASSWORD).await.unwrap();
    let log_out = visitor().post(format!("{}/logout", site.url()));
    log_out.header(header::COOKIE, cookie).send().await.unwrap();
    site.piped(PASSWORD, &["user", "reset-admin", "--password-stdin"])
        .ok();

    let trail = site.get("/audit").await;
    let actions = trail["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["action"]);
    let lines = actions.map(|it| {
        ["user", "command", "subject", "detail"]
            .map(|part| it[part].as_str().unwrap())
            .join("|")
    });
    let lines = Vec::from_iter(lines).join("\n");
    for expected in [
        "administrator token|Create user|ana|role: deployer",
        "at the terminal|Create token|deployer token|",
        "ana (token deployer token)|Deploy workflow|flow|version 1",
        "ana (token deployer token)|Set secret|key|",
        "administrator token|Edit settings|queues|commit_rows: 100 → 7",
        "unknown user|Failed log-in|unknown user|from 192.0.2.1",
        "ana|Log in|ana|from 192.0.2.1",
        "ana|Log out|ana|",
        "at the terminal|Reset administrator's password|admin|",
    ] {
        assert!(lines.contains(expected), "no {expected} in:\n{lines}");
    }
    for secret in [PASSWORD, &token, "the partner key"] {
        assert!(!lines.contains(secret), "{lines}");
    }
}

#[tokio::test]
async fn change_whose_caller_hangs_up_is_in_the_trail() {
    let site = Site::serving().await;
    site.get("/variables").await;
    let lock = rusqlite::Connection::open(site.path("data/store.db")).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    let change = site.request(Method::PUT, "/settings/queues");
    let change = change.json(&json!({ "commit_rows": 7 }));
    let hung_up = change.timeout(Duration::from_secs(1)).send().await;
    assert!(hung_up.unwrap_err().is_timeout());
    // The server has to see the hang-up before the change can be saved.
    tokio::time::sleep(Duration::from_millis(200)).await;
    lock.execute_batch("COMMIT").unwrap();

    eventually("the entry", async || {
        let trail = site.get("/audit").await.to_string();
        trail.contains("commit_rows: 100 → 7").then_some(())
    })
    .await;
    assert_eq!(site.get("/settings/queues").await["commit_rows"], 7);
}
