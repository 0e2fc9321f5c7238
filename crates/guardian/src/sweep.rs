//! Makes sure that nothing is left of a dead server's commands.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Signal, getpid};

use crate::command::ATTEMPT_VARIABLE;
use crate::process::Process;

const GUARDIAN_PATIENCE: Duration = Duration::from_secs(3);
const KILL_PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(1);
/// One search can miss a process that forks and exits while it goes on.
const EMPTY_SEARCHES_NEEDED: u32 = 2;

/// After a crash: waits for the old guardian to let go of `lock`, kills every process of these
/// attempts that is left, and returns when they are gone. After an error, some may not be.
///
/// A guardian that keeps the lock for 3 seconds is taken to be frozen. A live one looks the same,
/// so sweep a lock before running commands under it again, or give each server process its own.
pub async fn sweep(lock: &Path, attempt_ids: &[String]) -> io::Result<()> {
    wait_for_guardian(lock).await?;
    kill_attempts(attempt_ids.to_vec()).await
}

async fn wait_for_guardian(lock: &Path) -> io::Result<()> {
    let file = match File::open(lock) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let deadline = Instant::now() + GUARDIAN_PATIENCE;
    while Instant::now() < deadline {
        match file.try_lock() {
            Ok(()) => return file.unlock(),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(PAUSE).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    tracing::warn!(lock = %lock.display(), "an earlier guardian process has not exited");
    Ok(())
}

pub(crate) async fn kill_attempts(attempt_ids: Vec<String>) -> io::Result<()> {
    if attempt_ids.is_empty() {
        return Ok(());
    }
    let marks = attempt_ids
        .iter()
        .map(|id| format!("{ATTEMPT_VARIABLE}={id}").into_bytes())
        .collect();
    tokio::task::spawn_blocking(move || kill_marked(&marks)).await?
}

fn kill_marked(marks: &HashSet<Vec<u8>>) -> io::Result<()> {
    let deadline = Instant::now() + KILL_PATIENCE;
    let mut empty_searches = 0;
    while empty_searches < EMPTY_SEARCHES_NEEDED {
        let found = search(marks);
        empty_searches = if found.is_empty() {
            empty_searches + 1
        } else {
            0
        };
        // Every process gets its signal before a refusal is reported.
        let sent: Vec<_> = found.iter().map(|it| it.signal(Signal::KILL)).collect();
        for (process, sent) in found.iter().zip(sent) {
            sent.and_then(|()| wait_until_gone(process, deadline))
                .map_err(|error| {
                    io::Error::other(format!(
                        "process {} of an earlier attempt cannot be killed: {error}",
                        process.id.as_raw_nonzero()
                    ))
                })?;
        }
    }
    Ok(())
}

/// Processes with a mark, and those that cleared their environment but are still in a marked
/// one's process group or descend from one.
fn search(marks: &HashSet<Vec<u8>>) -> Vec<Process> {
    let (mut found, others): (Vec<_>, Vec<_>) = Process::all().into_iter().partition(|process| {
        let environment = process.environment();
        let mut entries = environment.split(|&byte| byte == 0);
        entries.any(|entry| marks.contains(entry))
    });
    let marked: HashSet<_> = found.iter().map(|process| Some(process.id)).collect();
    found.extend(others.iter().filter(|other| marked.contains(&other.group)));
    let mut found = Process::with_descendants(found);
    found.retain(|process| process.id != getpid());
    found
}

fn wait_until_gone(process: &Process, deadline: Instant) -> io::Result<()> {
    while process.is_running() {
        if Instant::now() > deadline {
            return Err(ErrorKind::TimedOut.into());
        }
        std::thread::sleep(PAUSE);
    }
    Ok(())
}
