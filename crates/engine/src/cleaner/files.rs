//! Cleans this node's disk. The files lead and the store is asked about them, so those of an
//! instance go whichever node removed it, and after a crash too.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use model::{Error, ErrorKind, InstanceId, Result};

use super::pass::{INSTANCES_PER_BATCH, MAX_INSTANCES_PREVIEWED, Mode, Pass};
use crate::ids::Ids;

impl Pass<'_> {
    pub(super) async fn files(&mut self) -> Result<()> {
        self.stored_logs().await?;
        let folder = &self.engine.folder;
        let logs_cutoff = self.cutoff(self.days.logs_days);
        let history_cutoff = self.cutoff(self.days.history_days);
        let before = InstanceId(Ids::least_at(logs_cutoff.max(history_cutoff)));
        for (folder, are_logs) in [(folder.logs(), true), (folder.ledgers(), false)] {
            let mut entries = on_disk(move || entries_before(&folder, before)).await?;
            if self.mode == Mode::Preview && entries.len() > MAX_INSTANCES_PREVIEWED {
                entries.truncate(MAX_INSTANCES_PREVIEWED);
                self.removed.is_partial = true;
            }
            for batch in entries.chunks(INSTANCES_PER_BATCH as usize) {
                let ids = Vec::from_iter(batch.iter().map(|(id, _)| *id));
                let mut kept = HashSet::new();
                for stored in self.engine.store.instances_by_id(&ids).await? {
                    let instance = &stored.instance;
                    let is_spare = self.doomed.contains(&instance.id)
                        || (are_logs && self.needs.has_spare_logs(instance, logs_cutoff).await?);
                    kept.extend((!is_spare).then_some(instance.id));
                }
                let spare = batch.iter().filter(|(id, _)| !kept.contains(id));
                let (ids, paths): (Vec<_>, Vec<_>) = spare.cloned().unzip();
                let mode = self.mode;
                if are_logs && mode == Mode::Remove {
                    self.engine.store.note_cleaned_logs(&ids).await?;
                }
                let (files, bytes) = on_disk(move || remove(&paths, mode)).await?;
                if are_logs {
                    self.removed.log_files += files;
                    self.removed.log_bytes += bytes;
                }
                self.pace.rest().await?;
            }
        }
        Ok(())
    }
}

async fn on_disk<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome
        .unwrap_or_else(|error| Err(error.into()))
        .map_err(|error| {
            let message = format!("The data folder cannot be cleaned: {error}");
            Error::new(ErrorKind::Unavailable, message)
        })
}

/// Those whose names begin with an instance's id, oldest first.
fn entries_before(folder: &Path, before: InstanceId) -> io::Result<Vec<(InstanceId, PathBuf)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let id = || entry.file_name().to_str()?.split('.').next()?.parse().ok();
        entries.extend(id().filter(|id| *id < before).map(|id| (id, entry.path())));
    }
    entries.sort();
    Ok(entries)
}

/// Returns how many files and bytes the folders among `paths` held.
fn remove(paths: &[PathBuf], mode: Mode) -> io::Result<(u64, u64)> {
    let (mut files, mut bytes) = (0, 0);
    for path in paths {
        for file in fs::read_dir(path).into_iter().flatten().flatten() {
            files += 1;
            bytes += file.metadata().map_or(0, |it| it.len());
        }
        let removed = match mode {
            Mode::Preview => Ok(()),
            Mode::Remove if path.is_dir() => fs::remove_dir_all(path),
            Mode::Remove => fs::remove_file(path),
        };
        if let Some(error) = removed
            .err()
            .filter(|it| it.kind() != io::ErrorKind::NotFound)
        {
            return Err(io::Error::other(format!("{}: {error}", path.display())));
        }
    }
    Ok((files, bytes))
}
