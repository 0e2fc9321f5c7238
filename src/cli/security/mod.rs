//! `reprise user`, `group`, `token` and `openid`.

mod groups;
mod open_id;
mod tokens;
mod users;

use clap::Subcommand;
use model::{Role, Timestamp, utc};

use super::{Exit, print::Output};

#[derive(Subcommand)]
pub enum SecurityCommand {
    /// Make, list and revoke tokens for the API and for the commands below
    #[command(subcommand)]
    Token(tokens::TokenCommand),
    /// Manage users, and reset the administrator's password
    #[command(subcommand)]
    User(users::UserCommand),
    /// Manage groups of users
    #[command(subcommand)]
    Group(groups::GroupCommand),
    /// Set up log-in through OpenID Connect
    #[command(subcommand)]
    Openid(open_id::OpenIdCommand),
}

pub async fn run(command: SecurityCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        SecurityCommand::Token(command) => tokens::run(command, out).await,
        SecurityCommand::User(command) => users::run(command, out).await,
        SecurityCommand::Group(command) => groups::run(command, out).await,
        SecurityCommand::Openid(command) => open_id::run(command, out).await,
    }
}

/// A role, or `none`.
#[derive(Clone, Copy)]
pub struct Grant(Option<Role>);

impl std::str::FromStr for Grant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let role = (text != "none").then(|| text.parse::<Role>()).transpose();
        role.map(Self).map_err(|error| format!("{error} or none"))
    }
}

fn role_text(role: Option<Role>) -> String {
    role.map_or("none", Role::as_str).to_owned()
}

fn time_text(at: Option<Timestamp>) -> String {
    at.map_or("never".to_owned(), utc)
}

/// An empty option, as in `--members ""`, stands for an empty list.
fn filled(names: Vec<String>) -> Vec<String> {
    names.into_iter().filter(|it| !it.is_empty()).collect()
}
