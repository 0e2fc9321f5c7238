//! One command in its runner, from the start of the shell until its last process is gone.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitStatus, kill_process_group};

use crate::command::{ATTEMPT_VARIABLE, OUTPUT_VARIABLE};
use crate::lease::{self, Standing};
use crate::log::Log;
use crate::process::Process;
use crate::runner::Runner;
use crate::signals::{Readiness::Quiet, wait_for};
use crate::wire::{self, Order};
use crate::{Command, Stop};

const TERMINATE_GRACE: Duration = Duration::from_secs(5);
/// A wait does not count the time that the machine is suspended, so none may be long.
const LONGEST_LEASE_WAIT: Duration = Duration::from_secs(1);
const PAUSED_LEASE_WAIT: Duration = Duration::from_millis(50);

pub(crate) enum Outcome {
    Exited(i32),
    Signaled(i32),
    Stopped,
    /// The server or the guardian is gone.
    Abandoned,
    Lapsed,
}

pub(crate) struct Running<'a> {
    runner: &'a Runner,
    /// The shell's id, which is its process group's too.
    shell: Pid,
    /// Set when the shell is reaped. From then on its id may be a stranger's.
    status: Option<WaitStatus>,
    /// Both stdout and stderr, so that their order is kept.
    printed: PipeReader,
    /// Held so that the pipe never ends, which would wake us a second time for each command.
    _printing: PipeWriter,
    /// The processes that are stopped while the lease is in doubt.
    paused: Vec<Process>,
}

impl<'a> Running<'a> {
    pub fn start(runner: &'a Runner, command: &Command) -> io::Result<Self> {
        let (printed, printing) = io::pipe()?;
        // Keep to options that posix_spawn has: with any other, the standard library forks.
        let shell = std::process::Command::new("/bin/sh")
            .args(["-c", &command.script])
            .current_dir(&command.dir)
            .envs(command.env.iter().map(|(name, value)| (name, value)))
            .env(ATTEMPT_VARIABLE, &command.attempt_id)
            .env(OUTPUT_VARIABLE, &command.output_file)
            .process_group(0)
            .stdout(printing.try_clone()?)
            .stderr(printing.try_clone()?)
            .spawn()?;
        Ok(Self {
            runner,
            shell: Pid::from_child(&shell),
            status: None,
            printed,
            _printing: printing,
            paused: Vec::new(),
        })
    }

    /// Returns when the command and all its descendants are gone, and what they printed is logged.
    pub fn finish(mut self, log: &mut Log, lease: Option<&Path>) -> Outcome {
        let outcome = self.watch(log, lease).unwrap_or(Outcome::Abandoned);
        // Without adoption, the group is the only hold on what the shell left behind.
        if self.status.is_none() || cfg!(not(target_os = "linux")) {
            let _ = kill_process_group(self.shell, Signal::KILL);
        }
        self.runner.children.kill_all();
        let _ = self.copy_printed(log);
        outcome
    }

    fn watch(&mut self, log: &mut Log, lease: Option<&Path>) -> io::Result<Outcome> {
        let runner = self.runner;
        let mut kill_at: Option<Instant> = None;
        loop {
            let lease_wait = match lease.map(lease::standing) {
                None => None,
                Some(Standing::Lapsed) => return Ok(Outcome::Lapsed),
                Some(Standing::InDoubt) => {
                    self.pause();
                    Some(PAUSED_LEASE_WAIT)
                }
                Some(Standing::HeldFor(left)) => {
                    self.resume();
                    Some(left.min(LONGEST_LEASE_WAIT))
                }
            };
            let sources = [
                self.printed.as_fd(),
                runner.children.bell.as_fd(),
                runner.socket.as_fd(),
                runner.lifeline.as_fd(),
            ];
            let patience = kill_at.map(|time| time.saturating_duration_since(Instant::now()));
            let patience = patience.into_iter().chain(lease_wait).min();
            let [printed, bell, socket, lifeline] = wait_for(sources, patience)?;
            if printed != Quiet {
                self.copy_printed(log)?;
            }
            if bell != Quiet {
                let any_left = self.reap();
                match (self.status, kill_at) {
                    (Some(status), None) => return Ok(outcome_of(status)),
                    // The grace period is for the whole tree, not just for the shell.
                    (_, Some(_)) if !any_left => return Ok(Outcome::Stopped),
                    _ => {}
                }
            }
            if lifeline != Quiet {
                return Ok(Outcome::Abandoned);
            }
            if socket != Quiet {
                let Order::Stop(Stop::Terminate) = wire::read_order(&runner.socket)? else {
                    return Ok(Outcome::Stopped);
                };
                self.terminate();
                kill_at = Some(Instant::now() + TERMINATE_GRACE);
            }
            if kill_at.is_some_and(|time| time <= Instant::now()) {
                return Ok(Outcome::Stopped);
            }
        }
    }

    /// Looks again until it finds no more, since a process may fork before its signal comes.
    fn pause(&mut self) {
        let mut is_done = !self.paused.is_empty();
        while !is_done {
            let mut fresh = Process::with_descendants(self.runner.children.list());
            fresh.retain(|process| self.paused.iter().all(|it| it.id != process.id));
            let stopped = fresh.iter().filter(|it| it.signal(Signal::STOP).is_ok());
            is_done = stopped.count() == 0;
            self.paused.append(&mut fresh);
        }
    }

    fn resume(&mut self) {
        for process in self.paused.drain(..).rev() {
            let _ = process.signal(Signal::CONT);
        }
    }

    fn reap(&mut self) -> bool {
        self.runner.children.reap(|child, status| {
            if child == self.shell {
                self.status.get_or_insert(status);
            }
        })
    }

    /// Each process gets SIGTERM once, because many take a second one as an order to skip clean-up.
    fn terminate(&self) {
        let family = Process::with_descendants(self.runner.children.list());
        let _ = kill_process_group(self.shell, Signal::TERM);
        for process in family {
            if process.group != Some(self.shell) {
                let _ = process.signal(Signal::TERM);
            }
        }
    }

    /// Copies only what is in the pipe now, so that a chatty command cannot put off a stop.
    fn copy_printed(&mut self, log: &mut Log) -> io::Result<()> {
        let mut bytes = vec![0; rustix::io::ioctl_fionread(&self.printed)? as usize];
        self.printed.read_exact(&mut bytes)?;
        log.write(&bytes);
        Ok(())
    }
}

fn outcome_of(status: WaitStatus) -> Outcome {
    match status.exit_status() {
        Some(status) => Outcome::Exited(status),
        None => Outcome::Signaled(status.terminating_signal().unwrap_or_default()),
    }
}
