//! Which tasks can start and which are open, so that an event costs time for the tasks that it
//! touches, and not for the whole graph.

use std::{collections::BTreeSet, fmt, sync::Arc};

use definition::{Scope, Workflow};

use crate::{
    Instance,
    tasks::{Latest, Standing},
};

pub(crate) struct Agenda {
    /// The definition's own, so it also tells which definition this is of.
    followers: Arc<[Vec<usize>]>,
    standings: Vec<Standing>,
    /// For each task, how many of its predecessors hold it back.
    obstacles: Vec<usize>,
    /// The pending tasks that nothing holds back.
    unblocked: BTreeSet<usize>,
    /// The tasks that are neither pending nor finished.
    open: BTreeSet<(Standing, usize)>,
}

impl Agenda {
    fn new(instance: &Instance, workflow: &Workflow, latest: &Latest) -> Self {
        let tasks = &workflow.tasks;
        let obstacles: Vec<_> = tasks.iter().map(|task| task.after.len()).collect();
        let mut agenda = Self {
            followers: workflow.followers.clone(),
            standings: vec![Standing::Pending; tasks.len()],
            unblocked: (0..tasks.len()).filter(|it| obstacles[*it] == 0).collect(),
            obstacles,
            open: BTreeSet::new(),
        };
        for task in 0..tasks.len() {
            agenda.set(workflow, task, latest.standing(instance, task));
        }
        agenda
    }

    /// Returns how the task stood before.
    pub fn set(&mut self, workflow: &Workflow, task: usize, standing: Standing) -> Standing {
        let before = std::mem::replace(&mut self.standings[task], standing);
        if before == standing {
            return before;
        }
        self.open.remove(&(before, task));
        if !matches!(standing, Standing::Pending | Standing::Finished) {
            self.open.insert((standing, task));
        }
        self.review(task);
        let gives_way = |standing: Standing| match workflow.tasks[task].on_failure {
            // A clean-up that fails must not keep the next handler from paging someone.
            true => standing.is_settled(),
            false => standing == Standing::Finished,
        };
        if gives_way(before) != gives_way(standing) {
            for &follower in &workflow.followers[task] {
                match gives_way(standing) {
                    true => self.obstacles[follower] -= 1,
                    false => self.obstacles[follower] += 1,
                }
                self.review(follower);
            }
        }
        before
    }

    fn review(&mut self, task: usize) {
        if self.standings[task] == Standing::Pending && self.obstacles[task] == 0 {
            self.unblocked.insert(task);
        } else {
            self.unblocked.remove(&task);
        }
    }

    /// The first such task, from this one on.
    pub fn next_unblocked(&self, from: usize) -> Option<usize> {
        self.unblocked.range(from..).next().copied()
    }

    /// In file order. Pending and finished tasks are not listed.
    pub fn tasks_that_are(&self, standing: Standing) -> impl Iterator<Item = usize> {
        let range = (standing, 0)..=(standing, usize::MAX);
        self.open.range(range).map(|(_, task)| *task)
    }

    /// Those that are neither pending nor finished, in file order.
    pub fn open_tasks(&self) -> Vec<usize> {
        let mut tasks: Vec<_> = self.open.iter().map(|(_, task)| *task).collect();
        tasks.sort_unstable();
        tasks
    }
}

/// What is worked out from the attempts and one definition.
pub(crate) struct Derived {
    pub latest: Latest,
    pub agenda: Agenda,
    pub scope: Option<Scope>,
}

impl Derived {
    pub fn new(instance: &Instance, workflow: &Workflow) -> Self {
        let latest = Latest::new(instance, workflow);
        Self {
            agenda: Agenda::new(instance, workflow, &latest),
            latest,
            scope: None,
        }
    }

    fn is_of(&self, workflow: &Workflow) -> bool {
        Arc::ptr_eq(&self.agenda.followers, &workflow.followers)
    }
}

/// Carries that from one event to the next. It is no part of the instance's value: it is never
/// stored, copied or compared, and every decision is the same without it.
#[derive(Default)]
pub struct Memo(Option<Box<Derived>>);

impl Memo {
    pub(crate) fn of(derived: Derived) -> Self {
        Self(Some(Box::new(derived)))
    }

    pub(crate) fn get(&self, workflow: &Workflow) -> Option<&Derived> {
        self.0.as_deref().filter(|it| it.is_of(workflow))
    }

    pub(crate) fn take(&mut self, workflow: &Workflow) -> Option<Derived> {
        let derived = self.0.take().filter(|it| it.is_of(workflow));
        derived.map(|it| *it)
    }
}

impl Clone for Memo {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Memo {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Memo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("..")
    }
}
