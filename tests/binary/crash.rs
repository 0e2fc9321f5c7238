//! What a restart makes of instances that a kill left behind.

use model::{
    AttemptState::{Completed, Failed, Interrupted},
    FailureClass, InstanceState, Timestamp,
};
use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::site::{Site, is_alive, states};

/// Its one command notes its own and its parent's process ids, and waits for the file `go`.
fn waits_for_go(head: &str) -> String {
    format!(
        "workflow: flow\n{head}\ntasks:\n  - name: work\n    command: |\n      echo $PPID > parent\n      \
         echo $$ >> pids\n      until [ -e go ]; do sleep 0.05; done\n"
    )
}

fn signal(pid: &str, signal: Signal) {
    kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), signal).unwrap();
}

#[tokio::test]
async fn manual_instance_is_interrupted_with_a_fixed_end_and_waits_for_a_person() {
    let mut site = Site::serving().await;
    site.deploy(&waits_for_go("recovery: manual"));
    let id = site.start("flow");
    site.until_lines("pids", 1).await;
    site.kill();
    let killed_by = Timestamp::now();
    site.serve().await;

    let instance = site.until_state(id, InstanceState::Interrupted).await;
    assert!(instance.recoverable);
    assert_eq!(
        instance.attempts[0].failure_class,
        Some(FailureClass::RuntimeProcess)
    );
    assert!(instance.attempts[0].ended_at.unwrap() <= killed_by);
    site.restart().await;
    assert_eq!(site.instance(id).await, instance);
    assert_eq!(site.lines("pids").len(), 1);

    site.write("go", "");
    let instance = site.order("recover", id, &["--wait", "--json"]).instance(0);
    assert_eq!(states(&instance, "work"), [Interrupted, Completed]);
}

#[tokio::test]
async fn instance_with_recovery_off_cannot_be_recovered() {
    let mut site = Site::serving().await;
    site.deploy(&waits_for_go("recovery: off"));
    let id = site.start("flow");
    site.until_lines("pids", 1).await;
    site.restart().await;
    let instance = site.until_state(id, InstanceState::Interrupted).await;
    assert!(!instance.recoverable);
    assert!(instance.reason.unwrap().contains("recovery: off"));
    site.order("recover", id, &[]).refused("recovery: off");
}

async fn new_attempt_never_runs_beside_the_old(guardian_dies_too: bool) {
    let mut site = Site::serving().await;
    site.deploy(
        r#"
workflow: flow
recovery: automatic
tasks:
  - name: work
    command: |
      echo $PPID > parent
      setsid sh -c 'until [ -e go ]; do echo $REPRISE_ATTEMPT >> beats; sleep 0.01; done' &
      wait
"#,
    );
    let id = site.start("flow");
    site.until_lines("beats", 3).await;
    let guardian = site.lines("parent").remove(0);
    if guardian_dies_too {
        // Frozen first, so that neither can clean up after the other.
        site.server().signal(Signal::STOP);
        signal(&guardian, Signal::KILL);
    }
    site.restart().await;
    testkit::eventually("the new attempt's beats", async || {
        (site
            .lines("beats")
            .iter()
            .filter(|beat| *beat == "2")
            .count()
            > 20)
            .then_some(())
    })
    .await;
    site.write("go", "");
    site.until_state(id, InstanceState::Completed).await;
    assert!(site.lines("beats").is_sorted(), "{:?}", site.lines("beats"));
}

#[tokio::test]
async fn orphans_are_gone_before_the_next_attempt() {
    new_attempt_never_runs_beside_the_old(false).await;
}

#[tokio::test]
async fn orphans_are_gone_even_if_the_guardian_was_killed_too() {
    new_attempt_never_runs_beside_the_old(true).await;
}

#[tokio::test]
async fn queued_instance_starts_after_a_kill_with_no_manual_reset() {
    let mut site = Site::serving().await;
    site.deploy(&waits_for_go("recovery: automatic\nmax_running: 1"));
    let (first, second) = (site.start("flow"), site.start("flow"));
    site.until_lines("pids", 1).await;
    site.restart().await;
    site.until_lines("pids", 2).await;
    assert_eq!(site.instance(first).await.state, InstanceState::Running);
    assert_eq!(site.instance(second).await.state, InstanceState::Queued);

    site.order("abort", first, &[]).ok();
    let pids = site.until_lines("pids", 3).await;
    assert!(!is_alive(&pids[1]));
    site.write("go", "");
    site.until_state(second, InstanceState::Completed).await;
}

