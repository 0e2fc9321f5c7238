//! What an earlier release stored must open and recover: its store, the `reprise_*` tables of its
//! targets, and its recovery files.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use model::{AttemptState, InstanceId, InstanceState};
use reqwest::Method;
use serde_json::json;
use testkit::{Database, Postgres, Queue, QueueKind, RabbitMq};

use crate::{
    orders_file::{Target, orders},
    site::{Ran, Site, states},
};

const ROWS: u64 = 1000;
const MESSAGES: u64 = 50;

const LOAD: &str = r#"workflow: load
tasks:
  - { name: first, command: 'echo begun; echo batch=17 >> "$REPRISE_OUTPUT"' }
  - name: load
    mapping: { source: { file: orders.csv }, target: { connection: target, table: orders }, commit_rows: 100 }
  - name: last
    command: test "$BATCH $KEY" = "17 a partner's $(echo key)"
    env: { BATCH: "{{ tasks.first.outputs.batch }}", KEY: { secret: partner } }
"#;

const FEED: &str = "workflow: feed
tasks:
  - name: read
    mapping:
      source: { connection: broker, queue: kept, idle_time: 2s }
      target: { connection: target, table: orders }
      commit_rows: 50
";

/// The store is in a database of the same kind as the target.
struct Domain {
    site: Site,
    target: Target,
    queue: Queue,
    _cluster: Option<Postgres>,
}

impl Domain {
    async fn blank(kind: &str, broker: &RabbitMq) -> Self {
        let mut site = Site::new();
        let cluster = (kind == "postgres").then(Postgres::start);
        let target = match &cluster {
            None => Target::Sqlite(site.path("warehouse.db")),
            // A recovery file belongs to a database of one name.
            Some(cluster) => Target::Postgres(Database::create_named(cluster, "kept".into()).await),
        };
        if let Target::Postgres(database) = &target {
            site.env.push(("REPRISE_STORE", database.url()));
        }
        let queue = broker.queue_named("kept", QueueKind::Classic);
        site.env.extend([
            ("REPRISE_CONNECTION_TARGET", target.url()),
            (
                "REPRISE_CONNECTION_BROKER",
                queue.url().replace("guest@", "guest:guest@"),
            ),
        ]);
        site.serve_options = vec!["--node=a".into()];
        Self {
            site,
            target,
            queue,
            _cluster: cluster,
        }
    }

    /// Kills a load part way, and a feed whose messages are only in its recovery file.
    async fn interrupt_and_pack(mut self, archive: &Path) {
        self.target.create_table().await;
        let site = &mut self.site;
        site.write("orders.csv", orders(ROWS));
        site.serve_until("load_committed:3").await;
        site.piped("a partner's key", &["secret", "set", "partner"])
            .ok();
        for workflow in [LOAD, FEED] {
            // This folder is wherever the archive is unpacked.
            let deploy = site.request(Method::POST, "/workflows?dir=/proc/self/cwd");
            let reply = deploy.body(workflow).send().await.unwrap();
            assert!(reply.status().is_success(), "{:?}", reply.text().await);
        }
        site.reprise(&["start", "load"]);
        assert_eq!(site.server_ends().await, None);

        self.queue.publish((ROWS + 1..=ROWS + MESSAGES).map(|id| {
            let amount = format!("{}.50", id % 1000);
            let row = json!({ "id": id, "amount": amount, "note": format!("order, number {id}") });
            (Some(format!("m{id}")), row.to_string())
        }));
        site.serve_until("queue_filed:1").await;
        site.reprise(&["start", "feed"]);
        assert_eq!(site.server_ends().await, None);
        self.queue.delete();

        site.write("token", &site.token);
        if let Target::Postgres(database) = &self.target {
            database.dump_to(&site.path("postgres.sql"));
        }
        tar(site, "-czf", archive, &["--exclude=./server.log", "."]);
    }

    async fn unpack_and_recover(mut self, archive: &Path) {
        let site = &mut self.site;
        tar(site, "-xzf", archive, &["--no-same-owner"]);
        if let Target::Postgres(database) = &self.target {
            database.load_from(&site.path("postgres.sql"));
        }
        let begun = self.target.count().await;
        assert!(0 < begun && begun < ROWS, "{begun} rows in {archive:?}");
        site.token = site.lines("token").remove(0);
        site.serve().await;
        assert!(site.log_in("the admin's password").await.is_some());

        let mut ids = Vec::new();
        for workflow in ["load", "feed"] {
            let found = site.get(&format!("/instances?workflow={workflow}")).await;
            let id: InstanceId = serde_json::from_value(found["items"][0]["id"].clone()).unwrap();
            site.until_state(id, InstanceState::Interrupted).await;
            site.order("recover", id, &["--wait"]).ok();
            ids.push(id);
        }
        self.target.assert_holds(ROWS + MESSAGES).await;
        let load = site.instance(ids[0]).await;
        assert_eq!(states(&load, "first"), [AttemptState::Completed]);
        assert_eq!(load.receipts[0].saved_rows, begun);
        assert!(site.order("logs", ids[0], &[]).ok().contains("begun"));
    }
}

pub fn tar(site: &Site, mode: &str, archive: &Path, options: &[&str]) {
    let mut tar = Command::new("tar");
    tar.arg(mode).arg(archive).args(options);
    Ran::of(tar.current_dir(site.path(""))).ok();
}

/// This build's archive of a kind, which is yet to be written, and then each release's. With
/// `REPRISE_TEST_KEEP_FORMAT=NAME`, this build's joins the kept ones.
pub fn archives(kind: &str, scratch: &Path) -> Vec<PathBuf> {
    let releases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats");
    let new = std::env::var_os("REPRISE_TEST_KEEP_FORMAT");
    let new = new.map_or(scratch.to_owned(), |name| releases.join(name));
    fs::create_dir_all(&new).unwrap();
    let kept = fs::read_dir(releases).unwrap().map(|it| it.unwrap().path());
    let folders = std::iter::once(new.clone()).chain(kept.filter(|it| *it != new));
    let archives = Vec::from_iter(folders.map(|it| it.join(format!("{kind}.tar.gz"))));
    assert!(!archives[0].exists(), "a kept format is never replaced");
    assert!(archives.len() > 1 || new != scratch, "no format is kept");
    archives
}

#[tokio::test]
async fn every_kept_format_and_the_present_one_open_and_recover() {
    let (broker, scratch) = (RabbitMq::start(""), tempfile::tempdir().unwrap());
    for kind in ["sqlite", "postgres"] {
        let archives = archives(kind, scratch.path());
        let present = Domain::blank(kind, &broker).await;
        present.interrupt_and_pack(&archives[0]).await;
        for archive in &archives {
            let domain = Domain::blank(kind, &broker).await;
            domain.unpack_and_recover(archive).await;
        }
    }
}
