//! Three nodes run workflows, a queue and a capture through every kind of fault.
//!
//! `REPRISE_TEST_WORKFLOWS=10000` makes it long, and `--nocapture` shows its figures.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashSet},
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream};
use model::{AttemptState, InstanceId, InstanceState, InstanceView};
use reqwest::Method;
use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};
use testkit::{Database, Postgres, Proxy, Queue, QueueKind, RabbitMq, eventually};
use tokio::time::sleep;

use crate::{cluster::Cluster, site::Site};

const ROWS_PER_LOAD: i64 = 5;
const CLIENTS: usize = 16;
/// Past the lease and the time that it takes to notice its end.
const ABSENCE: Duration = Duration::from_secs(6);

#[derive(Debug, Clone, Copy)]
enum Fault {
    Kill,
    Freeze,
    CutOff,
    RestartStore,
}

const FAULTS: [Fault; 4] = [
    Fault::Kill,
    Fault::Freeze,
    Fault::CutOff,
    Fault::RestartStore,
];

/// Each process of a command holds its instance's lock, so a later attempt that cannot take it is
/// running beside an earlier one. The first attempt of every tenth lingers, to be there for a fault.
fn workflow(target: &str) -> String {
    format!(
        r#"workflow: flow
recovery: automatic
max_running: 60
parameters: {{ n: null }}
tasks:
  - name: work
    command: |
      exec 9>> "locks/$PARAM_N"
      flock -n 9 || echo "$PARAM_N" >> beside
      echo "attempt $REPRISE_ATTEMPT"
      case "$REPRISE_ATTEMPT $PARAM_N" in 1\ *0) sleep 8 ;; esac
      echo "$PARAM_N" >> done
  - name: load
    mapping:
      source: {{ file: rows.csv }}
      columns: {{ n: ":n", line: line }}
      with: {{ n: "{{{{ params.n }}}}" }}
      target: {{ url: "{target}", table: loaded }}
      commit_rows: 2
"#
    )
}

fn endless(name: &str, source: &str, target: &str) -> String {
    format!(
        "workflow: {name}\ntasks:\n  - name: read\n    mapping:\n      source: {{ {source} }}\n      target: {{ {target} }}\n"
    )
}

/// As a client behind a load balancer: it asks one node after another until one answers.
struct Balancer(Vec<reqwest::RequestBuilder>);

impl Balancer {
    async fn ask(&self, first: usize, method: Method, path: &str, body: Value) -> Value {
        let mut nodes = self.0.iter().cycle().skip(first % self.0.len());
        eventually(path, async || {
            let (client, request) = nodes.next()?.try_clone()?.build_split();
            let mut request = request.unwrap();
            *request.method_mut() = method.clone();
            request.url_mut().set_path(&format!("/api/v1{path}"));
            let request = reqwest::RequestBuilder::from_parts(client, request);
            let request = if body.is_null() {
                request
            } else {
                request.json(&body)
            };
            let reply = request.timeout(Duration::from_secs(3)).send().await.ok()?;
            assert!(
                !reply.status().is_client_error(),
                "{path}: {:?}",
                reply.text().await
            );
            reply.error_for_status().ok()?.json().await.ok()
        })
        .await
    }

    async fn instance(&self, id: InstanceId) -> InstanceView {
        let path = format!("/instances/{id}");
        serde_json::from_value(self.ask(0, Method::GET, &path, Value::Null).await).unwrap()
    }
}

async fn inflict(fault: Fault, (node, proxy): &mut (Site, Proxy), store: &Postgres) {
    match fault {
        Fault::Kill => {
            node.kill();
            sleep(ABSENCE).await;
            node.serve().await;
        }
        Fault::Freeze => {
            let server = node.server().pid();
            kill_process(server, Signal::STOP).unwrap();
            sleep(ABSENCE).await;
            kill_process(server, Signal::CONT).unwrap();
        }
        Fault::CutOff => {
            proxy.refuse();
            proxy.cut();
            sleep(ABSENCE).await;
            proxy.accept();
        }
        Fault::RestartStore => {
            store.stop();
            sleep(Duration::from_secs(1)).await;
            store.resume();
        }
    }
}

