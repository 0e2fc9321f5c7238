//! Carries export files between the disk and the server.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use model::{
    Export, ImportAction, ImportOptions, ImportReport, MAX_EXPORT_BYTES, counted,
    too_large_to_import,
};
use reqwest::{Method, header::CONTENT_TYPE};

use super::{
    Exit,
    client::Client,
    print::{Output, note, say, table},
};

pub async fn export(
    client: &Client,
    file: Option<PathBuf>,
    folder: Option<String>,
) -> anyhow::Result<Exit> {
    let request = client.request(Method::GET, &["export"]);
    let response = client.send(request.query(&[("folder", folder)])).await?;
    // The server's own text is kept, as it may have fields that this program does not know.
    let text = response.text().await?;
    match &file {
        Some(file) => fs::write(file, &text).with_context(|| file.display().to_string())?,
        None => say(text.trim_end())?,
    }
    if let Ok(export) = serde_json::from_str::<Export>(&text) {
        note(&format!(
            "Exported {} and {}, without passwords or secrets.",
            counted(export.workflows.len() as u64, "workflow"),
            counted(export.connections.len() as u64, "connection"),
        ));
        let whole = export.withheld.iter().filter(|it| it.is_whole());
        whole.for_each(|it| note(&it.sentence()));
    }
    Ok(Exit::Done)
}

/// Stops one byte past the limit.
fn read(file: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = match file.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(file)?),
    };
    let mut bytes = Vec::new();
    source
        .take(MAX_EXPORT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub async fn import(
    client: &Client,
    file: &Path,
    options: ImportOptions,
    out: Output,
) -> anyhow::Result<Exit> {
    let bytes = read(file).with_context(|| file.display().to_string())?;
    ensure!(bytes.len() <= MAX_EXPORT_BYTES, too_large_to_import());
    let request = client.request(Method::POST, &["import"]).query(&options);
    let request = request.header(CONTENT_TYPE, "application/json").body(bytes);
    let report: ImportReport = client.call(request).await?;
    out.print(&report, || text(&report))?;
    ensure!(
        report.count(ImportAction::Conflict) == 0,
        "The import would be refused. Add --on-conflict skip, or --on-conflict replace."
    );
    Ok(Exit::Done)
}

fn text(report: &ImportReport) -> String {
    let items = report.items.iter();
    let changes: Vec<_> = items
        .filter(|it| it.action != ImportAction::Unchanged)
        .collect();
    let rows = changes.iter().map(|it| {
        [
            it.action.to_string(),
            it.kind.to_string(),
            it.name.clone(),
            it.notes.join(" "),
        ]
    });
    let mut parts = Vec::new();
    if !changes.is_empty() {
        parts.push(table(["ACTION", "KIND", "NAME", "NOTES"], &[], rows));
    }
    parts.push(report.sentence());
    if !report.to_set.is_empty() {
        let lines = report
            .to_set
            .iter()
            .map(|it| format!("\n  {}", it.sentence()));
        parts.push(format!("Still to be set:{}", String::from_iter(lines)));
    }
    parts.join("\n\n")
}
