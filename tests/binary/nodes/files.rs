//! What one node has on its disk or in its memory, as the others see it.

use model::{InstanceId, InstanceState};
use reqwest::Method;
use serde_json::json;
use testkit::{Database, QueueKind, RabbitMq, eventually};

use crate::{cluster::Cluster, site::Site};

async fn until_log_has(site: &Site, id: InstanceId, words: &str) -> String {
    eventually(words, async || {
        let log = site.get(&format!("/instances/{id}/logs/work/1")).await;
        log["text"]
            .as_str()
            .filter(|it| it.contains(words))
            .map(str::to_owned)
    })
    .await
}

fn files_in(site: &Site, folder: &str, ending: &str) -> Vec<std::path::PathBuf> {
    let entries = site.path(folder).read_dir().into_iter().flatten();
    let paths = entries.map(|it| it.unwrap().path());
    let within = |path: std::path::PathBuf| match path.is_dir() {
        true => files_in(site, path.to_str().unwrap(), ending),
        false => Vec::from_iter(
            path.to_str()
                .unwrap()
                .ends_with(ending)
                .then(|| path.clone()),
        ),
    };
    paths.flat_map(within).collect()
}

#[tokio::test]
async fn any_node_shows_a_log_masked_while_it_grows_and_after_its_node_has_died() {
    let cluster = Cluster::new().await;
    let (mut a, b) = (
        cluster.node("a", &["--label", "a"]).await,
        cluster.node("b", &[]).await,
    );
    a.piped("the secret word", &["secret", "set", "word"]).ok();
    a.deploy(
        "workflow: flow\nlabel: a\ntasks:\n  - name: work\n    env: { WORD: { secret: word } }\n    \
         command: echo first $WORD; until [ -e go ]; do sleep 0.05; done; echo second; sleep 600\n",
    );
    let id = b.start("flow");
    eventually("its attempt", async || b.instance(id).await.attempts.pop()).await;
    assert_eq!(until_log_has(&b, id, "first").await, "first ***\n");
    a.write("go", "");
    until_log_has(&b, id, "second").await;
    a.kill();
    b.until_state(id, InstanceState::Interrupted).await;
    assert_eq!(until_log_has(&b, id, "second").await, "first ***\nsecond\n");

    // As if the node had died before it could send this.
    let file = files_in(&a, "data/outgoing", ".log").remove(0);
    std::fs::write(&file, "first ***\nsecond\nlast words\n").unwrap();
    a.serve().await;
    assert_eq!(
        until_log_has(&b, id, "last").await,
        "first ***\nsecond\nlast words\n"
    );
    eventually("the file's removal", async || {
        (!file.exists()).then_some(())
    })
    .await;
}

#[tokio::test]
async fn long_log_keeps_its_start_and_its_end_in_the_store_and_is_whole_on_its_node() {
    let cluster = Cluster::new().await;
    let (a, b) = (
        cluster.node("a", &["--label", "a"]).await,
        cluster.node("b", &[]).await,
    );
    a.deploy("workflow: flow\nlabel: a\ntasks: [{ name: work, command: seq 2600000 }]\n");
    let id = a.start("flow");
    b.until_state(id, InstanceState::Completed).await;
    let [whole, kept] = [&a, &b].map(|it| it.order("logs", id, &[]).ok());
    assert!(!whole.contains("left out") && whole.len() > 19_000_000);
    let (start, end) = kept.split_once("left out here").unwrap();
    assert_eq!(start[..4_000_000], whole[..4_000_000]);
    assert!(whole.ends_with(&end[100..]) && end.len() > 10_000_000);
    assert!(kept.len() < 17_000_000);
}

#[tokio::test]
async fn captures_rates_and_verification_show_on_another_node() {
    let cluster = Cluster::new().await;
    let (a, b) = (
        cluster.node("a", &["--label", "a"]).await,
        cluster.node("b", &[]).await,
    );
    let (source, target) = (Database::create_captured().await, Database::create().await);
    source
        .execute("CREATE TABLE orders (id serial PRIMARY KEY)")
        .await;
    a.deploy(&format!(
        "workflow: flow\nlabel: a\ntasks:\n  - name: capture\n    mapping:\n      source: {{ url: '{}', changes: [orders] }}\n      target: {{ url: '{}' }}\n",
        source.url(),
        target.url()
    ));
    a.start("flow");
    let capture = eventually("a rate", async || {
        source.execute("INSERT INTO orders DEFAULT VALUES").await;
        let capture = b.get("/captures").await["items"][0].clone();
        let mut rates = capture["rates"].as_array()?.iter();
        rates
            .any(|it| it["changes_per_second"] != 0)
            .then(|| capture.clone())
    })
    .await;
    assert_eq!(capture["status"]["phase"], "streaming");
    let path = format!("/captures/{}", capture["id"].as_str().unwrap());
    a.call(Method::POST, &format!("{path}/verify"), json!(null))
        .await;
    assert!(b.get(&path).await["verification"].is_object());
    let compared = eventually("the verdict", async || {
        b.get(&path).await["verification"]["tables"].get(0).cloned()
    });
    assert_eq!(compared.await["differing_rows"], 0);
}

#[tokio::test]
async fn reset_on_one_node_discards_the_recovery_files_of_another() {
    let cluster = Cluster::new().await;
    let mut a = cluster.site("a", &["--label", "a"]);
    a.serve_until("queue_filed:1").await;
    let b = cluster.node("b", &[]).await;
    let (queue, target) = (
        RabbitMq::shared().queue(QueueKind::Classic),
        Database::create().await,
    );
    target.execute("CREATE TABLE orders (id bigint)").await;
    let order = |id: u32| (Some(id.to_string()), json!({ "id": id }).to_string());
    queue.publish([order(1)]);
    a.deploy(&format!(
        "workflow: feed\nlabel: a\ntasks:\n  - name: read\n    mapping:\n      source: {{ url: '{}', queue: {}, message_count: 1 }}\n      target: {{ url: '{}', table: orders }}\n",
        queue.url().replace("guest@", "guest:guest@"),
        queue.name,
        target.url()
    ));
    b.reprise(&["start", "feed", "--wait"]).exited(1);
    assert_eq!(a.server_ends().await, None);
    assert_eq!(files_in(&a, "data/recovery", ".dat").len(), 1);
    queue.delete();
    queue.declare_again();
    b.reprise(&["reset", "feed"]).ok();

    queue.publish([order(2)]);
    a.serve().await;
    a.reprise(&["start", "feed", "--wait"]).ok();
    assert_eq!(target.column::<i64>("SELECT id FROM orders").await, [2]);
}
