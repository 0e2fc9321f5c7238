//! `reprise run`, alone and beside a server.

use model::{
    AttemptState::{Completed, Interrupted},
    InstanceId, InstanceState,
};
use rustix::process::{Signal, kill_process_group};

use crate::{
    orders_file::{Target, orders},
    site::{Process, Ran, Site, states},
};

const WAITS_FOR_GO: &str = r#"
workflow: flow
tasks:
  - { name: a, command: "echo $REPRISE_INSTANCE >> marks; until [ -e go ]; do sleep 0.05; done" }
  - { name: b, command: "true" }
"#;

/// A run that is killed after three commits of 100 rows.
fn killed_load(recovery: &str) -> (Site, Target) {
    let site = Site::new();
    let target = Target::sqlite(&site);
    site.write("orders.csv", orders(1_000));
    let mapping = target.mapping(100);
    site.write(
        "flow.yaml",
        format!("workflow: flow\nrecovery: {recovery}\ntasks:\n  - {{ name: fetch, command: echo ran >> marks }}\n  - {{ name: load, mapping: {mapping} }}\n"),
    );
    let killed = Ran::of(
        site.command(&["run", "flow.yaml"])
            .env("REPRISE_TEST_CRASH_AT", "load_committed:3"),
    );
    assert_eq!(killed.code, None, "{}", killed.stderr);
    (site, target)
}

async fn running(site: &Site, workflow: &str) -> (Process, InstanceId) {
    site.write("flow.yaml", workflow);
    let run = site.spawn(&mut site.command(&["run", "flow.yaml"]), "run.log");
    (run, site.until_lines("marks", 1).await[0].parse().unwrap())
}

#[tokio::test]
async fn unfinished_instance_is_not_guessed_at_and_recover_finishes_it() {
    let (site, target) = killed_load("manual");
    let rows = target.count().await;
    site.reprise(&["run", "flow.yaml"])
        .refused(&format!("load left {rows} rows in orders"));
    site.reprise(&["run", "flow.yaml", "--recover", "--date", "2001-01-01"])
        .refused("not 2001-01-01");
    let instance = site
        .reprise(&["run", "flow.yaml", "--recover", "--json"])
        .instance(0);
    assert_eq!(states(&instance, "load"), [Interrupted, Completed]);
    assert_eq!(site.lines("marks"), ["ran"]);
    target.assert_holds(1_000).await;

    let next = site
        .reprise(&["run", "flow.yaml", "--recover", "--json"])
        .instance(0);
    assert_ne!(
        next.id, instance.id,
        "with nothing unfinished, it starts anew"
    );
}

#[tokio::test]
async fn automatic_recovery_implies_recover() {
    let (site, target) = killed_load("automatic");
    site.reprise(&["run", "flow.yaml"]).ok();
    assert_eq!(site.lines("marks"), ["ran"]);
    target.assert_holds(1_000).await;
}

#[tokio::test]
async fn changed_file_is_refused_after_a_kill() {
    let (site, target) = killed_load("automatic");
    site.write(
        "flow.yaml",
        site.lines("flow.yaml")
            .join("\n")
            .replace("commit_rows: 100", "commit_rows: 50"),
    );
    site.reprise(&["run", "flow.yaml"])
        .refused("definition has changed");
    site.reprise(&["run", "flow.yaml", "--definition", "current"])
        .ok();
    target.assert_holds(1_000).await;
}

#[tokio::test]
async fn fresh_run_over_a_part_done_load_needs_keep_partial() {
    let (site, target) = killed_load("off");
    let rows = target.count().await;
    site.reprise(&["run", "flow.yaml", "--recover"])
        .refused("recovery: off");
    site.reprise(&["run", "flow.yaml"]).refused("--fresh");
    site.reprise(&["run", "flow.yaml", "--fresh"])
        .refused(&format!("{rows} rows"));
    assert_eq!(target.count().await, rows);
    site.reprise(&["run", "flow.yaml", "--fresh", "--keep-partial"])
        .ok();
    assert_eq!(target.count().await, rows + 1_000);
}

#[tokio::test]
async fn live_instance_is_refused_and_a_server_leaves_it_alone() {
    let mut site = Site::new();
    let (run, id) = running(&site, &format!("recovery: automatic{WAITS_FOR_GO}")).await;
    for option in ["--recover", "--fresh"] {
        site.reprise(&["run", "flow.yaml", option])
            .refused("in another process");
    }
    site.serve().await;
    site.order("cancel", id, &[]).refused("reprise run");
    site.write("go", "");
    assert_eq!(run.end().await, Some(0));
    assert_eq!(states(&site.instance(id).await, "a"), [Completed]);
}

#[tokio::test]
async fn server_takes_up_what_a_killed_run_left() {
    let site = Site::serving().await;
    let (run, id) = running(&site, &format!("recovery: automatic{WAITS_FOR_GO}")).await;
    drop(run);
    site.until_lines("marks", 2).await;
    site.write("go", "");
    assert_eq!(
        states(&site.until_state(id, InstanceState::Completed).await, "a"),
        [Interrupted, Completed]
    );

    let again = site.reprise(&["run", "flow.yaml", "--json"]).instance(0);
    assert_eq!(
        (again.id, site.lines("marks").len()),
        (id, 2),
        "running again after a kill repeats nothing"
    );
    assert_ne!(
        site.reprise(&["run", "flow.yaml", "--json"]).instance(0).id,
        id
    );
}

