//! `reprise connection hold` and `release`.

use std::time::Duration;

use anyhow::Context;
use clap::Args;
use model::{ConnectionView, HoldView};
use reqwest::Method;
use serde_json::json;

use super::{
    Exit,
    arguments::Remote,
    client::Client,
    print::{Output, note},
};
use crate::api::Items;

const QUIET_CHECK: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct HoldArguments {
    name: String,
    /// Why, for those who find their work waiting
    #[arg(long)]
    note: Option<String>,
    /// Return only once no task uses the connection
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    server: Remote,
}

pub async fn hold(arguments: HoldArguments, out: Output) -> anyhow::Result<Exit> {
    let (client, name) = (arguments.server.connect()?, &arguments.name);
    let request = client.request(Method::POST, &["connections", name, "hold"]);
    let mut hold: HoldView = client
        .call(request.json(&json!({ "note": arguments.note })))
        .await?;
    while arguments.wait && !hold.quiet {
        tokio::time::sleep(QUIET_CHECK).await;
        let released = "Someone released the connection before it was quiet.";
        hold = connection(&client, name).await?.hold.context(released)?;
    }
    out.print(&hold, || hold.sentence())?;
    note(&format!(
        "When the maintenance is over: reprise connection release {name}"
    ));
    Ok(Exit::Done)
}

pub async fn release(client: &Client, name: &str, out: Output) -> anyhow::Result<Exit> {
    client
        .send(client.request(Method::POST, &["connections", name, "release"]))
        .await?;
    let released = json!({ "connection": name, "held": false });
    out.print(&released, || format!("The connection {name} is released."))?;
    Ok(Exit::Done)
}

async fn connection(client: &Client, name: &str) -> model::Result<ConnectionView> {
    client
        .call(client.request(Method::GET, &["connections", name]))
        .await
}

pub async fn remind(client: &Client) -> model::Result<()> {
    let holds: Items<HoldView> = client.call(client.request(Method::GET, &["holds"])).await?;
    holds.items.iter().for_each(|hold| note(&hold.sentence()));
    Ok(())
}
