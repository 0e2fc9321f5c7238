//! A real RabbitMQ queue into a real table, through real kills.

use model::{FailureClass, InstanceState, RecoveryMode};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;
use testkit::{Database, Mailpit, Postgres, Queue, QueueKind, RabbitMq, eventually};

use crate::site::Site;

fn flow(queue: &Queue, target: &str, ending: &str) -> String {
    let url = queue.url().replace("guest@", "guest:guest@");
    format!(
        "workflow: feed\ntasks:\n  - name: read\n    mapping:\n      source: {{ url: \"{url}\", queue: {}, {ending} }}\n      target: {{ url: \"{target}\", table: orders }}\n",
        queue.name
    )
}

fn order(id: u64) -> (Option<String>, String) {
    (
        Some(format!("m{id}")),
        json!({ "id": id, "note": "an order" }).to_string(),
    )
}

async fn with_table(database: Database) -> Database {
    database
        .execute("CREATE TABLE orders (id bigint, note text)")
        .await;
    database
}

async fn count(database: &Database) -> i64 {
    database.scalar("SELECT count(*) FROM orders").await
}

async fn assert_all_once(database: &Database, queue: &Queue, rows: i64, distinct: i64) {
    assert_eq!(count(database).await, rows);
    assert_eq!(
        database
            .scalar::<i64>("SELECT count(DISTINCT id) FROM orders")
            .await,
        distinct
    );
    assert_eq!(queue.depth(), 0);
}

#[tokio::test]
async fn a_kill_after_each_step_of_a_commit_loses_and_repeats_no_message() {
    let (site, queue) = (Site::new(), RabbitMq::shared().queue(QueueKind::Classic));
    let database = with_table(Database::create().await).await;
    queue.publish(
        (1..=990)
            .map(order)
            .chain((0..10).map(|it| (Some(format!("twin {it}")), order(0).1))),
    );
    site.write("feed.yaml", flow(&queue, &database.url(), "idle_time: 2s"));
    for point in ["queue_filed:1", "load_committed:1", "queue_acknowledged:1"] {
        let mut run = site.command(&["run", "feed.yaml", "--recover"]);
        assert_eq!(
            run.env("REPRISE_TEST_CRASH_AT", point)
                .output()
                .unwrap()
                .status
                .code(),
            None,
            "{point}"
        );
    }
    let instance = site
        .reprise(&["run", "feed.yaml", "--recover", "--json"])
        .instance(0);
    assert_all_once(&database, &queue, 1000, 991).await;
    let rows = instance.receipts[0].rows;
    assert_eq!((rows.written, rows.read), (1000, 1000 + rows.duplicates));
    assert!(rows.duplicates > 0);
}

#[tokio::test]
async fn message_key_finds_what_a_sender_repeated_under_another_id() {
    let (site, queue) = (Site::new(), RabbitMq::shared().queue(QueueKind::Classic));
    let database = with_table(Database::create().await).await;
    let again = (1..=3).map(|it| (Some(format!("again {it}")), order(it).1));
    queue.publish((1..=5).map(order).chain(again));
    let keys = "idle_time: 2s, message_key: id";
    site.write("feed.yaml", flow(&queue, &database.url(), keys));
    let instance = site.reprise(&["run", "feed.yaml", "--json"]).instance(0);
    assert_all_once(&database, &queue, 5, 5).await;
    assert_eq!(instance.receipts[0].rows.duplicates, 3);
}

#[tokio::test]
async fn fifty_kills_of_reprise_the_broker_and_the_target_leave_every_message_once() {
    const MESSAGES: i64 = 100_000;
    let (site, broker, cluster) = (Site::new(), RabbitMq::start(""), Postgres::start());
    let (queue, database) = (
        broker.queue(QueueKind::Classic),
        with_table(Database::create_on(&cluster).await).await,
    );
    queue.publish((1..=MESSAGES as u64).map(order));
    site.write("feed.yaml", flow(&queue, &database.url(), "idle_time: 5s"));
    let mut random = fastrand::Rng::with_seed(4);
    let mut victims = [vec!["reprise"; 32], vec!["target"; 12], vec!["broker"; 6]].concat();
    random.shuffle(&mut victims);
    for victim in victims {
        let goal = count(&database).await + random.i64(1..1000);
        assert!(goal < MESSAGES, "the queue ran out before the last kill");
        let run = site.spawn(
            &mut site.command(&["run", "feed.yaml", "--recover"]),
            "run.log",
        );
        eventually("more rows", async || {
            (count(&database).await >= goal).then_some(())
        })
        .await;
        match victim {
            "broker" => broker.stop(),
            "target" => cluster.stop(),
            _ => run.signal(Signal::KILL),
        }
        assert_ne!(run.end().await, Some(0), "the run outlived its {victim}");
        match victim {
            "broker" => broker.resume(),
            "target" => cluster.resume(),
            _ => {}
        }
    }
    let instance = site
        .reprise(&["run", "feed.yaml", "--recover", "--json"])
        .instance(0);
    assert_all_once(&database, &queue, MESSAGES, MESSAGES).await;
    assert!(instance.receipts[0].adds_up && instance.receipts[0].rows.written == MESSAGES as u64);
    for class in [
        FailureClass::AgentConnection,
        FailureClass::TargetConnection,
        FailureClass::RuntimeProcess,
    ] {
        assert!(
            instance
                .attempts
                .iter()
                .any(|it| it.failure_class == Some(class)),
            "{class}"
        );
    }
}

