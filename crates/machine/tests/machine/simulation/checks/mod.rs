//! The promises, checked on what was acknowledged. These keep their own books, and call nothing
//! of the machine's that decides anything.

mod budgets;
mod order;
mod rows;
mod states;
mod values;

use std::rc::Rc;

use definition::Variables;
use machine::{Attempt, Effect, Event, Instance};
use model::{AttemptState, RecoverySettings, TaskKind};

use super::{
    graph::{Node, Version},
    world::World,
};

/// An event, with what it met and what came of it.
pub struct Step {
    pub event: Event,
    pub version: Rc<Version>,
    pub settings: Rc<RecoverySettings>,
    pub variables: Variables,
    pub effects: Vec<Effect>,
    pub after: Instance,
}

/// What a step did to one attempt.
struct Change<'a> {
    position: usize,
    before: Option<&'a Attempt>,
    after: &'a Attempt,
    node: &'a Node,
}

impl Change<'_> {
    fn starts(&self) -> bool {
        self.before.is_none()
    }

    fn ends(&self) -> bool {
        self.before.is_none_or(|it| it.state.is_live()) && !self.after.state.is_live()
    }
}

impl Step {
    /// Those of earlier attempts come first, and then the new ones as they started.
    fn changes<'a>(&'a self, before: &'a Instance) -> Vec<Change<'a>> {
        let attempts = self.after.attempts.iter().enumerate();
        let changed = attempts.filter(|(position, it)| before.attempts.get(*position) != Some(*it));
        let changes = changed.filter_map(|(position, after)| {
            Some(Change {
                position,
                before: before.attempts.get(position),
                after,
                node: self.version.graph.node(&after.task)?,
            })
        });
        changes.collect()
    }

    /// The tasks that a person has asked to start as if they had never run.
    fn asked_again(&self) -> Vec<&str> {
        let graph = &self.version.graph;
        let handlers = graph.nodes.iter().filter(|it| it.is_handler);
        let handlers = handlers.map(|it| it.name.as_str());
        match &self.event {
            Event::Recover {
                from: Some(task), ..
            } => handlers.chain(graph.downstream(task)).collect(),
            Event::Recover { .. } | Event::Skip { .. } | Event::ChildRecovered(_) => {
                handlers.collect()
            }
            _ => Vec::new(),
        }
    }
}

pub struct Checks {
    instance: Instance,
    states: states::States,
    order: order::Order,
    values: values::Values,
    budgets: budgets::Budgets,
    rows: rows::Rows,
}

impl Checks {
    pub fn new(instance: Instance) -> Self {
        Self {
            instance,
            states: Default::default(),
            order: Default::default(),
            values: Default::default(),
            budgets: Default::default(),
            rows: Default::default(),
        }
    }

    pub fn acknowledged(&mut self, step: Step) {
        let changes = step.changes(&self.instance);
        self.states.check(&self.instance, &step, &changes);
        self.order.check(&step, &changes);
        self.values.check(&step, &changes);
        self.budgets.check(&step, &changes);
        self.rows.check(&step, &changes);
        self.instance = step.after;
    }

    pub fn has_ended(&self, position: usize) -> bool {
        let attempt = self.instance.attempts.get(position);
        attempt.is_some_and(|it| !it.state.is_live())
    }

    pub fn loaded(&self, stored: &Instance) {
        assert_eq!(
            *stored, self.instance,
            "what was acknowledged is not what is stored"
        );
    }

    pub fn mailed(&self, subjects: &[String]) {
        let attempts = self.instance.attempts.iter();
        let done = attempts
            .filter(|it| it.kind == TaskKind::Notification && it.state == AttemptState::Completed);
        assert!(
            done.map(|it| &it.task).eq(subjects),
            "each notification is mailed once, but these were: {subjects:?}"
        );
    }

    /// Call once the effects of all that is saved have been performed.
    pub fn against(&self, world: &World) {
        for (position, attempt) in self.instance.attempts.iter().enumerate() {
            let (task, has_job) = (&attempt.task, world.jobs.contains_key(&position));
            let state = attempt.state;
            assert_eq!(
                state == AttemptState::Running,
                has_job,
                "{task} is said to be {state}"
            );
            assert!(
                !(has_job && world.orphans.contains(task)),
                "{task} runs beside itself"
            );
        }
        rows::match_targets(&self.instance, world);
    }
}
