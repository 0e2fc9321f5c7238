//! Makes random workflows. The checks read these, and never what the parser makes of them.

use std::collections::BTreeSet;

use definition::Workflow;
use fastrand::Rng;
use model::TaskKind::{self, Assignment, Command, Human, Mapping, Notification, Sql, Terminate};

#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub kind: TaskKind,
    pub is_handler: bool,
    pub after: Vec<String>,
    /// It runs only if the domain's variable `flag` is `on`.
    pub has_when: bool,
    pub retries: u32,
    pub skips: bool,
    has_timeout: bool,
    /// Chooses among the forms of its kind.
    form: u8,
    /// The earlier task whose variable or output a command is given.
    pub reads: Option<(String, TaskKind)>,
}

#[derive(Clone)]
pub struct Graph {
    pub recovery: &'static str,
    has_timeout: bool,
    /// Each comes after its predecessors, though not so in the file.
    pub nodes: Vec<Node>,
    is_written_backwards: bool,
    named: usize,
    /// Half of its tasks are of this kind, so that faults that need several of one kind are met.
    favourite: Option<TaskKind>,
}

pub struct Version {
    pub graph: Graph,
    pub text: String,
    pub workflow: Workflow,
}

impl Graph {
    pub fn random(rng: &mut Rng) -> Self {
        let mut graph = Self {
            recovery: ["off", "manual", "manual", "automatic", "automatic"][rng.usize(..5)],
            has_timeout: rng.u8(..5) == 0,
            nodes: Vec::new(),
            is_written_backwards: rng.u8(..4) == 0,
            named: 0,
            favourite: [
                None,
                None,
                Some(Assignment),
                Some(TaskKind::Workflow),
                rng.choice(TaskKind::ALL).copied(),
            ][rng.usize(..5)],
        };
        (0..rng.u8(1..=7)).for_each(|_| graph.add(false, rng));
        (0..rng.u8(..3)).for_each(|_| graph.add(true, rng));
        graph
    }

    fn add(&mut self, is_handler: bool, rng: &mut Rng) {
        let common = [
            Command, Command, Command, Command, Assignment, Assignment, Mapping, Human,
        ];
        let kinds = TaskKind::ALL.iter().chain(&common).copied();
        let kinds = kinds.filter(|it| *it != Human || !is_handler);
        let kinds: Vec<_> = kinds
            .filter(|it| *it != Terminate || rng.u8(..4) == 0)
            .collect();
        let kind = match self.favourite.filter(|_| !is_handler) {
            Some(favourite) if rng.bool() => favourite,
            Some(_) => Command,
            None => kinds[rng.usize(..kinds.len())],
        };
        let peers = self.nodes.iter().filter(|it| it.is_handler == is_handler);
        let after = peers.filter(|_| rng.bool()).map(|it| it.name.clone());
        let after: Vec<_> = after.collect();
        let reads = self.nodes.iter().find(|it| {
            kind == Command
                && !is_handler
                && after.contains(&it.name)
                && matches!(it.kind, Assignment | Command)
        });
        let can_fail = kind.takes_time() || kind.waits();
        self.nodes.push(Node {
            name: format!("t{}", self.named),
            reads: reads.map(|it| (it.name.clone(), it.kind)),
            has_when: rng.u8(..3) == 0 || (kind == Assignment && rng.bool()),
            retries: if can_fail && kind != Human {
                rng.u32(..3)
            } else {
                0
            },
            skips: kind != Human && can_fail && rng.u8(..5) == 0,
            has_timeout: can_fail && rng.u8(..3) == 0,
            form: rng.u8(..),
            kind,
            is_handler,
            after,
        });
        self.named += 1;
    }

    /// One change, which a recovery may or may not be able to take on.
    pub fn edited(&self, rng: &mut Rng) -> Self {
        let mut graph = self.clone();
        let index = rng.usize(..graph.nodes.len());
        let node = &mut graph.nodes[index];
        match rng.u8(..5) {
            0 => node.has_when = !node.has_when,
            1 if node.kind != Assignment => node.kind = Command,
            2 => (node.after, node.reads) = (Vec::new(), None),
            3 if index > 0 => {
                let gone = graph.nodes.remove(index).name;
                for node in &mut graph.nodes {
                    node.after.retain(|it| *it != gone);
                    node.reads.take_if(|it| it.0 == gone);
                }
            }
            _ => graph.add(false, rng),
        }
        graph
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.iter().find(|it| it.name == name)
    }

