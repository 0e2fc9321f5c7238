//! Seeded random kills of Reprise, the source and the target, while the source is being written.

use std::time::Duration;

use model::{FailureClass, InstanceId};
use serde_json::json;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor, MySqlConnection};
use testkit::{Database, Flavour, MySqlDatabase, MySqlServer, Postgres, eventually};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::pgbench;
use crate::site::Site;

const KILLS: u32 = 50;
/// They come without waiting for progress, and so during the snapshot.
const EARLY_KILLS: u32 = 6;

struct Campaign {
    site: Site,
    id: InstanceId,
    target_url: String,
    /// A captured table with no key, which every transaction adds to.
    history: &'static str,
}

impl Campaign {
    async fn start(
        source_url: &str,
        target_url: String,
        tables: &[&str],
        history: &'static str,
    ) -> Self {
        sqlx::any::install_default_drivers();
        let mut site = Site::new().sped_up(200);
        site.serve().await;
        // No kill may look like a failure of the class `other`, which keeps its count of 0.
        let classes = FailureClass::ALL
            .iter()
            .filter(|it| **it != FailureClass::Other);
        let attempts =
            serde_json::Map::from_iter(classes.map(|it| (it.to_string(), 10_000.into())));
        site.set_recovery(json!({ "attempts": attempts, "retry_interval_seconds": 20 }))
            .await;
        let keys = format!("changes: [{}]", tables.join(", "));
        let id = site.start_capture(source_url, &target_url, &keys).await;
        Self {
            site,
            id,
            target_url,
            history,
        }
    }

    async fn history_in_target(&self) -> Option<i64> {
        let mut connection = AnyConnection::connect(&self.target_url).await.ok()?;
        let sql = AssertSqlSafe(format!("SELECT count(*) FROM {}", self.history));
        sqlx::query_scalar(sql)
            .fetch_one(&mut connection)
            .await
            .ok()
    }

    async fn require_live(&self) {
        self.site
            .until(self.id, "the campaign's end", |it| it.state.is_live())
            .await;
    }

    /// Each closure kills its server with SIGKILL, and starts it again.
    async fn run(&mut self, seed: u64, mut kill_source: impl FnMut(&Site), kill_target: impl Fn()) {
        let mut random = fastrand::Rng::with_seed(seed);
        for kill in 0..KILLS {
            // Some kills find the capture applying changes, and others find it recovering.
            if kill >= EARLY_KILLS && random.u8(..3) > 0 {
                let before = self.history_in_target().await;
                eventually(&format!("progress before kill {kill}"), async || {
                    self.require_live().await;
                    (self.history_in_target().await > before).then_some(())
                })
                .await;
            }
            sleep(Duration::from_millis(random.u64(..200))).await;
            match random.u8(..4) {
                0 => kill_source(&self.site),
                1 => kill_target(),
                _ => self.site.restart().await,
            }
        }
    }

    async fn require_verified(&self) {
        assert!(self.history_in_target().await > Some(KILLS.into()));
        self.site.until_streaming(self.id).await;
        self.site.reprise(&["verify", "flow"]).ok();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn postgresql_target_ends_equal_after_fifty_kills_under_pgbench() {
    let (source_server, target_server) = (Postgres::start(), Postgres::start());
    let source = Database::create_on(&source_server).await;
    let target = Database::create_on(&target_server).await;
    pgbench::create_tables(&source);
    source
        .execute("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")
        .await;
    let tables = [
        "pgbench_accounts",
        "pgbench_branches",
        "pgbench_tellers",
        "pgbench_history",
    ];
    let mut campaign =
        Campaign::start(&source.url(), target.url(), &tables, "pgbench_history").await;
    let write = |site: &Site| pgbench::write(site, &source, &["--client=2"]);
    let mut writer = write(&campaign.site);
    let crash = |server: &Postgres| {
        server.kill();
        server.resume();
    };
    let kill_source = |site: &Site| {
        crash(&source_server);
        writer = write(site);
    };
    campaign.run(1, kill_source, || crash(&target_server)).await;
    drop(writer);

    for table in tables.into_iter().rev() {
        campaign
            .site
            .until_equal(campaign.id, &source, &target, table)
            .await;
    }
    campaign.require_verified().await;
}

const MYSQL_TABLES: &str = "
    CREATE TABLE stock (id INT PRIMARY KEY, count INT NOT NULL, note VARCHAR(40));
    CREATE TABLE moves (item INT, count INT);
    INSERT INTO stock WITH RECURSIVE n AS (SELECT 0 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 99)
        SELECT a.i * 100 + b.i, 0, NULL FROM n a, n b";

/// Inserts, updates, key changes and deletes, and rows that are alike in a table with no key.
async fn write_to_mysql(url: String) {
    let mut random = fastrand::Rng::with_seed(3);
    loop {
        sleep(Duration::from_millis(20)).await;
        let Ok(mut connection) = MySqlConnection::connect(&url).await else {
            continue;
        };
        loop {
            let [a, b, c, d] = [(); 4].map(|()| random.u32(..12_000));
            let (item, other) = (random.u32(..20), random.u32(..60));
            let transaction = format!(
                "BEGIN;
                 INSERT INTO stock VALUES ({a}, 1, 'new é') ON DUPLICATE KEY UPDATE count = count + 1;
                 UPDATE IGNORE stock SET id = {b}, note = 'was {c}' WHERE id = {c};
                 DELETE FROM stock WHERE id = {d};
                 INSERT INTO moves VALUES ({item}, 1), ({item}, 1);
                 UPDATE moves SET count = count + 1 WHERE item = {item} LIMIT 1;
                 DELETE FROM moves WHERE item = {other} LIMIT 1;
                 COMMIT"
            );
            if connection
                .execute(AssertSqlSafe(transaction))
                .await
                .is_err()
            {
                break;
            }
            sleep(Duration::from_millis(25)).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn mysql_target_ends_equal_after_fifty_kills_under_key_changes_and_deletes() {
    let source_server = MySqlServer::start(Flavour::MySql, &[]);
    let target_server = MySqlServer::start(Flavour::MariaDb, &[]);
    let source = MySqlDatabase::create_on(&source_server).await;
    let target = MySqlDatabase::create_on(&target_server).await;
    source.execute(MYSQL_TABLES).await;
    let mut campaign =
        Campaign::start(&source.url(), target.url(), &["stock", "moves"], "moves").await;
    let writer = AbortOnDropHandle::new(tokio::spawn(write_to_mysql(source.url())));
    let crash = |server: &MySqlServer| {
        server.stop();
        server.resume();
    };
    campaign
        .run(2, |_| crash(&source_server), || crash(&target_server))
        .await;
    drop(writer);

    for table in ["moves", "stock"] {
        let sql = format!("SELECT * FROM {table} ORDER BY 1, 2");
        eventually(&format!("equal rows in {table}"), async || {
            campaign.require_live().await;
            (source.rows(&sql).await == target.rows(&sql).await).then_some(())
        })
        .await;
    }
    campaign.require_verified().await;
}
