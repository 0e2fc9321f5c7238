//! What a workflow file's mappings would do with their first rows.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::bail;
use clap::Args;
use model::{Preview, PreviewRequest, TaskKind, counted};
use serde::Serialize;
use service::Reprise;

use super::{
    Exit,
    arguments::{Data, Inputs},
    print::{Output, grid, note, one_line},
    workflow_file::WorkflowFile,
};
use crate::api::Items;

#[derive(Args)]
pub struct PreviewArguments {
    file: PathBuf,
    /// Only this mapping
    #[arg(long)]
    task: Option<String>,
    /// How many rows to show [default: 10]
    #[arg(long, value_name = "N")]
    rows: Option<u32>,
    #[command(flatten)]
    start: Inputs,
    #[command(flatten)]
    data: Data,
}

#[derive(Serialize)]
struct OfTask {
    task: String,
    #[serde(flatten)]
    preview: Preview,
}

pub async fn preview(arguments: PreviewArguments, out: Output) -> anyhow::Result<Exit> {
    let file = match WorkflowFile::read(&arguments.file) {
        Ok(file) => file,
        Err(faults) => {
            note(&faults.to_string());
            return Ok(Exit::Refused);
        }
    };
    let mappings = file
        .parsed
        .workflow
        .tasks
        .iter()
        .filter(|it| it.kind() == TaskKind::Mapping);
    let tasks = arguments.task.map_or_else(
        || mappings.map(|it| it.name.clone()).collect(),
        |task| vec![task],
    );
    if tasks.is_empty() {
        bail!("{} has no mapping to preview.", arguments.file.display());
    }
    // The store has the connections and the variables.
    let engine = arguments.data.start_engine().await?;
    let service = Reprise::new(engine.clone());
    let request = PreviewRequest {
        start: arguments.start.into(),
        rows: arguments.rows,
    };
    let (mut items, mut exit) = (Vec::new(), Exit::Done);
    for task in tasks {
        match service
            .preview_file(&file.parsed, Path::new(&file.dir), &task, request.clone())
            .await
        {
            Ok(preview) => {
                if preview.lacks.iter().flatten().any(|it| it.is_blocking) {
                    exit = exit.max(Exit::DidNotComplete);
                }
                items.push(OfTask { task, preview });
            }
            Err(error) => {
                note(&format!("{task}: {error}"));
                exit = Exit::Refused;
            }
        }
    }
    engine.shut_down(Duration::ZERO).await;
    if !items.is_empty() {
        let all = Items { items };
        out.print(&all, || {
            Vec::from_iter(all.items.iter().map(text)).join("\n\n")
        })?;
    }
    Ok(exit)
}

fn text(OfTask { task, preview }: &OfTask) -> String {
    let mut parts = vec![format!(
        "{task}: {} into {}",
        preview.source, preview.target
    )];
    if let Some(lacks) = &preview.lacks {
        parts.push(super::captures::lacks(lacks));
        parts.extend(
            preview
                .notes
                .iter()
                .cloned()
                .chain(["Nothing was created.".into()]),
        );
        return parts.join("\n\n");
    }
    parts.extend(preview.create_table.iter().map(|it| format!("{it};")));
    let names = preview.columns.iter().map(|it| one_line(&it.name));
    let types = preview.columns.iter().map(|it| it.declared.clone());
    let cell = |value: &Option<String>| value.as_deref().map_or("NULL".into(), one_line);
    let rows = preview
        .rows
        .iter()
        .map(|row| row.iter().map(cell).collect());
    parts.push(grid(
        [names.collect(), types.collect()]
            .into_iter()
            .chain(rows)
            .collect(),
        &[],
    ));
    let rejects = preview.rejects.iter().map(|reject| {
        let column = reject
            .column
            .as_ref()
            .map_or(String::new(), |it| format!(", column {it}"));
        format!("Would reject {}{column}: {}", reject.origin, reject.reason)
    });
    let filtered = (preview.filtered > 0).then(|| {
        format!(
            "The filter left out {} of the first {}.",
            preview.filtered,
            counted(preview.read, "row")
        )
    });
    let lines = rejects.chain(filtered).chain(preview.notes.iter().cloned());
    parts.push(Vec::from_iter(lines.chain(["Nothing was written.".into()])).join("\n"));
    parts.join("\n\n")
}
