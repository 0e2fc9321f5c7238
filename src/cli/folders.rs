//! Finds the workflow files in folders.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use definition::Glance;

use super::workflow_file::bytes_and_folder;

/// What one argument stands for.
pub struct Found {
    pub given: PathBuf,
    pub is_folder: bool,
    pub workflows: Vec<PathBuf>,
    /// YAML files that are no workflows.
    pub others: Vec<PathBuf>,
}

/// A file that two arguments stand for belongs to the first.
pub fn find(paths: &[PathBuf]) -> anyhow::Result<Vec<Found>> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    for given in paths {
        let is_folder = given.is_dir();
        let (mut workflows, others) = match is_folder {
            true => sort_out(yaml_files(given)?),
            false => (vec![given.clone()], Vec::new()),
        };
        anyhow::ensure!(
            !workflows.is_empty(),
            "{} holds no .yaml or .yml file with a `workflow`.",
            given.display()
        );
        workflows.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
        all.push(Found {
            given: given.clone(),
            is_folder,
            workflows,
            others,
        });
    }
    Ok(all)
}

/// It passes over hidden files and folders, and links to folders.
fn yaml_files(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let context = || folder.display().to_string();
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(context)? {
        let entry = entry.with_context(context)?;
        let path = entry.path();
        let is_yaml = |end: &std::ffi::OsStr| {
            end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml")
        };
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if entry.file_type().with_context(context)?.is_dir() {
            files.extend(yaml_files(&path)?);
        } else if path.extension().is_some_and(is_yaml) && (path.is_file() || !path.exists()) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// A file that cannot be read counts as a workflow, so that its error is reported.
fn sort_out(files: Vec<PathBuf>) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let (mut carried, mut foreign) = (HashSet::new(), HashSet::new());
    for file in &files {
        let Ok((bytes, _)) = bytes_and_folder(file) else {
            continue;
        };
        let text = definition::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes));
        if let Ok(parsed) = definition::parse(&bytes) {
            let listed = parsed.workflow.files.iter();
            carried.extend(listed.map(|it| file.with_file_name(&it.path)));
        } else if definition::glance(&text) == Glance::Other {
            foreign.insert(file.clone());
        }
    }
    let is_workflow = |file: &PathBuf| !foreign.contains(file) && !carried.contains(file);
    files.into_iter().partition(is_workflow)
}
