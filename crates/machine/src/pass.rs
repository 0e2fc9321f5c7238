//! A pass is one way through a mapping's source. Its attempts share a checkpoint.

use std::collections::{BTreeMap, HashMap};

use model::{AttemptRows, AttemptState, Covered, DatabaseName, Mapping, Progress, Rows, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Attempt, Instance, Sequel, instance::is_default};

/// What an attempt of a mapping was to do, and the store's copy of what it committed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadRecord {
    pub pass: u32,
    pub mapping: Mapping<DatabaseName>,
    /// Where each named connection led when the attempt began.
    #[serde(default, skip_serializing_if = "is_default")]
    pub addresses: BTreeMap<String, String>,
    pub rows: Rows,
    pub covered: Option<Covered>,
    pub progress: Option<Progress>,
    /// When the running attempt last had news, and so was alive.
    pub heard_at: Option<Timestamp>,
    /// What a load that is one commit has read so far.
    #[serde(default, skip_serializing_if = "is_default")]
    pub uncommitted: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub queue: Option<model::QueueStatus>,
    /// Only the latest attempt that has reported keeps one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub capture: Option<model::CaptureStatus>,
    /// Its queue has had a reject that is not merely in doubt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_rejects: bool,
    /// Nothing can have been committed beyond `rows`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exact: bool,
    /// The target has said that it holds the whole load, whatever became of the attempt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_done: bool,
}

impl LoadRecord {
    pub fn may_have_committed(&self) -> bool {
        self.rows.read > 0 || !self.exact || self.is_done
    }
}

/// It has at least one attempt.
#[derive(Clone)]
pub struct Pass<'a> {
    instance: &'a Instance,
    positions: Vec<usize>,
}

impl Instance {
    /// In the order that they began.
    pub fn passes(&self) -> Vec<Pass<'_>> {
        let mut indexes = HashMap::new();
        let mut passes = Vec::new();
        for (position, attempt) in self.attempts.iter().enumerate() {
            let Some(load) = &attempt.load else { continue };
            let index = *indexes
                .entry((&attempt.task, load.pass))
                .or_insert_with(|| {
                    passes.push(Pass {
                        instance: self,
                        positions: Vec::new(),
                    });
                    passes.len() - 1
                });
            passes[index].positions.push(position);
        }
        passes
    }

    /// One for each mapping that has started.
    pub fn latest_passes(&self) -> Vec<Pass<'_>> {
        let mut passes = self.passes();
        let latest: HashMap<_, _> = passes.iter().map(|it| (it.task(), it.number())).collect();
        passes.retain(|pass| latest[pass.task()] == pass.number());
        passes
    }

    pub fn pass(&self, task: &str, number: u32) -> Option<Pass<'_>> {
        let belongs = |position: &usize| {
            let attempt = &self.attempts[*position];
            attempt.load.as_ref().is_some_and(|it| it.pass == number) && attempt.task == task
        };
        let positions: Vec<_> = (0..self.attempts.len()).filter(belongs).collect();
        (!positions.is_empty()).then_some(Pass {
            instance: self,
            positions,
        })
    }

    pub fn latest_pass(&self, task: &str) -> Option<Pass<'_>> {
        let mut of_task = self.attempts.iter().rev().filter(|it| it.task == task);
        self.pass(task, of_task.find_map(|it| it.load.as_ref())?.pass)
    }

    /// The pass of the mapping's attempt at `position`.
    pub fn pass_at(&self, position: usize) -> Pass<'_> {
        let attempt = &self.attempts[position];
        let pass = attempt.load.as_ref().map(|load| load.pass);
        pass.and_then(|number| self.pass(&attempt.task, number))
            .expect("a mapping's attempt records its pass before it runs")
    }
}

impl<'a> Pass<'a> {
    /// Of its attempts, among the instance's.
    pub fn positions(&self) -> &[usize] {
        &self.positions
    }

    pub fn attempts(&self) -> impl DoubleEndedIterator<Item = (&'a Attempt, &'a LoadRecord)> {
        let attempts = self.positions.iter().map(|it| &self.instance.attempts[*it]);
        attempts.filter_map(|attempt| Some((attempt, attempt.load.as_deref()?)))
    }

    pub fn latest(&self) -> (&'a Attempt, &'a LoadRecord) {
        self.attempts().next_back().expect("a pass has an attempt")
    }

    pub fn task(&self) -> &'a str {
        &self.latest().0.task
    }

    pub fn number(&self) -> u32 {
        self.latest().1.pass
    }

    pub fn mapping(&self) -> &'a Mapping<DatabaseName> {
        &self.latest().1.mapping
    }

    pub fn rows(&self) -> Rows {
        self.attempts().map(|(_, load)| load.rows).sum()
    }

    pub fn rows_by_attempt(&self) -> Vec<AttemptRows> {
        let rows = self.attempts().map(|(attempt, load)| AttemptRows {
            attempt: attempt.number,
            rows: load.rows,
            covered: load.covered.clone(),
        });
        rows.collect()
    }

    /// Otherwise the target may hold more than the store knows.
    pub fn is_exact(&self) -> bool {
        self.attempts().all(|(_, load)| load.exact)
    }

    pub fn is_done(&self) -> bool {
        self.attempts()
            .any(|(attempt, load)| load.is_done || attempt.state == AttemptState::Completed)
    }

    pub(crate) fn may_have_committed(&self) -> bool {
        self.attempts().any(|(_, load)| load.may_have_committed())
    }

    /// Whether its rows are put aside until the load is whole.
    pub(crate) fn is_staged(&self) -> bool {
        !self.is_done() && !self.mapping().target.shows_part_done()
    }

    /// Whether the task's next attempt belongs to it. Told to start `afresh`, a task still has to
    /// finish a pass whose rows readers can see.
    pub(crate) fn goes_on(&self, afresh: bool) -> bool {
        let (latest, _) = self.latest();
        let afresh = afresh || latest.sequel == Sequel::Afresh;
        latest.state != AttemptState::Completed && !(afresh && (self.is_done() || self.is_staged()))
    }
}
