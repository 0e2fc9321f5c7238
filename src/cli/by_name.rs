//! `list` and `delete`, for whatever the API keeps at `/NOUNs/NAME`.

use clap::Args;
use reqwest::Method;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Exit,
    arguments::Remote,
    print::{Output, note},
};
use crate::api::Items;

#[derive(Args)]
pub struct Deletion {
    pub name: String,
    /// Go ahead although deployed workflows use it
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub server: Remote,
}

pub async fn list<T: Serialize + DeserializeOwned>(
    server: Remote,
    noun: &str,
    text: impl FnOnce(&[T]) -> String,
    out: Output,
) -> anyhow::Result<Exit> {
    let client = server.connect()?;
    let request = client.request(Method::GET, &[&format!("{noun}s")]);
    let all: Items<T> = client.call(request).await?;
    out.print(&all, || match all.items.as_slice() {
        [] => format!("There are no {noun}s. Add one with `reprise {noun} set NAME`."),
        items => text(items),
    })?;
    Ok(Exit::Done)
}

pub async fn delete(server: Remote, noun: &str, name: &str, force: bool) -> anyhow::Result<Exit> {
    let client = server.connect()?;
    let request = client.request(Method::DELETE, &[&format!("{noun}s"), name]);
    client
        .send(request.query(&[("force", force.then_some(true))]))
        .await?;
    note(&format!("The {noun} {name} is deleted."));
    Ok(Exit::Done)
}
