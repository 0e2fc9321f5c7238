//! Shell completions and manual pages, made from the command definitions.

use std::{fs, io, io::Write, path::Path};

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Exit, arguments::Cli};

pub fn completions(shell: Shell) -> anyhow::Result<Exit> {
    // The generator panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "reprise", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Exit::Done)
}

pub fn man_pages(folder: &Path) -> anyhow::Result<Exit> {
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("Cannot write manual pages to {}", folder.display()))?;
    Ok(Exit::Done)
}
