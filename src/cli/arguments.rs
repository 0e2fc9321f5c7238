//! What can be typed.

use std::{path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand};
use model::{Date, DefinitionChoice, InstanceId, RecoverRequest, StartRequest};
use url::Url;

use super::{
    bulk::{Choice, Criteria},
    connections::ConnectionCommand,
    values::{SecretCommand, VariableCommand},
};

/// Runs data workflows, and finishes them from the point of interruption after any failure.
#[derive(Parser)]
#[command(
    name = "reprise",
    version,
    after_help = "Exit status: 0 completed, 1 did not complete, 2 bad usage, a bad file or a refusal."
)]
pub struct Cli {
    /// Print the API's object on stdout, and nothing else there
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve sample workflows that run, fail and recover for real
    Demo(Serve),
    /// Run the server and the console
    Serve(Serve),
    /// Run one workflow file in the foreground, with no server
    Run(Run),
    /// Check workflow files, and report errors as file:line:column
    Check {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        data: Data,
    },
    /// Print the JSON Schema of workflow files, for editors
    Schema,
    /// Show the first rows, the types and the CREATE TABLE of a file's mappings, and write nothing
    Preview(super::preview::PreviewArguments),
    #[command(flatten)]
    Security(super::security::SecurityCommand),
    /// Write the store and its logs to one file, even while servers run. The key is not in it
    Backup(super::backup::Backup),
    /// Fill a store, in SQLite or PostgreSQL, from a backup: all or nothing
    Restore(super::backup::Restore),
    /// Send workflow files, and folders of them, to the server: all or nothing
    Deploy(super::deploy::DeployArguments),
    /// List, compare, disable and delete deployed workflows
    #[command(subcommand)]
    Workflow(super::workflows::WorkflowCommand),
    /// Start an instance of a deployed workflow
    Start {
        name: String,
        #[command(flatten)]
        start: Inputs,
        /// A repeat with this key gives the same instance, and starts nothing
        #[arg(long)]
        key: Option<String>,
        /// Show progress until the instance ends
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        server: Remote,
    },
    /// List instances, newest first
    Instances {
        #[command(flatten)]
        filter: Filter,
        #[command(flatten)]
        server: Remote,
    },
    /// Show an instance and its attempts
    Show {
        id: InstanceId,
        #[command(flatten)]
        server: Remote,
    },
    /// Print the logs of an instance's attempts
    Logs {
        id: InstanceId,
        /// Only this task's
        #[arg(long)]
        task: Option<String>,
        /// Keep printing until the instance ends
        #[arg(long, short)]
        follow: bool,
        #[command(flatten)]
        server: Remote,
    },
    /// Print the event log: domain, instance, task and user events
    Events(Box<super::events::EventsArguments>),
    /// Save everything about an instance as one zip
    Bundle(super::bundle::BundleArguments),
    /// Stop instances so that they can be recovered: commands finish, and mappings stop at a commit
    Cancel {
        #[command(flatten)]
        chosen: Choice,
        /// Cancel only this task, and end its command
        #[arg(long)]
        task: Option<String>,
        #[command(flatten)]
        server: Remote,
    },
    /// Kill instances now, for good. Rows that were committed stay
    Abort {
        #[command(flatten)]
        chosen: Choice,
        #[command(flatten)]
        server: Remote,
    },
    /// Finish stopped instances from where they stopped, or retry waiting ones now
    Recover(Recover),
    /// List the tasks that wait for an approval
    Approvals(super::approvals::List),
    /// Let an instance that waits for an approval go on
    Approve(super::approvals::Decide),
    /// Refuse an approval, which fails its task
    Reject(super::approvals::Decide),
    #[command(flatten)]
    Capture(super::captures::CaptureCommand),
    /// Go on without a task that has failed
    Skip(super::skip::SkipArguments),
    /// Group failed and interrupted instances by cause
    Causes {
        #[command(flatten)]
        criteria: Criteria,
        #[command(flatten)]
        server: Remote,
    },
    /// Deal with the rows that mappings put aside
    #[command(subcommand)]
    Rejects(super::rejects::RejectsCommand),
    /// Start workflows by the clock, and for ranges of past dates
    #[command(subcommand)]
    Schedule(super::schedules::ScheduleCommand),
    #[command(flatten)]
    Domain(super::domain::DomainCommand),
    /// Disable and enable the scheduler, the task runner and the mailer
    #[command(subcommand)]
    Service(super::services::ServiceCommand),
    /// Look after the domain's servers
    #[command(subcommand)]
    Node(super::nodes::NodeCommand),
    /// Give databases names, for workflows' `connection`
    #[command(subcommand)]
    Connection(ConnectionCommand),
    /// Keep secrets for commands' `env`
    #[command(subcommand)]
    Secret(SecretCommand),
    /// Keep values that templates read as `variables.NAME`
    #[command(subcommand)]
    Variable(VariableCommand),
    /// Print the script that lets a shell complete commands and options
    Completions { shell: clap_complete::Shell },
    /// Write a manual page for each command into a folder
    Man { folder: PathBuf },
}

