//! Results as text or JSON on stdout, and remarks on stderr.

use std::io::{self, Write};

use ::console::{Alignment, measure_text_width, pad_str, truncate_str};
use model::{
    InstanceState, InstanceView, RecoveryPlan, Timestamp, between, counted, elapsed, grouped, utc,
};
use serde::Serialize;

const MAX_CAUSE_WIDTH: usize = 70;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// JSON takes one line for each object.
    pub fn print(self, object: &impl Serialize, text: impl FnOnce() -> String) -> io::Result<()> {
        let text = if self.json {
            serde_json::to_string(object)?
        } else {
            plain(&text())
        };
        match say(&text) {
            // A reader that has seen enough changes nothing about the exit status.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            said => said,
        }
    }
}

pub fn say(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

/// A remark that nobody can read is no reason to stop a workflow.
pub fn to_stderr(text: &str) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn note(text: &str) {
    to_stderr(&plain(text));
}

/// Users' text must not steer the terminal.
pub fn plain(text: &str) -> String {
    ::console::strip_ansi_codes(text).replace(
        |letter: char| letter.is_control() && !"\n\t".contains(letter),
        " ",
    )
}

pub fn took(start: Timestamp, end: Option<Timestamp>) -> String {
    elapsed(between(start, end.unwrap_or_else(Timestamp::now)))
}

/// An instance's state and its reason.
pub fn outcome(instance: &InstanceView) -> String {
    let InstanceView {
        workflow,
        id,
        state,
        ..
    } = instance;
    match (state, &instance.reason) {
        (InstanceState::Completed, None) => format!(
            "{workflow} {id} completed in {}.",
            took(instance.created_at, instance.ended_at)
        ),
        (_, Some(reason)) => format!("{workflow} {id}: {state}. {reason}"),
        (_, None) => format!("{workflow} {id}: {state}."),
    }
}

pub fn instances(instances: &[InstanceView]) -> String {
    if instances.is_empty() {
        return "No instances match. Start one with `reprise start NAME`.".into();
    }
    let row = |instance: &InstanceView| {
        let cause = instance
            .cause
            .as_deref()
            .unwrap_or_default()
            .replace('\n', " ");
        [
            instance.id.to_string(),
            instance.workflow.clone(),
            instance.state.to_string(),
            instance.date.to_string(),
            utc(instance.created_at),
            took(instance.created_at, instance.ended_at),
            truncate_str(&cause, MAX_CAUSE_WIDTH, "…").into_owned(),
        ]
    };
    table(
        [
            "ID", "WORKFLOW", "STATE", "DATE", "STARTED", "TOOK", "CAUSE",
        ],
        &[5],
        instances.iter().map(row),
    )
}

/// `out_of_order` says why a plain recovery would be refused.
pub fn instance(instance: &InstanceView, out_of_order: Option<String>) -> String {
    let mut lines = vec![outcome(instance), String::new()];
    let mut fact = |name: &str, value: String| lines.push(format!("{name:<12}{value}"));
    fact(
        "Started",
        format!("{}, by {}", utc(instance.created_at), instance.started_by),
    );
    fact("Date", instance.date.to_string());
    for (name, value) in &instance.params {
        fact("Parameter", format!("{name}={value}"));
    }
    fact(
        "Recovery",
        format!(
            "{}, recovered {}",
            instance.recovery,
            counted(instance.recoveries.into(), "time")
        ),
    );
    for (name, value) in super::approvals::facts(instance) {
        fact(name, value);
    }
    for session in &instance.failure_sessions {
        fact("Failures", format!("{}, {session}", session.task));
    }
    for skip in &instance.skips {
        fact("Skipped", skip.sentence());
    }
    if let Some(why) = out_of_order {
        fact("In the way", why);
        fact(
            "To go on",
            format!("reprise recover {} --out-of-order", instance.id),
        );
    } else if instance.recoverable {
        fact("To go on", format!("reprise recover {}", instance.id));
    }
    let rows = instance.attempts.iter().map(|attempt| {
        [
            attempt.task.clone(),
            attempt.attempt.to_string(),
            attempt.state.to_string(),
            attempt.node.clone(),
            utc(attempt.started_at),
            took(attempt.started_at, attempt.ended_at),
            attempt
                .rows
                .map(|rows| grouped(rows.written))
                .unwrap_or_default(),
            attempt
                .failure_class
                .zip(attempt.error.as_ref())
                .map(|(class, error)| format!("{class}: {error}"))
                .unwrap_or_default(),
        ]
    });
    lines.extend([
        String::new(),
        table(
            [
                "TASK", "ATTEMPT", "STATE", "NODE", "STARTED", "TOOK", "ROWS", "FAILURE",
            ],
            &[1, 5, 6],
            rows,
        ),
    ]);
    let receipts = instance.receipts.iter().map(super::receipt::text);
    lines.extend(receipts.flat_map(|text| [String::new(), text]));
    lines.join("\n")
}

pub fn plan(plan: &RecoveryPlan) -> String {
    let verdict = match &plan.refusal {
        Some(why) => format!("{} would not be recovered. {why}", plan.id),
        None => format!("{} would be recovered like this.", plan.id),
    };
    if plan.steps.is_empty() {
        return verdict;
    }
    let rows = plan.steps.iter().map(|step| {
        [
            step.task.clone(),
            step.action.as_str().replace('_', " "),
            step.detail.clone(),
        ]
    });
    format!(
        "{verdict}\n\n{}",
        table(["TASK", "ACTION", "DETAIL"], &[], rows)
    )
}

/// The columns in `numbers` are aligned right.
pub fn table<const N: usize>(
    header: [&str; N],
    numbers: &[usize],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let rows = std::iter::once(header.map(String::from)).chain(rows);
    grid(rows.map(Vec::from).collect(), numbers)
}

/// A value from a source, short enough for a table's cell.
pub fn one_line(value: &str) -> String {
    let escaped = value.chars().flat_map(|it| {
        if it.is_control() {
            it.escape_debug().collect()
        } else {
            vec![it]
        }
    });
    ::console::truncate_str(&String::from_iter(escaped), MAX_CELL_WIDTH, "…").into_owned()
}

const MAX_CELL_WIDTH: usize = 60;

/// Rows of one length.
pub fn grid(rows: Vec<Vec<String>>, numbers: &[usize]) -> String {
    let width_of = |column: usize| {
        rows.iter()
            .map(|row| measure_text_width(&row[column]))
            .max()
    };
    let widths: Vec<_> = (0..rows[0].len()).filter_map(width_of).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            let alignment = if numbers.contains(&column) {
                Alignment::Right
            } else {
                Alignment::Left
            };
            pad_str(cell, widths[column], alignment, None)
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
