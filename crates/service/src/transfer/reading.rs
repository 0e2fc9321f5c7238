//! From a file's bytes to an export whose workflows can be read.

use std::collections::{HashMap, HashSet};

use definition::Workflow;
use model::{
    ConnectionKey, EXPORT_FORMAT, Error, Export, MAX_EXPORT_BYTES, Problem, Result,
    too_large_to_import,
};
use serde_json::Value;

pub(super) type Definitions = HashMap<String, Workflow>;

fn bad_file(message: impl Into<String>) -> Error {
    Error::in_field("file", message)
}

pub(super) fn read(file: &[u8]) -> Result<(Export, Definitions)> {
    if file.len() > MAX_EXPORT_BYTES {
        return Err(bad_file(too_large_to_import()));
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(file);
    if is_damaged {
        return Err(bad_file(
            "This is not UTF-8 text. Give the file as `reprise export` wrote it.",
        ));
    }
    check_format(&text)?;
    let mut json = serde_json::Deserializer::from_str(&text);
    let export: Export = serde_path_to_error::deserialize(&mut json)
        .map_err(|error| Error::in_field(error.path().to_string(), error.inner().to_string()))?;
    let (mut problems, mut definitions) = (repeats(&export), Definitions::new());
    for workflow in &export.workflows {
        let field = format!("workflow {}", workflow.name);
        let mut report = |message| problems.push(Problem::in_field(&field, message));
        match definition::parse(workflow.text.as_bytes()).map(|it| it.workflow) {
            Ok(parsed) if parsed.name != workflow.name => {
                report(format!("Its text defines {} instead.", parsed.name));
            }
            Ok(parsed) => _ = definitions.insert(workflow.name.clone(), parsed),
            Err(faults) => faults.iter().map(Problem::to_string).for_each(report),
        }
    }
    Error::if_any(problems)?;
    Ok((export, definitions))
}

/// First, so that a newer file is called that, and not faulted for its new fields.
fn check_format(text: &str) -> Result<()> {
    let whole: Value = serde_json::from_str(text).map_err(|error| {
        bad_file(format!(
            "This is not JSON: {error}. Give the whole file, as `reprise export` wrote it."
        ))
    })?;
    match whole["reprise_export"].as_u64() {
        Some(format) if format == u64::from(EXPORT_FORMAT) => Ok(()),
        Some(format) => Err(bad_file(format!(
            "It has format {format}, and this Reprise reads format {EXPORT_FORMAT}. Import it \
             with the version that wrote it, or a later one."
        ))),
        None => Err(bad_file(
            "It has no number in `reprise_export`, so it is no export. Make one with `reprise export`.",
        )),
    }
}

fn repeats(export: &Export) -> Vec<Problem> {
    let workflows = export.workflows.iter();
    let workflows = workflows.map(|it| ("workflow", it.name.clone()));
    let connections = export.connections.iter().map(|it| {
        let key = ConnectionKey::of(&it.name);
        ("connection", key.as_str().to_ascii_lowercase())
    });
    let schedules = export.schedules.iter();
    let schedules = schedules.map(|it| ("schedule", format!("{}:{}", it.workflow, it.name)));
    let mut seen = HashSet::new();
    let all = workflows.chain(connections).chain(schedules);
    all.filter(|it| !seen.insert(it.clone()))
        .map(|(kind, name)| {
            let message = "It is in the file twice. Keep one.";
            Problem::in_field(format!("{kind} {name}"), message)
        })
        .collect()
}
