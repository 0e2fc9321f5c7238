use clap::Subcommand;
use model::{Role, TokenRequest, TokenView};
use reqwest::Method;

use super::time_text;
use crate::{
    api::Items,
    cli::{
        Exit,
        arguments::{Data, Remote},
        local::terminal_user,
        print::{Output, note, table},
    },
};

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token, alone on stdout
    Create {
        /// administrator, deployer, operator or viewer
        #[arg(long)]
        role: Role,
        /// The name that events show for its user
        #[arg(long)]
        name: Option<String>,
        /// When it stops working, as 12h, 90d or 2030-01-31T00:00:00Z [default: never]
        #[arg(long, value_name = "TIME")]
        expires: Option<String>,
        /// The user whose role limits it, and with whom it ends
        #[arg(long, value_name = "USER")]
        owner: Option<String>,
        #[command(flatten)]
        data: Data,
    },
    /// List your tokens, or all of them as an administrator
    List(Remote),
    /// End a token at once
    Revoke {
        id: String,
        #[command(flatten)]
        server: Remote,
    },
}

pub async fn run(command: TokenCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        TokenCommand::Create {
            role,
            name,
            expires,
            owner,
            data,
        } => {
            let name = name.unwrap_or_else(|| format!("{role} token"));
            let request = TokenRequest {
                name,
                role: Some(role),
                owner,
                expires,
            };
            let domain = data.open().await?;
            let made = service::create_token(&domain.store, &terminal_user(), request).await?;
            domain.store.close().await;
            out.print(&made, || made.token.expose().to_owned())?;
        }
        TokenCommand::List(server) => {
            let client = server.connect()?;
            let all: Items<TokenView> = client
                .call(client.request(Method::GET, &["tokens"]))
                .await?;
            let row = |it: &TokenView| {
                [
                    it.id.clone(),
                    it.name.clone(),
                    it.owner.clone().unwrap_or_default(),
                    it.role.to_string(),
                    time_text(it.expires_at),
                    time_text(it.last_used_at),
                ]
            };
            let header = ["ID", "NAME", "OWNER", "ROLE", "EXPIRES", "LAST USED"];
            out.print(&all, || table(header, &[], all.items.iter().map(row)))?;
        }
        TokenCommand::Revoke { id, server } => {
            let client = server.connect()?;
            client
                .send(client.request(Method::DELETE, &["tokens", &id]))
                .await?;
            note(&format!("The token {id} is revoked."));
        }
    }
    Ok(Exit::Done)
}
