//! Moves listed files. At every moment each is whole at its old place, its new one, or both.

use std::{
    collections::BTreeSet,
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Read},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use machine::{FileToMove, MoveRecord};
use model::Failure;
use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};

use super::refused;
use crate::{Engine, crash_point::crash_point, task::log::Log};

/// How much is copied or compared between two looks for an order to stop.
const CHUNK_BYTES: u64 = 4 * 1024 * 1024;
const LEASE_CHECK: Duration = Duration::from_millis(50);

pub(super) struct Mover {
    pub dir: PathBuf,
    /// Of a copy that is not yet whole. It is hidden from globs, and the next attempt reuses it.
    pub draft_name: String,
    pub is_stopped: Arc<AtomicBool>,
    pub engine: Arc<Engine>,
}

impl Mover {
    pub fn move_all(&self, record: &MoveRecord, log: &Log) -> Result<(), Failure> {
        let mut folders = BTreeSet::new();
        for file in &record.files {
            let (from, to) = (&file.from, &file.to);
            log.write(
                &match self.move_one(file).map_err(|it| failure(file, &it))? {
                    true => format!("Moved {from} to {to}."),
                    false => format!("{from} is at {to} already."),
                },
            );
            crash_point("file_moved");
            folders.extend([from, to].map(|path| folder_of(&self.dir.join(path)).to_owned()));
        }
        // Those of an earlier attempt too, which may have died before it came this far.
        for folder in folders.iter().filter(|it| it.exists()) {
            let unsynced =
                |error| refused(format!("{} cannot be synced: {error}", folder.display()));
            sync(folder).map_err(unsynced)?;
        }
        self.remove_emptied(record);
        Ok(())
    }

    /// Fails unless the file could be moved.
    pub fn check(&self, file: &FileToMove, found: &Metadata) -> Result<(), Failure> {
        let is_there = self.is_there(file, found);
        is_there.map(drop).map_err(|error| failure(file, &error))
    }

