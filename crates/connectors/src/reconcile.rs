//! Whether the checkpoint, the target and the engine's counts still tell one story.

use model::{AttemptRows, counted};

use crate::fault::{Result, refused};
use crate::request::Load;
use crate::sink::{Checkpoint, Sink};

/// What each earlier attempt has in the target, for a load that is not done. It fails where going
/// on would repeat rows or leave some out.
pub async fn reconcile(
    load: &Load,
    checkpoint: &Checkpoint,
    sink: &mut dyn Sink,
    has_table: bool,
) -> Result<Vec<AttemptRows>> {
    let written = |attempts: &[AttemptRows]| attempts.iter().map(|it| it.rows.written).sum::<u64>();
    let (known, recorded) = (written(&load.earlier), written(&checkpoint.attempts));
    let target = &load.site.mapping.target;
    let committed = format!(
        "Earlier attempts committed {} {} {}",
        counted(known.max(recorded), "row"),
        if target.shows_part_done() {
            "to the table"
        } else {
            "to a staging place for"
        },
        target.name()
    );
    let has_rows = known + recorded > 0 && has_table && sink.holds_rows(checkpoint).await?;
    if has_rows && recorded < known && target.shows_part_done() {
        return Err(refused(format!(
            "{committed}, but the checkpoint beside it now shows {}, so going on could load rows \
             twice. Restore reprise_checkpoints and reprise_attempts, or empty the table, and \
             recover. If other rows must stay, delete this load's rows and start a new instance.",
            counted(recorded, "row")
        )));
    }
    // Rows from a queue are often taken out of their table as they come.
    if !has_rows && recorded > 0 && !load.site.mapping.source.is_consumed() {
        let state = if has_table { "empty" } else { "missing" };
        return Err(refused(match target.shows_part_done() {
            true => format!(
                "{committed}, but it is now {state}, so going on would leave them out. Restore the \
                 table and recover. To load the whole source again, run this in the target and \
                 recover: {}",
                checkpoint.discarding_statement
            ),
            false => format!(
                "{committed}, but they are gone, so going on would leave them out. Abort this \
                 instance, and start a new one."
            ),
        }));
    }
    Ok(surviving(load, checkpoint))
}

/// The checkpoint's counts, and none for each attempt that only the engine knows of.
pub fn surviving(load: &Load, checkpoint: &Checkpoint) -> Vec<AttemptRows> {
    let is_recorded = |attempt| checkpoint.attempts.iter().any(|it| it.attempt == attempt);
    let gone = load.earlier.iter().filter(|it| !is_recorded(it.attempt));
    let gone = gone.map(|it| AttemptRows::none(it.attempt));
    let mut attempts: Vec<_> = gone.chain(checkpoint.attempts.iter().cloned()).collect();
    attempts.sort_by_key(|it| it.attempt);
    attempts
}
