//! Where each task of a definition stands, read from an instance's attempts.

use definition::Workflow;
use model::AttemptState;

use crate::{Attempt, Instance, Sequel};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Pending,
    /// Its attempt waits for a slot of a connection.
    InLine,
    /// Its attempt waits for files, another workflow, a person or a child.
    Awaiting,
    Running,
    /// For its next attempt.
    Waiting,
    Finished,
    Failed,
    Interrupted,
    Canceled,
}

impl Standing {
    pub const UNDER_WAY: [Self; 4] = [Self::InLine, Self::Awaiting, Self::Running, Self::Waiting];

    pub fn of(latest: Option<&Attempt>) -> Self {
        let Some(attempt) = latest else {
            return Self::Pending;
        };
        match (attempt.state, &attempt.sequel) {
            (AttemptState::Waiting, _) if attempt.wait.is_some() => Self::Awaiting,
            (AttemptState::Waiting, _) => Self::InLine,
            (AttemptState::Running, _) => Self::Running,
            (_, Sequel::Again | Sequel::Afresh) => Self::Pending,
            (AttemptState::Completed | AttemptState::Skipped, _) | (_, Sequel::PassedOver) => {
                Self::Finished
            }
            (_, Sequel::Retry { .. } | Sequel::Recovery) => Self::Waiting,
            (AttemptState::Canceled | AttemptState::Aborted, _) | (_, Sequel::Canceled { .. }) => {
                Self::Canceled
            }
            (AttemptState::Failed, Sequel::Stands) => Self::Failed,
            (AttemptState::Interrupted, Sequel::Stands) => Self::Interrupted,
        }
    }

    /// It has ended, and only a person can start it again.
    pub fn is_settled(self) -> bool {
        self != Self::Pending && !self.is_under_way()
    }

    pub fn is_under_way(self) -> bool {
        Self::UNDER_WAY.contains(&self)
    }
}

/// For each task of a definition, the position of its latest attempt.
pub(crate) struct Latest(pub Vec<Option<usize>>);

impl Latest {
    pub fn new(instance: &Instance, workflow: &Workflow) -> Self {
        let mut latest = vec![None; workflow.tasks.len()];
        for (position, attempt) in instance.attempts.iter().enumerate() {
            if let Some(task) = workflow.position(&attempt.task) {
                latest[task] = Some(position);
            }
        }
        Self(latest)
    }

    pub fn attempt<'a>(&self, instance: &'a Instance, task: usize) -> Option<&'a Attempt> {
        self.0[task].map(|position| &instance.attempts[position])
    }

    pub fn standing(&self, instance: &Instance, task: usize) -> Standing {
        Standing::of(self.attempt(instance, task))
    }

    /// The latest attempts of the tasks that stand so, leaving out the `on_failure` ones.
    pub fn main_attempts<'a>(
        &self,
        instance: &'a Instance,
        workflow: &Workflow,
        standing: Standing,
    ) -> impl Iterator<Item = &'a Attempt> {
        (0..self.0.len())
            .filter(|&task| !workflow.tasks[task].on_failure)
            .filter_map(|task| self.attempt(instance, task))
            .filter(move |attempt| Standing::of(Some(attempt)) == standing)
    }

    /// The attempt that fails the instance: the first to end, of those that nothing will retry.
    pub fn culprit<'a>(&self, instance: &'a Instance, workflow: &Workflow) -> Option<&'a Attempt> {
        [Standing::Failed, Standing::Interrupted]
            .into_iter()
            .find_map(|standing| {
                self.main_attempts(instance, workflow, standing)
                    .min_by_key(|attempt| attempt.ended_at)
            })
    }
}

/// Marks `first` and every task that follows it.
pub(crate) fn with_followers(workflow: &Workflow, first: Option<usize>) -> Vec<bool> {
    let mut marked = vec![false; workflow.tasks.len()];
    let mut unvisited = Vec::from_iter(first);
    while let Some(task) = unvisited.pop() {
        if !std::mem::replace(&mut marked[task], true) {
            unvisited.extend(&workflow.followers[task]);
        }
    }
    marked
}
