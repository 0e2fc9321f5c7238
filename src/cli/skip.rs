//! `reprise skip`.

use clap::Args;
use model::{DefinitionChoice, InstanceId, SkipPlan};
use serde_json::json;

use super::{
    Exit,
    arguments::Remote,
    print::{Output, note, outcome},
    remote::wait_for,
};

#[derive(Args)]
pub struct SkipArguments {
    id: InstanceId,
    task: String,
    /// Why. It is kept with the instance, with your name and the time
    #[arg(long, required_unless_present = "dry_run")]
    note: Option<String>,
    /// Once the definition has changed: original or current
    #[arg(long)]
    definition: Option<DefinitionChoice>,
    /// Go ahead although a later instance with the same parameters has started
    #[arg(long)]
    out_of_order: bool,
    /// Say what would stay of the task's work, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Show progress until the instance ends
    #[arg(long, conflicts_with = "dry_run")]
    wait: bool,
    #[command(flatten)]
    server: Remote,
}

pub async fn skip(arguments: SkipArguments, out: Output) -> anyhow::Result<Exit> {
    let (id, task) = (&arguments.id, &arguments.task);
    let client = arguments.server.connect()?;
    let request = |dry_run: bool| {
        client.post_to_instance(*id, "skip").json(&json!({
            "task": task,
            "note": arguments.note,
            "definition": arguments.definition,
            "out_of_order": arguments.out_of_order,
            "dry_run": dry_run,
        }))
    };
    let trial: SkipPlan = client.call(request(true)).await?;
    let leaves = trial.leaves.as_deref().unwrap_or_default();
    if arguments.dry_run {
        out.print(&trial, || match &trial.plan.refusal {
            Some(why) => format!("Task {task} would not be skipped. {why}"),
            None => format!("Task {task} would be skipped, and its followers would run. {leaves}"),
        })?;
        return Ok(if trial.plan.refusal.is_some() {
            Exit::Refused
        } else {
            Exit::Done
        });
    }
    let instance = client.call(request(false)).await?;
    trial.leaves.iter().for_each(|it| note(it));
    if arguments.wait {
        return wait_for(&client, &instance, out).await;
    }
    out.print(&instance, || outcome(&instance))?;
    Ok(Exit::Done)
}
