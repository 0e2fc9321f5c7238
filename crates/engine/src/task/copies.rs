//! An attempt's own copies of the files of its version. No command can spoil them for another.

use std::{
    fs::{DirBuilder, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use model::{Failure, FailureClass, FileStamp};
use store::Store;

/// They are removed when it is dropped.
pub(super) struct Copies(PathBuf);

impl Copies {
    pub async fn make(store: &Store, files: &[FileStamp], dir: PathBuf) -> Result<Self, Failure> {
        let copies = Self(dir);
        let failed = |class, error: &dyn std::fmt::Display| {
            let message = format!("the workflow's files could not be unpacked: {error}");
            Failure::new(class, message)
        };
        for file in files {
            let contents = store.file_contents(file).await;
            let contents = contents.map_err(|it| failed(FailureClass::TrackingDatabase, &it))?;
            let (path, executable) = (copies.0.join(&file.path), file.executable);
            tokio::task::spawn_blocking(move || write(&path, &contents, executable))
                .await
                .unwrap_or_else(|error| Err(error.into()))
                .map_err(|it| failed(FailureClass::Other, &it))?;
        }
        Ok(copies)
    }
}

fn write(path: &Path, contents: &[u8], executable: bool) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let mode = if executable { 0o700 } else { 0o600 };
    let mut options = File::options();
    options.write(true).create(true).truncate(true).mode(mode);
    options.open(path)?.write_all(contents)
}

impl Drop for Copies {
    fn drop(&mut self) {
        if let Err(error) = std::fs::remove_dir_all(&self.0) {
            tracing::debug!("{} was not removed: {error}", self.0.display());
        }
    }
}