#[tokio::test]
async fn acknowledged_cancel_and_settings_survive_a_kill() {
    let mut site = Site::serving().await;
    site.deploy(&waits_for_go("recovery: automatic"));
    let id = site.start("flow");
    site.until_lines("pids", 1).await;
    site.call(Method::POST, &format!("/instances/{id}/cancel"), json!({}))
        .await;
    site.set_recovery(json!({ "retry_interval_seconds": 77 }))
        .await;
    site.restart().await;

    site.until_state(id, InstanceState::Canceled).await;
    assert_eq!(
        site.lines("pids").len(),
        1,
        "automatic recovery never revives what was canceled"
    );
    assert_eq!(
        site.get("/settings/recovery").await["retry_interval_seconds"],
        77
    );
}

#[tokio::test]
async fn waiting_instance_goes_on_after_a_kill_even_with_recovery_off() {
    let mut site = Site::serving().await;
    site.deploy(
        "workflow: flow\nrecovery: off\ntasks:\n  - name: work\n    command: test $REPRISE_ATTEMPT = 2\n    \
         retry: { attempts: 1, interval: 3s }\n",
    );
    let id = site.start("flow");
    site.until_state(id, InstanceState::Waiting).await;
    site.restart().await;
    assert_eq!(
        states(
            &site.until_state(id, InstanceState::Completed).await,
            "work"
        ),
        [Failed, Completed]
    );
}

#[tokio::test]
async fn second_server_on_a_data_folder_is_refused() {
    let site = Site::serving().await;
    site.reprise(&["serve", "--listen", "127.0.0.1:0"])
        .refused("Another `reprise serve`");
}

#[tokio::test]
async fn every_acknowledged_start_of_a_crowd_survives_a_kill() {
    let mut site = Site::serving().await;
    site.deploy("workflow: flow\nrecovery: automatic\ntasks:\n  - { name: a, command: 'true' }\n  - { name: b, command: 'true' }\n");
    let starts = (0..100).map(|_| site.call(Method::POST, "/workflows/flow/instances", json!({})));
    let started = futures_util::future::join_all(starts).await;
    site.restart().await;
    for instance in started {
        let id = serde_json::from_value(instance["id"].clone()).unwrap();
        site.until_state(id, InstanceState::Completed).await;
    }
}

#[tokio::test]
async fn abort_during_a_slow_takeover_stands() {
    let mut site = Site::serving().await;
    site.deploy(&waits_for_go("recovery: automatic\nmax_running: 1"));
    let (running, queued) = (site.start("flow"), site.start("flow"));
    site.until_lines("pids", 1).await;
    // The takeover waits for the old guardian's lock, and this stands in for a slow guardian.
    let owners = std::fs::read_dir(site.path("data/owners"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let lock = owners
        .into_iter()
        .find(|path| path.extension().unwrap() == "guardian")
        .unwrap();
    let lock = std::fs::File::open(lock).unwrap();
    lock.lock_shared().unwrap();
    site.restart().await;
    site.order("abort", queued, &[]).ok();
    drop(lock);

    site.write("go", "");
    site.until_state(running, InstanceState::Completed).await;
    let instance = site.instance(queued).await;
    assert_eq!(
        (instance.state, instance.attempts.len()),
        (InstanceState::Aborted, 0)
    );
}

#[tokio::test]
async fn restart_waits_a_moment_for_the_port_of_a_dying_server() {
    let mut site = Site::new();
    // It stands in for the old server, and goes when the harness first looks for the new one.
    let dying = std::net::TcpListener::bind(("127.0.0.1", site.port)).unwrap();
    std::thread::spawn(move || {
        let request = dying.accept();
        std::thread::sleep(std::time::Duration::from_millis(500));
        drop((dying, request));
    });
    site.serve().await;
    assert_eq!(site.get("/instances").await["items"], json!([]));
}
