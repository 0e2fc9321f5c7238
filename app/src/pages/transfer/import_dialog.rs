//! Takes a file, shows what importing it would do, and then does that.

use std::hash::{DefaultHasher, Hash, Hasher};

use leptos::prelude::*;
use model::{
    Error, ImportAction, ImportOptions, ImportReport, ImportedItem, MAX_EXPORT_BYTES, Problem,
    Result, Severity,
};

use super::withheld_list;
use crate::{
    components::{
        dialog::Dialog,
        field::{Field, hidden},
        layout::{Column, Table},
        status::{Done, Notice, capitalized},
    },
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

const COLUMNS: &[Column] = &[
    Column::Text("Name"),
    Column::Text("Action"),
    Column::Text("Kind"),
    Column::Text("Notes"),
];
const ON_CONFLICT: [(&str, &str); 3] = [
    ("fail", "Import nothing"),
    ("skip", "Skip it, and keep this domain's"),
    ("replace", "Replace this domain's"),
];

/// Tells whether a preview was of this file and these choices.
fn fingerprint(draft: &Draft) -> String {
    let mut hasher = DefaultHasher::new();
    for name in ["file", "on_conflict", "dir", "run_schedules"] {
        draft.lines(name).trim().hash(&mut hasher);
    }
    format!("{:016x}", hasher.finish())
}

/// Gives a preview, and imports nothing, unless the user has seen the preview of just this.
pub async fn submit(draft: &Draft) -> Result<ImportReport> {
    let options = ImportOptions {
        on_conflict: draft.get("on_conflict").parse().unwrap_or_default(),
        dry_run: draft.get("previewed") != fingerprint(draft) || draft.filled("again").is_some(),
        run_schedules: draft.filled("run_schedules").is_some(),
        dir: draft.filled("dir").map(|dir| dir.trim().to_owned()),
    };
    let file = draft.get("file").as_bytes().to_vec();
    service().import(&caller(), file, options).await
}

/// A problem that is inside the file belongs beside no field, so it says where it is.
pub fn with_places(mut error: Error) -> Error {
    for problem in &mut error.problems {
        if !matches!(problem.field.as_deref(), Some("file" | "dir") | None) {
            let place = problem.field.as_deref().unwrap_or_default();
            *problem = Problem::in_field("file", problem.in_file(place));
        }
    }
    error
}

pub fn view(draft: &Draft, report: Option<&ImportReport>) -> AnyView {
    let to = Link::transfer().with("dialog", "import");
    let outcome = report.map(outcome);
    if report.is_some_and(|it| !it.dry_run) {
        return view! { <Dialog id="import" title="Import" to draft dismiss="Close">{outcome}</Dialog> }
            .into_any();
    }
    let fields = fields(draft);
    let (submit, other_buttons) = match report {
        None => ("Preview", ().into_any()),
        Some(_) => {
            let again =
                view! { <button class="button" name="again" value="yes">"Preview again"</button> };
            (
                "Import",
                (hidden("previewed", &fingerprint(draft)), again).into_any(),
            )
        }
    };
    view! { <Dialog id="import" title="Import" to draft submit other_buttons>{fields} {outcome}</Dialog> }
        .into_any()
}

fn fields(draft: &Draft) -> AnyView {
    let (text, limit) = (draft.get("file"), MAX_EXPORT_BYTES >> 20);
    // A browser with scripts keeps the text, and a password that someone has added is never sent back.
    let stays_away = !draft.reloaded || service().conceal_passwords(text) != text;
    let file = Field::new(draft, "file", "The file's text")
        .hint(format!("Up to {limit} MiB."))
        .required(true);
    let file = file.write_only(stays_away).lines();
    let on_conflict = Field::new(
        draft,
        "on_conflict",
        "Where this domain has another of the same name",
    );
    let dir = Field::new(draft, "dir", "Directory on this server")
        .hint("Leave it empty if the workflows are to run in the same paths as before.");
    let run = Field::new(draft, "run_schedules", "Let the schedules run at once")
        .hint("Otherwise they come in paused.");
    view! {
        <div id="upload" class="field">
            <label for="field-upload">"Export file"</label>
            <input id="field-upload" type="file" accept=".json" data-read-into="field-file" />
        </div>
        {file}
        <div id="import-choices" class="pair">{on_conflict.choice(&ON_CONFLICT)} {dir.text()}</div>
        {run.checkbox()}
    }
    .into_any()
}

fn outcome(report: &ImportReport) -> AnyView {
    let text = report.sentence();
    let verdict = match report.count(ImportAction::Conflict) {
        0 => view! { <Done text /> }.into_any(),
        _ => {
            let text = text + " To go on, choose to skip or to replace what is in conflict.";
            view! { <Notice severity=Severity::Warning text /> }.into_any()
        }
    };
    let rows = report.items.iter().map(row).collect();
    let table = (!report.items.is_empty()).then(|| {
        view! { <div class="panel" tabindex="0"><Table label="What the file holds" columns=COLUMNS rows /></div> }
    });
    let to_set = withheld_list("Still to be set", &report.to_set);
    view! { <div id="outcome" class="stack">{verdict} {to_set} {table}</div> }.into_any()
}

fn row(item: &ImportedItem) -> AnyView {
    let icon = match item.action {
        ImportAction::Conflict => "warning",
        ImportAction::Replace => "run_again",
        ImportAction::Skip => "skipped",
        ImportAction::Add => "completed",
        ImportAction::Unchanged => "unstarted",
    };
    view! {
        <tr>
            <td class="name">{item.name.clone()}</td>
            <td class="corner"><span class="state" data-icon=icon>{capitalized(item.action.as_str())}</span></td>
            <td>{capitalized(item.kind.as_str())}</td>
            <td class="result">{item.notes.join(" ")}</td>
        </tr>
    }
    .into_any()
}
