//! `reprise domain`, `impact`, `export` and `import`.

use std::path::PathBuf;

use clap::Subcommand;
use model::{
    DomainView, Impact, ImportOptions, OnConflict, PartKind, Resource, Severity, size, utc,
};
use reqwest::Method;

use super::{
    Exit,
    arguments::Remote,
    print::{Output, table},
    transfer,
};

#[derive(Subcommand)]
pub enum DomainCommand {
    /// Show the domain's health and properties. Exits with 1 if a finding is an error
    Domain(Remote),
    /// Say what stops if a workflow, a connection or a node goes down
    Impact {
        /// workflow, connection or node
        kind: PartKind,
        name: String,
        #[command(flatten)]
        server: Remote,
    },
    /// Write the workflows, connections, schedules, variables and settings to one file, with no secrets
    Export {
        /// [default: stdout]
        file: Option<PathBuf>,
        /// Only the workflows in this folder, and their schedules
        #[arg(long)]
        folder: Option<String>,
        #[command(flatten)]
        server: Remote,
    },
    /// Take in a file that `export` wrote: all or nothing
    Import {
        /// - reads stdin
        file: PathBuf,
        /// Where the domain has another thing of the same name: fail, skip or replace
        #[arg(long, default_value = "fail", value_name = "CHOICE")]
        on_conflict: OnConflict,
        /// Say what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Let the schedules run at once. Otherwise they come in paused
        #[arg(long)]
        run_schedules: bool,
        /// Where the workflows' common directory is on this server [default: the same path]
        #[arg(long)]
        dir: Option<String>,
        #[command(flatten)]
        server: Remote,
    },
}

pub async fn run(command: DomainCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        DomainCommand::Domain(server) => {
            let client = server.connect()?;
            let domain: DomainView = client
                .call(client.request(Method::GET, &["domain"]))
                .await?;
            out.print(&domain, || domain_text(&domain))?;
            Ok(match domain.severity() {
                Severity::Error => Exit::DidNotComplete,
                _ => Exit::Done,
            })
        }
        DomainCommand::Impact { kind, name, server } => {
            let client = server.connect()?;
            let request = client.request(Method::GET, &["dependencies", kind.as_str(), &name]);
            let impact: Impact = client.call(request).await?;
            out.print(&impact, || impact_text(&impact))?;
            Ok(Exit::Done)
        }
        DomainCommand::Export {
            file,
            folder,
            server,
        } => transfer::export(&server.connect()?, file, folder).await,
        DomainCommand::Import {
            file,
            on_conflict,
            dry_run,
            run_schedules,
            dir,
            server,
        } => {
            let options = ImportOptions {
                on_conflict,
                dry_run,
                run_schedules,
                dir,
            };
            transfer::import(&server.connect()?, &file, options, out).await
        }
    }
}

fn domain_text(domain: &DomainView) -> String {
    let mut lines = vec![domain.verdict(), String::new()];
    for check in &domain.health {
        let state = match check.severity {
            Severity::Info => "ok",
            trouble => trouble.as_str(),
        };
        lines.push(format!("{state:<9}{}", check.finding));
        lines.extend(check.advice.iter().map(|it| format!("{:<9}{it}", "")));
    }
    let store = &domain.store;
    let parts = [store.kind.label().to_owned()].into_iter();
    let parts = parts
        .chain(store.bytes.map(size))
        .chain(store.place.clone());
    let mut facts = vec![
        ("address", domain.address.clone()),
        ("version", domain.version.clone()),
        ("store", Vec::from_iter(parts).join(", ")),
        ("node", domain.node.clone()),
    ];
    if let Some(usage) = domain.usage.last() {
        facts.extend(
            Resource::ALL
                .iter()
                .map(|it| (it.as_str(), usage.in_words(*it))),
        );
    }
    lines.push(String::new());
    lines.extend(
        facts
            .iter()
            .map(|(name, value)| format!("{name:<11}{value}")),
    );
    lines.join("\n")
}

fn impact_text(impact: &Impact) -> String {
    let mut parts = vec![impact.sentence()];
    let rows = impact.stops.iter().map(|it| {
        [
            it.because.workflow.clone(),
            it.live_instances.to_string(),
            it.next_at.map(utc).unwrap_or_default(),
            it.because.sentence(),
        ]
    });
    if !impact.stops.is_empty() {
        parts.push(table(["WORKFLOW", "LIVE", "NEXT", "WHY"], &[1], rows));
    }
    if !impact.may_stop.is_empty() {
        let names = impact.may_stop.join(", ");
        parts.push(format!(
            "These may stop, as they choose a connection only as they run: {names}."
        ));
    }
    for link in &impact.weakens {
        let (workflow, why) = (&link.workflow, link.sentence());
        parts.push(format!("{workflow} completes, but a task fails. {why}"));
    }
    parts.join("\n\n")
}
