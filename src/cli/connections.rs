//! `reprise connection`.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::{Args, Subcommand};
use model::{
    ConnectionEdit, ConnectionKey, ConnectionOrigin, ConnectionTest, ConnectionView, ErrorKind,
    PASSWORD_DROPPED, SavedConnection, Secret, TlsMode,
};
use reqwest::Method;

use super::{
    Exit,
    arguments::Remote,
    by_name::{Deletion, delete, list},
    client::Client,
    print::{Output, note, table},
    stdin::{read_stdin, read_value},
};

#[derive(Subcommand)]
pub enum ConnectionCommand {
    /// Create or change a connection, with its url on stdin. What is left out stays as it is
    Set {
        name: String,
        #[command(flatten)]
        options: Options,
        #[command(flatten)]
        server: Remote,
    },
    /// List the connections, with the workflows that use them
    List(Remote),
    /// Show a connection, less its password
    Show {
        name: String,
        #[command(flatten)]
        server: Remote,
    },
    /// Have the server connect, and say what answered
    Test {
        name: String,
        #[command(flatten)]
        server: Remote,
    },
    /// Show or change the recovery settings that a connection has in place of the domain's
    Recovery(super::connection_recovery::RecoveryArguments),
    /// Keep work off a connection for maintenance: it waits at its next commit, and spends no attempts
    Hold(super::holds::HoldArguments),
    /// End a hold, and let the work that waited go on
    Release {
        name: String,
        #[command(flatten)]
        server: Remote,
    },
    /// Delete a connection, with its password
    Delete(Deletion),
}

#[derive(Args)]
pub struct Options {
    /// Read the password from this file, and not from the url. An empty file removes it
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// disable, prefer, require, verify_ca or verify_full; url leaves it to the url
    #[arg(long, value_name = "MODE", value_parser = tls_choice)]
    tls_mode: Option<TlsChoice>,
    /// The PEM certificates that the server's must be signed by
    #[arg(long, value_name = "FILE")]
    ca_certificate: Option<PathBuf>,
    /// The PEM certificate to log in with
    #[arg(long, value_name = "FILE")]
    client_certificate: Option<PathBuf>,
    /// The client certificate's PEM key
    #[arg(long, value_name = "FILE")]
    client_key: Option<PathBuf>,
    /// How many tasks may use it at once; further ones wait [default: 8]
    #[arg(long, value_name = "N")]
    max_tasks: Option<u32>,
    /// Run its tasks only on nodes with this label; "" lets any node run them
    #[arg(long, value_name = "LABEL")]
    label: Option<String>,
}

#[derive(Clone, Copy)]
struct TlsChoice(Option<TlsMode>);

fn tls_choice(text: &str) -> Result<TlsChoice, String> {
    match text.replace('-', "_").parse() {
        Ok(mode) => Ok(TlsChoice(Some(mode))),
        Err(_) if text == "url" => Ok(TlsChoice(None)),
        Err(error) => Err(format!("{error}, url")),
    }
}

impl Options {
    fn read(self) -> anyhow::Result<ConnectionEdit> {
        let file = |path: Option<PathBuf>| path.as_deref().map(read_file).transpose();
        let mut edit = ConnectionEdit {
            url: None,
            password: file(self.password_file)?.map(Secret::new),
            tls_mode: self.tls_mode.map(|TlsChoice(mode)| mode),
            ca_certificate: file(self.ca_certificate)?,
            client_certificate: file(self.client_certificate)?,
            client_key: file(self.client_key)?.map(Secret::new),
            max_tasks: self.max_tasks,
            label: self.label,
        };
        let url = read_stdin("the url")?;
        edit.url = (!url.trim().is_empty()).then(|| Secret::new(url));
        anyhow::ensure!(
            edit != ConnectionEdit::default(),
            "Give the url on stdin, as in: echo sqlite:warehouse.db | reprise connection set NAME"
        );
        Ok(edit)
    }
}

fn read_file(path: &Path) -> anyhow::Result<String> {
    let text = File::open(path).and_then(read_value);
    text.with_context(|| format!("{} cannot be read", path.display()))
}

pub async fn run(command: ConnectionCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        ConnectionCommand::Set {
            name,
            options,
            server,
        } => {
            let client = server.connect()?;
            let request = client.request(Method::PUT, &["connections", &name]);
            let saved: SavedConnection = client.call(request.json(&options.read()?)).await?;
            out.print(&saved, || details(&saved.connection))?;
            if saved.password_dropped {
                note(PASSWORD_DROPPED);
            }
            Ok(Exit::Done)
        }
        ConnectionCommand::List(server) => list(server, "connection", overview, out).await,
        ConnectionCommand::Show { name, server } => {
            let client = server.connect()?;
            let request = client.request(Method::GET, &["connections", &name]);
            let connection = client.call(request).await?;
            out.print(&connection, || details(&connection))?;
            Ok(Exit::Done)
        }
        ConnectionCommand::Test { name, server } => test(&server.connect()?, &name, out).await,
        ConnectionCommand::Recovery(it) => super::connection_recovery::run(it, out).await,
        ConnectionCommand::Hold(arguments) => super::holds::hold(arguments, out).await,
        ConnectionCommand::Release { name, server } => {
            super::holds::release(&server.connect()?, &name, out).await
        }
        ConnectionCommand::Delete(it) => delete(it.server, "connection", &it.name, it.force).await,
    }
}

async fn test(client: &Client, name: &str, out: Output) -> anyhow::Result<Exit> {
    let request = client.request(Method::POST, &["connections", name, "test"]);
    let test: ConnectionTest = match client.call(request).await {
        Err(error) if error.kind == ErrorKind::Upstream => {
            note(&error.message);
            return Ok(Exit::DidNotComplete);
        }
        answer => answer?,
    };
    out.print(&test, || test.message.clone())?;
    Ok(Exit::Done)
}

fn overview(connections: &[ConnectionView]) -> String {
    let row = |it: &ConnectionView| {
        [
            it.name.clone(),
            it.url.clone(),
            it.origin.to_string(),
            it.running.to_string(),
            it.waiting.to_string(),
            it.max_tasks.to_string(),
            it.used_by.join(", "),
        ]
    };
    let header = [
        "NAME", "URL", "FROM", "RUNNING", "WAITING", "MAX", "USED BY",
    ];
    let holds = connections.iter().flat_map(|it| &it.hold);
    let holds: String = holds.map(|it| format!("\n\n{}", it.sentence())).collect();
    table(header, &[3, 4, 5], connections.iter().map(row)) + &holds
}

fn details(it: &ConnectionView) -> String {
    let mut facts = vec![("Connection", it.name.clone())];
    if it.origin == ConnectionOrigin::Environment {
        facts.push(("From", ConnectionKey::of(&it.name).variable()));
    }
    facts.push(("URL", it.url.clone()));
    facts.extend(
        it.log_in_facts()
            .map(|(label, text)| (label, text.to_owned())),
    );
    let tasks = format!("{} running, {} waiting", it.running, it.waiting);
    facts.extend([("Max tasks", it.max_tasks.to_string()), ("Tasks", tasks)]);
    facts.extend((!it.label.is_empty()).then(|| ("Node label", it.label.clone())));
    facts.extend((!it.used_by.is_empty()).then(|| ("Used by", it.used_by.join(", "))));
    facts.extend(it.hold.iter().map(|hold| ("Hold", hold.sentence())));
    let lines = facts
        .iter()
        .map(|(label, text)| format!("{label:<20}{text}"));
    lines.collect::<Vec<_>>().join("\n")
}
