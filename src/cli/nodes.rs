//! `reprise node`.

use clap::Subcommand;
use model::{NodeView, Resource, grouped, utc};
use reqwest::Method;

use super::{
    Exit,
    arguments::Remote,
    print::{Output, table},
};
use crate::api::Items;

#[derive(Subcommand)]
pub enum NodeCommand {
    /// List the nodes, with their processor, memory and disk use
    List(Remote),
}

pub async fn run(command: NodeCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        NodeCommand::List(server) => {
            let client = server.connect()?;
            let request = client.request(Method::GET, &["nodes"]);
            let all: Items<NodeView> = client.call(request).await?;
            out.print(&all, || list(&all.items))?;
        }
    }
    Ok(Exit::Done)
}

fn list(nodes: &[NodeView]) -> String {
    let row = |node: &NodeView| {
        let used = |resource| node.usage.map_or(String::new(), |it| it.in_words(resource));
        [
            node.name.clone(),
            node.state.to_string(),
            node.host.clone(),
            node.version.clone(),
            utc(node.started_at),
            grouped(node.running_tasks),
            used(Resource::Processor),
            used(Resource::Memory),
            used(Resource::Disk),
        ]
    };
    let headings = [
        "NODE",
        "STATE",
        "HOST",
        "VERSION",
        "STARTED",
        "TASKS",
        "PROCESSOR",
        "MEMORY",
        "DISK",
    ];
    table(headings, &[5], nodes.iter().map(row))
}
