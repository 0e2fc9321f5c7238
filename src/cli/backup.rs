//! `backup` and `restore`.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use engine::{BackupContents, Restored};
use model::{counted, size, utc};

use super::{
    Exit,
    arguments::Data,
    local::clock,
    print::{Output, note},
    signals::Signals,
};

#[derive(Args)]
pub struct Backup {
    /// The file to write, which must not exist
    file: PathBuf,
    #[command(flatten)]
    data: Data,
}

#[derive(Args)]
pub struct Restore {
    /// A file that `reprise backup` wrote
    file: PathBuf,
    /// Destroy all that the store holds, with its logs
    #[arg(long)]
    replace: bool,
    /// Nothing has run since the backup, as in a move: make up missed ticks, and go on with ranges
    /// of dates and child workflows
    #[arg(long)]
    catch_up: bool,
    #[command(flatten)]
    data: Data,
}

pub async fn back_up(Backup { file, data }: Backup, out: Output) -> anyhow::Result<Exit> {
    let shown = file.display();
    ensure!(
        file.symlink_metadata().is_err(),
        "{shown} exists. Name a new file."
    );
    let cannot_write = || format!("{shown} cannot be written");
    let path = std::path::absolute(&file).with_context(cannot_write)?;
    let folder = path.parent().unwrap_or(Path::new("/"));
    // Only its owner can read it, and it gets its name once it is whole.
    let mut draft = tempfile::Builder::new();
    let draft = draft.prefix(".reprise-backup-").tempfile_in(folder);
    let draft = draft.with_context(cannot_write)?;
    let place = data.place()?;
    let mut signals = Signals::listen()?;
    let whereabouts = place.whereabouts();
    let contents = tokio::select! {
        contents = whereabouts.back_up(draft.as_file(), clock().now()) => contents,
        _ = signals.next() => return Err(anyhow!("Stopped. No backup was written.")),
    };
    let contents = contents.map_err(|error| anyhow!("{error}"))?;
    let bytes = draft
        .persist_noclobber(&path)
        .with_context(cannot_write)?
        .metadata()?
        .len();
    File::open(folder)?.sync_all()?;
    out.print(&contents, || {
        format!("Wrote {shown} ({}): {}.", size(bytes), summary(&contents))
    })?;
    note(
        "The key is not in the backup, and no restore works without it. Keep a copy of the key file elsewhere.",
    );
    Ok(Exit::Done)
}

pub async fn restore(arguments: Restore, out: Output) -> anyhow::Result<Exit> {
    let place = arguments.data.place()?;
    let choices = (arguments.replace, arguments.catch_up);
    let restored = place
        .whereabouts()
        .restore(&arguments.file, choices, clock().now())
        .await
        .map_err(|error| anyhow!("{error}"))?;
    out.print(&restored, || report(&restored))?;
    Ok(Exit::Done)
}

fn summary(contents: &BackupContents) -> String {
    let mut parts = vec![
        counted(contents.instances, "instance"),
        format!("{} of logs", size(contents.log_bytes)),
    ];
    let others = [
        (contents.ledgers, "file target ledger"),
        (contents.recovery_files, "recovery file"),
    ];
    let others = others.into_iter().filter(|it| it.0 > 0);
    parts.extend(others.map(|(count, noun)| counted(count, noun)));
    parts.join(", ")
}

fn report(restored: &Restored) -> String {
    let taken_at = utc(restored.contents.taken_at);
    let mut lines = vec![format!(
        "Restored the backup of {taken_at}: {}.",
        summary(&restored.contents)
    )];
    if restored.live_instances > 0 {
        lines.push(format!(
            "The next server takes up {}, as after a crash.",
            counted(restored.live_instances, "live instance")
        ));
    }
    if restored.schedules_passed_over > 0 {
        lines.push(format!(
            "{} will not make up the ticks since {taken_at}, which may have run. Start those that \
             have not by hand.",
            counted(restored.schedules_passed_over, "schedule")
        ));
    }
    if restored.ranges_canceled > 0 {
        lines.push(format!(
            "Canceled {} of dates, as later dates may have run.",
            counted(restored.ranges_canceled, "range")
        ));
    }
    lines.join("\n")
}
