//! Commands that stay with an instance until it ends.

use std::process::{Command, Stdio};

use testkit::eventually;

use crate::{
    orders_file::{Target, orders},
    site::Site,
};

const WAITS_FOR_GO: &str = r#"
workflow: flow
recovery: automatic
tasks:
  - { name: work, command: "echo try $REPRISE_ATTEMPT; until [ -e go ]; do sleep 0.05; done; echo done" }
"#;

async fn until_printed(site: &Site, file: &str, words: &str) {
    eventually(&format!("\"{words}\" in {file}"), async || {
        site.lines(file).concat().contains(words).then_some(())
    })
    .await;
}

#[tokio::test]
async fn logs_follow_prints_each_line_once_as_it_comes_across_a_restart() {
    let mut site = Site::serving().await;
    site.deploy(WAITS_FOR_GO);
    let id = site.start("flow").to_string();
    let follower = site.spawn(&mut site.command(&["logs", &id, "--follow"]), "followed");
    until_printed(&site, "followed", "try 1").await;
    site.restart().await;
    until_printed(&site, "followed", "try 2").await;
    site.write("go", "");
    assert_eq!(follower.end().await, Some(0));
    assert_eq!(
        site.lines("followed"),
        [
            "==> work, attempt 1 <==",
            "try 1",
            "==> work, attempt 2 <==",
            "try 2",
            "done"
        ]
    );
}

#[tokio::test]
async fn start_wait_outlasts_a_restart_and_starts_one_instance() {
    let mut site = Site::serving().await;
    site.deploy(WAITS_FOR_GO);
    let waiter = site.spawn(&mut site.command(&["start", "flow", "--wait"]), "waited");
    until_printed(&site, "waited", "try 1").await;
    site.kill();
    until_printed(&site, "waited", "The server is away").await;
    site.serve().await;
    until_printed(&site, "waited", "try 2").await;
    site.write("go", "");
    assert_eq!(waiter.end().await, Some(0));
    assert!(site.lines("waited").last().unwrap().contains("completed"));
    assert_eq!(
        site.get("/instances").await["items"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

/// Runs a load through `program`, holds it up until `sign` is printed, and returns all the output.
async fn output_of_load(program: &str, arguments: &[&str], sign: &str) -> String {
    let site = Site::new();
    let target = Target::sqlite(&site);
    site.write("orders.csv", orders(1_000));
    site.write(
        "flow.yaml",
        format!(
            "workflow: flow\ntasks:\n  - {{ name: load, mapping: {} }}\n",
            target.mapping(100)
        ),
    );
    let holder = rusqlite::Connection::open(site.path("warehouse.db")).unwrap();
    holder
        .execute_batch("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")
        .unwrap();

    let reprise = site.command(&[]);
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(site.path(""))
        .stdin(Stdio::null())
        .env_clear();
    command.envs(
        reprise
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    command
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("TERM", "xterm")
        .env("BINARY", reprise.get_program());
    let process = site.spawn(&mut command, "output");
    until_printed(&site, "output", sign).await;
    drop(holder);
    assert_eq!(process.end().await, Some(0));
    target.assert_holds(1_000).await;
    let output = std::fs::read_to_string(site.path("output")).unwrap();
    assert!(output.contains("1,000 rows written"), "{output}");
    output
}

#[tokio::test]
async fn load_has_a_progress_bar_on_a_terminal() {
    let run = r#"stty cols 100 rows 24; "$BINARY" run flow.yaml"#;
    let output = output_of_load(
        "script",
        &[
            "--quiet",
            "--return",
            "--flush",
            "--command",
            run,
            "/dev/null",
        ],
        "rows committed",
    )
    .await;
    assert!(output.contains("──") && output.contains("0%"), "{output}");
}

#[tokio::test]
async fn load_has_plain_lines_on_a_pipe() {
    let output = output_of_load(
        "sh",
        &["-c", r#""$BINARY" run flow.yaml 2>&1 | cat"#],
        "load",
    )
    .await;
    assert!(!output.contains(['\x1b', '\r', '%', '─']), "{output:?}");
}
