//! The commands for captures of changed data.

mod access;
mod text;

use std::time::Duration;

use anyhow::{bail, ensure};
use clap::{Args, Subcommand};
use model::{CaptureView, Lack, counted};
use serde::Serialize;

use self::access::{Access, Whereabouts};
pub use self::text::lacks;
use super::{
    Exit,
    print::{Output, note},
};
use crate::api::Items;

const VERIFY_POLL: Duration = Duration::from_millis(250);

#[derive(Subcommand)]
pub enum CaptureCommand {
    /// List the captures of changed data, with their lag and the log that they hold back
    Captures {
        /// Only this workflow's, with their tables
        name: Option<String>,
        /// Ask each source what its capture lacks, and create nothing
        #[arg(long)]
        check: bool,
        #[command(flatten)]
        at: Whereabouts,
    },
    /// Compare a capture's source and target. Exits 1 if they differ
    Verify(Chosen),
    /// Copy some of a capture's tables again, and leave the others as they are
    Recopy {
        #[command(flatten)]
        chosen: Chosen,
        #[arg(required = true, value_name = "TABLE")]
        tables: Vec<String>,
    },
    /// Discard what a workflow keeps between instances: its captures' slots and places, its queues' keys
    Reset {
        name: String,
        /// Only the capture with this id, which `reprise captures NAME` shows
        #[arg(long, value_name = "ID")]
        capture: Option<String>,
        /// Forget a capture even if its source or target cannot be reached
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        at: Whereabouts,
    },
}

#[derive(Args)]
pub struct Chosen {
    /// The workflow
    name: String,
    /// Only this task's capture
    #[arg(long)]
    task: Option<String>,
    #[command(flatten)]
    at: Whereabouts,
}

impl Chosen {
    async fn find(self) -> anyhow::Result<(Access, Vec<CaptureView>)> {
        let Self { name, task, at } = self;
        let access = at.open().await?;
        let mut captures = access.captures(Some(&name)).await?;
        captures.retain(|it| !it.superseded && task.as_ref().is_none_or(|task| *task == it.task));
        let task = task.map(|task| format!(" {task}")).unwrap_or_default();
        ensure!(
            !captures.is_empty(),
            "{name} has no capture{task} that has started. See `reprise captures`."
        );
        Ok((access, captures))
    }
}

pub async fn run(command: CaptureCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        CaptureCommand::Captures { name, check, at } => {
            let access = at.open().await?;
            access.measure().await?;
            let items = access.captures(name.as_deref()).await?;
            if check {
                return check_sources(&access, items, out).await;
            }
            let all = Items { items };
            out.print(&all, || match name {
                Some(_) if !all.items.is_empty() => paragraphs(&all.items, text::details),
                _ => text::overview(&all.items),
            })?;
            Ok(Exit::Done)
        }
        CaptureCommand::Verify(chosen) => verify(chosen, out).await,
        CaptureCommand::Recopy { chosen, tables } => recopy(chosen, tables, out).await,
        CaptureCommand::Reset {
            name,
            capture,
            force,
            at,
        } => reset(&at.open().await?, &name, capture, force, out).await,
    }
}

fn paragraphs<T>(items: &[T], text: impl Fn(&T) -> String) -> String {
    Vec::from_iter(items.iter().map(text)).join("\n\n")
}

#[derive(Serialize)]
struct Checked {
    id: String,
    workflow: String,
    task: String,
    lacks: Vec<Lack>,
}

async fn check_sources(
    access: &Access,
    captures: Vec<CaptureView>,
    out: Output,
) -> anyhow::Result<Exit> {
    let mut items = Vec::new();
    for CaptureView {
        id, workflow, task, ..
    } in captures.into_iter().filter(|it| !it.superseded)
    {
        let lacks = access.check(&id).await?;
        items.push(Checked {
            id,
            workflow,
            task,
            lacks,
        });
    }
    ensure!(
        !items.is_empty(),
        "No capture has started. Check a workflow file's source with `reprise preview FILE`."
    );
    let all = Items { items };
    out.print(&all, || {
        paragraphs(&all.items, |it| {
            format!("{} {}:\n{}", it.workflow, it.task, lacks(&it.lacks))
        })
    })?;
    let is_blocked = all
        .items
        .iter()
        .flat_map(|it| &it.lacks)
        .any(|it| it.is_blocking);
    Ok(if is_blocked {
        Exit::DidNotComplete
    } else {
        Exit::Done
    })
}

async fn verify(chosen: Chosen, out: Output) -> anyhow::Result<Exit> {
    let (access, captures) = chosen.find().await?;
    let (mut items, mut exit) = (Vec::new(), Exit::Done);
    for capture in captures {
        let mut capture = access.verify(&capture.id).await?;
        let is_equal = loop {
            match &capture.verification {
                None => bail!("The server restarted during the comparison. Verify again."),
                Some(done) if done.ended_at.is_some() => break done.is_equal(),
                Some(_) => tokio::time::sleep(VERIFY_POLL).await,
            }
            capture = access.capture(&capture.id).await?;
        };
        if !is_equal {
            exit = Exit::DidNotComplete;
        }
        items.push(capture);
    }
    let all = Items { items };
    out.print(&all, || paragraphs(&all.items, text::verification))?;
    Ok(exit)
}

async fn recopy(chosen: Chosen, tables: Vec<String>, out: Output) -> anyhow::Result<Exit> {
    let (access, captures) = chosen.find().await?;
    let [capture] = &captures[..] else {
        bail!(
            "{} has several captures. Choose one with --task.",
            captures[0].workflow
        );
    };
    let names = tables.join(", ");
    let capture = access.copy_again(&capture.id, tables).await?;
    out.print(&capture, || match capture.is_live {
        true => format!("The capture copies {names} again."),
        false => format!("The capture copies {names} again when it is next recovered or started."),
    })?;
    Ok(Exit::Done)
}

async fn reset(
    access: &Access,
    name: &str,
    only: Option<String>,
    force: bool,
    out: Output,
) -> anyhow::Result<Exit> {
    if only.is_none() {
        access.cancel_abandoned(name).await?;
    }
    let mut reset = model::Reset::default();
    if force || only.is_some() {
        let mut captures = access.captures(Some(name)).await?;
        if let Some(id) = &only {
            captures.retain(|it| it.id == *id);
            ensure!(
                !captures.is_empty(),
                "{name} has no capture {id}. See `reprise captures {name}`."
            );
        }
        for capture in captures {
            if let Some(problem) = access.reset_capture(&capture.id, force).await?.problem {
                note(&format!(
                    "{problem} Remove its slot and publication by hand, if {} comes back.",
                    capture.source
                ));
            }
            reset.captures += 1;
        }
    }
    if only.is_none() {
        let rest = access.reset(name).await?;
        let captures = reset.captures + rest.captures;
        reset = model::Reset { captures, ..rest };
    }
    let of_captures = (reset.captures > 0).then(|| {
        format!(
            "Reset {}. The next start copies every table again.",
            counted(reset.captures, "capture")
        )
    });
    let of_queues = (reset.queues > 0).then(|| {
        format!(
            "Discarded the message keys of {}, and {}.",
            counted(reset.queues, "queue"),
            counted(reset.recovery_files, "recovery file")
        )
    });
    let news = of_captures
        .into_iter()
        .chain(of_queues)
        .reduce(|a, b| format!("{a} {b}"));
    out.print(&reset, || {
        news.unwrap_or_else(|| {
            format!("{name} has no capture and has read no queue, so there is nothing to discard.")
        })
    })?;
    Ok(Exit::Done)
}