#[tokio::test]
async fn an_endless_feed_alerts_of_its_first_reject_recovers_by_itself_and_is_reset_only_when_stopped()
 {
    let (mut site, mailpit) = (Site::serving().await, Mailpit::start());
    site.alert_through(&mailpit).await;
    let (queue, database) = (
        RabbitMq::shared().queue(QueueKind::Quorum),
        with_table(Database::create().await).await,
    );
    site.call(Method::PUT, "/settings/queues", json!({ "commit_rows": 7 }))
        .await;
    site.deploy(&flow(&queue, &database.url(), ""));
    let id = site.start("feed");
    queue.publish((1..=70).map(order).chain([(None, "not JSON".into())]));
    let instance = site
        .until(id, "a reject", |it| {
            it.receipts.iter().any(|it| it.rows.rejected == 1)
        })
        .await;
    assert_eq!(instance.recovery, RecoveryMode::Automatic);
    let commits: i64 = database
        .scalar("SELECT count(*) FROM reprise_message_keys")
        .await;
    assert!(commits > 10, "{commits} commits of at most 7");
    eventually("the alert", async || {
        site.subjects_at(&mailpit)
            .await
            .contains(&"[Reprise] feed: read rejected a message".into())
            .then_some(())
    })
    .await;

    site.restart().await;
    queue.publish([order(70), order(71)]);
    site.until(id, "the next message", |it| {
        it.receipts[0].rows.written == 71
    })
    .await;
    site.reprise(&["reset", "feed"]).refused("is live");
    site.order("cancel", id, &[]).ok();
    site.until_state(id, InstanceState::Canceled).await;
    assert_all_once(&database, &queue, 71, 71).await;
    assert!(
        site.reprise(&["reset", "feed"])
            .ok()
            .contains("keys of 1 queue")
    );
    assert_eq!(
        database
            .scalar::<i64>("SELECT count(*) FROM reprise_message_keys")
            .await,
        0
    );
}

#[test]
fn check_refuses_each_combination_that_message_recovery_cannot_work_with() {
    let site = Site::new();
    let check = |source: &str, rest: &str| {
        let mapping = format!(
            "{{ source: {{ queue: q, {source} }}, target: {{ url: \"sqlite:a.db\", table: t }}, {rest} }}"
        );
        site.write(
            "feed.yaml",
            format!("workflow: feed\ntasks:\n  - {{ name: read, mapping: {mapping} }}\n"),
        );
        site.reprise(&["check", "feed.yaml"])
    };
    let amqp = "url: \"amqp://localhost:5672\"";
    let browsed = "url: \"ibmmq://app@one:1414,two:1414/QM1?channel=C\", destructive_read: false, idle_time: 1s";
    check(amqp, "").ok();
    check(browsed, "recovery_strategy: restart").ok();
    for (source, rest, reason) in [
        (
            amqp,
            "commit_type: target",
            "must be source for message recovery",
        ),
        (
            amqp,
            "commit_on_end_of_file: true",
            "must be false for message recovery",
        ),
        (amqp, "recovery_strategy: skip", "cannot be skip"),
        (browsed, "", "needs destructive_read: true"),
        (
            &format!("{amqp}, destructive_read: false"),
            "recovery_strategy: restart",
            "only an IBM MQ queue",
        ),
        ("url: \"postgres://localhost/a\"", "", "starts with amqp://"),
    ] {
        let ran = check(source, rest);
        assert_eq!(ran.code, Some(2));
        assert!((ran.stdout + &ran.stderr).contains(reason), "{reason}");
    }
}

#[test]
fn the_example_finishes_after_a_kill_with_every_message_once() {
    let (mut site, queue) = (Site::new(), RabbitMq::shared().queue(QueueKind::Classic));
    queue.publish((1..=500).map(order));
    let example = include_str!("../../examples/queue/orders-feed.yaml");
    let example = example.replace("queue: orders", &format!("queue: {}", queue.name));
    site.write("feed.yaml", example.replace("10s", "2s"));
    site.env.push((
        "REPRISE_CONNECTION_BROKER",
        queue.url().replace("guest@", "guest:guest@"),
    ));
    let mut killed = site.command(&["run", "feed.yaml"]);
    assert_eq!(
        killed
            .env("REPRISE_TEST_CRASH_AT", "load_committed:2")
            .output()
            .unwrap()
            .status
            .code(),
        None
    );
    site.reprise(&["run", "feed.yaml"]).ok();
    let table = rusqlite::Connection::open(site.path("orders.db")).unwrap();
    let sql = "SELECT count(*) || ' ' || count(DISTINCT message_id) FROM orders";
    assert_eq!(
        table
            .query_row(sql, [], |row| row.get::<_, String>(0))
            .unwrap(),
        "500 500"
    );
}
