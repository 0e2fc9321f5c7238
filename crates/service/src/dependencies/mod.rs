//! Reads what needs what from the deployed workflows, and says what a failure would stop.

mod spread;

use std::collections::{BTreeMap, HashMap};

use definition::{Action, Wait, Workflow};
use model::{
    ConnectionKey, Dependency, DependencyGraph, Error, Impact, InstanceState, NodeState, Part,
    PartId, PartKind, PartTrouble, Relation, Result, StoppedWorkflow, Timestamp,
};

use self::spread::Dependents;
use crate::Reprise;

fn part(kind: PartKind, name: &str) -> PartId {
    let name = name.to_owned();
    PartId { kind, name }
}

impl Reprise {
    pub(crate) async fn dependency_graph(&self) -> Result<DependencyGraph> {
        let engine = &self.engine;
        let (deployed, nodes) = (self.deployed_versions().await?, engine.nodes().await?);
        let mut parts = BTreeMap::new();
        for node in &nodes {
            let down = (node.state != NodeState::Up).then_some(PartTrouble::Down);
            parts.insert(part(PartKind::Node, &node.name), down);
        }
        for (connection, _) in engine.connections().values() {
            let hold = engine.hold_on(std::slice::from_ref(&connection.name));
            let id = part(PartKind::Connection, &connection.name);
            parts.insert(id, hold.map(|_| PartTrouble::Held));
        }
        let mut dependencies = Vec::new();
        for version in &deployed {
            let name = &version.workflow.name;
            let disabled = engine.disabled(name).map(|_| PartTrouble::Disabled);
            parts.insert(part(PartKind::Workflow, name), disabled);
            dependencies.extend(self.needs_of_tasks(&version.workflow));
            let able = engine.nodes_that_can_run(version, &nodes);
            let up: Vec<_> = able.iter().filter(|it| it.state == NodeState::Up).collect();
            dependencies.extend(able.iter().map(|node| Dependency {
                workflow: name.clone(),
                relation: Relation::RunsOn,
                on: part(PartKind::Node, &node.name),
                task: None,
                essential: up.iter().all(|other| other.name == node.name),
            }));
        }
        for Dependency { on, .. } in &dependencies {
            if !parts.contains_key(on) {
                parts.insert(on.clone(), Some(PartTrouble::Missing));
            }
        }
        let dependents = Dependents::of(&dependencies);
        let parts = parts.into_iter().map(|(id, trouble)| Part {
            stops: dependents.spread(&id).stops.len() as u64,
            id,
            trouble,
        });
        Ok(DependencyGraph {
            parts: parts.collect(),
            dependencies,
        })
    }

    fn needs_of_tasks(&self, workflow: &Workflow) -> Vec<Dependency> {
        let mut needs = Vec::new();
        for task in &workflow.tasks {
            let other = |name| part(PartKind::Workflow, name);
            let mut found: Vec<_> = match &task.action {
                Action::Workflow(child) => vec![(Relation::Runs, other(&child.link.name))],
                Action::Wait(Wait::Workflow(link)) => vec![(Relation::WaitsFor, other(&link.name))],
                _ => Vec::new(),
            };
            let connections = task.connections().flatten();
            found.extend(connections.map(|name| (Relation::Uses, self.connection_part(name))));
            found.dedup();
            needs.extend(found.into_iter().map(|(relation, on)| Dependency {
                workflow: workflow.name.clone(),
                relation,
                on,
                task: Some(task.name.clone()),
                essential: task.is_essential(),
            }));
        }
        needs
    }

    /// A connection's name has several spellings, and the graph keeps the connection's own.
    fn connection_part(&self, name: &str) -> PartId {
        let all = self.engine.connections();
        let found = all.get(&ConnectionKey::of(name));
        part(PartKind::Connection, found.map_or(name, |it| &it.0.name))
    }

    pub(crate) async fn impact_of(&self, kind: PartKind, name: &str) -> Result<Impact> {
        let graph = self.dependency_graph().await?;
        let id = match kind {
            PartKind::Connection => self.connection_part(name),
            _ => part(kind, name),
        };
        let Some(part) = graph.parts.iter().find(|it| it.id == id) else {
            let message = format!("There is no such {kind}. See `reprise {kind} list`.");
            return Err(Error::not_found(message));
        };
        let spread = Dependents::of(&graph.dependencies).spread(&id);
        let (live, next) = (self.live_counts().await?, self.next_ticks().await?);
        let stopped = |because: &&Dependency| StoppedWorkflow {
            live_instances: live.get(&because.workflow).copied().unwrap_or(0),
            next_at: next.get(&because.workflow).copied(),
            because: (*because).clone(),
        };
        let mut may_stop = Vec::new();
        for version in self.deployed_versions().await? {
            let Workflow { name, tasks, .. } = &version.workflow;
            if kind == PartKind::Connection
                && tasks
                    .iter()
                    .any(|it| it.connections().any(|it| it.is_none()))
                && spread.stops.iter().all(|it| it.workflow != *name)
            {
                may_stop.push(name.clone());
            }
        }
        Ok(Impact {
            part: part.clone(),
            stops: spread.stops.iter().map(stopped).collect(),
            weakens: spread.weakens.into_iter().cloned().collect(),
            may_stop,
        })
    }

    async fn live_counts(&self) -> Result<HashMap<String, u64>> {
        use InstanceState::{Queued, Running, Waiting};
        let counts = self
            .engine
            .store
            .count_instances(&[Queued, Running, Waiting]);
        let mut by_workflow = HashMap::new();
        for (workflow, _, count) in counts.await? {
            *by_workflow.entry(workflow).or_default() += count as u64;
        }
        Ok(by_workflow)
    }

    async fn next_ticks(&self) -> Result<HashMap<String, Timestamp>> {
        let (mut by_workflow, now) = (HashMap::new(), self.engine.clock.now());
        for entry in self.engine.schedules(None).await? {
            if let Some(tick) = entry.active().and_then(|it| it.after(now)) {
                let earliest = by_workflow.entry(entry.stored.workflow).or_insert(tick);
                *earliest = tick.min(*earliest);
            }
        }
        Ok(by_workflow)
    }
}
