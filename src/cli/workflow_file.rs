//! Workflow files on this machine's disk.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use definition::{Contents, MAX_FILE_BYTES, Parsed};
use model::{Problem, counted};
use serde::Serialize;

use super::{
    Exit,
    print::{Output, note},
};

pub struct WorkflowFile {
    /// As it is written, with its passwords.
    pub text: String,
    pub parsed: Parsed,
    /// The full path of its folder.
    pub dir: String,
}

#[derive(Serialize)]
pub struct Faults {
    file: String,
    pub errors: Vec<Problem>,
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |problem: &Problem| problem.in_file(&self.file);
        f.write_str(&self.errors.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}

impl WorkflowFile {
    pub fn read(path: &Path) -> Result<Self, Faults> {
        let faults = |errors| Faults {
            file: path.display().to_string(),
            errors,
        };
        let (bytes, dir) = bytes_and_folder(path).map_err(|error| {
            faults(vec![Problem {
                field: None,
                location: None,
                message: error.to_string(),
            }])
        })?;
        let text = definition::decode(&bytes).map_err(|problem| faults(vec![problem]))?;
        let mut parsed = definition::parse(&bytes).map_err(faults)?;
        let carried = parsed.carry(|file| Contents::read(Path::new(&dir), file));
        carried.map_err(faults)?;
        Ok(Self {
            text: text.into_owned(),
            parsed,
            dir,
        })
    }
}

pub fn bytes_and_folder(path: &Path) -> io::Result<(Vec<u8>, String)> {
    let mut bytes = Vec::new();
    // One byte over the limit is enough for the parser to refuse the file.
    File::open(path)?
        .take(MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    let path = std::path::absolute(path)?;
    let dir = path
        .parent()
        .unwrap_or(&path)
        .canonicalize()?
        .into_os_string()
        .into_string();
    Ok((
        bytes,
        dir.map_err(|_| io::Error::other("the name of its folder must be UTF-8"))?,
    ))
}

/// A folder stands for the workflow files in it, at any depth.
pub fn expand(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let found = super::folders::find(paths)?;
    Ok(found.into_iter().flat_map(|it| it.workflows).collect())
}

/// A workflow that none of the files defines may be deployed already, so it gets only a remark.
fn check_links(paths: &[PathBuf], files: &mut [Result<WorkflowFile, Faults>]) {
    let read = files.iter().enumerate();
    let read = read.filter_map(|(index, file)| Some((index, &file.as_ref().ok()?.parsed.workflow)));
    let (indexes, workflows): (Vec<_>, Vec<_>) = read.unzip();
    for found in definition::check_links(&workflows) {
        let index = indexes[found.workflow];
        let faults = Faults {
            file: paths[index].display().to_string(),
            errors: vec![found.problem],
        };
        match &mut files[index] {
            _ if found.is_unknown => note(&format!("Note: {faults}")),
            Err(earlier) => earlier.errors.extend(faults.errors),
            file => *file = Err(faults),
        }
    }
}

pub fn check(paths: &[PathBuf], out: Output) -> anyhow::Result<Exit> {
    let mut exit = Exit::Done;
    let paths = expand(paths)?;
    let mut files: Vec<_> = paths.iter().map(|path| WorkflowFile::read(path)).collect();
    check_links(&paths, &mut files);
    for (path, file) in paths.iter().zip(files) {
        match file {
            Ok(file) => {
                let workflow = &file.parsed.workflow;
                let clean = Faults {
                    file: path.display().to_string(),
                    errors: Vec::new(),
                };
                let tasks = counted(workflow.tasks.len() as u64, "task");
                out.print(&clean, || {
                    format!("{}: ok ({}, {tasks})", clean.file, workflow.name)
                })?;
            }
            Err(faults) => {
                exit = Exit::Refused;
                note(&faults.to_string());
                if out.json {
                    out.print(&faults, String::new)?;
                }
            }
        }
    }
    Ok(exit)
}
