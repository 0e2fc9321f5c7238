//! The server's side: hands each command to a runner and waits for its report.

use std::io::{self, ErrorKind};
use std::path::{PathBuf, absolute};
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use crate::launch::Launcher;
use crate::lease::{self, Lease, Standing};
use crate::wire::{self, Order, Report};
use crate::{Command, Ended, Stop, descriptors, sweep};

/// More commands than this wait for their turn.
const MAX_RUNNING_COMMANDS: u64 = 4096;
const STARTS_PER_CORE: usize = 4;
/// After this long a command counts as started, and makes room for the next.
const START_TIME: Duration = Duration::from_millis(8);
const LEASE_CHECK: Duration = Duration::from_millis(50);
const MAX_IDLE_RUNNERS: usize = 128;
/// One try may go to a guardian that is just dying.
const MAX_NEW_RUNNERS_PER_COMMAND: u32 = 3;

/// Runs commands. When it is dropped, the guardian process exits.
pub struct Guardian {
    launcher: Launcher,
    lease: Option<PathBuf>,
    idle_runners: Mutex<Vec<UnixStream>>,
    turns: Semaphore,
    /// Starting more at once than the cores can take only makes each start slower.
    starts: Semaphore,
    start_slots: usize,
    waiting_to_start: AtomicUsize,
}

/// Why a runner gave no report.
enum Silence {
    /// It was gone before it read the command, so another may run it.
    NeverBegan,
    Died,
}

impl Guardian {
    /// The guardian process starts with the first command, and again if it has died.
    ///
    /// `program` calls [`crate::main`] when its first argument is [`crate::ARGUMENT`]. The file
    /// `lock` is locked for as long as anything watches over a command; its folder must exist.
    /// This raises the process's own limit on open files. Commands get the original one.
    pub fn new(program: PathBuf, lock: PathBuf) -> Self {
        let limits = descriptors::raise_limit();
        let start_slots =
            STARTS_PER_CORE * std::thread::available_parallelism().map_or(1, usize::from);
        // A running command takes one descriptor. Half are left for the rest of the server.
        let turns = MAX_RUNNING_COMMANDS.min(limits.raised / 2);
        Self {
            launcher: Launcher::new(program, lock, limits.original),
            lease: None,
            idle_runners: Mutex::default(),
            turns: Semaphore::new(turns as usize),
            starts: Semaphore::new(start_slots),
            start_slots,
            waiting_to_start: AtomicUsize::new(0),
        }
    }

    /// Commands then start and go on only while the lease is held.
    pub fn under(mut self, lease: Option<&Lease>) -> Self {
        self.lease = lease.map(|lease| lease.path.clone());
        self
    }

    /// Whether no other node can have taken this one's work over yet.
    pub fn is_lease_held(&self) -> bool {
        let standing = self.lease.as_deref().map(lease::standing);
        matches!(standing, None | Some(Standing::HeldFor(_)))
    }

    async fn until_lease_is_held(&self) {
        while !self.is_lease_held() {
            tokio::time::sleep(LEASE_CHECK).await;
        }
    }

    /// Runs the command at most once. When this returns, none of its processes is alive.
    /// Dropping the future kills them too, but does not wait for that.
    pub async fn run(&self, command: Command, mut stop: watch::Receiver<Stop>) -> Ended {
        let (_turn, start) = tokio::select! {
            biased;
            _ = stop_beyond(Stop::No, &mut stop) => return Ended::Stopped,
            permits = async {
                let permits = (self.turns.acquire().await, self.wait_to_start().await);
                self.until_lease_is_held().await;
                permits
            } => permits,
        };
        let mut work = pin!(self.hand_over(command, &mut stop));
        let ended = match tokio::time::timeout(START_TIME, &mut work).await {
            Ok(ended) => ended,
            Err(_) => {
                drop(start);
                work.await
            }
        };
        ended.unwrap_or_else(|error| Ended::NotStarted(error.to_string()))
    }

    /// So many commands are waiting to start that the cores have work for the next few milliseconds.
    pub fn has_backlog(&self) -> bool {
        self.waiting_to_start.load(Ordering::Relaxed) > self.start_slots
    }

    async fn wait_to_start(&self) -> SemaphorePermit<'_> {
        struct Waiting<'a>(&'a AtomicUsize);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Relaxed);
            }
        }
        self.waiting_to_start.fetch_add(1, Ordering::Relaxed);
        let _waiting = Waiting(&self.waiting_to_start);
        self.starts.acquire().await.expect("it is never closed")
    }

    async fn hand_over(
        &self,
        mut command: Command,
        stop: &mut watch::Receiver<Stop>,
    ) -> io::Result<Ended> {
        // The command has another working folder.
        command.output_file = absolute(&command.output_file)?;
        let (attempt_id, output_file) = (command.attempt_id.clone(), command.output_file.clone());
        let order = wire::encode(&Order::Run(command, self.lease.clone()))?;

        let mut new_runners = 0;
        while new_runners < MAX_NEW_RUNNERS_PER_COMMAND {
            let idle = self.idle_runners().pop();
            let mut runner = match idle {
                Some(runner) => runner,
                None => {
                    new_runners += 1;
                    self.launcher.new_runner().await?
                }
            };
            match converse(&mut runner, &order, stop).await {
                Ok(Report { ended, log_error }) => {
                    if let Some(error) = log_error {
                        tracing::warn!(attempt_id, error, "part of a command's log is lost");
                    }
                    self.keep(runner);
                    return Ok(ended);
                }
                Err(Silence::NeverBegan) => {}
                Err(Silence::Died) => {
                    if let Err(error) = sweep::kill_attempts(vec![attempt_id.clone()]).await {
                        tracing::error!(attempt_id, %error, "a command may still be running");
                    }
                    let _ = tokio::fs::remove_file(output_file).await;
                    return Ok(Ended::GuardianDied);
                }
            }
        }
        Err(io::Error::other(
            "the guardian process did not take the command. The server's log may say why.",
        ))
    }

    fn keep(&self, runner: UnixStream) {
        let mut idle = self.idle_runners();
        if idle.len() < MAX_IDLE_RUNNERS {
            idle.push(runner);
        }
    }

    fn idle_runners(&self) -> MutexGuard<'_, Vec<UnixStream>> {
        self.idle_runners
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sends the order, and then each stop, until the report comes.
async fn converse(
    runner: &mut UnixStream,
    order: &[u8],
    stop: &mut watch::Receiver<Stop>,
) -> Result<Report, Silence> {
    let (reader, mut writer) = runner.split();
    if writer.write_all(order).await.is_err() {
        return Err(Silence::NeverBegan);
    }
    let mut report = pin!(wire::read_report(reader));
    let mut sent = Stop::No;
    loop {
        tokio::select! {
            report = &mut report => return report.map_err(|error| match error.kind() {
                // A reset means that bytes were left unread, and the order is all that was sent.
                ErrorKind::ConnectionReset if sent == Stop::No => Silence::NeverBegan,
                _ => Silence::Died,
            }),
            wanted = stop_beyond(sent, stop) => sent = wanted,
        }
        if let Ok(order) = wire::encode(&Order::Stop(sent)) {
            // If the runner is gone, the read says so.
            let _ = writer.write_all(&order).await;
        }
    }
}

async fn stop_beyond(known: Stop, stop: &mut watch::Receiver<Stop>) -> Stop {
    if let Ok(wanted) = stop.wait_for(|&wanted| wanted > known).await {
        return *wanted;
    }
    std::future::pending().await
}
