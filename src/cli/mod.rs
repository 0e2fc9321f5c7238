//! The command line.

mod approvals;
mod arguments;
mod backup;
mod bulk;
mod bundle;
mod by_name;
mod captures;
mod client;
mod connection_recovery;
mod connections;
mod demo;
mod deploy;
mod domain;
mod events;
mod folders;
mod holds;
mod local;
mod logging;
mod logs;
mod manuals;
mod nodes;
mod preview;
mod print;
mod progress;
mod receipt;
mod recover;
mod rejects;
mod rejoin;
mod remote;
mod run;
mod schedules;
mod security;
mod serve;
mod services;
mod signals;
mod skip;
mod stdin;
mod transfer;
mod values;
mod workflow_file;
mod workflows;

use std::{io, process::ExitCode};

use clap::Parser;
use model::{InstanceState, InstanceView};

use self::arguments::{Cli, Command};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    DidNotComplete = 1,
    Refused = 2,
}

impl Exit {
    fn of(instance: &InstanceView) -> Self {
        match instance.state {
            InstanceState::Completed => Self::Done,
            _ => Self::DidNotComplete,
        }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    #[expect(
        deprecated,
        reason = "the other provider adds minutes of C to every build"
    )]
    rustls::crypto::ring::default_provider()
        .install_default()
        .expect("no provider was installed before");
    let outcome = tokio::runtime::Runtime::new()
        .map_err(Into::into)
        .and_then(|runtime| {
            let outcome = runtime.block_on(dispatch(cli));
            // All that matters is saved. A thread that waits for a lock must not hold up the exit.
            runtime.shutdown_background();
            outcome
        });
    let exit = outcome.unwrap_or_else(|error| {
        // As in `reprise logs ID | head`.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return Exit::Done;
        }
        print::note(&format!("{error:#}"));
        Exit::Refused
    });
    ExitCode::from(exit as u8)
}

async fn dispatch(Cli { json, command }: Cli) -> anyhow::Result<Exit> {
    let out = print::Output { json };
    match command {
        Command::Demo(arguments) => demo::demo(arguments).await,
        Command::Serve(arguments) => serve::serve(arguments).await,
        Command::Run(arguments) => run::run(arguments, out).await,
        Command::Check { files, .. } => workflow_file::check(&files, out),
        Command::Security(command) => security::run(command, out).await,
        Command::Backup(arguments) => backup::back_up(arguments, out).await,
        Command::Restore(arguments) => backup::restore(arguments, out).await,
        Command::Deploy(arguments) => deploy::deploy(arguments, out).await,
        Command::Workflow(command) => workflows::run(command, out).await,
        Command::Start {
            name,
            start,
            key,
            wait,
            server,
        } => {
            let request = model::StartRequest {
                key,
                ..start.into()
            };
            remote::start(&server.connect()?, &name, request, wait, out).await
        }
        Command::Instances { filter, server } => {
            remote::instances(&server.connect()?, &filter, out).await
        }
        Command::Show { id, server } => remote::show(&server.connect()?, id, out).await,
        Command::Logs {
            id,
            task,
            follow,
            server,
        } => logs::logs(&server.connect()?, id, task.as_deref(), follow, out).await,
        Command::Events(arguments) => events::events(*arguments, out).await,
        Command::Bundle(arguments) => bundle::bundle(arguments, out).await,
        Command::Cancel {
            chosen,
            task,
            server,
        } => bulk::cancel(&server.connect()?, chosen, task, out).await,
        Command::Abort { chosen, server } => bulk::abort(&server.connect()?, chosen, out).await,
        Command::Recover(arguments) => recover::recover(arguments, out).await,
        Command::Skip(arguments) => skip::skip(arguments, out).await,
        Command::Causes { criteria, server } => {
            bulk::causes(&server.connect()?, criteria, out).await
        }
        Command::Approvals(arguments) => approvals::list(arguments, out).await,
        Command::Approve(arguments) => {
            approvals::decide(model::Verdict::Approved, arguments, out).await
        }
        Command::Reject(arguments) => {
            approvals::decide(model::Verdict::Rejected, arguments, out).await
        }
        Command::Schema => Ok(print::say(definition::SCHEMA.trim_end()).map(|()| Exit::Done)?),
        Command::Completions { shell } => manuals::completions(shell),
        Command::Man { folder } => manuals::man_pages(&folder),
        Command::Preview(arguments) => preview::preview(arguments, out).await,
        Command::Capture(command) => captures::run(command, out).await,
        Command::Rejects(command) => rejects::run(command, out).await,
        Command::Schedule(command) => schedules::run(command, out).await,
        Command::Domain(command) => domain::run(command, out).await,
        Command::Service(command) => services::run(command, out).await,
        Command::Node(command) => nodes::run(command, out).await,
        Command::Connection(command) => connections::run(command, out).await,
        Command::Secret(command) => values::secret(command, out).await,
        Command::Variable(command) => values::variable(command, out).await,
    }
}
