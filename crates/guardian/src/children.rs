//! The children of the guardian or of a runner, adopted ones included.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process, wait};

use crate::process::Process;
use crate::signals::{ChildBell, wait_for};

/// How soon to look again for processes that were born while others were being killed.
pub(crate) const KILL_PAUSE: Duration = Duration::from_millis(20);

pub(crate) struct Children {
    pub bell: ChildBell,
}

impl Children {
    /// From now on, orphaned descendants become children of this process.
    pub fn adopt() -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(getpid()))?;
        let bell = ChildBell::new()?;
        Ok(Self { bell })
    }

    /// Reaps those that have ended, and says whether any is left.
    pub fn reap(&self, mut on_end: impl FnMut(Pid, WaitStatus)) -> bool {
        self.bell.silence();
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((child, status))) => on_end(child, status),
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    pub fn list(&self) -> Vec<Process> {
        Process::children_of(getpid())
    }

    /// Sends SIGKILL to these children and their descendants.
    pub fn kill(&self, children: Vec<Process>) {
        // Parents go first, or a shell would see its child die and run its next line.
        let direct = children.len();
        let family = Process::with_descendants(children);
        for child in &family[..direct] {
            // A child keeps its id until we reap it.
            let _ = kill_process(child.id, Signal::KILL);
        }
        for descendant in &family[direct..] {
            let _ = descendant.signal(Signal::KILL);
        }
    }

    /// Returns when no descendant is left. One that we may not kill is waited for.
    pub fn kill_all(&self) {
        while self.reap(|_, _| ()) {
            self.kill(self.list());
            self.pause();
        }
    }

    /// Waits for a child to end, but not for long.
    pub fn pause(&self) {
        let _ = wait_for([self.bell.as_fd()], Some(KILL_PAUSE));
    }
}
