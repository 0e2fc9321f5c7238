//! The files that a workflow lists, which are part of its version.

mod shell;

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use model::{FileStamp, Location, Problem};
use sha2::{Digest, Sha256};

pub(crate) use self::shell::{FILES_PREFIX, paths_in};
use crate::{Action, Fingerprint, Parsed, Workflow, yaml::problem};

/// It names the folder of an attempt's own copies.
pub const FILES_VARIABLE: &str = "REPRISE_FILES";
/// For all the files of one workflow together.
pub const MAX_CARRIED_BYTES: usize = 8 * 1024 * 1024;

#[derive(Debug, Clone)]
pub struct ListedFile {
    /// Relative, with no `.` or `..` in it.
    pub path: String,
    pub location: Location,
}

#[derive(Debug, Clone)]
pub struct Contents {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

impl Contents {
    /// Stops one byte past the limit. The error says what to do.
    pub fn read(dir: &Path, path: &str) -> Result<Self, String> {
        let read = || {
            let real = dir.join(path).canonicalize()?;
            if !real.starts_with(dir.canonicalize()?) {
                return Err(io::Error::other("it links out of the workflow's folder"));
            }
            // Before it is opened, as opening a pipe would wait for a writer.
            let metadata = real.metadata()?;
            if !metadata.is_file() {
                return Err(io::Error::other("it is a folder or a special file"));
            }
            let mut bytes = Vec::new();
            let mut file = File::open(real)?.take(MAX_CARRIED_BYTES as u64 + 1);
            file.read_to_end(&mut bytes)?;
            let executable = metadata.permissions().mode() & 0o100 != 0;
            Ok(Self { bytes, executable })
        };
        read().map_err(|error| {
            let dir = dir.display();
            format!("`{path}` cannot be carried: {error}. List files that are in {dir}.")
        })
    }

    fn stamp(&self, path: &str) -> FileStamp {
        let digest = Sha256::digest(&self.bytes);
        FileStamp {
            path: path.to_owned(),
            sha256: hex::encode(digest),
            bytes: self.bytes.len() as u64,
            executable: self.executable,
        }
    }
}

impl Parsed {
    /// Takes in the files that the workflow lists. `find` gives each, or says what is wrong.
    pub fn carry(
        &mut self,
        mut find: impl FnMut(&str) -> Result<Contents, String>,
    ) -> Result<(), Vec<Problem>> {
        let (mut problems, mut size) = (Vec::new(), 0);
        for ListedFile { path, location } in &self.workflow.files {
            match find(path) {
                Err(why) => problems.push(problem(*location, why)),
                Ok(contents) if size + contents.bytes.len() > MAX_CARRIED_BYTES => {
                    let limit = MAX_CARRIED_BYTES >> 20;
                    let message = format!(
                        "`{path}` takes the workflow's files over the limit of {limit} MiB. Keep \
                         data and large programs in the workflow's folder, and out of `files`."
                    );
                    problems.push(problem(*location, message));
                }
                Ok(contents) => {
                    size += contents.bytes.len();
                    self.files.push((contents.stamp(path), contents.bytes));
                }
            }
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        self.files.sort_by(|(a, _), (b, _)| a.path.cmp(&b.path));
        let stamps = self.stamps();
        self.workflow.pin(&stamps);
        Ok(())
    }

    /// By path.
    pub fn stamps(&self) -> Vec<FileStamp> {
        self.files.iter().map(|(stamp, _)| stamp.clone()).collect()
    }
}

impl Workflow {
    /// Makes the files part of its fingerprint, and of those of the commands that name them.
    pub fn pin(&mut self, files: &[FileStamp]) {
        if files.is_empty() {
            return;
        }
        for task in &mut self.tasks {
            let Action::Command(command) = &task.action else {
                continue;
            };
            let script = &command.script;
            let words = paths_in(script);
            let named = files.iter().filter(|file| {
                words.iter().any(|(_, word)| *word == file.path)
                    || (script.contains(FILES_VARIABLE) && script.contains(&file.path))
            });
            task.fingerprint = Fingerprint::with_files(task.fingerprint, named.collect());
        }
        self.fingerprint = Fingerprint::with_files(self.fingerprint, files.iter().collect());
    }

    /// A command's script, in which each word that is a listed path names the copy of that file.
    pub fn point_at_copies(&self, script: &str) -> String {
        shell::point_at_copies(script, &self.files)
    }
}