    /// The task, and all that come after it.
    pub fn downstream<'a>(&'a self, first: &'a str) -> BTreeSet<&'a str> {
        let mut names = BTreeSet::from([first]);
        for node in &self.nodes {
            if node.after.iter().any(|it| names.contains(it.as_str())) {
                names.insert(&node.name);
            }
        }
        names
    }

    pub fn deploy(self) -> Version {
        let mut text = format!("workflow: flow\nrecovery: {}\n", self.recovery);
        if self.has_timeout {
            text += "timeout: 20m\n";
        }
        for (key, of_handlers) in [("tasks", false), ("on_failure", true)] {
            let nodes = self.nodes.iter().filter(|it| it.is_handler == of_handlers);
            let mut lines: Vec<_> = nodes.map(Node::line).collect();
            if self.is_written_backwards {
                lines.reverse();
            }
            if !lines.is_empty() {
                text += &format!("{key}:\n{}", lines.concat());
            }
        }
        let parsed = definition::parse(text.as_bytes());
        Version {
            workflow: parsed.unwrap_or_else(|it| panic!("{text}{it:?}")).workflow,
            graph: self,
            text,
        }
    }
}

impl Node {
    fn line(&self) -> String {
        let mut keys = vec![format!("after: [{}]", self.after.join(", ")), self.action()];
        keys.extend(
            self.has_when
                .then(|| "when: variables.flag == 'on'".to_owned()),
        );
        keys.extend(self.has_timeout.then(|| "timeout: 5m".to_owned()));
        if self.retries > 0 {
            keys.push(format!(
                "retry: {{ attempts: {}, interval: 1m }}",
                self.retries
            ));
        }
        if self.skips && self.kind != Mapping {
            keys.push("recovery_strategy: skip".into());
        }
        format!("  - {{ name: {}, {} }}\n", self.name, keys.join(", "))
    }

    fn action(&self) -> String {
        let name = &self.name;
        let database = ["connection: dwh", "url: 'sqlite:w.db'"][usize::from(self.form % 2)];
        let form = self.form / 2;
        match self.kind {
            Command => {
                let value = match &self.reads {
                    Some((task, Assignment)) => format!("vars.{task}"),
                    Some((task, _)) => format!("tasks.{task}.outputs.stamp"),
                    None => return "command: work".into(),
                };
                format!(
                    "command: work, env: {{ SEEN: \"{{{{ {value} | default('nothing') }}}}\" }}"
                )
            }
            Assignment => format!("assignment: {{ {name}: variables.stamp }}"),
            Notification => {
                format!("notification: {{ to: ops@example.com, subject: {name}, body: news }}")
            }
            Mapping => {
                let mode = ["append", "replace"][usize::from(form.is_multiple_of(3))];
                let strategy = match self.skips {
                    true => "skip",
                    false => ["resume", "restart"][usize::from(form.is_multiple_of(4))],
                };
                format!(
                    "mapping: {{ source: {{ file: f.csv }}, recovery_strategy: {strategy}, \
                     target: {{ {database}, table: {name}, mode: {mode} }} }}"
                )
            }
            Sql => format!(
                "sql: {{ {database}, run: x, transaction: {} }}",
                !form.is_multiple_of(3)
            ),
            TaskKind::Wait if form.is_multiple_of(3) => "wait: { workflow: other }".into(),
            TaskKind::Wait => "wait: { file: drop.csv }".into(),
            TaskKind::Move => "move: { from: drop.csv, to: archive/ }".into(),
            Human => "human: { message: go, approvers: [approver] }".into(),
            TaskKind::Workflow => "workflow: other".into(),
            Terminate => "terminate: enough".into(),
        }
    }
}
