//! Captures that are killed part way, and those of `reprise run`.

use rustix::process::Signal;
use sqlx::Executor;
use testkit::{Database, eventually};

use super::{leftovers, pgbench, source_with};
use crate::site::Site;

#[tokio::test]
async fn example_survives_a_kill_and_is_verified_and_reset_with_no_server() {
    let source = source_with(include_str!("../../../examples/changes/shop.sql")).await;
    let mut site = Site::new();
    site.env.push(("REPRISE_CONNECTION_SHOP", source.url()));
    site.write(
        "shop-copy.yaml",
        include_str!("../../../examples/changes/shop-copy.yaml"),
    );
    let run = async |log| {
        let process = site.spawn(&mut site.command(&["run", "shop-copy.yaml"]), log);
        eventually("streaming", async || {
            site.lines(log).concat().contains("streaming").then_some(())
        })
        .await;
        process
    };
    run("first.log").await.signal(Signal::KILL);
    source
        .execute(
            "UPDATE customers SET name = 'East shop' WHERE id = 2; DELETE FROM orders WHERE id = 1",
        )
        .await;
    site.reprise(&["verify", "shop-copy"]).exited(1);

    let second = run("second.log").await;
    site.reprise(&["verify", "shop-copy"]).ok();
    site.reprise(&["reset", "shop-copy"]).refused("is live");
    second.signal(Signal::TERM);
    second.end().await;
    let copy = rusqlite::Connection::open(site.path("shop.db")).unwrap();
    let sql =
        "SELECT (SELECT group_concat(name) FROM buyers), (SELECT group_concat(total) FROM orders),
                      (SELECT group_concat(name) FROM pragma_table_info('buyers'))";
    let found: (String, String, String) = copy.query_row(sql, [], |row| row.try_into()).unwrap();
    assert_eq!(
        found,
        (
            "North shop,East shop".into(),
            "5,120.5".into(),
            "id,name".into()
        )
    );

    assert_eq!(leftovers(&source).await, 2);
    site.env.clear();
    assert!(site.reprise(&["captures"]).ok().contains("shop-copy"));
    site.reprise(&["reset", "shop-copy"]).ok();
    assert_eq!(leftovers(&source).await, 0);
}

#[tokio::test]
async fn a_plain_run_follows_a_refusal_and_a_ctrl_c_and_says_what_the_source_keeps() {
    let source = source_with("CREATE TABLE orders (id int)").await;
    let mut site = Site::new();
    site.env.push(("REPRISE_CONNECTION_SHOP", source.url()));
    let file = "{ workflow: flow, tasks: [{ name: capture, mapping: {
        source: { connection: shop, changes: [orders] }, target: { url: 'sqlite:copy.db' } } }] }";
    site.write("flow.yaml", file);
    let run = |log| site.spawn(&mut site.command(&["run", "flow.yaml"]), log);
    run("refused.log").end().await;
    let said = site.lines("refused.log").concat();
    let fix = "ALTER TABLE orders REPLICA IDENTITY FULL;";
    assert!(said.contains(fix) && !said.contains(";."), "{said}");
    assert!(!said.contains("keeps its log"), "{said}");
    source.execute(fix).await;
    for log in ["first.log", "second.log"] {
        let process = run(log);
        eventually("streaming", async || {
            site.lines(log).concat().contains("streaming").then_some(())
        })
        .await;
        process.signal(Signal::INT);
        process.end().await;
        let said = site.lines(log).concat();
        assert!(said.contains("keeps its log"), "{said}");
        assert!(said.contains("Run it again to go on"), "{said}");
    }
    site.reprise(&["reset", "flow"]).ok();
}

const TABLE: &str = "CREATE TABLE orders (id int PRIMARY KEY, count int)";

/// The row half way waits for an advisory lock.
const GATE: &str = "
    CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NEW; END';
    CREATE TRIGGER gate BEFORE INSERT ON orders FOR EACH ROW WHEN (NEW.id = 25000) EXECUTE FUNCTION gate();
    ALTER TABLE orders ENABLE ALWAYS TRIGGER gate";

const WRITES: &str = r"\set low random(1, 24000)
\set high random(26000, 60000)
UPDATE orders SET count = count + 1 WHERE id = :low;
DELETE FROM orders WHERE id = :low + 26000;
INSERT INTO orders VALUES (:high, 0) ON CONFLICT (id) DO UPDATE SET count = orders.count + 1;
";

#[tokio::test]
async fn kill_half_way_through_a_snapshot_under_writes_loses_and_repeats_nothing() {
    let source = source_with(&format!(
        "{TABLE}; INSERT INTO orders SELECT n, 0 FROM generate_series(1, 50000) n"
    ))
    .await;
    let (mut site, target) = (Site::serving().await, Database::create().await);
    target.execute(&format!("{TABLE}; {GATE}")).await;
    let mut gatekeeper = target.connect().await;
    gatekeeper
        .execute("SELECT pg_advisory_lock(7)")
        .await
        .unwrap();
    site.write("writes.sql", WRITES);
    let mut writer = pgbench::write(
        &site,
        &source,
        &["--file", site.path("writes.sql").to_str().unwrap()],
    );
    let id = site
        .start_capture(&source.url(), &target.url(), "changes: [orders]")
        .await;
    let at_the_gate = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()";
    eventually("half of the snapshot", async || {
        (target.scalar::<i64>(at_the_gate).await > 0).then_some(())
    })
    .await;

    site.kill();
    drop(gatekeeper);
    site.serve().await;
    assert_eq!(site.until_streaming(id).await.attempts.len(), 2);
    assert!(!writer.has_ended(), "{:?}", site.lines("pgbench.log"));
    drop(writer);
    site.until_equal(id, &source, &target, "orders").await;
    site.reprise(&["verify", "flow"]).ok();
}
