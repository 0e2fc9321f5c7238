//! What a process does once the other nodes have taken it for dead.

use std::{os::unix::process::CommandExt, process::Command, sync::Arc, time::Duration};

use engine::{Duty, Engine};
use rustix::process::{WaitOptions, wait};

use super::print::note;

/// Set in a server that has started itself again.
const REJOINING: &str = "REPRISE_REJOINING";
const PAUSE: Duration = Duration::from_secs(1);
const REAP_PAUSE: Duration = Duration::from_millis(20);
const REAP_TRIES: u32 = 50;

/// A server starts its own program again, in the same process. So nothing of the old owner lives on,
/// and coming back is the same path as a restart.
pub async fn when_lost(engine: Arc<Engine>, duty: Duty) {
    engine.until_lost().await;
    if duty == Duty::Serve && engine.is_shutting_down() {
        tracing::error!(
            "This node was silent for longer than its lease, and its instances have gone to others. It stops."
        );
    } else if duty == Duty::Serve {
        tracing::error!(
            "This node was silent for longer than its lease, and its instances have gone to others. It joins again."
        );
        // After an upgrade has replaced the file, only the second name leads to this release.
        let program = std::env::current_exe().ok().filter(|it| it.exists());
        let mut arguments = std::env::args_os();
        let error = Command::new(program.unwrap_or_else(|| "/proc/self/exe".into()))
            .arg0(arguments.next().unwrap_or_default())
            .args(arguments)
            .env(REJOINING, "1")
            .exec();
        tracing::error!("Reprise could not start itself again: {error}");
    } else {
        note(
            "This process was silent for longer than its lease, and has lost its instance. Run again to see how that stands.",
        );
    }
    std::process::exit(1);
}

/// Nobody is there to read why a rejoin failed, so it is tried until it works.
pub async fn patiently<T>(start: impl AsyncFn() -> anyhow::Result<T>) -> anyhow::Result<T> {
    if std::env::var_os(REJOINING).is_none() {
        return start().await;
    }
    // The former guardian is still this process's child.
    for _ in 0..REAP_TRIES {
        if wait(WaitOptions::NOHANG).is_err() {
            break;
        }
        tokio::time::sleep(REAP_PAUSE).await;
    }
    let mut told = String::new();
    loop {
        match start().await {
            Ok(started) => return Ok(started),
            Err(error) if error.to_string() == told => {}
            Err(error) => {
                told = error.to_string();
                tracing::error!("This node cannot join again yet, and keeps trying. {told}");
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}
