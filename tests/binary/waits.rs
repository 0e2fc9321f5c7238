//! Waiting for files and for other workflows, and an instance's time limit.

use std::{fs, io::Write, time::Duration};

use model::{
    AttemptState::{Completed, Failed},
    InstanceId, InstanceState, InstanceView,
};

use crate::site::{Site, is_alive, states};

impl Site {
    pub fn start_for(&self, workflow: &str, date: &str) -> InstanceId {
        let id = self.reprise(&["start", workflow, "--date", date]).ok();
        id.trim().parse().unwrap()
    }

    pub async fn until_it_waits(&self, id: InstanceId) -> InstanceView {
        self.until_state(id, InstanceState::Waiting).await
    }

    pub async fn until_completed(&self, id: InstanceId) -> InstanceView {
        self.until_state(id, InstanceState::Completed).await
    }
}

#[tokio::test]
async fn file_is_taken_only_when_whole_and_a_kill_costs_the_wait_nothing() {
    let mut site = Site::serving().await;
    site.deploy(
        r#"
workflow: flow
recovery: off
tasks:
  - { name: arrive, wait: { file: "drop/part_*.csv", stable_for: 3s }, timeout: 1h }
  - { name: copy, command: cat $FILES > seen, env: { FILES: "{{ tasks.arrive.outputs.files | join(' ') }}" } }
"#,
    );
    let id = site.start("flow");
    let before = site.until_it_waits(id).await;
    site.restart().await;
    assert_eq!(site.instance(id).await.attempts, before.attempts);

    fs::create_dir(site.path("drop")).unwrap();
    site.write("drop/.part_0.csv", "hidden\n");
    site.write("drop/part_1.csv", "first\n");
    let mut growing = fs::File::create(site.path("drop/part_2.csv")).unwrap();
    for _ in 0..40 {
        writeln!(growing, "more").unwrap();
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(
        states(&site.until_completed(id).await, "arrive"),
        [Completed]
    );
    assert_eq!(site.lines("seen").len(), 41);
}

#[tokio::test]
async fn each_of_many_waits_in_a_quiet_folder_gets_its_own_file() {
    let site = Site::serving().await;
    site.deploy("workflow: flow\ntasks:\n  - { name: arrive, wait: { file: 'In_{{ instance.date }}*', stable_for: 0s } }\n");
    let ids = ["2027-01-01", "2027-01-02", "2027-01-02"].map(|date| site.start_for("flow", date));
    // Long enough for the folder to count as quiet.
    tokio::time::sleep(Duration::from_secs(3)).await;
    site.write("In_2027-01-02.csv", "");
    for id in &ids[1..] {
        let instance = site.until_completed(*id).await;
        assert_eq!(instance.attempts[0].outputs["file"], "In_2027-01-02.csv");
    }
    site.until_it_waits(ids[0]).await;
}

async fn workflow_is_awaited_for_the_same_date(mut site: Site) {
    site.serve().await;
    site.deploy("workflow: before\ntasks:\n  - { name: work, command: test -e mended }\n");
    site.deploy("workflow: after\ntasks:\n  - { name: hold, wait: { workflow: before } }\n");
    let [monday, tuesday] = ["2027-01-04", "2027-01-05"].map(|date| site.start_for("after", date));
    let failed = site.start_for("before", "2027-01-04");
    site.until_state(failed, InstanceState::Failed).await;
    site.restart().await;
    site.until_it_waits(monday).await;

    site.write("mended", "");
    site.order("recover", failed, &[]).ok();
    let late = site.start_for("after", "2027-01-04");
    for id in [monday, late, site.start_for("after", "2027-01-04")] {
        let instance = site.until_completed(id).await;
        assert_eq!(instance.attempts[0].outputs["instance"], failed.to_string());
    }
    site.until_it_waits(tuesday).await;
    site.write(
        "before.yaml",
        "workflow: before\ntasks:\n  - { name: work, command: exit 0 }\n",
    );
    site.reprise(&["run", "before.yaml", "--date", "2027-01-05"])
        .ok();
    site.until_completed(tuesday).await;
}

#[tokio::test]
async fn workflow_is_awaited_for_the_same_date_on_sqlite() {
    workflow_is_awaited_for_the_same_date(Site::new()).await;
}

#[tokio::test]
async fn workflow_is_awaited_for_the_same_date_on_postgres() {
    workflow_is_awaited_for_the_same_date(Site::on_postgres().await).await;
}

#[tokio::test]
async fn run_waits_moves_and_terminates_and_goes_on_waiting_after_a_kill() {
    let site = Site::new();
    site.write(
        "flow.yaml",
        r#"
workflow: flow
tasks:
  - { name: arrive, wait: { file: a.csv, stable_for: 0s } }
  - { name: keep, move: { from: a.csv, to: done/ } }
  - { name: stop, terminate: "{{ tasks.keep.outputs.file }} is empty" }
"#,
    );
    let first = site.spawn(&mut site.command(&["run", "flow.yaml"]), "run.log");
    assert!(site.until_lines("run.log", 2).await[1].contains("waiting for a whole file at a.csv"));
    drop(first);
    site.write("a.csv", "");
    let instance = site
        .reprise(&["run", "flow.yaml", "--recover", "--json"])
        .instance(1);
    assert_eq!(
        (instance.state, states(&instance, "arrive")),
        (InstanceState::Aborted, vec![Completed])
    );
    assert!(instance.reason.unwrap().contains("done/a.csv is empty"));
}

#[test]
fn run_refuses_at_the_start_what_needs_a_server() {
    let site = Site::new();
    for task in ["human: { message: go }", "workflow: other"] {
        let tasks = format!("[{{ name: a, command: touch ran }}, {{ name: b, {task} }}]");
        site.write("flow.yaml", format!("workflow: flow\ntasks: {tasks}\n"));
        site.reprise(&["run", "flow.yaml"]).refused("only a server");
    }
    assert!(!site.path("ran").exists());
}

#[tokio::test]
async fn time_limit_ends_the_command_of_a_child_and_runs_the_handlers() {
    let site = Site::serving().await;
    site.deploy(
        "workflow: slow\ntasks:\n  - { name: work, command: 'echo $$ > pid; sleep 300' }\n",
    );
    site.deploy("workflow: flow\ntimeout: 2s\ntasks: [{ name: sub, workflow: slow }]\non_failure: [{ name: page, command: touch paged }]\n");
    let instance = site
        .reprise(&["start", "flow", "--wait", "--json"])
        .instance(1);
    assert_eq!(
        (states(&instance, "sub"), states(&instance, "page")),
        (vec![Failed], vec![Completed])
    );
    assert!(
        instance
            .reason
            .unwrap()
            .contains("ran past its timeout of 2 s")
    );
    assert!(!site.lines("pid").iter().any(|pid| is_alive(pid)));
}

#[test]
fn check_finds_a_cycle_among_its_files_and_only_remarks_on_a_workflow_that_it_lacks() {
    let site = Site::new();
    site.write(
        "a.yaml",
        "workflow: a\ntasks:\n  - { name: t, workflow: b }\n",
    );
    site.write(
        "b.yaml",
        "workflow: b\ntasks:\n  - { name: t, wait: { workflow: a } }\n",
    );
    let alone = site.reprise(&["check", "a.yaml"]);
    assert!(
        alone
            .stderr
            .contains("a.yaml:3:26: There is no workflow `b`")
    );
    alone.ok();
    site.reprise(&["check", "a.yaml", "b.yaml"])
        .refused("b.yaml:3:34: These workflows run or wait for one another in a cycle");
}

#[tokio::test]
async fn wait_names_the_failed_instance_that_holds_it_up() {
    let site = Site::serving().await;
    site.deploy("workflow: feed\ntasks: [{ name: work, command: exit 1 }]\n");
    site.deploy("workflow: report\ntasks: [{ name: fed, wait: { workflow: feed } }]\n");
    let report = site
        .until_it_waits(site.start_for("report", "2027-03-01"))
        .await;
    assert!(report.reason.unwrap().contains("No instance of feed"));
    let feed = site.start_for("feed", "2027-03-01");
    site.until_state(feed, InstanceState::Failed).await;
    let reason = site.instance(report.id).await.reason.unwrap();
    assert!(
        reason.contains(&format!("{feed} of feed, for 2027-03-01, is failed")),
        "{reason}"
    );
}
