//! `reprise workflow`: what is deployed, its versions, and taking it out of service.

use clap::{Args, Subcommand};
use model::{History, VersionDifference, VersionText, WorkflowView, utc};
use reqwest::Method;
use serde_json::json;

use super::{
    Exit,
    arguments::Remote,
    client::Client,
    deploy::report,
    print::{Output, note, table},
};
use crate::api::Items;

#[derive(Subcommand)]
pub enum WorkflowCommand {
    /// List the deployed workflows
    List {
        /// Only those with each of these words in their name, a task's name or their folder
        words: Vec<String>,
        /// Only those in this folder, or in one inside it
        #[arg(long, value_name = "NAME")]
        folder: Option<String>,
        #[command(flatten)]
        server: Remote,
    },
    /// Print a workflow's file, without its passwords
    Show {
        #[command(flatten)]
        workflow: Named,
        /// [default: the latest]
        #[arg(long, value_name = "N")]
        version: Option<u32>,
    },
    /// List a workflow's versions, with who deployed each and when
    Versions {
        #[command(flatten)]
        workflow: Named,
        /// List those older than this one
        #[arg(long, value_name = "N")]
        before: Option<u32>,
    },
    /// Show how two versions differ
    Diff {
        #[command(flatten)]
        workflow: Named,
        /// [default: the one before --to]
        #[arg(long, value_name = "N")]
        from: Option<u32>,
        /// [default: the latest]
        #[arg(long, value_name = "N")]
        to: Option<u32>,
    },
    /// Put a workflow in another folder. It makes no new version
    Move {
        #[command(flatten)]
        workflow: Named,
        /// Such as finance/nightly. / is the top
        folder: String,
    },
    /// Refuse every start of a workflow. Its instances go on
    Disable {
        #[command(flatten)]
        workflow: Named,
        /// Whoever tries to start it is told this
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Let a disabled workflow start again
    Enable(Named),
    /// Delete a workflow, and what it keeps at its sources and targets. Its history stays
    Delete {
        #[command(flatten)]
        workflow: Named,
        /// Say what would be destroyed, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Go ahead although other workflows run it or wait for it
        #[arg(long)]
        allow_missing: bool,
    },
}

#[derive(Args)]
pub struct Named {
    name: String,
    #[command(flatten)]
    server: Remote,
}

pub async fn run(command: WorkflowCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        WorkflowCommand::List {
            words,
            folder,
            server,
        } => {
            let client = server.connect()?;
            let request = client.request(Method::GET, &["workflows"]);
            let all: Items<WorkflowView> = client
                .call(request.query(&[("search", Some(words.join(" "))), ("folder", folder)]))
                .await?;
            out.print(&all, || list(&all.items))?;
        }
        WorkflowCommand::Show {
            workflow: Named { name, server },
            version,
        } => {
            let client = server.connect()?;
            let number = or_latest(&client, &name, version).await?.to_string();
            let request = client.request(Method::GET, &["workflows", &name, "versions", &number]);
            let version: VersionText = client.call(request).await?;
            out.print(&version, || version.source.trim_end().to_owned())?;
        }
        WorkflowCommand::Versions {
            workflow: Named { name, server },
            before,
        } => {
            let history = history(&server.connect()?, &name, before).await?;
            out.print(&history, || versions(&history))?;
            if let Some(deleted) = &history.deleted {
                note(&format!(
                    "{} deleted it at {}.",
                    deleted.by,
                    utc(deleted.at)
                ));
            }
            if let Some(next) = history.next {
                note(&format!("For older ones, add --before {next}"));
            }
        }
        WorkflowCommand::Diff {
            workflow: Named { name, server },
            from,
            to,
        } => {
            let client = server.connect()?;
            let to = or_latest(&client, &name, to).await?;
            let pair = [("from", from.unwrap_or(to.max(2) - 1)), ("to", to)];
            let request = client.request(Method::GET, &["workflows", &name, "difference"]);
            let difference: VersionDifference = client.call(request.query(&pair)).await?;
            out.print(&difference, || difference.to_string())?;
        }
        WorkflowCommand::Disable {
            workflow: Named { name, server },
            reason,
        } => {
            let client = server.connect()?;
            let request = client.request(Method::POST, &["workflows", &name, "disable"]);
            let view: WorkflowView = client
                .call(request.json(&json!({ "reason": reason })))
                .await?;
            out.print(&view, || format!("Disabled {name}. Its instances go on."))?;
        }
        WorkflowCommand::Move {
            workflow: Named { name, server },
            folder,
        } => {
            let client = server.connect()?;
            let request = client.request(Method::PUT, &["workflows", &name, "folder"]);
            let view: WorkflowView = client
                .call(request.json(&json!({ "folder": folder })))
                .await?;
            out.print(&view, || format!("Moved {name} to /{}.", view.folder))?;
        }
        WorkflowCommand::Enable(Named { name, server }) => {
            let client = server.connect()?;
            let request = client.request(Method::POST, &["workflows", &name, "enable"]);
            let view: WorkflowView = client.call(request).await?;
            out.print(&view, || format!("Enabled {name}."))?;
        }
        WorkflowCommand::Delete {
            workflow: Named { name, server },
            dry_run,
            allow_missing,
        } => {
            let client = server.connect()?;
            let options = [("dry_run", dry_run), ("allow_missing", allow_missing)];
            let request = client.request(Method::DELETE, &["workflows", &name]);
            return report(&[client.call(request.query(&options)).await?], dry_run, out);
        }
    }
    Ok(Exit::Done)
}

async fn history(client: &Client, name: &str, before: Option<u32>) -> model::Result<History> {
    let request = client.request(Method::GET, &["workflows", name, "versions"]);
    client.call(request.query(&[("before", before)])).await
}

async fn or_latest(client: &Client, name: &str, number: Option<u32>) -> model::Result<u32> {
    if let Some(number) = number {
        return Ok(number);
    }
    let history = history(client, name, None).await?;
    Ok(history.items.first().map_or(1, |it| it.version))
}

fn list(workflows: &[WorkflowView]) -> String {
    if workflows.is_empty() {
        return "No workflows match. Deploy some with `reprise deploy FILE|DIR`.".into();
    }
    let row = |it: &WorkflowView| {
        [
            it.name.clone(),
            it.version.to_string(),
            utc(it.deployed_at),
            it.deployed_by.clone(),
            it.latest
                .as_ref()
                .map_or(String::new(), |it| it.state.to_string()),
            it.folder.clone(),
            it.disabled
                .as_ref()
                .map_or(String::new(), |it| it.reason.clone()),
        ]
    };
    let headings = [
        "WORKFLOW", "VERSION", "DEPLOYED", "BY", "LATEST", "FOLDER", "DISABLED",
    ];
    table(headings, &[1], workflows.iter().map(row))
}

fn versions(history: &History) -> String {
    let rows = history.items.iter().map(|it| {
        [
            it.version.to_string(),
            utc(it.deployed_at),
            it.deployed_by.clone(),
            it.files.len().to_string(),
            it.dir.clone(),
        ]
    });
    table(
        ["VERSION", "DEPLOYED", "BY", "FILES", "RUNS IN"],
        &[0, 3],
        rows,
    )
}
