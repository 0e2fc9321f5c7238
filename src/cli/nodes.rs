//! `reprise node`.

use std::time::Duration;

use anyhow::Context;
use clap::{Args, Subcommand};
use model::{NodeState, NodeView, Resource, counted, utc};
use reqwest::Method;

use super::{
    Exit,
    arguments::Remote,
    client::Client,
    print::{Output, table},
};
use crate::api::Items;

const DRAIN_CHECK: Duration = Duration::from_millis(200);

#[derive(Subcommand)]
pub enum NodeCommand {
    /// List the nodes, with their processor, memory and disk use
    List(Remote),
    /// Have a node start no more tasks, and move its instances to others
    Drain {
        #[command(flatten)]
        node: Named,
        /// Return only once no task runs on it
        #[arg(long)]
        wait: bool,
    },
    /// Undo a drain
    Resume(Named),
    /// Take a stopped or lost node off the list
    Remove(Named),
}

#[derive(Args)]
pub struct Named {
    name: String,
    #[command(flatten)]
    server: Remote,
}

pub async fn run(command: NodeCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        NodeCommand::List(server) => {
            let all = all(&server.connect()?).await?;
            out.print(&all, || list(&all.items))?;
        }
        NodeCommand::Drain {
            node: Named { name, server },
            wait,
        } => {
            let client = server.connect()?;
            let request = client.request(Method::POST, &["nodes", &name, "drain"]);
            let mut node: NodeView = client.call(request).await?;
            while wait && node.state.is_alive() && node.state != NodeState::Drained {
                tokio::time::sleep(DRAIN_CHECK).await;
                let mut nodes = all(&client).await?.items.into_iter();
                let drained = nodes.find(|it| it.name == name && it.is_drained);
                node = drained.context("Someone resumed the node before it was drained.")?;
            }
            let (state, tasks) = (node.state, counted(node.running_tasks, "running task"));
            out.print(&node, || {
                format!("The node {name} is {state}, with {tasks}. It starts none until `reprise node resume {name}`.")
            })?;
        }
        NodeCommand::Resume(Named { name, server }) => {
            let client = server.connect()?;
            let request = client.request(Method::POST, &["nodes", &name, "resume"]);
            let node: NodeView = client.call(request).await?;
            out.print(&node, || format!("The node {name} is {}.", node.state))?;
        }
        NodeCommand::Remove(Named { name, server }) => {
            let client = server.connect()?;
            client
                .send(client.request(Method::DELETE, &["nodes", &name]))
                .await?;
            let removed = serde_json::json!({ "node": name, "removed": true });
            out.print(&removed, || format!("The node {name} is off the list."))?;
        }
    }
    Ok(Exit::Done)
}

async fn all(client: &Client) -> model::Result<Items<NodeView>> {
    client.call(client.request(Method::GET, &["nodes"])).await
}

fn list(nodes: &[NodeView]) -> String {
    let row = |node: &NodeView| {
        let used = |resource| node.usage.map_or(String::new(), |it| it.in_words(resource));
        [
            node.name.clone(),
            node.state.to_string(),
            node.labels.join(","),
            node.host.clone(),
            node.version.clone(),
            utc(node.started_at),
            node.tasks_in_words(),
            used(Resource::Processor),
            used(Resource::Memory),
            used(Resource::Disk),
        ]
    };
    let headings = [
        "NODE",
        "STATE",
        "LABELS",
        "HOST",
        "VERSION",
        "STARTED",
        "TASKS",
        "PROCESSOR",
        "MEMORY",
        "DISK",
    ];
    table(headings, &[6], nodes.iter().map(row))
}
