//! `reprise secret` and `reprise variable`.

use ::console::truncate_str;
use clap::{Args, Subcommand};
use model::{SecretView, VariableView};
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use super::{
    Exit,
    arguments::Remote,
    by_name::{Deletion, delete, list},
    client::Client,
    print::{Output, note, table},
    stdin::read_stdin,
};

const MAX_VALUE_WIDTH: usize = 100;

#[derive(Subcommand)]
pub enum SecretCommand {
    /// Set a secret to the text on stdin, less its last line end
    Set(Named),
    /// List the secrets' names, with the workflows that use them
    List(Remote),
    /// Delete a secret
    Delete(Deletion),
}

#[derive(Subcommand)]
pub enum VariableCommand {
    /// Set a variable to the text on stdin, less its last line end
    Set(Named),
    /// List the variables and their values
    List(Remote),
    /// Delete a variable
    Delete(Named),
}

#[derive(Args)]
pub struct Named {
    name: String,
    #[command(flatten)]
    server: Remote,
}

pub async fn secret(command: SecretCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        SecretCommand::Set(Named { name, server }) => {
            let client = server.connect()?;
            client.send(put_stdin(&client, "secrets", &name)?).await?;
            note(&format!("The secret {name} is set."));
            Ok(Exit::Done)
        }
        SecretCommand::List(server) => {
            let row = |it: &SecretView| [it.name.clone(), it.used_by.join(", ")];
            let text = |all: &[_]| table(["NAME", "USED BY"], &[], all.iter().map(row));
            list(server, "secret", text, out).await
        }
        SecretCommand::Delete(it) => delete(it.server, "secret", &it.name, it.force).await,
    }
}

pub async fn variable(command: VariableCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        VariableCommand::Set(Named { name, server }) => {
            let client = server.connect()?;
            let saved: VariableView = client.call(put_stdin(&client, "variables", &name)?).await?;
            out.print(&saved, || format!("The variable {name} is set."))?;
            Ok(Exit::Done)
        }
        VariableCommand::List(server) => {
            let row = |it: &VariableView| {
                let line = it.value.replace('\n', " ");
                [
                    it.name.clone(),
                    truncate_str(&line, MAX_VALUE_WIDTH, "…").into(),
                ]
            };
            let text = |all: &[_]| table(["NAME", "VALUE"], &[], all.iter().map(row));
            list(server, "variable", text, out).await
        }
        VariableCommand::Delete(it) => delete(it.server, "variable", &it.name, false).await,
    }
}

fn put_stdin(client: &Client, route: &str, name: &str) -> anyhow::Result<RequestBuilder> {
    let body = json!({ "value": read_stdin("the value")? });
    Ok(client.request(Method::PUT, &[route, name]).json(&body))
}