    /// Returns false if an earlier attempt had moved it.
    fn move_one(&self, file: &FileToMove) -> io::Result<bool> {
        self.go_on()?;
        let (from, to) = (self.dir.join(&file.from), self.dir.join(&file.to));
        let has_arrived = look(&to)?.is_some_and(|it| it.is_file() && it.len() == file.bytes);
        let is_listed = |it: &Metadata| version(it) == (file.bytes, file.modified);
        let found = match look(&from)? {
            // Another file has come under the same name since, and it is not this task's.
            Some(found) if has_arrived && !is_listed(&found) => return Ok(false),
            Some(found) => found,
            None if has_arrived => return Ok(false),
            None => {
                return Err(io::Error::other(
                    "it is at neither place. Put it back, or recover from this task to list the files anew",
                ));
            }
        };
        let draft = to.with_file_name(&self.draft_name);
        if self.is_there(file, &found)? {
            sync(&to)?;
        } else {
            create_folder(folder_of(&to))?;
            match rename_to_new(&from, &to) {
                Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                    let copied = self.copy(&from, &found, &draft);
                    crash_point("file_copied");
                    let placed = copied.and_then(|()| rename_to_new(&draft, &to));
                    placed.inspect_err(|_| drop(fs::remove_file(&draft)))?;
                }
                renamed => return renamed.map(|()| true),
            }
        }
        sync(folder_of(&to))?;
        crash_point("file_placed");
        require_unchanged(&from, &found)?;
        fs::remove_file(&from).map(|()| true)
    }

    /// Whether its place has the same content already. Anything else there is an error.
    fn is_there(&self, file: &FileToMove, found: &Metadata) -> io::Result<bool> {
        let (from, to) = (self.dir.join(&file.from), self.dir.join(&file.to));
        if !found.is_file() {
            return Err(io::Error::other(
                "it is a link or a special file. Move it with a command",
            ));
        }
        let Some(there) = look(&to)? else {
            return Ok(false);
        };
        // Links and mounts can give one entry two paths, and removing either would lose the file.
        let folder = |path: &Path| folder_of(path).metadata().map(|it| identity(&it));
        let name = |path: &Path| path.file_name().map(|it| it.to_ascii_lowercase());
        if identity(found) == identity(&there)
            && (found.nlink() == 1 || (folder(&from)? == folder(&to)? && name(&from) == name(&to)))
        {
            return Err(io::Error::other("those are the same place. Change `to`"));
        }
        if there.is_file() && there.len() == found.len() && self.are_equal(&from, &to)? {
            return Ok(true);
        }
        Err(io::Error::other(
            "something else is there, and it is never overwritten. Move that away, and recover",
        ))
    }

    fn are_equal(&self, one: &Path, other: &Path) -> io::Result<bool> {
        let mut sides = [
            (File::open(one)?, Vec::new()),
            (File::open(other)?, Vec::new()),
        ];
        loop {
            self.go_on()?;
            for (file, chunk) in &mut sides {
                chunk.clear();
                file.take(CHUNK_BYTES).read_to_end(chunk)?;
            }
            let [(_, one), (_, other)] = &sides;
            if one != other || one.is_empty() {
                return Ok(one == other);
            }
        }
    }

    fn copy(&self, from: &Path, found: &Metadata, draft: &Path) -> io::Result<()> {
        let source = File::open(from)?;
        if look(draft)?.is_some() {
            fs::remove_file(draft)?;
        }
        let mut copy = File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(draft)?;
        while io::copy(&mut (&source).take(CHUNK_BYTES), &mut copy)? > 0 {
            self.go_on()?;
        }
        // A share may keep neither, and the content is what must not be lost.
        let _ = copy.set_permissions(found.permissions());
        let _ = found.modified().and_then(|time| copy.set_modified(time));
        copy.sync_all()?;
        self.go_on()?;
        require_unchanged(from, found)
    }

    /// If `from` is a folder. With a slash at its end, the folder itself stays.
    fn remove_emptied(&self, record: &MoveRecord) {
        let root = self.dir.join(&record.from);
        let keeps_root = record.from.ends_with('/') || root == self.dir;
        let files: Vec<_> = record
            .files
            .iter()
            .map(|it| self.dir.join(&it.from))
            .collect();
        let above = files.iter().flat_map(|file| file.ancestors().skip(1));
        let folders = above.filter(|it| it.starts_with(&root) && !(keeps_root && *it == root));
        for folder in BTreeSet::from_iter(folders).into_iter().rev() {
            // One that has anything in it stays.
            let _ = fs::remove_dir(folder);
        }
    }

    /// Waits while the lease is not held, since a folder cannot refuse a node that has been replaced.
    fn go_on(&self) -> io::Result<()> {
        while !self.is_stopped.load(Ordering::Relaxed) {
            if self.engine.guardian.is_lease_held() {
                return Ok(());
            }
            std::thread::sleep(LEASE_CHECK);
        }
        Err(io::Error::other("the task was stopped"))
    }
}

fn failure(FileToMove { from, to, .. }: &FileToMove, error: &io::Error) -> Failure {
    refused(format!("{from} was not moved to {to}: {error}"))
}

fn look(path: &Path) -> io::Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

fn identity(it: &Metadata) -> (u64, u64) {
    (it.dev(), it.ino())
}

fn version(it: &Metadata) -> (u64, (i64, i64)) {
    (it.len(), (it.mtime(), it.mtime_nsec()))
}

fn require_unchanged(path: &Path, before: &Metadata) -> io::Result<()> {
    let now = path.symlink_metadata()?;
    if (identity(&now), version(&now)) != (identity(before), version(before)) {
        return Err(io::Error::other(
            "it was written to meanwhile, so it stays. Recover once it is whole",
        ));
    }
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Durably, so that no file is put into a folder that a power cut could take away.
fn create_folder(folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|it| !it.exists()).collect();
    fs::create_dir_all(folder)?;
    missing.into_iter().try_for_each(|it| sync(folder_of(it)))
}

/// Fails if `to` exists, even if it has only just appeared.
fn rename_to_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS has no such rename, but a link does not overwrite either.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            fs::hard_link(from, to)?;
            sync(folder_of(to))?;
            fs::remove_file(from)
        }
        renamed => Ok(renamed?),
    }
}
