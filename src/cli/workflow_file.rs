//! Workflow files on this machine's disk.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::Context;
use definition::{MAX_FILE_BYTES, Parsed};
use model::{Location, Problem, counted};
use serde::Serialize;

use super::{
    Exit,
    print::{Output, note},
};

pub struct WorkflowFile {
    pub bytes: Vec<u8>,
    pub parsed: Parsed,
    /// The full path of its folder.
    pub dir: String,
}

#[derive(Serialize)]
pub struct Faults {
    file: String,
    errors: Vec<Problem>,
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |problem: &Problem| match problem.location {
            Some(Location { line, column }) => {
                format!("{}:{line}:{column}: {}", self.file, problem.message)
            }
            None => format!("{}: {}", self.file, problem.message),
        };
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
        Ok(Self {
            parsed: definition::parse(&bytes).map_err(faults)?,
            bytes,
            dir,
        })
    }
}

fn bytes_and_folder(path: &Path) -> io::Result<(Vec<u8>, String)> {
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

/// A folder stands for the YAML files directly in it.
pub fn expand(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries =
            fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut found: Vec<PathBuf> = entries.with_context(|| path.display().to_string())?;
        found.retain(|file| {
            let is_hidden = file
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            let is_yaml = file.extension().is_some_and(|end| {
                end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml")
            });
            is_yaml && !is_hidden
        });
        anyhow::ensure!(
            !found.is_empty(),
            "{} holds no .yaml or .yml file.",
            path.display()
        );
        found.sort();
        files.extend(found);
    }
    Ok(files)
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
