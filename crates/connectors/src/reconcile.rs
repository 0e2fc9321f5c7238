//! Whether the checkpoint, the table and the engine's counts still tell one story.

use model::{Rows, counted};

use crate::fault::{Result, refused};
use crate::request::{AttemptRows, Load};
use crate::sink::{Checkpoint, Table};

/// What each earlier attempt has in the table, for a load that is not done. It fails where going
/// on would repeat rows or leave some out.
pub fn reconcile(
    load: &Load,
    checkpoint: &Checkpoint,
    table: Option<&Table>,
) -> Result<Vec<AttemptRows>> {
    let written = |attempts: &[AttemptRows]| attempts.iter().map(|it| it.rows.written).sum::<u64>();
    let (known, recorded) = (written(&load.earlier), written(&checkpoint.attempts));
    let committed = format!(
        "Earlier attempts committed {} to the table {}",
        counted(known.max(recorded), "row"),
        load.target.table
    );
    let has_rows = table.is_some_and(|table| !table.is_empty);
    if has_rows && recorded < known {
        return Err(refused(format!(
            "{committed}, but the checkpoint beside it now shows {}, so going on could load rows \
             twice. Restore reprise_checkpoints and reprise_attempts, or empty the table, and \
             recover. If other rows must stay, delete this load's rows and start a new instance.",
            counted(recorded, "row")
        )));
    }
    if !has_rows && checkpoint.position.is_some() {
        return Err(refused(format!(
            "{committed}, but it is now {}, so going on would leave them out. Restore the table \
             and recover. To load the whole file again, run this in the target and recover: {}",
            if table.is_some() { "empty" } else { "missing" },
            checkpoint.discarding_statement
        )));
    }
    let is_recorded = |attempt| checkpoint.attempts.iter().any(|it| it.attempt == attempt);
    let gone = load.earlier.iter().filter(|it| !is_recorded(it.attempt));
    let gone = gone.map(|it| AttemptRows {
        attempt: it.attempt,
        rows: Rows::default(),
    });
    let mut attempts: Vec<_> = gone.chain(checkpoint.attempts.iter().copied()).collect();
    attempts.sort_by_key(|it| it.attempt);
    Ok(attempts)
}
