//! Restores of a backup that the targets have left behind.

use model::InstanceState;
use testkit::Database;

use crate::{
    orders_file::{Target, orders},
    site::Site,
};

#[tokio::test]
async fn load_goes_on_from_a_checkpoint_that_is_ahead_of_the_backup() {
    const ROWS: u64 = 10_000;
    let (site, target) = (
        Site::new(),
        Target::postgres(Database::create().await).await,
    );
    site.write("orders.csv", orders(ROWS));
    let mapping = target.mapping(500);
    site.write(
        "flow.yaml",
        format!("workflow: flow\ntasks: [{{ name: load, mapping: {mapping} }}]\n"),
    );
    let run = ["run", "flow.yaml", "--recover", "--json"];
    for attempt in 1..=4 {
        let mut killed = site.command(&run);
        killed.env("REPRISE_TEST_CRASH_AT", "load_committed:2");
        assert_eq!(killed.output().unwrap().status.code(), None);
        if attempt == 1 {
            site.reprise(&["backup", "backup"]).ok();
        }
    }
    // The second time, the target has the whole load.
    for _ in 0..2 {
        site.reprise(&["restore", "backup", "--replace"]).ok();
        site.reprise(&run).ok();
        target.assert_holds(ROWS).await;
    }
}

#[tokio::test]
async fn tick_that_ran_after_the_backup_runs_again_only_if_told_to_catch_up() {
    let mut site = Site::new();
    site.set_clock("2026-01-01T11:00:00Z");
    site.serve().await;
    site.deploy(
        "workflow: flow\nschedule: { cron: '0 12 * * *', missed: all }\n\
         tasks: [{ name: work, command: echo $REPRISE_DATE >> marks }]",
    );
    site.reprise(&["schedule", "list"]).ok();
    site.reprise(&["backup", "backup"]).ok();
    site.set_clock("2026-01-01T13:00:00Z");
    site.serve().await;
    site.until_lines("marks", 1).await;

    site.set_clock("2026-01-02T11:00:00Z");
    let report = site.reprise(&["restore", "backup", "--replace"]).ok();
    assert!(report.contains("1 schedule will not make up"), "{report}");
    site.set_clock("2026-01-02T13:00:00Z");
    site.serve().await;
    assert_eq!(
        site.until_lines("marks", 2).await,
        ["2026-01-01", "2026-01-02"]
    );

    site.kill();
    site.reprise(&["restore", "backup", "--replace", "--catch-up"])
        .ok();
    site.serve().await;
    assert_eq!(
        site.until_lines("marks", 4).await[2..],
        ["2026-01-01", "2026-01-02"]
    );
}

#[tokio::test]
async fn child_that_may_have_run_after_the_backup_waits_for_a_person() {
    let mut site = Site::serving().await;
    site.deploy("workflow: child\ntasks: [{ name: work, command: echo ran >> marks }]");
    site.deploy(
        "workflow: parent\ntasks:\n  - { name: gate, wait: { file: go, stable_for: 0s } }\n  - { name: sub, workflow: child }\n",
    );
    let id = site.start("parent");
    site.reprise(&["backup", "backup"]).ok();
    site.write("go", "");
    site.until_state(id, InstanceState::Completed).await;
    site.kill();

    site.reprise(&["restore", "backup", "--replace"]).ok();
    site.serve().await;
    let failed = site.until_state(id, InstanceState::Failed).await;
    assert!(failed.cause.unwrap().contains("restored from a backup"));
    assert_eq!(site.lines("marks"), ["ran"]);
    site.order("recover", id, &[]).ok();
    site.until_state(id, InstanceState::Completed).await;
    assert_eq!(site.lines("marks"), ["ran", "ran"]);
}