/// Returns how many messages it has sent, once it is told to stop.
async fn feed(queue: &Queue, source: &Database, is_over: &Cell<bool>) -> i64 {
    let mut sent = 0;
    while !is_over.get() {
        let ids = sent + 1..=sent + 50;
        queue.publish(ids.map(|id| (Some(id.to_string()), json!({ "id": id }).to_string())));
        sent += 50;
        source
            .execute(&format!(
                "INSERT INTO history SELECT generate_series({sent} - 49, {sent});
                 INSERT INTO accounts VALUES ({sent}, 0);
                 UPDATE accounts SET total = total + 1 WHERE id > {sent} - 500;
                 DELETE FROM accounts WHERE id = {sent} - 1000 AND id % 100 = 0"
            ))
            .await;
        sleep(Duration::from_millis(200)).await;
    }
    sent
}

async fn digest(database: &Database) -> String {
    let of = |table| {
        format!(
            "(SELECT concat(count(*), md5(string_agg(t::text, ',' ORDER BY t::text))) FROM {table} t)"
        )
    };
    let sql = format!("SELECT {} || ' ' || {}", of("accounts"), of("history"));
    database.scalar(&sql).await
}

#[tokio::test]
async fn three_nodes_lose_and_double_nothing_through_kills_freezes_cuts_and_restarts() {
    let workflows = std::env::var("REPRISE_TEST_WORKFLOWS").map_or(200, |it| it.parse().unwrap());
    let (began, cluster) = (Instant::now(), Cluster::with_own_postgres());
    let mut nodes = Vec::new();
    for name in ["a", "b", "c"] {
        nodes.push(cluster.node_behind_proxy(name, &[]).await);
    }
    let (queue, source) = (
        RabbitMq::shared().queue(QueueKind::Classic),
        Database::create_captured().await,
    );
    let targets = Postgres::start();
    let target = Database::create_on(&targets).await;
    source
        .execute(
            "CREATE TABLE accounts (id int PRIMARY KEY, total int);
             CREATE TABLE history (id int); ALTER TABLE history REPLICA IDENTITY FULL",
        )
        .await;
    target
        .execute("CREATE TABLE loaded (n bigint, line bigint); CREATE TABLE messages (id bigint)")
        .await;

    let home = &nodes[0].0;
    let classes = [
        "agent_connection",
        "agent_process",
        "runtime_connection",
        "runtime_process",
        "target_connection",
        "tracking_database",
    ];
    let attempts = BTreeMap::from(classes.map(|it| (it, 1_000)));
    let settings = json!({ "attempts": attempts, "retry_interval_seconds": 20 });
    home.set_recovery(settings).await;
    std::fs::create_dir(home.path("locks")).unwrap();
    home.write("rows.csv", "line\n1\n2\n3\n4\n5\n");
    home.deploy(&workflow(&target.url()));
    let (broker, into) = (
        queue.url().replace("guest@", "guest:guest@"),
        format!("url: '{}'", target.url()),
    );
    let from_queue = format!("url: '{broker}', queue: {}", queue.name);
    home.deploy(&endless(
        "queue",
        &from_queue,
        &format!("{into}, table: messages"),
    ));
    let changes = format!("url: '{}', changes: [accounts, history]", source.url());
    home.deploy(&endless("capture", &changes, &into));
    let streams = ["queue", "capture"].map(|it| home.start(it));
    let balancer = Balancer(Vec::from_iter(
        nodes.iter().map(|it| it.0.request(Method::GET, "")),
    ));

    let (ids, is_over, faults) = (RefCell::new(Vec::new()), Cell::new(false), Cell::new(0));
    let start = async |n: usize| {
        // Spread over the first round of faults, and then as fast as they end.
        tokio::time::sleep_until((began + ABSENCE * 5 * n.min(200) as u32 / 200).into()).await;
        let body = json!({ "params": { "n": n.to_string() }, "key": n.to_string() });
        let mut reply = balancer
            .ask(n, Method::POST, "/workflows/flow/instances", body)
            .await;
        let id: InstanceId = serde_json::from_value(reply["id"].take()).unwrap();
        ids.borrow_mut().push(id);
    };
    let clients = async {
        stream::iter(1..=workflows)
            .for_each_concurrent(CLIENTS, &start)
            .await;
        // Faults go on until nine in ten have been loaded.
        let mut progress = (0, Instant::now());
        while progress.0 < workflows as i64 * ROWS_PER_LOAD * 9 / 10 {
            let rows: i64 = target.scalar("SELECT count(*) FROM loaded").await;
            if rows > progress.0 {
                progress = (rows, Instant::now());
            }
            assert!(progress.1.elapsed().as_secs() < 90, "stuck at {rows} rows");
            sleep(Duration::from_millis(500)).await;
        }
        is_over.set(true);
    };
    let mischief = async {
        while !is_over.get() || faults.get() < FAULTS.len() {
            sleep(Duration::from_secs(2)).await;
            // The victim has the queue or the capture, in turn.
            let round = faults.get();
            let stream = balancer.instance(streams[(round + round / 4) % 2]).await;
            let name = stream.attempts.last().map_or("a", |it| &it.node);
            let victim = &mut nodes[usize::from(name.as_bytes()[0] - b'a')];
            inflict(
                FAULTS[round % 4],
                victim,
                cluster.postgres.as_ref().unwrap(),
            )
            .await;
            faults.set(round + 1);
        }
    };
    let ((), (), sent) = tokio::join!(clients, mischief, feed(&queue, &source, &is_over));

    let (ids, mut attempts) = (ids.into_inner(), BTreeMap::<String, usize>::new());
    assert_eq!(HashSet::<&InstanceId>::from_iter(&ids).len(), workflows);
    for &id in &ids {
        let instance = eventually("an instance's end", async || {
            Some(balancer.instance(id).await).filter(|it| !it.state.is_live())
        });
        let instance = instance.await;
        assert_eq!(instance.state, InstanceState::Completed, "{instance:#?}");
        assert_eq!(
            crate::site::written(&instance),
            ROWS_PER_LOAD as u64,
            "{instance:#?}"
        );
        let completed = instance
            .attempts
            .iter()
            .filter(|it| it.state == AttemptState::Completed);
        assert_eq!(completed.count(), 2, "{instance:#?}");
        for attempt in instance.attempts {
            *attempts
                .entry(format!(
                    "{} {} on {}",
                    attempt.task, attempt.state, attempt.node
                ))
                .or_default() += 1;
        }
    }
    let home = &nodes[0].0;
    assert_eq!(
        home.lines("beside"),
        [""; 0],
        "these ran beside an earlier attempt"
    );
    assert_eq!(
        HashSet::<String>::from_iter(home.lines("done")).len(),
        workflows
    );
    let once = "SELECT count(*) || ' ' || count(DISTINCT t) FROM";
    let rows = workflows as i64 * ROWS_PER_LOAD;
    assert_eq!(
        target.scalar::<String>(&format!("{once} loaded t")).await,
        format!("{rows} {rows}")
    );
    eventually("every message and change", async || {
        let messages: i64 = target
            .scalar("SELECT count(DISTINCT id) FROM messages")
            .await;
        let has_tables: bool = target
            .scalar(
                "SELECT to_regclass('accounts') IS NOT NULL AND to_regclass('history') IS NOT NULL",
            )
            .await;
        (messages == sent && has_tables && digest(&source).await == digest(&target).await)
            .then_some(())
    })
    .await;
    let mut stream_attempts = Vec::new();
    for id in streams {
        balancer
            .ask(
                0,
                Method::POST,
                &format!("/instances/{id}/cancel"),
                json!({}),
            )
            .await;
        let instance = eventually("a stream's end", async || {
            Some(balancer.instance(id).await).filter(|it| it.state == InstanceState::Canceled)
        });
        stream_attempts.push(instance.await.attempts.len());
    }
    assert_eq!(
        target.scalar::<String>(&format!("{once} messages t")).await,
        format!("{sent} {sent}")
    );
    assert_eq!(queue.depth(), 0);
    assert!(
        stream_attempts.iter().all(|it| *it > 1),
        "a stream met no fault"
    );
    assert!(
        attempts.keys().any(|it| it.starts_with("work interrupted")),
        "no command met a fault"
    );
    println!(
        "{workflows} workflows, {sent} messages and {} faults in {:.0?}. Attempts of the queue and the \
         capture: {stream_attempts:?}. Others: {attempts:#?}",
        faults.get(),
        began.elapsed()
    );
}
