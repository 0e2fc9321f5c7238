use clap::Subcommand;
use model::{OpenIdEdit, OpenIdSettings, Secret};
use reqwest::Method;

use super::{Grant, filled, role_text};
use crate::cli::{
    Exit,
    arguments::Remote,
    print::{Output, note},
    stdin::read_stdin,
};

const PATH: &[&str] = &["settings", "openid"];

#[derive(Subcommand)]
pub enum OpenIdCommand {
    /// Show the settings, less the client secret
    Show(Remote),
    /// Change the settings; what is left out stays
    Set {
        /// The provider's https address
        #[arg(long, value_name = "URL")]
        issuer: Option<String>,
        /// The ID that the provider gave Reprise
        #[arg(long, value_name = "ID")]
        client_id: Option<String>,
        /// Take the client secret from stdin
        #[arg(long)]
        secret_stdin: bool,
        /// Asked for besides openid, as profile,email,groups
        #[arg(long, value_delimiter = ',')]
        scopes: Option<Vec<String>>,
        /// The claim that lists a person's groups
        #[arg(long, value_name = "NAME")]
        groups_claim: Option<String>,
        /// The least role of everybody whom the provider lets in, or none
        #[arg(long, value_name = "ROLE")]
        default_role: Option<Grant>,
        #[command(flatten)]
        server: Remote,
    },
    /// Forget the provider, whose users then have no access
    Off(Remote),
}

fn lines(it: &OpenIdSettings) -> String {
    if it.issuer.is_empty() {
        return format!(
            "OpenID Connect is off. Register {} with a provider, then use `reprise openid set`.",
            it.redirect_uri
        );
    }
    let secret = if it.client_secret_set { "set" } else { "none" };
    let facts = [
        ("Issuer", it.issuer.clone()),
        ("Client ID", it.client_id.clone()),
        ("Client secret", secret.to_owned()),
        ("Scopes", it.scopes.join(" ")),
        ("Groups claim", it.groups_claim.clone()),
        ("Default role", role_text(it.default_role)),
        ("Redirect URI", it.redirect_uri.clone()),
    ];
    facts
        .map(|(name, value)| format!("{name:<15}{value}"))
        .join("\n")
}

pub async fn run(command: OpenIdCommand, out: Output) -> anyhow::Result<Exit> {
    let settings: OpenIdSettings = match command {
        OpenIdCommand::Show(server) => {
            let client = server.connect()?;
            client.call(client.request(Method::GET, PATH)).await?
        }
        OpenIdCommand::Set {
            issuer,
            client_id,
            secret_stdin,
            scopes,
            groups_claim,
            default_role,
            server,
        } => {
            let client = server.connect()?;
            let secret = secret_stdin.then(|| read_stdin("the client secret"));
            let edit = OpenIdEdit {
                issuer,
                client_id,
                client_secret: secret.transpose()?.map(Secret::new),
                scopes: scopes.map(filled),
                groups_claim,
                default_role: default_role.map(|it| it.0),
            };
            client
                .call(client.request(Method::PUT, PATH).json(&edit))
                .await?
        }
        OpenIdCommand::Off(server) => {
            let client = server.connect()?;
            client.send(client.request(Method::DELETE, PATH)).await?;
            note("OpenID Connect is off.");
            return Ok(Exit::Done);
        }
    };
    out.print(&settings, || lines(&settings))?;
    Ok(Exit::Done)
}
