//! Logs and recovery files, out of a data folder and into one.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use super::{Folders, Result, archive::Bytes, at, damaged};
use crate::{LogId, left_out_line};

const PIECE_BYTES: u64 = 1 << 20;

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// A folder that is missing has none.
pub fn names_in(folder: &Path) -> Result<impl Iterator<Item = Result<String>> + use<>> {
    let entries = if_found(folder.read_dir()).map_err(at(folder))?;
    let folder = folder.to_owned();
    Ok(entries.into_iter().flatten().map(move |entry| {
        let name = entry.map_err(at(&folder))?.file_name();
        Ok(name.to_string_lossy().into_owned())
    }))
}

/// The logs in a folder that has a folder for each instance.
pub fn logs_in(folder: &Path) -> Result<impl Iterator<Item = Result<(LogId, PathBuf)>> + use<>> {
    let (instances, folder) = (names_in(folder)?, folder.to_owned());
    let of_instance = move |instance: Result<String>| {
        let instance = instance?;
        let (folder, mut logs) = (folder.join(&instance), Vec::new());
        for name in names_in(&folder)? {
            let name = name?;
            logs.extend(LogId::of_file(&instance, &name).map(|it| Ok((it, folder.join(name)))));
        }
        Ok(logs)
    };
    Ok(instances.flat_map(move |it| of_instance(it).unwrap_or_else(|error| vec![Err(error)])))
}

/// Hands over what the file holds just now from a byte on, and returns how much that is. A running
/// server may have removed it.
pub fn in_pieces(
    path: &Path,
    from: u64,
    mut take: impl FnMut(u64, Bytes) -> Result<()>,
) -> Result<u64> {
    let Some(mut file) = if_found(File::open(path)).map_err(at(path))? else {
        return Ok(0);
    };
    let size = file.metadata().map_err(at(path))?.len();
    file.seek(SeekFrom::Start(from)).map_err(at(path))?;
    for first_byte in (from..size).step_by(PIECE_BYTES as usize) {
        let mut piece = (&file).take(PIECE_BYTES.min(size - first_byte));
        let mut bytes = Vec::new();
        piece.read_to_end(&mut bytes).map_err(at(path))?;
        take(first_byte, Bytes(bytes))?;
    }
    Ok(size.saturating_sub(from))
}

/// A name from a backup must not lead out of its folder.
pub fn within(folder: &Path, name: &str) -> Result<PathBuf> {
    match Path::new(name).file_name() == Some(name.as_ref()) {
        true => Ok(folder.join(name)),
        false => Err(damaged("it names a file outside the data folder")),
    }
}

fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Files that wait beside their places until the store has committed. Dropping it removes them.
pub struct Staging<'a> {
    folders: &'a Folders,
    root: PathBuf,
    /// The file in hand, and how far its original has been read.
    open: Option<(PathBuf, File, u64)>,
}

impl<'a> Staging<'a> {
    pub fn new(folders: &'a Folders) -> Result<Self> {
        let root = folders.logs.with_file_name("restoring");
        if_found(fs::remove_dir_all(&root)).map_err(at(&root))?;
        create_folder(&root.join("logs")).map_err(at(&root))?;
        Ok(Self {
            folders,
            root,
            open: None,
        })
    }

    pub fn add_log(&mut self, log: &LogId, first_byte: u64, bytes: &[u8]) -> Result<()> {
        let folder = self.root.join("logs").join(log.instance.to_string());
        let path = within(&folder, &log.file_name())?;
        self.add(&path, first_byte, bytes).map_err(at(&path))
    }

    pub fn add_recovery_file(&mut self, name: &str, first_byte: u64, bytes: &[u8]) -> Result<()> {
        let path = within(&self.root.join("recovery"), name)?;
        let added = self.add(&path, first_byte, bytes);
        let synced = added.and_then(|()| File::open(&path)?.sync_data());
        synced.map_err(at(&path))
    }

    fn add(&mut self, path: &Path, first_byte: u64, bytes: &[u8]) -> io::Result<()> {
        let (_, file, reached) = match &mut self.open {
            Some(open) if open.0 == path => open,
            other => {
                path.parent().map_or(Ok(()), create_folder)?;
                let mut options = File::options();
                let file = options.append(true).create(true).mode(0o600).open(path)?;
                let reached = file.metadata()?.len();
                other.insert((path.to_owned(), file, reached))
            }
        };
        if first_byte > *reached {
            file.write_all(left_out_line(first_byte - *reached).as_bytes())?;
        }
        let known = reached.saturating_sub(first_byte) as usize;
        *reached = first_byte.saturating_add(bytes.len() as u64).max(*reached);
        file.write_all(bytes.get(known..).unwrap_or_default())
    }

    /// A recovery file that is there already stays, as it may have grown.
    pub fn publish_recovery_files(&self) -> Result<()> {
        let (staged, folder) = (self.root.join("recovery"), &self.folders.recovery);
        for name in names_in(&staged)? {
            let name = name?;
            let path = folder.join(&name);
            if !path.exists() {
                let moved =
                    create_folder(folder).and_then(|()| fs::rename(staged.join(name), &path));
                moved.map_err(at(&path))?;
            }
        }
        Ok(())
    }

    pub fn publish_logs(&self) -> Result<()> {
        let logs = &self.folders.logs;
        if_found(fs::rename(logs, self.root.join("replaced"))).map_err(at(logs))?;
        fs::rename(self.root.join("logs"), logs).map_err(at(logs))
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        // The next restore begins by trying again.
        let _ = fs::remove_dir_all(&self.root);
    }
}
