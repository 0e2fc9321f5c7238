//! The guardian process: forks runners, and cleans up after any that is killed.

use std::collections::HashMap;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::children::{Children, KILL_PAUSE};
use crate::runner::Runner;
use crate::signals::{self, Readiness, wait_for};
use crate::{descriptors, wire};

/// How long runners have to kill their commands and finish their logs once the server is gone.
const RUNNER_GRACE: Duration = Duration::from_millis(200);

/// The guardian process. Call it first thing, while the process has one thread and no open file.
pub fn main() -> ExitCode {
    match guard() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("The guardian of commands stopped: {error}");
            ExitCode::FAILURE
        }
    }
}

fn guard() -> io::Result<()> {
    let file_limit = std::env::args().nth(2).and_then(|limit| limit.parse().ok());
    let file_limit = file_limit.ok_or_else(|| io::Error::other("only the server starts it"))?;
    // Leaves the server's process group and its terminal.
    rustix::process::setsid()?;
    signals::reset();
    // SAFETY: the process has opened nothing yet.
    unsafe { descriptors::close_inherited() };
    let control = descriptors::take_stream(io::stdin())?;
    // Runners inherit the lock, so it is free only when the last of them is gone.
    let _lock = descriptors::take_stream(io::stdout())?;

    let (lifeline, lifeline_holder) = io::pipe()?;
    let supervisor = Supervisor {
        control,
        lifeline_holder,
        children: Children::adopt()?,
        runners: HashMap::new(),
        bereft: Vec::new(),
    };
    match supervisor.serve()? {
        Some(socket) => become_runner(socket, lifeline, file_limit),
        None => Ok(()),
    }
}

fn become_runner(socket: UnixStream, lifeline: PipeReader, file_limit: u64) -> io::Result<()> {
    let runner = Runner {
        socket,
        lifeline,
        children: Children::adopt()?,
    };
    descriptors::set_limit(file_limit)?;
    runner.serve()
}

struct Supervisor {
    control: OwnedFd,
    /// Never written to. Runners see it close when the guardian ends.
    lifeline_holder: PipeWriter,
    children: Children,
    /// Copies of the runners' sockets, so that the server hears of a death only when we let it.
    runners: HashMap<Pid, UnixStream>,
    /// The sockets of killed runners whose commands may still be alive.
    bereft: Vec<UnixStream>,
}

impl Supervisor {
    /// Returns in each new runner with its socket, and in the guardian when the server is gone.
    fn serve(mut self) -> io::Result<Option<UnixStream>> {
        loop {
            let patience = (!self.bereft.is_empty()).then_some(KILL_PAUSE);
            let sources = [self.control.as_fd(), self.children.bell.as_fd()];
            let [control, _] = wait_for(sources, patience)?;
            self.clean_up_after_runners();
            let socket = match control {
                Readiness::Quiet => continue,
                Readiness::Readable => wire::receive_socket(&self.control)?,
                Readiness::Closed => None,
            };
            let Some(socket) = socket else {
                self.end_everything();
                return Ok(None);
            };
            match fork() {
                Ok(None) => return Ok(Some(socket)),
                Ok(Some(runner)) => drop(self.runners.insert(runner, socket)),
                Err(error) => eprintln!("No process could be made for a command: {error}"),
            }
        }
    }

    fn clean_up_after_runners(&mut self) {
        self.children.reap(|child, status| {
            if let Some(socket) = self.runners.remove(&child)
                && status.exit_status() != Some(0)
            {
                self.bereft.push(socket);
            }
        });
        if self.bereft.is_empty() {
            return;
        }
        let mut strays = self.children.list();
        strays.retain(|child| !self.runners.contains_key(&child.id));
        if strays.is_empty() {
            self.bereft.clear();
        }
        self.children.kill(strays);
    }

    fn end_everything(mut self) {
        drop(self.lifeline_holder);
        let deadline = Instant::now() + RUNNER_GRACE;
        while !self.runners.is_empty() && Instant::now() < deadline {
            self.children.pause();
            self.children
                .reap(|child, _| drop(self.runners.remove(&child)));
        }
        self.children.kill_all();
    }
}

/// Gives the child's id in the parent, and `None` in the child.
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: the guardian has one thread, so the child's copy of its memory is consistent.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok(Pid::from_raw(id)),
    }
}
