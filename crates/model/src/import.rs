//! How to take an export file in, and what that does.

use serde::{Deserialize, Serialize};

use crate::{MAX_EXPORT_BYTES, Withheld, word::words};

words! {
    /// What to do where the domain has another thing of the same name.
    #[derive(Default)]
    OnConflict { #[default] Fail = "fail", Skip = "skip", Replace = "replace" }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ImportOptions {
    pub on_conflict: OnConflict,
    /// Says what would happen, and changes nothing.
    pub dry_run: bool,
    /// Lets the schedules run, but for those that were paused at the export.
    pub run_schedules: bool,
    /// Takes the place of the directory that all the file's workflows are in.
    pub dir: Option<String>,
}

words! {
    ImportedKind {
        Workflow = "workflow",
        Connection = "connection",
        Schedule = "schedule",
        Variable = "variable",
        Setting = "setting",
    }
}

words! {
    ImportAction {
        Conflict = "conflict",
        Replace = "replace",
        Skip = "skip",
        Add = "add",
        Unchanged = "unchanged",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ImportedItem {
    pub kind: ImportedKind,
    pub name: String,
    pub action: ImportAction,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ImportReport {
    pub dry_run: bool,
    /// By action, with the conflicts first.
    pub items: Vec<ImportedItem>,
    /// What the file was made without, and the domain still lacks afterwards.
    pub to_set: Vec<Withheld>,
}

impl ImportReport {
    pub fn count(&self, action: ImportAction) -> usize {
        self.items.iter().filter(|it| it.action == action).count()
    }

    /// `Imported: 2 replaced, 3 added.`
    pub fn sentence(&self) -> String {
        let counts = ImportAction::ALL.iter().filter_map(|&action| {
            let word = match action {
                ImportAction::Conflict => "in conflict",
                ImportAction::Replace => "replaced",
                ImportAction::Skip => "skipped",
                ImportAction::Add => "added",
                ImportAction::Unchanged => "unchanged",
            };
            let count = self.count(action);
            (count > 0).then(|| format!("{count} {word}"))
        });
        match (Vec::from_iter(counts).join(", "), self.dry_run) {
            (counts, _) if counts.is_empty() => "The file holds nothing to import.".to_owned(),
            (counts, true) => format!("Preview: {counts}. Nothing has changed yet."),
            (counts, false) => format!("Imported: {counts}."),
        }
    }
}

pub fn too_large_to_import() -> String {
    let limit = MAX_EXPORT_BYTES >> 20;
    format!("The file is over an import's limit of {limit} MiB. Export one folder at a time.")
}
