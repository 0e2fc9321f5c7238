use model::InstanceState;
use reqwest::Method;
use serde_json::json;
use testkit::eventually;

use super::{PASSWORD, add_user, is_logged_in, page, session, token_of};
use crate::site::Site;

const ADMIN_PASSWORD: &str = "the admin's password";

#[tokio::test]
async fn last_administrator_stays_and_a_deleted_admin_is_not_made_again() {
    let mut site = Site::serving().await;
    let last = "no enabled administrator";
    site.reprise(&["user", "delete", "admin"]).refused(last);
    site.reprise(&["user", "set", "admin", "--disable"])
        .refused(last);
    site.reprise(&["user", "set", "admin", "--role", "deployer"])
        .refused(last);

    add_user(&site, "ana", "none");
    site.reprise(&[
        "group",
        "set",
        "admins",
        "--role",
        "administrator",
        "--members",
        "ana",
    ])
    .ok();
    site.reprise(&["user", "delete", "admin"]).ok();
    site.reprise(&["group", "delete", "admins"]).refused(last);
    site.reprise(&["group", "set", "admins", "--members", ""])
        .refused(last);
    site.restart().await;
    let users = site.get("/users").await["items"].take();
    assert_eq!(
        (&users[0]["name"], &users[1]),
        (&json!("ana"), &json!(null))
    );
    assert_eq!(users[0]["role"], "administrator");
}

#[tokio::test]
async fn bad_names_passwords_members_and_issuers_are_refused() {
    let site = Site::serving().await;
    add_user(&site, "ana", "viewer");
    let create =
        |name, password| site.piped(password, &["user", "create", name, "--role", "viewer"]);
    create("ANA", PASSWORD).refused("has this name");
    create("ana (token ci)", PASSWORD).refused("Start with a letter");
    create("ben", "short").refused("12 to 256");
    create("ben", &"x".repeat(257)).refused("12 to 256");
    site.reprise(&["group", "set", "ana"])
        .refused("has this name");
    site.reprise(&["group", "set", "team", "--members", "anna"])
        .refused("Did you mean \"ana\"?");
    let trust = |issuer: &str| {
        site.reprise(&[
            "openid",
            "set",
            "--issuer",
            issuer,
            "--client-id",
            "reprise",
        ])
    };
    trust("http://id.example.invalid").refused("https");
    trust(&format!("{}/api/v1", site.url())).refused("provider failed");
    assert!(site.reprise(&["openid", "show"]).ok().contains("is off"));
    assert_eq!(site.get("/groups").await["items"], json!([]));
}

#[tokio::test]
async fn member_of_a_group_approves_and_a_token_named_after_it_does_not() {
    let site = Site::serving().await;
    add_user(&site, "ana", "viewer");
    add_user(&site, "ben", "operator");
    site.reprise(&[
        "group",
        "set",
        "finance",
        "--role",
        "operator",
        "--members",
        "ana",
    ])
    .ok();
    site.deploy(
        "workflow: flow\ntasks: [{ name: ask, human: { message: Pay, approvers: [finance] } }]\n",
    );
    let id = site.start("flow");
    site.until_it_waits(id).await;
    let request = json!({ "name": "finance", "role": "operator", "owner": "ben" });
    let ben = site.call(Method::POST, "/tokens", request).await;
    site.order("approve", id, &["--token", ben["token"].as_str().unwrap()])
        .refused("Only finance");
    site.order(
        "approve",
        id,
        &["--token", &token_of(&site, "ana", "operator")],
    )
    .ok();
    site.until_state(id, InstanceState::Completed).await;
}

#[tokio::test]
async fn session_holds_on_another_node_which_tells_of_the_firsts_changes_until_it_ends() {
    let cluster = crate::cluster::Cluster::new().await;
    let (a, b) = (cluster.node("a", &[]).await, cluster.node("b", &[]).await);
    add_user(&a, "ana", "viewer");
    a.deploy("workflow: flow\ntasks: [{ name: ask, human: { message: Go on } }]\n");
    let cookie = session(&a, "ana", PASSWORD).await.unwrap();
    let mut stream = page(&b, &cookie, "/changes").await;
    // More changes than the nodes' readings of their own usage could make in this time.
    let (changes, patience) = (15, std::time::Duration::from_secs(40));
    let hear_each = async {
        let mut heard = stream.chunk().await.unwrap().unwrap();
        for _ in 0..changes {
            a.launch("flow").await;
            let before = heard.clone();
            while heard == before {
                heard = stream.chunk().await.unwrap().unwrap();
            }
        }
    };
    tokio::time::timeout(patience, hear_each).await.unwrap();
    a.reprise(&["user", "set", "ana", "--disable"]).ok();
    let end = tokio::time::timeout(patience, stream.text());
    end.await.expect("the stream ends").unwrap();
    assert!(!is_logged_in(&b, &cookie).await);
}

#[tokio::test]
async fn disabling_a_user_ends_its_sessions_and_streams_for_good() {
    let site = Site::serving().await;
    add_user(&site, "ana", "viewer");
    let cookie = session(&site, "ana", PASSWORD).await.unwrap();
    let stream = page(&site, &cookie, "/changes").await;
    assert_eq!(stream.status(), 200);
    site.reprise(&["user", "set", "ana", "--disable"]).ok();
    assert!(!is_logged_in(&site, &cookie).await);
    let end = tokio::time::timeout(std::time::Duration::from_secs(60), stream.text());
    end.await.expect("the stream ends").unwrap();
    assert_eq!(session(&site, "ana", PASSWORD).await, None);
    site.reprise(&["user", "set", "ana", "--enable"]).ok();
    assert!(!is_logged_in(&site, &cookie).await);
    assert!(session(&site, "ana", PASSWORD).await.is_some());
}

#[tokio::test]
async fn administrator_is_reset_on_a_running_and_on_a_stopped_server() {
    let mut site = Site::on_postgres().await;
    site.serve().await;
    let cookie = session(&site, "admin", ADMIN_PASSWORD).await.unwrap();
    assert!(is_logged_in(&site, &cookie).await);
    let printed = site.reprise(&["user", "reset-admin"]).ok();
    eventually("the session's end", async || {
        (!is_logged_in(&site, &cookie).await).then_some(())
    })
    .await;
    assert_eq!(session(&site, "admin", ADMIN_PASSWORD).await, None);
    assert!(session(&site, "admin", printed.trim()).await.is_some());

    add_user(&site, "ana", "administrator");
    site.reprise(&["user", "set", "admin", "--disable", "--role", "none"])
        .ok();
    site.kill();
    assert_eq!(
        site.piped(PASSWORD, &["user", "reset-admin", "--password-stdin"])
            .ok(),
        ""
    );
    site.serve().await;
    let cookie = session(&site, "admin", PASSWORD).await.unwrap();
    assert_eq!(page(&site, &cookie, "/security/users").await.status(), 200);
}

#[tokio::test]
async fn new_user_of_a_deleted_ones_name_inherits_no_preferences() {
    let mut site = Site::serving().await;
    let administrator = site.token.clone();
    for _ in 0..2 {
        add_user(&site, "ana", "viewer");
        site.token = token_of(&site, "ana", "viewer");
        assert_eq!(site.get("/preferences").await["timezone"], "UTC");
        let paris = json!({ "timezone": "Europe/Paris" });
        site.call(Method::PUT, "/preferences", paris).await;
        site.token = administrator.clone();
        site.call(Method::DELETE, "/users/ana", json!(null)).await;
    }
}
