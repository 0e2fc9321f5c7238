//! The writer's part. Most instances complete with no mishap, and cost a commit one row between them.

use std::collections::{BTreeMap, HashSet};

use machine::Instance;
use model::{DurationBand, InstanceState, hour_of};
use sqlx::AnyConnection;

use crate::{
    dialect::Dialect,
    rows::{
        Cell::{self, Integer, Text},
        Statement,
    },
};

/// Rows are only ever added here, so that a writer never waits for the counting.
pub(crate) const UNCOUNTED: Statement = Statement {
    head: "INSERT INTO uncounted (id, revision)",
    columns: 2,
    tail: "ON CONFLICT DO NOTHING",
};

const COMPLETIONS: Statement = Statement {
    head: "INSERT INTO completions (id, hour, workflow, band, count, amount)",
    columns: 6,
    tail: "ON CONFLICT DO NOTHING",
};

/// An instance that has completed, and is not eventful.
pub(crate) struct Completion {
    id: i64,
    hour: i64,
    workflow: String,
    took: Option<i64>,
}

/// The cells for [`UNCOUNTED`], or else the completion, that a save has to note.
pub(crate) fn of_save(instance: &Instance, revision: i64) -> (Vec<Cell>, Option<Completion>) {
    if instance.is_eventful() {
        return (vec![Integer(instance.id.0), Integer(revision)], None);
    }
    let completion = (instance.state == InstanceState::Completed).then(|| Completion {
        id: instance.id.0,
        hour: hour_of(instance.id.created_at()),
        workflow: instance.workflow.clone(),
        took: instance.took(),
    });
    (Vec::new(), completion)
}

pub(crate) fn band(took: Option<i64>) -> i64 {
    took.map_or(-1, |took| DurationBand::of(took) as i64)
}

/// Notes those whose state this commit has changed, which the repeat of a commit does for none.
pub(crate) async fn note_completions(
    connection: &mut AnyConnection,
    dialect: Dialect,
    completions: Vec<&Completion>,
    changed: &HashSet<i64>,
) -> sqlx::Result<()> {
    let mut sums = BTreeMap::new();
    for it in completions.iter().filter(|it| changed.contains(&it.id)) {
        let key = (it.hour, &it.workflow, band(it.took));
        let (_, count, amount) = sums.entry(key).or_insert((it.id, 0, 0));
        *count += 1;
        *amount += it.took.unwrap_or(0);
    }
    let mut cells = Vec::new();
    for ((hour, workflow, band), (id, count, amount)) in sums {
        cells.extend([Integer(id), Integer(hour), Text(workflow.clone())]);
        cells.extend([band, count, amount].map(Integer));
    }
    let cells: Vec<_> = cells.iter().collect();
    COMPLETIONS.run(connection, dialect, &cells).await.map(drop)
}
