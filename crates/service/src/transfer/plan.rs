//! What an import has decided so far.

use model::{
    Caller, Error, ImportAction, ImportOptions, ImportReport, ImportedItem, ImportedKind,
    OnConflict, Problem, Result, Submission, Withheld, WorkflowChange,
};
use store::Imported;

pub(super) struct Plan<'a> {
    pub options: &'a ImportOptions,
    pub by: &'a str,
    pub items: Vec<ImportedItem>,
    pub problems: Vec<Problem>,
    /// Each with why it is to be disabled.
    pub submissions: Vec<(Submission, Option<String>)>,
    pub imported: Imported,
    /// Stored passwords that stay behind, because their log-in changes.
    pub dropped: Vec<Withheld>,
}

impl<'a> Plan<'a> {
    pub fn new(caller: &'a Caller, options: &'a ImportOptions) -> Self {
        Self {
            options,
            by: &caller.name,
            items: Vec::new(),
            problems: Vec::new(),
            submissions: Vec::new(),
            imported: Imported::default(),
            dropped: Vec::new(),
        }
    }

    /// Returns whether the file's is to be saved. `differences` names the fields in which the
    /// domain's differs, and is `None` if the domain has none.
    pub fn takes(
        &mut self,
        kind: ImportedKind,
        name: &str,
        differences: Option<Vec<String>>,
    ) -> bool {
        let is_same = differences.as_ref().map(Vec::is_empty);
        let action = match (is_same, self.options.on_conflict) {
            (None, _) => ImportAction::Add,
            (Some(true), _) => ImportAction::Unchanged,
            (Some(false), OnConflict::Fail) => ImportAction::Conflict,
            (Some(false), OnConflict::Skip) => ImportAction::Skip,
            (Some(false), OnConflict::Replace) => ImportAction::Replace,
        };
        self.add(kind, name, action);
        if let Some(fields) = differences.filter(|it| !it.is_empty()) {
            self.note(format!("It differs in: {}.", fields.join(", ")));
        }
        matches!(action, ImportAction::Add | ImportAction::Replace)
    }

    pub fn add(&mut self, kind: ImportedKind, name: &str, action: ImportAction) {
        self.items.push(ImportedItem {
            kind,
            name: name.to_owned(),
            action,
            notes: Vec::new(),
        });
    }

    /// About the latest item.
    pub fn note(&mut self, note: impl Into<String>) {
        let item = self.items.last_mut().expect("a note follows its item");
        item.notes.push(note.into());
    }

    pub fn action(&self, kind: ImportedKind, name: &str) -> Option<ImportAction> {
        let mut items = self.items.iter();
        let item = items.find(|it| it.kind == kind && it.name == name);
        item.map(|it| it.action)
    }

    pub fn saves(&self, kind: ImportedKind, name: &str) -> bool {
        let action = self.action(kind, name);
        matches!(action, Some(ImportAction::Add | ImportAction::Replace))
    }

    /// Who pauses a schedule that comes in, if it is to be paused.
    pub fn pause(&mut self, was_paused: bool) -> Option<String> {
        let pauses = was_paused || !self.options.run_schedules;
        pauses.then(|| {
            self.note("The schedule comes in paused.");
            self.by.to_owned()
        })
    }

    /// Keeps what is wrong, so that one try shows every fault of the file.
    pub fn checked<T>(&mut self, kind: ImportedKind, name: &str, outcome: Result<T>) -> Option<T> {
        let report = |error: Error| {
            let field = format!("{kind} {name}");
            self.problems.push(Problem::in_field(field, error.message));
        };
        outcome.map_err(report).ok()
    }

    pub fn take_submissions(&mut self) -> Vec<(Submission, Option<String>)> {
        std::mem::take(&mut self.submissions)
    }

    pub fn take_imported(&mut self) -> Imported {
        std::mem::take(&mut self.imported)
    }

    pub fn note_change(&mut self, change: WorkflowChange) {
        let mut items = self.items.iter_mut();
        let is_its =
            |it: &&mut ImportedItem| it.kind == ImportedKind::Workflow && it.name == change.name;
        if let Some(item) = items.find(is_its) {
            item.notes.extend(change.lost_recoveries());
            item.notes.extend(change.warnings);
            item.notes.extend(change.leftovers);
        }
    }

    pub fn into_report(mut self, to_set: Vec<Withheld>) -> ImportReport {
        self.items.sort_by_key(|it| (it.action, it.kind));
        ImportReport {
            dry_run: self.options.dry_run,
            items: self.items,
            to_set,
        }
    }
}
