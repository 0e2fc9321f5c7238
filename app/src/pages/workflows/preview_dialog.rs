//! What a mapping would do with its first rows. Only the dialog's form runs it, never its address.

use leptos::prelude::*;
use model::{
    Preview, PreviewColumn, PreviewReject, PreviewRequest, Result, Severity, WorkflowView, clipped,
    counted, grouped,
};

use super::inputs;
use crate::{
    components::{
        dialog::Dialog,
        status::Notice,
        value::{refusal, shown},
    },
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

const CELL_CHARACTERS: usize = 80;

pub async fn run(workflow: &WorkflowView, task: &str, draft: &Draft) -> Result<Preview> {
    let request = PreviewRequest {
        start: inputs::request(workflow, draft)?,
        rows: None,
    };
    service()
        .preview(&caller(), &workflow.name, task, request)
        .await
}

pub fn view(
    workflow: &WorkflowView,
    task: &str,
    draft: &Draft,
    preview: Option<&Preview>,
) -> AnyView {
    let fields = inputs::fields(workflow, draft, "Leave it empty for today in UTC.");
    let (title, result) = (format!("Preview {task}"), preview.map(result));
    let to = Link::workflow(&workflow.name).with("preview", task);
    view! {
        <Dialog id="preview" title to draft submit="Preview" dismiss="Close">
            <p class="muted">"Reads the first rows of the source, and writes nothing."</p>
            <div class="preview-inputs">{fields}</div>
            {result}
        </Dialog>
    }
    .into_any()
}

fn result(preview: &Preview) -> AnyView {
    if let Some(lacks) = &preview.lacks {
        return crate::components::lacks::lacks(lacks);
    }
    let counts = format!(
        "{} → {}: {} read, {} filtered.",
        preview.source,
        preview.target,
        counted(preview.read, "row"),
        grouped(preview.filtered)
    );
    let note = |text: &String| view! { <Notice severity=Severity::Info text=text.clone() /> };
    let rejects = (!preview.rejects.is_empty()).then(|| {
        let entries = preview.rejects.iter().map(reject).collect_view();
        part(
            "Would be rejected",
            view! { <ul class="entries">{entries}</ul> }.into_any(),
        )
    });
    let create = preview.create_table.clone().map(|statement| {
        let statement = view! { <pre class="source" tabindex="0">{statement}</pre> };
        part("The table would be created", statement.into_any())
    });
    view! {
        <div id="previewed" class="stack">
            <p class="prose" role="status">{counts}</p>
            {preview.notes.iter().map(note).collect_view().into_any()}
            {part("First rows", rows(preview))}
            {rejects}
            {create}
        </div>
    }
    .into_any()
}

fn part(title: &'static str, content: AnyView) -> AnyView {
    view! {
        <section aria-label=title><h3>{title}</h3><div class="panel" tabindex="0">{content}</div></section>
    }
    .into_any()
}

fn rows(preview: &Preview) -> AnyView {
    let heading = |column: &PreviewColumn| {
        let name = clipped(&column.name, CELL_CHARACTERS);
        view! { <th scope="col"><b>{name}</b> " " <small>{column.declared.clone()}</small></th> }
    };
    let row = |values: &Vec<Option<String>>| {
        let cell =
            |value: &Option<String>| view! { <td>{shown(value.as_deref(), CELL_CHARACTERS)}</td> };
        view! { <tr>{values.iter().map(cell).collect_view()}</tr> }.into_any()
    };
    let none = preview.rows.is_empty();
    view! {
        <table class="grid">
            <thead><tr>{preview.columns.iter().map(heading).collect_view()}</tr></thead>
            <tbody>{preview.rows.iter().map(row).collect_view()}</tbody>
        </table>
        {none.then(|| view! { <p class="padded muted">"No row would be written."</p> })}
    }
    .into_any()
}

fn reject(reject: &PreviewReject) -> AnyView {
    let text = refusal(&reject.origin, reject.column.as_deref(), &reject.reason);
    view! { <li><p>{text}</p></li> }.into_any()
}
