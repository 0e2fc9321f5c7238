//! The command line: exit statuses, what goes to which stream, and paths.

mod following;

use std::fs;

use serde_json::{Value, json};

use crate::{orders_file::orders, site::Site};

const FLOW: &str = r#"workflow: flow
parameters: { status: 0 }
tasks:
  - { name: first, command: "echo to stdout; echo to stderr >&2" }
  - { name: second, command: "printf 'no line end'; exit $PARAM_STATUS" }
"#;

const MISSPELT: &str =
    "workflow: other\ntasks:\n  - name: a\n    command: 'true'\n    timout: 1m\n";

#[test]
fn run_exits_with_0_when_complete_1_when_not_and_2_when_it_does_not_begin() {
    let site = Site::new();
    site.write("flow.yaml", FLOW);
    site.write("bad.yaml", MISSPELT);
    site.reprise(&["run", "flow.yaml"]).ok();
    site.reprise(&["run", "flow.yaml", "--param", "status=7"])
        .exited(1);
    let refusals: [(&[&str], &str); _] = [
        (&[], "Usage"),
        (&["run", "missing.yaml"], "missing.yaml"),
        (&["run", "bad.yaml"], "bad.yaml:5:5"),
        (&["run", "flow.yaml", "--param", "status"], "NAME=VALUE"),
        (&["run", "flow.yaml", "--param", "colour=red"], "colour"),
        (&["run", "flow.yaml", "--date", "2027-02-30"], "YYYY-MM-DD"),
        (&["run", "flow.yaml", "--recover", "--fresh"], "--fresh"),
        (&["token", "create", "--role", "root"], "administrator"),
        (&["instances"], "Is it running?"),
    ];
    for (arguments, words) in refusals {
        let ran = site.reprise(arguments);
        assert_eq!(ran.stdout, "", "{arguments:?}");
        ran.refused(words);
    }
}

#[tokio::test]
async fn clients_exit_with_0_when_complete_1_when_not_and_2_when_refused() {
    let site = Site::serving().await;
    site.deploy(FLOW);
    let completed = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(0)
        .id;
    let failed = site
        .reprise(&["start", "flow", "--param", "status=7", "--wait", "--json"])
        .instance(1)
        .id;
    site.order("recover", failed, &["--wait"]).exited(1);
    site.order("recover", failed, &["--dry-run"]).ok();
    site.order("recover", completed, &["--dry-run"]).exited(2);
    site.order("recover", completed, &[&failed.to_string(), "--wait"])
        .refused("completed");
    assert_eq!(
        site.instance(failed).await.recoveries,
        2,
        "one refusal does not stop the others"
    );

    site.order("cancel", completed, &[]).refused("completed");
    site.reprise(&["start", "other"])
        .refused("no workflow \"other\"");
    site.reprise(&["show", "0000000000001"])
        .refused("0000000000001");
    site.reprise(&["start", "flow", "--token", &site.create_token("viewer")])
        .refused("operator");
    site.reprise(&["instances", "--token", "rp_unknown"])
        .refused("reprise token create");
    site.reprise(&["serve", "--listen", "127.0.0.1:0"])
        .refused("Another `reprise serve`");
}

#[tokio::test]
async fn json_leaves_stdout_to_the_object_that_the_api_gives() {
    let site = Site::serving().await;
    site.write("flow.yaml", FLOW);
    let object = |arguments: &[&str], code| -> Value {
        let stdout = site
            .reprise(&[arguments, &["--json"]].concat())
            .exited(code);
        serde_json::from_str(&stdout)
            .unwrap_or_else(|error| panic!("{arguments:?}: {error}: {stdout}"))
    };
    assert_eq!(object(&["check", "flow.yaml"], 0)["errors"], json!([]));
    assert_eq!(object(&["deploy", "flow.yaml"], 0)["name"], "flow");
    assert_eq!(object(&["run", "flow.yaml"], 0)["state"], "completed");
    let failed = object(&["start", "flow", "--param", "status=7", "--wait"], 1);
    let id = failed["id"].as_str().unwrap();
    assert_eq!(failed, site.get(&format!("/instances/{id}")).await);
    assert_eq!(object(&["show", id], 0), failed);
    assert_eq!(
        object(&["instances", "--limit", "1"], 0),
        site.get("/instances?limit=1").await
    );
    assert_eq!(
        object(&["recover", id, "--dry-run"], 0)["steps"][0]["action"],
        "keep"
    );
    assert_eq!(object(&["recover", id, "--wait"], 1)["recoveries"], 1);
    assert_eq!(
        object(&["logs", id, "--task", "first"], 0)["text"],
        "to stdout\nto stderr\n"
    );
    assert_eq!(object(&["abort", id], 0)["state"], "aborted");
    assert_eq!(site.reprise(&["start", "other", "--json"]).exited(2), "");
}

