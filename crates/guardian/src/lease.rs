//! How long commands may go on without word from the server. The server keeps two deadlines in a
//! file, and each runner reads it for itself, so they hold even while the server is frozen.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

const READINGS: usize = 3;

/// The machine's clock, which all its processes share and nobody sets.
pub fn uptime() -> Duration {
    // Only this one counts the time that a machine is suspended.
    #[cfg(target_os = "linux")]
    const CLOCK: libc::clockid_t = libc::CLOCK_BOOTTIME;
    #[cfg(not(target_os = "linux"))]
    const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(CLOCK, &raw mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

/// The server's side. Deadlines are in [`uptime`].
pub struct Lease {
    pub(crate) path: PathBuf,
    file: File,
}

impl Lease {
    /// It has run out until it is first set.
    pub fn create(path: PathBuf) -> io::Result<Self> {
        let mut options = File::options();
        let file = options.write(true).create(true).mode(0o600).open(&path)?;
        let lease = Self { path, file };
        lease.set(Duration::ZERO, Duration::ZERO)?;
        Ok(lease)
    }

    /// Commands are paused from `pause_at` on, and killed at `kill_at`.
    pub fn set(&self, pause_at: Duration, kill_at: Duration) -> io::Result<()> {
        let bytes = [pause_at, kill_at].map(|at| (at.as_millis() as u64).to_be_bytes());
        // In place, so that a full disk cannot refuse it, and twice, so that a torn reading shows.
        self.file.write_all_at(&bytes.concat().repeat(2), 0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    HeldFor(Duration),
    InDoubt,
    Lapsed,
}

pub(crate) fn standing(path: &Path) -> Standing {
    let now = uptime();
    let reading = (0..READINGS).find_map(|_| {
        let bytes = std::fs::read(path).ok()?;
        let (&[pause_at, kill_at, second_pause_at, second_kill_at], _) = bytes.as_chunks() else {
            return None;
        };
        ((pause_at, kill_at) == (second_pause_at, second_kill_at))
            .then(|| [pause_at, kill_at].map(|at| Duration::from_millis(u64::from_be_bytes(at))))
    });
    match reading {
        Some([pause_at, _]) if now < pause_at => Standing::HeldFor(pause_at - now),
        Some([_, kill_at]) if now < kill_at => Standing::InDoubt,
        _ => Standing::Lapsed,
    }
}