#[derive(Args)]
pub struct Data {
    /// The folder for the store, the key and the logs [default: the user's data folder]
    #[arg(long, env = "REPRISE_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// sqlite:PATH or postgres://... [default: SQLite in the data folder]
    #[arg(
        long,
        env = "REPRISE_STORE",
        value_name = "URL",
        hide_env_values = true
    )]
    pub store: Option<String>,
}

#[derive(Args)]
pub struct Process {
    #[command(flatten)]
    pub data: Data,
    /// This process's name in attempts and alerts [default: the machine's name]
    #[arg(long, value_name = "NAME", value_parser = node_name)]
    pub node: Option<String>,
    /// How long running commands get after SIGTERM
    #[arg(long, default_value = "30s", value_name = "TIME", value_parser = duration)]
    pub grace: Duration,
    /// On PostgreSQL: how long this process may be silent before others take its work over
    #[arg(long, default_value = "8s", value_name = "TIME", value_parser = lease)]
    pub lease: Duration,
}

fn lease(text: &str) -> Result<Duration, String> {
    let lease = duration(text)?;
    let is_good = (Duration::from_secs(2)..=Duration::from_secs(600)).contains(&lease);
    is_good
        .then_some(lease)
        .ok_or_else(|| "A lease lasts from 2s to 10m.".into())
}

fn node_name(text: &str) -> Result<String, String> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "_.-".contains(it);
    let is_good = text.len() <= 253
        && text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && text.chars().all(is_plain);
    let rule = "A node's name has up to 253 letters, digits, _, - and dots, and starts with a letter or a digit.";
    is_good.then(|| text.to_owned()).ok_or_else(|| rule.into())
}

#[derive(Args)]
pub struct Serve {
    /// The host and port to listen on
    #[arg(long, default_value = "127.0.0.1:7420", value_name = "ADDRESS")]
    pub listen: String,
    /// The address that people reach the console at, for links in mail
    #[arg(long, value_name = "URL", value_parser = web_address)]
    pub public_url: Option<Url>,
    /// Serve everything under this path, such as /etl
    #[arg(long, value_name = "PATH")]
    pub base_path: Option<String>,
    /// Believe the X-Forwarded-For of a proxy at this address, as of one on loopback
    #[arg(long = "trusted-proxy", value_name = "IP")]
    pub trusted_proxies: Vec<std::net::IpAddr>,
    /// Serve HTTPS with this PEM certificate and its chain. A renewed one needs no restart
    #[arg(
        long,
        env = "REPRISE_TLS_CERTIFICATE",
        value_name = "FILE",
        requires = "tls_key"
    )]
    pub tls_certificate: Option<PathBuf>,
    /// The certificate's key, as PEM with no passphrase
    #[arg(
        long,
        env = "REPRISE_TLS_KEY",
        value_name = "FILE",
        requires = "tls_certificate"
    )]
    pub tls_key: Option<PathBuf>,
    /// Take the work of workflows and connections that require this label; may be repeated
    #[arg(long = "label", value_name = "LABEL", value_parser = model::check_label)]
    pub labels: Vec<String>,
    /// How many tasks this node runs at once; further ones go elsewhere, or wait [default: no limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub max_tasks: Option<u32>,
    #[command(flatten)]
    pub process: Process,
}

