use reqwest::Method;
use serde_json::{Value, json};
use testkit::eventually;

use super::{add_user, status, token_of};
use crate::site::Site;

#[tokio::test]
async fn token_never_has_more_than_its_owner_has_now() {
    let site = Site::serving().await;
    add_user(&site, "ana", "operator");
    site.reprise(&["token", "create", "--owner", "ana", "--role", "deployer"])
        .refused("cannot have more");
    let token = token_of(&site, "ana", "operator");
    let operate = async || status(&site, &token, Method::POST, "/outbox/retry").await;
    assert_eq!(operate().await, 204);
    for (change, expected) in [
        ("--role=viewer", 403),
        ("--role=none", 401),
        ("--role=administrator", 204),
        ("--disable", 401),
        ("--enable", 204),
    ] {
        site.reprise(&["user", "set", "ana", change]).ok();
        assert_eq!(operate().await, expected, "{change}");
    }
    assert_eq!(status(&site, &token, Method::GET, "/users").await, 403);
    assert_eq!(status(&site, &token, Method::POST, "/tokens").await, 403);
    site.reprise(&["user", "delete", "ana"]).ok();
    add_user(&site, "ana", "operator");
    assert_eq!(operate().await, 401);
}

#[tokio::test]
async fn tokens_are_listed_and_revoked_by_their_owners_and_by_administrators() {
    let site = Site::serving().await;
    let [ana, ben] = ["ana", "ben"].map(|name| {
        add_user(&site, name, "viewer");
        token_of(&site, name, "viewer")
    });
    let own = async |token: &str| {
        eventually("the note of its use", async || {
            let listed = site
                .reprise(&["token", "list", "--json", "--token", token])
                .ok();
            assert!(!listed.contains(token));
            let items = serde_json::from_str::<Value>(&listed).unwrap()["items"].take();
            assert_eq!(items[1], json!(null));
            items[0]["last_used_at"].as_str()?;
            items[0]["id"].as_str().map(str::to_owned)
        })
        .await
    };
    let (anas, bens) = (own(&ana).await, own(&ben).await);
    site.reprise(&["token", "revoke", &bens, "--token", &ana])
        .refused("no such token");
    site.reprise(&["token", "revoke", &anas, "--token", &ana])
        .ok();
    site.reprise(&["token", "revoke", &bens]).ok();
    for token in [ana, ben] {
        assert_eq!(status(&site, &token, Method::GET, "/workflows").await, 401);
    }
}

#[tokio::test]
async fn token_stops_when_it_expires() {
    let site = Site::serving().await;
    let create = |time| site.reprise(&["token", "create", "--role", "viewer", "--expires", time]);
    create("2001-01-01T00:00:00Z").refused("later instant");
    create("soon").refused("90d");
    let (brief, lasting) = (create("1s").ok(), create("90d").ok());
    let read = async |token: &str| status(&site, token.trim(), Method::GET, "/workflows").await;
    eventually("its expiry", async || {
        (read(&brief).await == 401).then_some(())
    })
    .await;
    assert_eq!(read(&lasting).await, 200);
}

#[tokio::test]
async fn token_revokes_none_that_is_stronger_than_itself() {
    let site = Site::serving().await;
    add_user(&site, "ana", "deployer");
    let [weak, strong] = ["viewer", "deployer"].map(|role| {
        let create = [
            "token", "create", "--owner", "ana", "--name", role, "--role", role,
        ];
        site.reprise(&create).ok().trim().to_owned()
    });
    let listed = site.get("/tokens").await;
    let path = |name: &str| {
        let mut tokens = listed["items"].as_array().unwrap().iter();
        let token = tokens.find(|it| it["name"] == name).unwrap();
        format!("/tokens/{}", token["id"].as_str().unwrap())
    };
    assert_eq!(
        status(&site, &weak, Method::DELETE, &path("deployer")).await,
        403
    );
    assert_eq!(
        status(&site, &strong, Method::DELETE, &path("viewer")).await,
        204
    );
}
