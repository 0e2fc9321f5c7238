//! An attempt that the instance's node cannot take. Waiting for a node that is alive spends nothing.

use model::{AttemptState, Failure, FailureClass, Severity};
use serde::{Deserialize, Serialize};

use crate::{Hitch, Sequel, step::Step};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeWait {
    /// Its node runs as many tasks as it may.
    Room,
    /// Each node that could take it is drained, restarting or silent.
    Return { labels: Vec<String> },
    /// Another node must take it, and the instance is still at work on this one.
    OtherTasks,
}

fn with_labels(labels: &[String]) -> String {
    match labels {
        [] => String::new(),
        [label] => format!(" with the label {label}"),
        _ => format!(" with the labels {}", labels.join(" and ")),
    }
}

impl NodeWait {
    pub(crate) fn reason(&self, task: &str) -> String {
        match self {
            Self::Room => format!("Task {task} is waiting until its node's --max-tasks has room."),
            Self::Return { labels } => format!(
                "Task {task} is waiting for a node{}, as each is drained or restarting.",
                with_labels(labels)
            ),
            Self::OtherTasks => format!(
                "Task {task} needs another node, where it starts once the instance's other tasks have ended."
            ),
        }
    }
}

impl Step<'_> {
    pub(crate) fn node_awaited(&mut self, position: usize, wait: NodeWait) {
        let attempt = &self.instance.attempts[position];
        let hitch = Some(Hitch::Node(wait));
        if attempt.state == AttemptState::Waiting && attempt.hitch != hitch {
            self.edit(position).hitch = hitch;
        }
    }

    pub(crate) fn no_node(&mut self, position: usize, labels: &[String]) {
        if self.instance.attempts[position].state == AttemptState::Waiting {
            let message = format!(
                "no node{} is alive. Start one with `reprise serve --label {}`",
                with_labels(labels),
                labels.join(" --label ")
            );
            self.fail(
                position,
                Failure::new(FailureClass::RuntimeConnection, message),
            );
        }
    }

    pub(crate) fn give_way_to_drain(&mut self, position: usize) {
        self.close(position, AttemptState::Interrupted, self.context.now);
        let attempt = self.edit(position);
        attempt.sequel = Sequel::Again;
        let (task, node) = (attempt.task.clone(), &attempt.node);
        let news = format!(
            "Stopped at a commit, as the node {node} is drained. That spends no attempt, and it goes on where there is a node for it."
        );
        self.record(Severity::Info, Some(&task), news);
    }
}