#[derive(Args)]
pub struct Run {
    pub file: PathBuf,
    #[command(flatten)]
    pub start: Inputs,
    /// Finish the unfinished instance with these parameters, or start one if there is none
    #[arg(long)]
    pub recover: bool,
    /// Abort the unfinished instance with these parameters, and start anew
    #[arg(long, conflicts_with_all = ["recover", "definition", "from", "out_of_order"])]
    pub fresh: bool,
    /// With --fresh: go ahead although a part-done load has left rows in a table
    #[arg(long, requires = "fresh")]
    pub keep_partial: bool,
    #[command(flatten)]
    pub how: RecoveryChoices,
    #[command(flatten)]
    pub process: Process,
}

#[derive(Args)]
pub struct Inputs {
    /// Set a parameter
    #[arg(long = "param", value_name = "K=V", value_parser = parameter)]
    params: Vec<(String, String)>,
    /// The business date, as 2027-01-31 [default: today in UTC]
    #[arg(long, value_name = "D", value_parser = date)]
    date: Option<Date>,
}

impl From<Inputs> for StartRequest {
    fn from(start: Inputs) -> Self {
        Self {
            params: start.params.into_iter().collect(),
            date: start.date,
            key: None,
        }
    }
}

#[derive(Args)]
pub struct Recover {
    #[command(flatten)]
    pub chosen: Choice,
    /// Show progress until the instances end
    #[arg(long, conflicts_with = "dry_run")]
    pub wait: bool,
    #[command(flatten)]
    pub how: RecoveryChoices,
    #[command(flatten)]
    pub server: Remote,
}

#[derive(Args)]
pub struct RecoveryChoices {
    /// Once the definition has changed: original or current
    #[arg(long)]
    definition: Option<DefinitionChoice>,
    /// Run this task and its followers again, even if they have finished
    #[arg(long, value_name = "TASK")]
    from: Option<String>,
    /// Go ahead although a later instance with the same parameters has started
    #[arg(long)]
    out_of_order: bool,
}

impl From<RecoveryChoices> for RecoverRequest {
    fn from(
        RecoveryChoices {
            definition,
            from,
            out_of_order,
        }: RecoveryChoices,
    ) -> Self {
        Self {
            definition,
            from,
            out_of_order,
        }
    }
}

#[derive(Args)]
pub struct Filter {
    #[command(flatten)]
    pub criteria: Criteria,
    /// How many to list
    #[arg(long, default_value_t = model::DEFAULT_PAGE_SIZE)]
    pub limit: u32,
    /// Go on from where a page ended
    #[arg(long)]
    pub cursor: Option<model::ListCursor>,
    /// started, duration, workflow or state. A minus before it puts the greatest first
    #[arg(long, default_value_t, allow_hyphen_values = true)]
    pub sort: model::InstanceSort,
    /// Print all that match as CSV, in order of start
    #[arg(long, conflicts_with_all = ["limit", "cursor", "sort"])]
    pub csv: bool,
}

#[derive(Args)]
pub struct Remote {
    /// The server's address
    #[arg(
        long,
        env = "REPRISE_SERVER",
        default_value = "http://127.0.0.1:7420", value_name = "URL", value_parser = web_address
    )]
    pub server: Url,
    /// Trust only the authorities in this PEM file for an https server
    #[arg(long, env = "REPRISE_SERVER_CA", value_name = "FILE")]
    pub server_ca: Option<PathBuf>,
    /// From `reprise token create`
    #[arg(long, env = "REPRISE_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
}

pub fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.query().is_none()
            && url.fragment().is_none()
    };
    text.parse()
        .ok()
        .filter(is_plain)
        .ok_or("write it like http://127.0.0.1:7420 or https://etl.example.com")
}

pub fn date(text: &str) -> Result<Date, &'static str> {
    text.parse().map_err(|_| "write a real date as YYYY-MM-DD")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    let seconds = text
        .parse::<u32>()
        .ok()
        .map(|seconds| Duration::from_secs(seconds.into()));
    seconds
        .or_else(with_unit)
        .ok_or("write it as 30s, 5m or 1h")
}
