//! Alerts that go to a webhook. A small HTTP server of the test's own receives them.

use std::sync::{Arc, Mutex};

use axum::{Router, http::HeaderMap, routing::post};
use hmac::{Hmac, KeyInit, Mac};
use model::InstanceState;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use testkit::{Database, Mailpit, Proxy, eventually};

use crate::site::Site;

const WEBHOOK: &str = "/settings/webhook";
const CREDENTIAL: &str = "T0KEN-in-the-path";
const SECRET: &str = "a secret that signs";
/// The receiver fails on each post that has this word.
const INDIGESTIBLE: &str = "indigestible";

#[derive(Default)]
struct Heard {
    answer: StatusCode,
    tries: Vec<(HeaderMap, String)>,
    taken: Vec<Value>,
}

struct Receiver {
    origin: String,
    heard: Arc<Mutex<Heard>>,
}

impl Receiver {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let heard = Arc::<Mutex<Heard>>::default();
        let shared = heard.clone();
        let take = move |headers: HeaderMap, body: String| async move {
            let mut heard = shared.lock().unwrap();
            let answer = match body.contains(INDIGESTIBLE) {
                true => StatusCode::INTERNAL_SERVER_ERROR,
                false => heard.answer,
            };
            if answer.is_success() {
                heard.taken.push(serde_json::from_str(&body).unwrap());
            }
            heard.tries.push((headers, body));
            (answer, [("location", "/elsewhere")])
        };
        let router = Router::new().route("/{credential}", post(take));
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { origin, heard }
    }

    async fn of(site: &Site) -> Self {
        let receiver = Self::start().await;
        let edit = json!({ "url": receiver.url(), "secret": SECRET });
        site.call(Method::PUT, WEBHOOK, edit).await;
        receiver
    }

    fn url(&self) -> String {
        format!("{}/{CREDENTIAL}", self.origin)
    }

    fn answer(&self, status: StatusCode) {
        self.heard.lock().unwrap().answer = status;
    }

    async fn taken(&self, count: usize) -> Vec<Value> {
        eventually("the webhook's posts", async || {
            let taken = self.heard.lock().unwrap().taken.clone();
            (taken.len() >= count).then_some(taken)
        })
        .await
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn alert_is_posted_and_signed_while_mail_alerts_are_off() {
    let site = Site::serving().await;
    let receiver = Receiver::of(&site).await;
    site.deploy("workflow: flow\nparameters: { note: <!channel> }\ntasks: [{ name: work, command: exit 3 }]\n");
    let id = site.start("flow");

    let post = receiver.taken(1).await.remove(0);
    assert_eq!(post["subject"], "[Reprise] flow: work failed, gave up");
    assert_eq!(post["instance"], id.to_string());
    assert!(post["body"].as_str().unwrap().contains("note: <!channel>"));
    assert!(
        post["text"]
            .as_str()
            .unwrap()
            .contains("note: &lt;!channel&gt;")
    );

    let (headers, body) = receiver.heard.lock().unwrap().tries[0].clone();
    let signature = headers["reprise-signature"].to_str().unwrap();
    let signature = hex::decode(signature.strip_prefix("sha256=").unwrap()).unwrap();
    let mac = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap();
    mac.chain_update(body).verify_slice(&signature).unwrap();

    let mails = site.get(&format!("/instances/{id}/mails")).await;
    assert_eq!(mails["items"].as_array().unwrap().len(), 1, "{mails}");
    assert_eq!(site.get("/outbox").await["problem"], Value::Null);
}

#[tokio::test(flavor = "multi_thread")]
async fn neither_channel_waits_for_the_other_and_a_kill_loses_no_post() {
    let (mut site, mailpit) = (Site::on_postgres().await, Mailpit::start());
    site.serve().await;
    site.alert_through(&mailpit).await;
    let receiver = Receiver::of(&site).await;

    receiver.answer(StatusCode::SERVICE_UNAVAILABLE);
    site.raise_alert("first").await;
    eventually("the mail, and a refused post", async || {
        let is_refused = site.get(WEBHOOK).await["trouble"].is_string();
        (is_refused && mailpit.messages().await.len() == 1).then_some(())
    })
    .await;

    site.kill();
    mailpit.stop();
    receiver.answer(StatusCode::OK);
    site.serve().await;
    site.raise_alert("second").await;
    let posts = receiver.taken(2).await;
    let subjects: Vec<_> = posts
        .iter()
        .map(|it| it["subject"].as_str().unwrap())
        .collect();
    assert_eq!(
        subjects,
        [
            "[Reprise] first: work failed, gave up",
            "[Reprise] second: work failed, gave up"
        ]
    );
    let refused = receiver.heard.lock().unwrap().tries[0].0.clone();
    assert_eq!(posts[0]["id"], refused["idempotency-key"].to_str().unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn one_outage_is_one_post_and_one_mail() {
    let (site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    let receiver = Receiver::of(&site).await;
    let database = Database::create().await;
    let proxy = Proxy::to(database.port());
    proxy.refuse();
    site.connect("dwh", &database.url_via(proxy.port())).await;
    site.deploy("workflow: flow\ntasks: [{ name: q, sql: { connection: dwh, run: SELECT 1 } }]\n");
    for id in [(); 4].map(|()| site.start("flow")) {
        site.until_state(id, InstanceState::Failed).await;
    }
    assert_eq!(site.subjects_at(&mailpit).await.len(), 1);
    assert_eq!(receiver.taken(1).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn address_is_checked_tested_and_never_shown() {
    let site = Site::serving().await;
    for edit in [
        json!({}),
        json!({ "url": "ftp://127.0.0.1/" }),
        json!({ "url": "hooks" }),
    ] {
        let (status, reply) = site.api(Method::PUT, WEBHOOK, edit).await;
        assert_eq!(status, StatusCode::BAD_REQUEST, "{reply}");
    }
    let receiver = Receiver::start().await;
    let test = async |edit| site.api(Method::POST, "/settings/webhook/test", edit).await;
    let edit = json!({ "url": receiver.url() });
    assert!(test(edit.clone()).await.0.is_success());
    assert_eq!(
        receiver.taken(1).await[0]["subject"],
        "[Reprise] Webhook test"
    );
    assert_eq!(site.get(WEBHOOK).await["origin"], Value::Null);

    let saved = site.call(Method::PUT, WEBHOOK, edit).await;
    assert_eq!(
        saved,
        json!({ "origin": receiver.origin, "secret_set": false, "trouble": null })
    );
    receiver.answer(StatusCode::TEMPORARY_REDIRECT);
    let (_, reply) = test(json!({})).await;
    assert!(reply.to_string().contains("answered 307"), "{reply}");

    let closed = Proxy::to(url::Url::parse(&receiver.origin).unwrap().port().unwrap());
    closed.refuse();
    let url = format!("http://127.0.0.1:{}/{CREDENTIAL}", closed.port());
    let reply = test(json!({ "url": url })).await.1.to_string();
    assert!(
        reply.contains("cannot be reached") && !reply.contains(CREDENTIAL),
        "{reply}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn removing_the_webhook_discards_what_waits_for_it() {
    let site = Site::serving().await;
    let receiver = Receiver::of(&site).await;
    receiver.answer(StatusCode::BAD_REQUEST);
    let id = site.raise_alert("flow").await;
    site.until_mail_fails(id, "answered 400").await;
    site.call(Method::DELETE, WEBHOOK, Value::Null).await;
    assert_eq!(site.get("/outbox").await["items"], json!([]));
    let post = site.get(&format!("/instances/{id}/mails")).await["items"][0].take();
    assert!(
        post["error"].to_string().contains("removed the webhook"),
        "{post}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn post_that_always_fails_holds_up_no_later_one() {
    let mut site = Site::new().sped_up(20);
    site.serve().await;
    let receiver = Receiver::of(&site).await;
    let stuck = site.raise_alert(INDIGESTIBLE).await;
    site.raise_alert("later").await;
    assert_eq!(
        receiver.taken(1).await[0]["subject"],
        "[Reprise] later: work failed, gave up"
    );
    let waiting = site.get("/outbox").await["items"].take();
    let mut waiting = waiting.as_array().unwrap().iter();
    assert!(waiting.any(|it| it["instance"] == stuck.to_string()));
}

#[tokio::test(flavor = "multi_thread")]
async fn health_leads_to_the_webhook_and_the_outbox_when_a_post_fails() {
    let site = Site::serving().await;
    let receiver = Receiver::of(&site).await;
    receiver.answer(StatusCode::INTERNAL_SERVER_ERROR);
    site.raise_alert("first").await;
    let words = [
        "Settings → Webhook",
        "1 alert could not be sent",
        "\"outbox\"",
    ];
    eventually("both findings", async || {
        let health = site.get("/domain").await["health"].to_string();
        words.iter().all(|it| health.contains(it)).then_some(())
    })
    .await;
}