#[tokio::test]
async fn of_runs_that_start_together_only_one_goes_ahead() {
    let site = Site::new();
    site.write("flow.yaml", WAITS_FOR_GO);
    let mut runs: Vec<_> = (0..4)
        .map(|_| site.spawn(&mut site.command(&["run", "flow.yaml"]), "run.log"))
        .collect();
    testkit::eventually("three refusals", async || {
        (runs
            .iter_mut()
            .filter_map(|run| run.has_ended().then_some(()))
            .count()
            == 3)
            .then_some(())
    })
    .await;
    site.write("go", "");
    let mut codes = futures_util::future::join_all(runs.into_iter().map(Process::end)).await;
    codes.sort();
    assert_eq!(
        codes,
        [Some(0), Some(2), Some(2), Some(2)],
        "{:?}",
        site.lines("run.log")
    );
    assert_eq!(site.lines("marks").len(), 1);
}

#[tokio::test]
async fn ctrl_c_cancels_and_lets_the_command_finish() {
    let site = Site::new();
    let (run, id) = running(&site, &format!("recovery: automatic{WAITS_FOR_GO}")).await;
    kill_process_group(run.pid(), Signal::INT).unwrap();
    testkit::eventually("the cancel", async || {
        site.lines("run.log")
            .iter()
            .any(|line| line.contains("Canceled"))
            .then_some(())
    })
    .await;
    site.write("go", "");
    assert_eq!(run.end().await, Some(1));
    site.reprise(&["run", "flow.yaml"]).refused("Canceled by");

    let instance = site
        .reprise(&["run", "flow.yaml", "--recover", "--json"])
        .instance(0);
    assert_eq!(
        (instance.id, states(&instance, "a"), instance.recoveries),
        (id, vec![Completed], 1)
    );
}

#[tokio::test]
async fn server_goes_on_with_what_a_terminated_run_left() {
    let site = Site::serving().await;
    let (run, id) = running(&site, WAITS_FOR_GO).await;
    run.signal(Signal::TERM);
    site.write("go", "");
    run.end().await;
    site.until_state(id, InstanceState::Completed).await;
}

#[tokio::test]
async fn instance_queued_behind_a_run_starts_when_that_ends() {
    let site = Site::serving().await;
    let workflow = format!("max_running: 1{WAITS_FOR_GO}");
    site.deploy(&workflow);
    let (run, _) = running(&site, &workflow).await;
    let queued = site.start("flow");
    assert_eq!(site.instance(queued).await.state, InstanceState::Queued);
    site.write("go", "");
    assert_eq!(run.end().await, Some(0));
    site.until_state(queued, InstanceState::Completed).await;
}

#[tokio::test]
async fn abandoned_instance_whose_slot_was_taken_queues_again() {
    let mut site = Site::new();
    let workflow =
        format!("recovery: automatic\nmax_running: 1\nparameters: {{ part: a }}{WAITS_FOR_GO}");
    let (killed, abandoned) = running(&site, &workflow).await;
    drop(killed);
    let other = site.spawn(
        &mut site.command(&["run", "flow.yaml", "--param", "part=b"]),
        "run.log",
    );
    site.until_lines("marks", 2).await;
    site.serve().await;
    site.until_state(abandoned, InstanceState::Queued).await;
    site.write("go", "");
    assert_eq!(other.end().await, Some(0));
    site.until_state(abandoned, InstanceState::Completed).await;
}

#[tokio::test]
async fn runs_that_keep_dying_spend_one_failure_session() {
    let (site, target) = killed_load("automatic");
    let mut dying = site.command(&["run", "flow.yaml"]);
    assert_eq!(
        Ran::of(dying.env("REPRISE_TEST_CRASH_AT", "load_committed:1")).code,
        None
    );
    let instance = site.reprise(&["run", "flow.yaml", "--json"]).instance(0);
    assert_eq!(
        (states(&instance, "load").len(), instance.recoveries),
        (3, 2)
    );
    target.assert_holds(1_000).await;
}

#[tokio::test]
async fn new_parameter_does_not_hide_a_part_done_load() {
    let (site, target) = killed_load("manual");
    site.write(
        "flow.yaml",
        format!(
            "parameters: {{ region: north }}\n{}",
            site.lines("flow.yaml").join("\n")
        ),
    );
    site.reprise(&["run", "flow.yaml"]).refused("is unfinished");
    site.reprise(&["run", "flow.yaml", "--recover", "--definition", "current"])
        .ok();
    target.assert_holds(1_000).await;
}

#[tokio::test]
async fn run_with_recovery_off_starts_anew_only_if_no_row_was_written() {
    let site = Site::new();
    let target = Target::sqlite(&site);
    let mapping = target.mapping(100);
    site.write("flow.yaml", format!("workflow: flow\nrecovery: off\ntasks:\n  - {{ name: load, mapping: {mapping} }}\n  - {{ name: merge, command: exit 1 }}\n"));
    site.reprise(&["run", "flow.yaml"]).exited(1);
    site.write("orders.csv", orders(3));
    site.reprise(&["run", "flow.yaml"]).exited(1);
    site.reprise(&["run", "flow.yaml"]).refused("--fresh");
    target.assert_holds(3).await;
}

#[tokio::test]
async fn run_that_finishes_an_earlier_date_says_so() {
    let site = Site::new();
    site.write(
        "flow.yaml",
        "workflow: flow\nrecovery: automatic\ntasks:\n  - { name: a, command: test -e mended }\n",
    );
    site.reprise(&["run", "flow.yaml", "--date", "2001-01-01"])
        .exited(1);
    site.write("mended", "");
    let ran = site.reprise(&["run", "flow.yaml"]);
    assert!(
        ran.stderr
            .contains("This finishes the instance of 2001-01-01"),
        "{}",
        ran.stderr
    );
    ran.ok();
}
