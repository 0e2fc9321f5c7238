//! Follows a failure from one part to the workflows that need it, and on from those.

use std::collections::{HashMap, HashSet, VecDeque};

use model::{Dependency, PartId, PartKind};

/// The dependencies on each part.
pub(super) struct Dependents<'a>(HashMap<(PartKind, &'a str), Vec<&'a Dependency>>);

#[derive(Default)]
pub(super) struct Spread<'a> {
    /// For each workflow that stops, its shortest way to the failure. The nearest come first.
    pub stops: Vec<&'a Dependency>,
    pub weakens: Vec<&'a Dependency>,
}

impl<'a> Dependents<'a> {
    pub fn of(dependencies: &'a [Dependency]) -> Self {
        let mut by_part = HashMap::<_, Vec<_>>::new();
        for dependency in dependencies {
            let PartId { kind, name } = &dependency.on;
            let on_part = by_part.entry((*kind, name.as_str())).or_default();
            on_part.push(dependency);
        }
        Self(by_part)
    }

    pub fn spread(&self, from: &PartId) -> Spread<'a> {
        let (mut spread, mut stopped) = (Spread::default(), HashSet::new());
        let mut down = VecDeque::from([(from.kind, from.name.as_str())]);
        while let Some(part) = down.pop_front() {
            for &dependency in self.0.get(&part).into_iter().flatten() {
                let workflow = dependency.workflow.as_str();
                if !dependency.essential {
                    spread.weakens.push(dependency);
                } else if stopped.insert(workflow) {
                    spread.stops.push(dependency);
                    down.push_back((PartKind::Workflow, workflow));
                }
            }
        }
        let is_weakened = |it: &&Dependency| it.task.is_some() && !stopped.contains(&*it.workflow);
        spread.weakens.retain(is_weakened);
        spread
    }
}
