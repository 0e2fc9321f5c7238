//! Folders sort workflows for people. One is a path like `finance/nightly`, and the top is empty text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, WorkflowView};

const MAX_FOLDER_CHARS: usize = 200;
const MAX_FOLDER_DEPTH: usize = 8;

/// Drops the slashes and spaces that mean nothing.
pub fn checked_folder(typed: &str) -> Result<String> {
    let names = typed.split('/').map(str::trim);
    let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    let is_odd = |name: &&str| matches!(*name, "." | "..") || name.contains(char::is_control);
    let folder = names.join("/");
    if names.len() > MAX_FOLDER_DEPTH
        || folder.chars().count() > MAX_FOLDER_CHARS
        || names.iter().any(is_odd)
    {
        let message = format!(
            "Write it like finance/nightly: up to {MAX_FOLDER_DEPTH} levels and \
             {MAX_FOLDER_CHARS} characters, on one line, with no . or .. for a name."
        );
        return Err(Error::in_field("folder", message));
    }
    Ok(folder)
}

/// Whether `folder` is `outer`, or is inside it.
pub fn is_within(folder: &str, outer: &str) -> bool {
    let rest = folder.strip_prefix(outer);
    outer.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A folder exists while it holds a workflow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FolderView {
    pub path: String,
    /// Those in the folders inside it count too.
    pub workflows: u64,
}

impl FolderView {
    /// Each comes just before the folders inside it.
    pub fn all_of(workflows: &[WorkflowView]) -> Vec<Self> {
        let mut counts = BTreeMap::<Vec<&str>, u64>::new();
        for workflow in workflows.iter().filter(|it| !it.folder.is_empty()) {
            let names: Vec<_> = workflow.folder.split('/').collect();
            for depth in 1..=names.len() {
                *counts.entry(names[..depth].to_vec()).or_default() += 1;
            }
        }
        let view = |(names, workflows): (Vec<&str>, u64)| Self {
            path: names.join("/"),
            workflows,
        };
        counts.into_iter().map(view).collect()
    }
}
