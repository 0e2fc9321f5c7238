//! A stop ends a command's whole tree, and nothing else.

use std::time::{Duration, Instant};

use guardian::{Ended, Stop};
use testkit::eventually;
use tokio::sync::watch;

use crate::site::{FAMILY, Site, is_alive, succeeded};

/// Runs the script, and sends `stop` once it has written its runner's id.
async fn run_and_stop(site: &Site, script: &str, stop: Stop) -> Ended {
    let (sender, receiver) = watch::channel(Stop::No);
    let (ended, ()) = tokio::join!(site.guardian.run(site.command(script), receiver), async {
        site.ids("runner").await;
        sender.send_replace(stop);
    });
    ended
}

#[tokio::test]
async fn processes_that_ignore_terminate_are_killed_after_the_grace_period() {
    let site = Site::new();
    let began = Instant::now();
    let ended = run_and_stop(&site, &format!("{FAMILY} wait"), Stop::Terminate).await;
    assert_eq!(ended, Ended::Stopped);
    assert!(began.elapsed() >= Duration::from_secs(5));
    assert_eq!(site.family().await.living(), 0);
}

#[tokio::test]
async fn detached_process_gets_to_clean_up_after_its_shell_has_gone() {
    let site = Site::new();
    let script = r#"
        tidy='trap "sleep 0.2; echo tidied; exit" TERM; echo $0 > runner; while :; do :; done'
        (setsid sh -c "$tidy" $PPID &)
        exec sleep 300"#;
    let ended = run_and_stop(&site, script, Stop::Terminate).await;
    assert_eq!(ended, Ended::Stopped);
    assert_eq!(site.read("logs/log"), "tidied\n");
}

#[tokio::test]
async fn kill_ends_a_chatty_tree_and_spares_another_attempt() {
    let site = Site::new();
    let other = "(setsid env -i sh -c 'echo $$ > other; exec sleep 300' &)
        until [ -e release ]; do sleep 0.02; done";
    let (other_ended, ()) = tokio::join!(site.run_script(other), async {
        let other = site.ids("other").await[0];
        let ended = run_and_stop(&site, &format!("{FAMILY} yes"), Stop::Kill).await;
        assert_eq!(ended, Ended::Stopped);
        assert_eq!(site.family().await.living(), 0);
        assert!(is_alive(other));
        std::fs::write(site.path("release"), "").unwrap();
    });
    assert!(succeeded(&other_ended));
}

#[tokio::test]
async fn command_stopped_beforehand_never_starts() {
    let site = Site::new();
    let (_, stop) = watch::channel(Stop::Terminate);
    let ended = site.guardian.run(site.command("touch ran"), stop).await;
    assert_eq!(ended, Ended::Stopped);
    assert!(!site.path("ran").exists());
}

#[tokio::test]
async fn stop_that_crosses_an_exit_never_hits_the_next_command() {
    let site = Site::new();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (sender, stop) = watch::channel(Stop::No);
        let (ended, ()) = tokio::join!(biased; site.guardian.run(site.command(":"), stop), async {
            std::thread::sleep(Duration::from_micros(random.u64(..1500)));
            sender.send_replace(Stop::Kill);
        });
        assert!(succeeded(&ended) || ended == Ended::Stopped, "{ended:?}");
        assert!(succeeded(&site.run_script(":").await));
    }
}

#[tokio::test]
async fn dropping_a_run_kills_its_tree() {
    let site = Site::new();
    let script = format!("{FAMILY} wait");
    let family = tokio::select! {
        ended = site.run_script(&script) => panic!("{ended:?}"),
        family = site.family() => family,
    };
    eventually("no survivor", async || (family.living() == 0).then_some(())).await;
}
