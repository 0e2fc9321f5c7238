//! What an instance that goes no further leaves in its targets.

use std::collections::BTreeMap;

use model::{AttemptState, Mode, Target, counted};

use crate::{Instance, Pass};

/// Loading the same rows again would double them.
pub(crate) fn appends(pass: &Pass<'_>) -> bool {
    matches!(&pass.mapping().target, Target::Table(table) if table.mode == Mode::Append)
        && !pass.mapping().source.is_consumed()
}

fn may_have_appended(pass: &Pass<'_>) -> bool {
    appends(pass) && (pass.rows().written > 0 || !pass.is_exact())
}

/// Whether a new instance could double any row.
pub fn has_appended_rows(instance: &Instance) -> bool {
    instance.passes().iter().any(may_have_appended)
}

/// What unfinished appends have left in their tables, as a sentence.
pub fn rows_left_part_done(instance: &Instance) -> Option<String> {
    let mut passes = instance.latest_passes();
    passes.retain(|pass| pass.latest().0.state != AttemptState::Completed);
    let left = |pass: &Pass<'_>| {
        format!(
            "{} left {}{} in {}",
            pass.task(),
            if pass.is_exact() { "" } else { "at least " },
            counted(pass.rows().written, "row"),
            pass.mapping().target.name()
        )
    };
    let passes = passes.iter().filter(|pass| may_have_appended(pass));
    passes
        .map(left)
        .reduce(|all, next| format!("{all}, and {next}"))
        .map(|all| format!("task {all}."))
}

#[derive(Default)]
struct Left {
    /// `None` while all that was written is staged.
    rows: Option<u64>,
    may_be_more: bool,
    may_be_replaced: bool,
}

pub(crate) fn rows_left_by_abort(instance: &Instance) -> String {
    let mut by_target = BTreeMap::<&str, Left>::new();
    for pass in instance.passes() {
        let target = &pass.mapping().target;
        let left = by_target.entry(target.name()).or_default();
        if target.shows_part_done() {
            *left.rows.get_or_insert(0) += pass.rows().written;
            left.may_be_more |= !pass.is_exact();
        } else if pass.is_done() {
            *left = Left::default();
            left.rows = Some(pass.rows().written);
        } else {
            left.may_be_replaced |= !pass.is_exact();
        }
    }
    let sentence = |(name, left): (&str, Left)| match left.rows {
        _ if left.may_be_replaced => {
            format!("The target did not answer, so {name} may have been replaced.")
        }
        None => format!("Nothing was changed in {name}."),
        Some(rows) => {
            let stay = if rows == 1 { "stays" } else { "stay" };
            let doubt = match left.may_be_more {
                true => ", and perhaps more: the target did not answer",
                false => "",
            };
            format!(
                "{} {stay} committed in {name}{doubt}.",
                counted(rows, "row")
            )
        }
    };
    let has_capture = instance
        .passes()
        .iter()
        .any(|it| it.mapping().source.is_capture());
    let held_log = has_capture.then(|| {
        format!(
            "The capture keeps its place for a new instance, and the source its log, until `reprise reset {}`.",
            instance.workflow
        )
    });
    let sentences = by_target.into_iter().map(sentence).chain(held_log);
    sentences
        .reduce(|all, next| format!("{all} {next}"))
        .unwrap_or_else(|| "No rows were committed.".into())
}
