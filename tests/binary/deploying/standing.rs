use futures_util::future::join_all;
use model::InstanceState;
use reqwest::{Method, StatusCode};
use serde_json::Value;
use testkit::{Database, Proxy, QueueKind, RabbitMq};

use super::{deployed, flow};
use crate::site::Site;

#[tokio::test]
async fn disabled_workflow_stays_disabled_through_a_deploy_and_a_restart() {
    let mut site = Site::serving().await;
    site.deploy(&flow("flow", "test -e mended"));
    let failed = site
        .until_state(site.start("flow"), InstanceState::Failed)
        .await;
    site.reprise(&["workflow", "disable", "flow", "--reason", " "])
        .refused("Say why");
    site.reprise(&["workflow", "disable", "flow", "--reason", "audit week"])
        .ok();
    site.deploy(&flow("flow", "test -e mended # a remark"));
    site.restart().await;
    site.reprise(&["start", "flow"]).refused("audit week");
    site.write("mended", "");
    site.order("recover", failed.id, &["--wait"]).ok();
    site.reprise(&["workflow", "enable", "flow"]).ok();
    site.reprise(&["start", "flow", "--wait"]).ok();
}

#[tokio::test]
async fn deleted_workflow_keeps_its_history_and_its_name_can_begin_anew() {
    let mut site = Site::serving().await;
    let file = flow(
        "flow",
        "until [ -e go ]; do sleep 0.02; done; test -e mended",
    );
    site.deploy(&file);
    let old = site.start("flow");
    site.reprise(&["workflow", "delete", "flow"])
        .refused("is live");
    site.write("go", "");
    site.until_state(old, InstanceState::Failed).await;
    site.reprise(&["workflow", "disable", "flow", "--reason", "retiring"])
        .ok();
    let said = site.reprise(&["workflow", "delete", "flow"]).ok();
    assert!(
        said.contains(&format!("never be recovered: {old}")),
        "{said}"
    );

    site.restart().await;
    site.reprise(&["start", "flow"]).refused("no workflow");
    site.reprise(&["workflow", "delete", "flow"])
        .refused("no workflow");
    assert_eq!(site.reprise(&["workflow", "show", "flow"]).ok(), file);
    site.order("logs", old, &[]).ok();

    site.deploy(&file);
    assert_eq!(deployed(&site).await, ["flow@2"]);
    assert_eq!(site.get("/workflows/flow").await["latest"], Value::Null);
    site.write("mended", "");
    site.order("recover", old, &["--definition", "original"])
        .refused("has been deleted");
    site.reprise(&["start", "flow", "--wait"]).ok();
}

#[tokio::test]
async fn delete_and_starts_at_once_never_both_succeed() {
    let site = Site::serving().await;
    for round in 0..10 {
        let name = format!("flow{round}");
        site.deploy(&flow(&name, "sleep 300"));
        let (one, starts) = (
            format!("/workflows/{name}"),
            format!("/workflows/{name}/instances"),
        );
        let (deleted, started) = tokio::join!(
            site.api(Method::DELETE, &one, Value::Null),
            join_all((0..2).map(|_| site.api(Method::POST, &starts, Value::Null)))
        );
        let any_started = started.iter().any(|(status, _)| status.is_success());
        assert_ne!(
            deleted.0.is_success(),
            any_started,
            "{deleted:?} {started:?}"
        );
    }
}

#[tokio::test]
async fn delete_says_what_it_could_not_discard_and_a_second_one_finishes_it() {
    let (site, queue) = (
        Site::serving().await,
        RabbitMq::shared().queue(QueueKind::Classic),
    );
    let database = Database::create().await;
    database.execute("CREATE TABLE orders (id bigint)").await;
    let proxy = Proxy::to(database.port());
    let file = format!(
        "workflow: feed\ntasks:\n  - name: read\n    mapping:\n      source: {{ url: \"{}\", queue: {}, message_count: 1 }}\n      target: {{ url: \"{}\", table: orders }}\n",
        queue.url().replace("guest@", "guest:guest@"),
        queue.name,
        database.url_via(proxy.port())
    );
    let read_the_same_message = async || {
        site.deploy(&file);
        queue.publish([(Some("m1".to_owned()), r#"{"id": 1}"#.to_owned())].into_iter());
        site.reprise(&["start", "feed", "--wait"]).ok();
        database.scalar::<i64>("SELECT count(*) FROM orders").await
    };
    assert_eq!(read_the_same_message().await, 1);

    proxy.refuse();
    let ran = site.reprise(&["workflow", "delete", "feed"]);
    assert!(ran.stderr.contains("is still there"), "{}", ran.stderr);
    assert!(ran.exited(1).contains("What task read keeps"));
    let history = site.get("/workflows/feed/versions").await;
    assert!(history["deleted"]["leftovers"].is_string());
    proxy.accept();
    site.reprise(&["workflow", "delete", "feed"]).ok();
    assert_eq!(read_the_same_message().await, 2, "its keys went with it");
}

#[tokio::test]
async fn edit_keeps_the_password_of_a_url_and_overwrites_no_other_edit() {
    let (site, database) = (Site::serving().await, Database::create().await);
    let url = database.create_user("editor", "marker71c2").await;
    site.deploy(&format!(
        "workflow: flow\ntasks:\n  - {{ name: a, sql: {{ url: '{url}', run: SELECT 1 }} }}\n"
    ));
    let source = site.reprise(&["workflow", "show", "flow"]).ok();
    assert!(!source.contains("marker71c2"));
    let edit = async |base: u32, from: &str, to: &str| {
        let request = site.request(Method::POST, &format!("/workflows?based_on={base}"));
        let response = request.body(source.replace(from, to)).send().await.unwrap();
        (response.status(), response.text().await.unwrap())
    };
    assert_eq!(edit(1, "SELECT 1", "SELECT 2").await.0, StatusCode::OK);
    assert_eq!(
        edit(1, "SELECT 1", "SELECT 3").await.0,
        StatusCode::CONFLICT
    );
    assert!(
        edit(2, "127.0.0.1", "localhost")
            .await
            .1
            .contains("stored password is for another")
    );
    assert!(
        edit(2, "editor@", "editor:***@")
            .await
            .1
            .contains("stars stand for a password")
    );
    assert_eq!(deployed(&site).await, ["flow@2"]);
    site.reprise(&["start", "flow", "--wait"]).ok();
}
