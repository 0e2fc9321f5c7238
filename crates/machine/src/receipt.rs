//! The account that each mapping gives of its rows.

use model::{
    AttemptState, DatabaseName, Receipt, ReceiptAttempt, Rows, Selection, Source, Target, between,
};

use crate::{Instance, Pass};

pub(crate) fn receipts(instance: &Instance) -> Vec<Receipt> {
    instance.latest_passes().iter().map(receipt).collect()
}

pub(crate) fn receipt(pass: &Pass<'_>) -> Receipt {
    let mut attempts = Vec::new();
    let (mut read, mut milliseconds_of_work) = (0, 0);
    let (mut saved_rows, mut saved_milliseconds) = (0, 0);
    let source = &pass.mapping().source;
    let can_read_again = !source.is_capture() && !source.is_consumed();
    for (attempt, load) in pass.attempts() {
        // Finding the checkpoint is not enough, as the source may then refuse to resume.
        let went_on = load.rows.read > 0 || attempt.state == AttemptState::Completed;
        if went_on && can_read_again {
            (saved_rows, saved_milliseconds) = (read, milliseconds_of_work);
        }
        let time = attempt.ended_at.map(|end| between(attempt.started_at, end));
        let milliseconds = time.map(|time| time.as_millis() as u64);
        let has_rows = load.rows.read > 0;
        attempts.push(ReceiptAttempt {
            attempt: attempt.number,
            state: attempt.state,
            rows: load.rows,
            first_row: has_rows.then_some(read + 1),
            last_row: has_rows.then_some(read + load.rows.read),
            covered: load.covered.clone(),
            milliseconds,
        });
        read += load.rows.read;
        milliseconds_of_work += milliseconds.filter(|_| has_rows).unwrap_or(0);
    }
    let rows = pass.rows();
    Receipt {
        task: pass.task().to_owned(),
        source: source_name(source),
        target: target_name(&pass.mapping().target),
        rows,
        adds_up: attempts.iter().all(|attempt| adds_up(attempt.rows)),
        is_final: pass.is_exact() && !pass.latest().0.state.is_live(),
        is_done: pass.is_done(),
        is_capture: source.is_capture(),
        staged_rows: if pass.is_staged() { rows.written } else { 0 },
        attempts,
        saved_rows,
        saved_milliseconds,
    }
}

fn adds_up(rows: Rows) -> bool {
    rows.read == rows.written + rows.rejected + rows.filtered + rows.duplicates
}

/// A connection's name, or a url.
pub fn database_name(database: &DatabaseName) -> &str {
    match database {
        DatabaseName::Connection(name) => name,
        DatabaseName::Url { url, .. } => url,
    }
}

pub fn source_name(source: &Source<DatabaseName>) -> String {
    match source {
        Source::Files { pattern, .. } => pattern.clone(),
        Source::Changes { database, .. } => format!("the changes at {}", database_name(database)),
        Source::Queue { broker, queue, .. } => {
            format!("the queue {queue} at {}", database_name(broker))
        }
        Source::Database {
            database,
            selection,
            ..
        } => {
            let what = match selection {
                Selection::Table(table) => table,
                Selection::Query(_) => "a query",
            };
            format!("{what} at {}", database_name(database))
        }
    }
}

pub fn target_name(target: &Target<DatabaseName>) -> String {
    match target.database() {
        Some(database) => format!("{} at {}", target.name(), database_name(database)),
        None => target.name().to_owned(),
    }
}
