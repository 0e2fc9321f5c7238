//! `reprise demo`, and the examples that it runs.

use std::{fs, path::Path, process::Command};

use model::{
    AttemptState::{Completed, Failed},
    FailureClass, InstanceState, InstanceView, Page,
};
use rustix::process::Signal;
use testkit::eventually;

use crate::site::{Site, states};

fn demo(site: &Site) -> Command {
    fs::create_dir(site.path("tmp")).unwrap();
    let mut command = site.command(&["demo", "--listen", &format!("127.0.0.1:{}", site.port)]);
    command
        .env_remove("REPRISE_ADMIN_PASSWORD")
        .env("TMPDIR", site.path("tmp"));
    command
}

#[tokio::test]
async fn demo_prints_its_address_and_a_password_that_logs_in_and_leaves_nothing_behind() {
    let mut site = Site::new();
    let mut demo = demo(&site);
    demo.args(["--grace", "0"]).env_remove("REPRISE_DATA_DIR");
    demo.env("HOME", site.path("tmp"))
        .env_remove("XDG_DATA_HOME");
    site.serve_with(|command| *command = demo).await;
    assert!(
        site.lines("server.log")
            .contains(&format!("Reprise is at {}", site.url()))
    );
    assert!(site.log_in(&site.printed_password()).await.is_some());

    site.server().signal(Signal::INT);
    assert_eq!(site.server_ends().await, Some(0));
    assert_eq!(fs::read_dir(site.path("tmp")).unwrap().count(), 0);
}

#[tokio::test]
async fn samples_really_succeed_fail_and_recover() {
    // One sample waits ten real seconds for its volume, and its three retries must outlast that.
    let mut site = Site::new().sped_up(3);
    let demo = demo(&site);
    site.serve_with(|command| *command = demo).await;
    let started = eventually("the start of six samples", async || {
        let page: Page<InstanceView> =
            serde_json::from_value(site.get("/instances").await).unwrap();
        Some(page.items).filter(|items| items.len() == 6)
    })
    .await;
    let mut instances = Vec::new();
    for InstanceView { id, .. } in started {
        instances.push(
            site.until(id, "its end", |instance| !instance.state.is_live())
                .await,
        );
    }
    instances.sort_by_key(|instance| (instance.workflow.clone(), instance.id));
    let [flaky, late, nightly, recovered, left, prices] = &instances[..] else {
        unreachable!()
    };
    for instance in [flaky, late, nightly, recovered, prices] {
        assert_eq!(instance.state, InstanceState::Completed, "{instance:#?}");
    }
    let model::Rows {
        written,
        rejected,
        filtered,
        ..
    } = prices.receipts[0].rows;
    assert_eq!((written, rejected, filtered), (2, 2, 1));
    assert_eq!(states(flaky, "export"), [Failed, Failed, Completed]);
    assert!(
        late.attempts
            .iter()
            .any(|attempt| attempt.failure_class == Some(FailureClass::TargetConnection))
    );
    assert_eq!(states(recovered, "load"), [Failed, Completed]);
    assert!(
        recovered
            .attempts
            .iter()
            .any(|attempt| attempt.resumed_after_rows > Some(0))
    );
    assert!(
        left.state == InstanceState::Failed && left.recoverable,
        "{left:#?}"
    );

    site.order("recover", left.id, &["--wait"]).ok();
    let late_database = format!("mounts/{}/warehouse.db", late.id);
    let tables = [
        ("warehouse.db", "orders", 200_000),
        (&late_database, "orders", 50_000),
        ("partners.db", "orders_north", 200_000),
        ("partners.db", "orders_south", 200_000),
    ];
    for (file, table, rows) in tables {
        let database = rusqlite::Connection::open(site.path("data/demo").join(file)).unwrap();
        let count = database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| {
            row.get::<_, i64>(0)
        });
        assert_eq!(count.unwrap(), rows, "{file}, {table}");
    }
}

#[tokio::test]
async fn demo_refuses_a_data_folder_that_holds_real_workflows() {
    let mut site = Site::serving().await;
    site.deploy("workflow: nightly-orders\ntasks:\n  - { name: a, command: 'true' }\n");
    let before = site.get("/workflows").await;
    site.kill();
    site.reprise(&["demo", "--listen", "127.0.0.1:0"])
        .refused("--data-dir");
    site.serve().await;
    assert_eq!(site.get("/workflows").await, before);
}

fn yaml_files_below(path: &Path) -> usize {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .map(|it| yaml_files_below(&it.unwrap().path()))
            .sum(),
        Err(_) => usize::from(path.extension().is_some_and(|end| end == "yaml")),
    }
}

#[test]
fn every_example_passes_check() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let report = Site::new()
        .reprise(&["check", examples.to_str().unwrap()])
        .ok();
    assert_eq!(
        report.lines().filter(|line| line.contains(": ok")).count(),
        yaml_files_below(&examples)
    );
}
