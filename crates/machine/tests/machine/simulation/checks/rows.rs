//! A load's rows add up to its source, and it begins anew only when it is asked to.

use std::collections::{BTreeMap, BTreeSet};

use machine::Instance;
use model::AttemptState;

use super::{Change, Step};
use crate::simulation::world::{SOURCE_ROWS, World};

#[derive(Default)]
pub struct Rows {
    passes: BTreeMap<String, u32>,
    may_begin_anew: BTreeSet<String>,
}

impl Rows {
    /// Under another checkpoint, rows would be loaded and statements take effect a second time.
    pub fn check(&mut self, step: &Step, changes: &[Change]) {
        self.may_begin_anew
            .extend(step.asked_again().into_iter().map(str::to_owned));
        for change in changes.iter().filter(|it| it.starts()) {
            let (task, attempt) = (&change.after.task, change.after);
            let of_load = attempt.load.as_ref().map(|it| it.pass);
            let Some(pass) = of_load.or(attempt.sql.as_ref().map(|it| it.pass)) else {
                continue;
            };
            let last = self.passes.insert(task.clone(), pass);
            let was_asked = last.is_none_or(|it| it != pass) && self.may_begin_anew.remove(task);
            assert!(
                last.is_none_or(|it| it == pass) || was_asked,
                "{task} would repeat its rows"
            );
        }
    }
}

pub fn match_targets(instance: &Instance, world: &World) {
    for attempt in &instance.attempts {
        let Some(load) = &attempt.load else { continue };
        let task = &attempt.task;
        let checkpoint = world.checkpoints.get(&(task.clone(), load.pass));
        let committed = checkpoint.and_then(|it| it.get(&attempt.number));
        let (counted, committed) = (load.rows.read, committed.copied().unwrap_or(0));
        assert!(
            counted == committed || (!load.exact && counted < committed),
            "{task} counts {counted} rows in attempt {}, which committed {committed}",
            attempt.number
        );
        if attempt.state == AttemptState::Completed {
            let loaded = checkpoint.map_or(0, |it| it.values().sum());
            assert_eq!(loaded, SOURCE_ROWS, "{task} completed with the wrong rows");
        }
    }
}
