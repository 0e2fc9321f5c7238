use clap::Subcommand;
use model::{GroupEdit, GroupView};
use reqwest::Method;

use super::{Grant, filled, role_text};
use crate::cli::{
    Exit,
    arguments::Remote,
    by_name::{delete, list},
    print::{Output, table},
};

#[derive(Subcommand)]
pub enum GroupCommand {
    /// List the groups, with their roles and members
    List(Remote),
    /// Create or change a group; what is left out stays
    Set {
        name: String,
        /// administrator, deployer, operator, viewer or none
        #[arg(long)]
        role: Option<Grant>,
        /// All its members, as ana,ben
        #[arg(long, value_name = "USERS", value_delimiter = ',')]
        members: Option<Vec<String>>,
        /// A group of the OpenID provider whose people are members too; repeat it for more
        #[arg(long = "provider-group", value_name = "NAME")]
        provider_groups: Option<Vec<String>>,
        #[command(flatten)]
        server: Remote,
    },
    /// Delete a group; its members stay users
    Delete {
        name: String,
        #[command(flatten)]
        server: Remote,
    },
}

fn lines(groups: &[GroupView]) -> String {
    let row = |it: &GroupView| {
        [
            it.name.clone(),
            role_text(it.role),
            it.members.join(", "),
            it.provider_groups.join(", "),
        ]
    };
    table(
        ["NAME", "ROLE", "MEMBERS", "PROVIDER GROUPS"],
        &[],
        groups.iter().map(row),
    )
}

pub async fn run(command: GroupCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        GroupCommand::List(server) => list(server, "group", lines, out).await,
        GroupCommand::Delete { name, server } => delete(server, "group", &name, false).await,
        GroupCommand::Set {
            name,
            role,
            members,
            provider_groups,
            server,
        } => {
            let client = server.connect()?;
            let edit = GroupEdit {
                role: role.map(|it| it.0),
                members: members.map(filled),
                provider_groups: provider_groups.map(filled),
            };
            let saved: GroupView = client
                .call(client.request(Method::PUT, &["groups", &name]).json(&edit))
                .await?;
            out.print(&saved, || lines(std::slice::from_ref(&saved)))?;
            Ok(Exit::Done)
        }
    }
}
