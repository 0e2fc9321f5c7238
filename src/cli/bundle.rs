//! Saves everything about an instance as one zip.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::Args;
use model::{InstanceId, size};
use reqwest::Method;

use super::{Exit, arguments::Remote, print::Output};

#[derive(Args)]
pub struct BundleArguments {
    id: InstanceId,
    /// The file to write, which is replaced if it exists [default: reprise-ID.zip]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    server: Remote,
}

pub async fn bundle(arguments: BundleArguments, out: Output) -> anyhow::Result<Exit> {
    let (client, id) = (arguments.server.connect()?, arguments.id.to_string());
    let path = arguments
        .output
        .unwrap_or_else(|| format!("reprise-{id}.zip").into());
    let request = client.request(Method::GET, &["instances", &id, "bundle"]);
    let mut response = client.send(request).await?;
    let cannot_write = || format!("{} cannot be written", path.display());
    anyhow::ensure!(
        path.is_file() || !path.exists(),
        "{} is not a plain file. Name one with --output.",
        path.display()
    );
    // The name appears only once the file is whole.
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
    let mut bytes = 0;
    while let Some(part) = response.chunk().await.context("The download broke off")? {
        draft.write_all(&part).with_context(cannot_write)?;
        bytes += part.len() as u64;
    }
    draft.persist(&path).with_context(cannot_write)?;
    let file = path.display().to_string();
    out.print(&serde_json::json!({ "file": file, "bytes": bytes }), || {
        format!("Saved {file} ({}).", size(bytes))
    })?;
    Ok(Exit::Done)
}
