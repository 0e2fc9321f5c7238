//! What needs what, among workflows, connections and nodes.

use serde::{Deserialize, Serialize};

use crate::{Timestamp, counted, word::words};

words! {
    PartKind { Node = "node", Connection = "connection", Workflow = "workflow" }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PartId {
    pub kind: PartKind,
    pub name: String,
}

words! {
    PartTrouble {
        /// A workflow names it, and the domain does not have it.
        Missing = "missing",
        Held = "held",
        Disabled = "disabled",
        Down = "down",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Part {
    pub id: PartId,
    pub trouble: Option<PartTrouble>,
    /// How many other workflows stop if it goes down.
    pub stops: u64,
}

words! {
    Relation {
        Uses = "uses",
        WaitsFor = "waits_for",
        Runs = "runs",
        RunsOn = "runs_on",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Dependency {
    pub workflow: String,
    pub relation: Relation,
    pub on: PartId,
    /// `None` for a node.
    pub task: Option<String>,
    /// False if the workflow completes without it: the task is a handler or skips its failure, or
    /// another node can take over.
    pub essential: bool,
}

impl Dependency {
    /// `Task load uses the connection dwh.`
    pub fn sentence(&self) -> String {
        let name = &self.on.name;
        let task = self.task.as_deref().unwrap_or_default();
        match (self.relation, self.essential) {
            (Relation::Uses, _) => format!("Task {task} uses the connection {name}."),
            (Relation::WaitsFor, _) => format!("Task {task} waits for {name}."),
            (Relation::Runs, _) => format!("Task {task} runs {name}."),
            (Relation::RunsOn, true) => format!("No node but {name} can run it."),
            (Relation::RunsOn, false) => format!("It can run on {name}, or on another node."),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DependencyGraph {
    /// By kind and name.
    pub parts: Vec<Part>,
    pub dependencies: Vec<Dependency>,
}

/// What happens if one part goes down.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Impact {
    pub part: Part,
    /// The nearest first.
    pub stops: Vec<StoppedWorkflow>,
    /// Of the workflows that still complete, the tasks that fail.
    pub weakens: Vec<Dependency>,
    /// For a connection: other workflows that choose a connection only as they run.
    pub may_stop: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct StoppedWorkflow {
    /// Its link to the part, or to a workflow before it in the list.
    pub because: Dependency,
    pub live_instances: u64,
    /// Its next tick.
    pub next_at: Option<Timestamp>,
}

impl Impact {
    pub fn sentence(&self) -> String {
        let PartId { kind, name } = &self.part.id;
        let live = self.stops.iter().map(|it| it.live_instances).sum();
        let live = counted(live, "live instance");
        let stops = match self.stops.len() as u64 {
            0 if *kind == PartKind::Workflow => "no other workflow stops".to_owned(),
            0 => "no workflow stops".to_owned(),
            1 => format!("1 workflow stops, with {live}"),
            many => format!("{} stop, with {live}", counted(many, "workflow")),
        };
        format!("If the {kind} {name} goes down, {stops}.")
    }
}
