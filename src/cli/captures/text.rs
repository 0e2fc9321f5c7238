//! Captures, checks and comparisons as the terminal shows them.

use model::{CaptureView, Lack, TableComparison, TableStatus, grouped, size};

use crate::cli::print::{one_line, table};

/// The JSON has more.
const MAX_KEYS_SHOWN: usize = 20;

fn lag(capture: &CaptureView) -> String {
    capture.status.lag_in_words().unwrap_or_default()
}

fn held_log(capture: &CaptureView) -> String {
    let held = capture.status.held_log_bytes.map(size).unwrap_or_default();
    match capture.holds_too_much_log() {
        true => format!("{held}, past max_held_log"),
        false => held,
    }
}

pub fn overview(captures: &[CaptureView]) -> String {
    if captures.is_empty() {
        return "No capture has started. A mapping whose source has `changes` is one.".into();
    }
    let row = |it: &CaptureView| {
        let source = it.host.as_ref().unwrap_or(&it.source);
        [
            it.workflow.clone(),
            it.task.clone(),
            source.clone(),
            it.standing(),
            lag(it),
            held_log(it),
        ]
    };
    let header = ["WORKFLOW", "TASK", "SOURCE", "STATE", "LAG", "HELD LOG"];
    table(header, &[], captures.iter().map(row))
}

pub fn details(capture: &CaptureView) -> String {
    let sessions = capture.failure_sessions.iter();
    let facts = [
        ("Capture", format!("{} {}", capture.workflow, capture.task)),
        ("Id", capture.id.clone()),
        ("Source", capture.source.clone()),
        ("Target", capture.target.clone()),
        ("Instance", capture.instance.to_string()),
        ("State", capture.standing()),
        ("Cause", capture.cause.clone().unwrap_or_default()),
        (
            "Position",
            capture.status.position.clone().unwrap_or_default(),
        ),
        ("Lag", lag(capture)),
        (
            "Held log",
            capture
                .held_log_problem
                .clone()
                .unwrap_or_else(|| held_log(capture)),
        ),
    ];
    let facts = facts
        .into_iter()
        .chain(sessions.map(|it| ("Failures", it.to_string())));
    let facts = facts.filter(|(_, text)| !text.is_empty());
    let mut lines = Vec::from_iter(facts.map(|(label, text)| format!("{label:<12}{text}")));
    let row = |it: &TableStatus| {
        [
            one_line(&it.table),
            one_line(&it.target),
            it.state.to_string(),
            grouped(it.copied_rows),
        ]
    };
    if !capture.status.tables.is_empty() {
        let rows = capture.status.tables.iter().map(row);
        lines.extend([
            String::new(),
            table(["TABLE", "TARGET", "COPY", "ROWS"], &[3], rows),
        ]);
    }
    lines.join("\n")
}

pub fn lacks(lacks: &[Lack]) -> String {
    let entry = |lack: &Lack| {
        let mark = if lack.is_blocking {
            "Missing"
        } else {
            "Warning"
        };
        let fix = lack.fix.iter().flat_map(|fix| fix.lines());
        fix.fold(format!("{mark}: {}", lack.problem), |text, line| {
            format!("{text}\n    {line}")
        })
    };
    let mut lines = Vec::from_iter(lacks.iter().map(entry));
    if !lacks.iter().any(|it| it.is_blocking) {
        lines.push("The source has all that the capture needs.".into());
    }
    lines.join("\n")
}

pub fn verification(capture: &CaptureView) -> String {
    let Some(verification) = &capture.verification else {
        return String::new();
    };
    let mut parts = vec![format!(
        "{} {}: {}",
        capture.workflow,
        capture.task,
        verification.verdict()
    )];
    let row = |it: &TableComparison| {
        [
            one_line(&it.table),
            grouped(it.source_rows),
            grouped(it.target_rows),
            grouped(it.differing_rows),
            it.source_checksum.clone(),
            it.target_checksum.clone(),
        ]
    };
    if !verification.tables.is_empty() {
        let header = [
            "TABLE",
            "SOURCE ROWS",
            "TARGET ROWS",
            "DIFFERING",
            "SOURCE CHECKSUM",
            "TARGET CHECKSUM",
        ];
        parts.push(table(
            header,
            &[1, 2, 3],
            verification.tables.iter().map(row),
        ));
    }
    for unequal in verification.tables.iter().filter(|it| !it.is_equal()) {
        let problem = unequal.problem.as_deref().unwrap_or_default();
        let mut lines = vec![
            format!("{}: {problem}", unequal.table)
                .trim_end()
                .to_owned(),
        ];
        let shown = unequal.differences.iter().take(MAX_KEYS_SHOWN);
        let hidden = unequal.differing_rows.saturating_sub(shown.len() as u64);
        lines.extend(shown.map(|it| format!("  {:<9}{}", it.kind, it.key.replace('\n', "\\n"))));
        lines.extend((hidden > 0).then(|| format!("  and {} more", grouped(hidden))));
        parts.push(lines.join("\n"));
    }
    parts.join("\n\n")
}
