use futures_util::future::join_all;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::flow;
use crate::site::Site;

async fn start(site: &Site, key: &str, body: Value) -> (StatusCode, Value) {
    let request = site.request(Method::POST, "/workflows/flow/instances?wait=true");
    let response = request.header("Idempotency-Key", key).json(&body).send();
    let response = response.await.unwrap();
    (response.status(), response.json().await.unwrap())
}

#[tokio::test]
async fn starts_with_one_key_give_one_instance() {
    for mut site in [Site::new(), Site::on_postgres().await] {
        site.serve().await;
        let file = flow("flow", "echo ran >> runs") + "parameters: { region: north }\n";
        site.deploy(&file);
        let replies = join_all((0..10).map(|_| start(&site, "monday", json!({})))).await;
        let id = replies[0].1["id"].as_str().unwrap();
        assert!(replies.iter().all(|(_, it)| it["id"] == id), "{replies:?}");

        let spelt_out = json!({ "params": { "region": "north" }, "key": "monday" });
        assert_eq!(start(&site, "monday", spelt_out).await.1["id"], id);
        for other in [
            json!({ "params": { "region": "south" } }),
            json!({ "date": "2001-01-01" }),
        ] {
            assert_eq!(start(&site, "monday", other).await.0, StatusCode::CONFLICT);
        }
        for (key, body) in [("", json!({})), ("monday", json!({ "key": "tuesday" }))] {
            assert_eq!(start(&site, key, body).await.1["errors"][0]["field"], "key");
        }

        site.deploy(&file.replace("north", "null"));
        site.reprise(&["workflow", "disable", "flow", "--reason", "closed"])
            .ok();
        assert_eq!(
            site.reprise(&["start", "flow", "--key", "monday"])
                .ok()
                .trim(),
            id
        );
        assert_eq!(site.lines("runs"), ["ran"]);
    }
}

#[tokio::test]
async fn retry_of_a_start_whose_answer_a_kill_cut_off_gets_its_instance() {
    let mut site = Site::new();
    site.serve_until("after_save:1").await;
    site.deploy("workflow: flow\ntasks:\n  - { name: a, assignment: { a: 1 } }\n");
    site.reprise(&["start", "flow", "--key", "monday"])
        .refused("No answer");
    site.server_ends().await;
    site.serve().await;
    let first = site.get("/instances").await["items"][0]["id"].take();
    assert_eq!(
        start(&site, "monday", json!({})).await.1["id"],
        first.as_str().unwrap()
    );
    assert_ne!(start(&site, "tuesday", json!({})).await.1["id"], first);
    assert_eq!(
        site.get("/instances").await["items"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}
