//! Starts the guardian process, and asks it for runners.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream as BlockingStream;
use std::path::PathBuf;

use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::sync::Mutex;

use crate::{ARGUMENT, wire};

/// These hold the server's own passwords and tokens.
const PRIVATE_PREFIX: &[u8] = b"REPRISE_";

pub(crate) struct Launcher {
    program: PathBuf,
    lock: PathBuf,
    command_file_limit: u64,
    /// The guardian lives until this closes.
    control: Mutex<Option<UnixStream>>,
}

impl Launcher {
    pub fn new(program: PathBuf, lock: PathBuf, command_file_limit: u64) -> Self {
        Self {
            program,
            lock,
            command_file_limit,
            control: Mutex::default(),
        }
    }

    pub async fn new_runner(&self) -> io::Result<UnixStream> {
        let (ours, theirs) = socket_pair()?;
        let mut control = self.control.lock().await;
        let error = match &*control {
            Some(control) => send(control, theirs.as_fd()).await.err(),
            None => Some(io::ErrorKind::BrokenPipe.into()),
        };
        match error {
            None => {}
            Some(error) if is_closed(&error) => {
                let started = self.start().map_err(|error| self.explain(&error))?;
                send(control.insert(started), theirs.as_fd()).await?;
            }
            Some(error) => return Err(error),
        }
        Ok(ours)
    }

    fn start(&self) -> io::Result<UnixStream> {
        // Locked here and inherited, so that a guardian never exists without holding it. It is
        // shared, so that a new guardian need not wait for the runners of one that died.
        let lock = File::options()
            .create(true)
            .append(true)
            .read(true)
            .mode(0o600)
            .open(&self.lock)?;
        lock.lock_shared()?;
        let (ours, theirs) = socket_pair()?;
        let environment = std::env::vars_os()
            .filter(|(name, _)| !name.as_encoded_bytes().starts_with(PRIVATE_PREFIX));
        let mut guardian = tokio::process::Command::new(&self.program)
            .args([ARGUMENT, &self.command_file_limit.to_string()])
            .env_clear()
            .envs(environment)
            .stdin(theirs)
            .stdout(lock)
            .spawn()?;
        tokio::spawn(async move {
            if let Ok(status) = guardian.wait().await
                && !status.success()
            {
                tracing::warn!(%status, "the guardian process died");
            }
        });
        Ok(ours)
    }

    fn explain(&self, error: &io::Error) -> io::Error {
        io::Error::other(format!(
            "the guardian process ({}, with the lock {}) did not start: {error}",
            self.program.display(),
            self.lock.display()
        ))
    }
}

fn is_closed(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, NotConnected};
    matches!(error.kind(), BrokenPipe | ConnectionReset | NotConnected)
}

async fn send(control: &UnixStream, socket: BorrowedFd<'_>) -> io::Result<()> {
    control
        .async_io(Interest::WRITABLE, || wire::send_socket(control, socket))
        .await
}

fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = BlockingStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}
