//! How two versions of a workflow differ. Secrets are masked.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::word::words;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct VersionDifference {
    pub workflow: String,
    pub from: u32,
    pub to: u32,
    /// They differ at most in what recovery passes over, such as comments and the schedule.
    pub same_meaning: bool,
    /// The workflow's folder before and after, if that has changed.
    pub moved: Option<(String, String)>,
    /// Those that differ, with the workflow file first.
    pub files: Vec<FileDifference>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FileDifference {
    /// As `files` lists it. `None` is the workflow file.
    pub path: Option<String>,
    pub change: Change,
    /// What the lines do not show, such as a change of the executable bit.
    pub notes: Vec<String>,
    /// Each is a run of changed lines, with a few unchanged ones around it.
    pub hunks: Vec<Vec<DiffLine>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DiffLine {
    pub change: Change,
    /// Its number in the later text, or in the earlier one if it was removed.
    pub number: u32,
    pub text: String,
}

words! {
    Change { Added = "added", Changed = "changed", Unchanged = "unchanged", Removed = "removed" }
}

impl VersionDifference {
    /// What the files do not show.
    pub fn remarks(&self) -> Vec<String> {
        let moved = self.moved.iter();
        let moved = moved.map(|(old, new)| format!("The folder changes from {old} to {new}."));
        let meaning = match self.files.is_empty() {
            true => Some("The files are the same."),
            false => self.same_meaning.then_some("The meaning is the same."),
        };
        moved.chain(meaning.map(str::to_owned)).collect()
    }
}

impl FileDifference {
    pub fn title(&self) -> &str {
        self.path.as_deref().unwrap_or("Workflow file")
    }
}

impl DiffLine {
    pub fn sign(&self) -> char {
        match self.change {
            Change::Added => '+',
            Change::Removed => '-',
            Change::Changed | Change::Unchanged => ' ',
        }
    }
}

impl fmt::Display for VersionDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: version {} to {}", self.workflow, self.from, self.to)?;
        for remark in self.remarks() {
            write!(f, "\n{remark}")?;
        }
        for file in &self.files {
            write!(f, "\n=== {} ({})", file.title(), file.change)?;
            for note in &file.notes {
                write!(f, "\n{note}")?;
            }
            for hunk in &file.hunks {
                write!(f, "\n@@ line {}", hunk.first().map_or(1, |it| it.number))?;
                for line in hunk {
                    write!(f, "\n{}{}", line.sign(), line.text)?;
                }
            }
        }
        Ok(())
    }
}