#[test]
fn check_locates_the_fault_in_each_file_and_touches_no_data() {
    let site = Site::new();
    site.write("good.yaml", FLOW);
    site.write("bad.yaml", MISSPELT);
    site.write("twice.yaml", format!("{FLOW}workflow: again\n"));
    let ran = site.reprise(&["check", "bad.yaml", "good.yaml", "twice.yaml"]);
    let lines: Vec<_> = ran.stderr.lines().collect();
    assert!(
        matches!(lines[..], [bad, twice] if bad.starts_with("bad.yaml:5:5: ") && bad.contains("timeout") && twice.starts_with("twice.yaml:6:1: ")),
        "{lines:#?}"
    );
    assert!(ran.exited(2).starts_with("good.yaml: ok"));
    assert!(!site.path("data").exists());
}

#[tokio::test]
async fn folder_with_one_bad_file_deploys_nothing() {
    let site = Site::serving().await;
    fs::create_dir(site.path("flows")).unwrap();
    site.write("flows/a.yaml", FLOW);
    site.write("flows/notes.txt", "not a workflow");
    for (second, words) in [(MISSPELT, "flows/b.yml:5:5"), (FLOW, "the same workflow")] {
        site.write("flows/b.yml", second);
        site.reprise(&["deploy", "flows"]).refused(words);
        assert_eq!(site.get("/workflows").await["items"], json!([]));
    }
    site.write("flows/b.yml", MISSPELT.replace("timout", "timeout"));
    site.reprise(&["deploy", "flows"]).ok();
    assert_eq!(
        site.get("/workflows").await["items"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[tokio::test]
async fn relative_paths_start_from_the_folder_of_the_workflow() {
    let site = Site::serving().await;
    let flow = "workflow: flow\ntasks:\n  - { name: fetch, command: cp sent.csv orders.csv }\n  - name: load\n    mapping: { source: { file: orders.csv }, target: { url: 'sqlite:out.db', table: orders } }\n";
    for (folder, rows) in [("run here", 1), ("deployed", 2), ("named", 3)] {
        fs::create_dir(site.path(folder)).unwrap();
        site.write(&format!("{folder}/flow.yaml"), flow);
        site.write(&format!("{folder}/sent.csv"), orders(rows));
    }
    site.reprise(&["run", "run here/flow.yaml"]).ok();
    for options in [&[][..], &["--dir", site.path("named").to_str().unwrap()]] {
        site.reprise(&[&["deploy", "deployed/flow.yaml"], options].concat())
            .ok();
        site.reprise(&["start", "flow", "--wait"]).ok();
    }
    let rows = ["run here", "deployed", "named"].map(|folder| {
        let database = rusqlite::Connection::open(site.path(folder).join("out.db")).unwrap();
        database
            .query_row("SELECT count(*) FROM orders", [], |row| {
                row.get::<_, i64>(0)
            })
            .unwrap()
    });
    assert_eq!(rows, [1, 2, 3]);
}

#[tokio::test]
async fn instances_show_and_logs_tell_what_happened() {
    let site = Site::serving().await;
    assert!(site.reprise(&["instances"]).ok().contains("reprise start"));
    site.deploy(FLOW);
    let completed = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(0)
        .id
        .to_string();
    let failed = site
        .reprise(&["start", "flow", "--param", "status=7", "--wait", "--json"])
        .instance(1)
        .id
        .to_string();
    let listed = |options: &[&str]| -> Vec<_> {
        let table = site.reprise(&[&["instances"], options].concat()).ok();
        table
            .lines()
            .skip(1)
            .map(|row| row.split_whitespace().take(3).collect::<Vec<_>>().join(" "))
            .collect()
    };
    let rows = [
        format!("{failed} flow failed"),
        format!("{completed} flow completed"),
    ];
    assert_eq!(listed(&[]), rows);
    assert_eq!(
        listed(&["--workflow", "flow", "--state", "failed,canceled"]),
        rows[..1]
    );
    assert_eq!(listed(&["--cursor", &failed]), rows[1..]);

    let shown = site.reprise(&["show", &failed]).ok();
    for words in [
        "status=7",
        "exited with status 7",
        &format!("reprise recover {failed}"),
    ] {
        assert!(shown.contains(words), "no \"{words}\" in: {shown}");
    }
    site.reprise(&["recover", &failed, "--wait"]).exited(1);
    assert_eq!(
        site.reprise(&["logs", &failed]).ok(),
        "==> first, attempt 1 <==\nto stdout\nto stderr\n==> second, attempt 1 <==\nno line end\n==> second, attempt 2 <==\nno line end"
    );
    site.reprise(&["logs", &failed, "--task", "third"])
        .refused("no task \"third\"");
}

#[test]
fn run_asks_for_no_deploy_to_mend_a_definition() {
    let site = Site::new();
    let task = "{ name: a, assignment: { x: \"'x' * 2000000\" } }";
    site.write("flow.yaml", format!("workflow: flow\ntasks: [{task}]"));
    site.reprise(&["run", "flow.yaml"]).exited(1);
    site.reprise(&["run", "flow.yaml", "--recover"])
        .refused("Change the file, deploy it if a server runs it");
}

#[test]
fn every_option_has_help() {
    // This script has a line for each option of each command, with its help after `-d`.
    let script = Site::new().reprise(&["completions", "fish"]).ok();
    let is_bare = |line: &&str| {
        line.starts_with("complete") && line.contains(" -l ") && !line.contains(" -d '")
    };
    assert_eq!(Vec::from_iter(script.lines().filter(is_bare)), [""; 0]);
}
