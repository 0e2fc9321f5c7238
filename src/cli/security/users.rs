use anyhow::Context;
use clap::Subcommand;
use model::{NewUser, PasswordChange, Secret, UserEdit, UserView};
use reqwest::Method;
use serde_json::json;

use super::{Grant, role_text, time_text};
use crate::cli::{
    Exit,
    arguments::{Data, Remote},
    by_name::{delete, list},
    local::terminal_user,
    print::{Output, note, table},
    stdin::read_stdin,
};

#[derive(Subcommand)]
pub enum UserCommand {
    /// List the users, with their roles and groups
    List(Remote),
    /// Create a user, with the password on stdin
    Create {
        name: String,
        /// administrator, deployer, operator, viewer, or none to leave it to its groups
        #[arg(long)]
        role: Grant,
        #[command(flatten)]
        server: Remote,
    },
    /// Change a user
    Set {
        name: String,
        /// administrator, deployer, operator, viewer, or none to leave it to its groups
        #[arg(long)]
        role: Option<Grant>,
        /// End its sessions, and stop its log-ins and tokens
        #[arg(long, conflicts_with = "enable")]
        disable: bool,
        /// Undo --disable
        #[arg(long)]
        enable: bool,
        /// Set its password to the text on stdin, and end its sessions
        #[arg(long)]
        password_stdin: bool,
        #[command(flatten)]
        server: Remote,
    },
    /// Delete a user, with its sessions and tokens
    Delete {
        name: String,
        #[command(flatten)]
        server: Remote,
    },
    /// Change your own password; stdin has the old one, then the new one on the next line
    Password(Remote),
    /// On the data folder, make a user an enabled administrator, and print its new password
    ResetAdmin {
        #[arg(default_value = service::ADMIN)]
        name: String,
        /// Take the password from stdin, in place of a random one
        #[arg(long)]
        password_stdin: bool,
        #[command(flatten)]
        data: Data,
    },
}

fn read_password() -> anyhow::Result<Secret> {
    read_stdin("the password").map(Secret::new)
}

fn lines(users: &[UserView]) -> String {
    let row = |it: &UserView| {
        let state = if it.disabled { "disabled" } else { "enabled" };
        let way = it.issuer.as_deref().unwrap_or("password");
        [
            it.name.clone(),
            role_text(it.role),
            state.to_owned(),
            it.groups.join(", "),
            way.to_owned(),
            time_text(it.last_log_in),
        ]
    };
    let header = [
        "NAME",
        "ROLE",
        "STATE",
        "GROUPS",
        "LOGS IN WITH",
        "LAST LOG-IN",
    ];
    table(header, &[], users.iter().map(row))
}

pub async fn run(command: UserCommand, out: Output) -> anyhow::Result<Exit> {
    let saved: UserView = match command {
        UserCommand::List(server) => return list(server, "user", lines, out).await,
        UserCommand::Delete { name, server } => return delete(server, "user", &name, false).await,
        UserCommand::Password(server) => return change_password(server).await,
        UserCommand::ResetAdmin {
            name,
            password_stdin,
            data,
        } => {
            let given = password_stdin.then(read_password).transpose()?;
            return reset_administrator(&name, given, &data, out).await;
        }
        UserCommand::Create { name, role, server } => {
            let client = server.connect()?;
            let user = NewUser {
                name,
                role: role.0,
                password: read_password()?,
            };
            client
                .call(client.request(Method::POST, &["users"]).json(&user))
                .await?
        }
        UserCommand::Set {
            name,
            role,
            disable,
            enable,
            password_stdin,
            server,
        } => {
            let client = server.connect()?;
            let edit = UserEdit {
                role: role.map(|it| it.0),
                disabled: (disable || enable).then_some(disable),
                password: password_stdin.then(read_password).transpose()?,
            };
            client
                .call(client.request(Method::PATCH, &["users", &name]).json(&edit))
                .await?
        }
    };
    out.print(&saved, || lines(std::slice::from_ref(&saved)))?;
    Ok(Exit::Done)
}

async fn change_password(server: Remote) -> anyhow::Result<Exit> {
    let client = server.connect()?;
    let text = read_stdin("the old password, and the new one on the next line")?;
    let (old, new) = text
        .split_once('\n')
        .context("Give two lines on stdin: the old password, then the new one.")?;
    let change = PasswordChange {
        old_password: Secret::new(old.trim_end_matches('\r')),
        new_password: Secret::new(new),
    };
    client
        .send(
            client
                .request(Method::PUT, &["account", "password"])
                .json(&change),
        )
        .await?;
    note("Your password is changed, and your sessions have ended.");
    Ok(Exit::Done)
}

async fn reset_administrator(
    name: &str,
    given: Option<Secret>,
    data: &Data,
    out: Output,
) -> anyhow::Result<Exit> {
    let password = given.clone().unwrap_or_else(service::random_password);
    let domain = data.open().await?;
    service::reset_administrator(&domain.store, &terminal_user(), name, password.clone()).await?;
    domain.store.close().await;
    note(&format!(
        "{name} is an enabled administrator with a new password, and its sessions have ended."
    ));
    if given.is_none() {
        out.print(&json!({ "user": name, "password": password }), || {
            password.expose().to_owned()
        })?;
    }
    Ok(Exit::Done)
}
