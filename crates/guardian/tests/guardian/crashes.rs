//! Whichever of the server, the guardian and a runner is killed, the commands go too.

use std::slice;

use guardian::{Command, Ended, sweep};
use rustix::process::{Pid, Signal, kill_process_group};
use testkit::eventually;
use tokio::process::Child;

use crate::site::{FAMILY, Family, Site, freeze, is_alive, send, succeeded};

/// Like [`FAMILY`], but a process that clears its environment keeps its parent or its group.
fn traceable_family() -> String {
    FAMILY.replace("(setsid env -i", "(env -i") + "wait"
}

async fn serve(site: &Site, script: &str) -> (Child, Command, Family) {
    let command = site.command(script);
    let server = site.serve("", &command);
    (server, command, site.family().await)
}

async fn sweep_after(site: &Site, command: &Command) {
    let attempt_ids = slice::from_ref(&command.attempt_id);
    sweep(&site.path("lock"), attempt_ids).await.unwrap();
}

#[tokio::test]
async fn killed_server_takes_its_commands_with_it() {
    let site = Site::new();
    let (mut server, _, mut family) = serve(&site, &format!("{FAMILY} wait")).await;
    family.members.extend([family.guardian(), family.runner]);
    server.kill().await.unwrap();
    eventually("no survivor", async || (family.living() == 0).then_some(())).await;
}

#[tokio::test]
async fn second_attempt_never_runs_beside_the_first() {
    let site = Site::new();
    let tick = "echo $$ >> ticks; sleep 0.01";
    let first = format!("{tick}; {FAMILY} while :; do {tick}; done");
    let (mut server, command, family) = serve(&site, &first).await;
    server.kill().await.unwrap();
    sweep_after(&site, &command).await;
    assert_eq!(family.living(), 0);

    let second = format!("for _ in $(seq 20); do {tick}; done");
    assert!(succeeded(&site.run_script(&second).await));
    let mut turns = site.ids("ticks").await;
    turns.dedup();
    assert_eq!(turns.len(), 2, "{turns:?}");
}

#[tokio::test]
async fn sweep_kills_what_is_left_when_every_watcher_was_killed_and_spares_other_attempts() {
    let (site, other_site) = (Site::new(), Site::new());
    let (_other_server, _, other_family) = serve(&other_site, &traceable_family()).await;
    let (mut server, command, family) = serve(&site, &traceable_family()).await;
    let watchers = [family.runner, family.guardian()];
    for watcher in watchers {
        freeze(watcher).await;
    }
    server.kill().await.unwrap();
    for watcher in watchers {
        send(Signal::KILL, watcher);
    }
    assert_eq!(family.living(), 5);

    sweep_after(&site, &command).await;
    assert_eq!(family.living(), 0);
    assert_eq!(other_family.living(), 5);
}

#[tokio::test]
async fn sweep_does_not_wait_for_ever_on_a_frozen_guardian() {
    let site = Site::new();
    let (mut server, command, family) = serve(&site, &traceable_family()).await;
    let watchers = [family.runner, family.guardian()];
    for watcher in watchers {
        freeze(watcher).await;
    }
    server.kill().await.unwrap();
    sweep_after(&site, &command).await;
    let living = family.living();
    for watcher in watchers {
        send(Signal::KILL, watcher);
    }
    assert_eq!(living, 0);
}

async fn check_run_survives_the_death_of(script: &str, victims: fn(&Family) -> Vec<Pid>) {
    let site = Site::new();
    let (ended, family) = tokio::join!(site.run_script(script), async {
        let family = site.family().await;
        let victims = victims(&family);
        for &victim in &victims {
            freeze(victim).await;
        }
        for victim in victims {
            send(Signal::KILL, victim);
        }
        family
    });
    assert_eq!(ended, Ended::GuardianDied);
    assert_eq!(family.living(), 0);
    assert!(succeeded(&site.run_script("true").await));
}

#[tokio::test]
async fn killed_guardian_ends_its_commands_and_is_replaced() {
    check_run_survives_the_death_of(&format!("{FAMILY} wait"), |it| vec![it.guardian()]).await;
}

#[tokio::test]
async fn killed_runner_leaves_nothing_behind() {
    check_run_survives_the_death_of(&format!("{FAMILY} wait"), |it| vec![it.runner]).await;
}

#[tokio::test]
async fn run_sweeps_when_guardian_and_runner_are_both_killed() {
    check_run_survives_the_death_of(&traceable_family(), |it| vec![it.runner, it.guardian()]).await;
}

#[tokio::test]
async fn guardian_that_died_while_idle_costs_no_attempt() {
    let site = Site::new();
    site.run_script(FAMILY).await;
    let guardian = site.family().await.guardian();
    send(Signal::KILL, guardian);
    eventually("its death", async || (!is_alive(guardian)).then_some(())).await;
    assert!(succeeded(&site.run_script("echo ran").await));
    assert_eq!(site.read("logs/log"), "ran\n");
}

#[tokio::test]
async fn signals_meant_for_the_server_reach_no_command() {
    let site = Site::new();
    let script = format!("{FAMILY} until [ -e release ]; do sleep 0.02; done");
    let (server, _, family) = serve(&site, &script).await;
    let group = Pid::from_raw(server.id().unwrap().cast_signed()).unwrap();
    let guardian = family.guardian();
    for id in family.members.iter().chain([&guardian, &family.runner]) {
        assert_ne!(rustix::process::getpgid(Some(*id)), Ok(group));
    }
    // As when a service manager signals every process of the server's name.
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        kill_process_group(guardian, signal).unwrap();
    }
    std::fs::write(site.path("release"), "").unwrap();
    let printed = server.wait_with_output().await.unwrap().stdout;
    assert!(printed.starts_with(b"Exited { status: 0,"));
}
