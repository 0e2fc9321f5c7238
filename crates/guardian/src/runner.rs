//! A runner process: takes commands from the server, one at a time.

use std::io::{self, PipeReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use crate::children::Children;
use crate::lease::{self, Standing};
use crate::log::Log;
use crate::running::{Outcome, Running};
use crate::signals::{Readiness, wait_for};
use crate::wire::{self, Order, Report};
use crate::{Command, Ended, Mask, outputs};

/// A runner with nothing to do for this long gives its memory back.
const MAX_IDLE: Duration = Duration::from_secs(10);

pub(crate) struct Runner {
    /// To the server.
    pub socket: UnixStream,
    /// Closes when the guardian ends.
    pub lifeline: PipeReader,
    pub children: Children,
}

impl Runner {
    pub fn serve(&self) -> io::Result<()> {
        let sources = [self.socket.as_fd(), self.lifeline.as_fd()];
        // An order from a server that has died since is not carried out.
        while let [Readiness::Readable, Readiness::Quiet] = wait_for(sources, Some(MAX_IDLE))? {
            let report = match wire::read_order(&self.socket) {
                Ok(Order::Run(command, lease)) => self.run(&command, lease.as_deref()),
                // It crossed the last command's report.
                Ok(Order::Stop(_)) => continue,
                Err(_) => break,
            };
            if (&self.socket).write_all(&wire::encode(&report)?).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn run(&self, command: &Command, lease: Option<&Path>) -> Report {
        let mask = Mask::new(&command.secrets);
        let mut log = Log::new(&command.log, &mask);
        let _ = std::fs::remove_file(&command.output_file);
        let outcome = match lease.map(lease::standing) {
            Some(Standing::InDoubt | Standing::Lapsed) => Ok(Outcome::Lapsed),
            _ => Running::start(self, command).map(|running| running.finish(&mut log, lease)),
        };
        let (last_line, log_error) = log.close();
        let ended = match outcome {
            Ok(Outcome::Exited(status)) => Ended::Exited {
                status,
                outputs: outputs::read(&command.output_file),
                last_line,
            },
            Ok(Outcome::Signaled(signal)) => Ended::Signaled { signal },
            Ok(Outcome::Stopped) => Ended::Stopped,
            Ok(Outcome::Abandoned) => Ended::GuardianDied,
            Ok(Outcome::Lapsed) => Ended::LeaseLapsed,
            Err(error) => Ended::NotStarted(mask.apply(&explain(command, &error))),
        };
        let _ = std::fs::remove_file(&command.output_file);
        Report { ended, log_error }
    }
}

fn explain(command: &Command, error: &io::Error) -> String {
    let dir = command.dir.display();
    match error.kind() {
        _ if !command.dir.is_dir() => format!(
            "the working folder {dir} cannot be entered: {error}. \
             Create it, or deploy the workflow from another folder."
        ),
        io::ErrorKind::ArgumentListTooLong => "the command or a value in its environment is too \
            long for the system (128 KiB each on Linux). Put the long text in a file."
            .into(),
        io::ErrorKind::InvalidInput => {
            "the command or a value in its environment holds a zero byte. Remove it.".into()
        }
        _ => format!("/bin/sh did not start in {dir}: {error}"),
    }
}
