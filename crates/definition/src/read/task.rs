//! One task, apart from its place in the graph.

use std::{rc::Rc, time::Duration};

use model::{RecoveryStrategy, TaskKind};

use super::{
    command,
    fields::{Fields, Keys},
    mapping, notification,
    reader::{Mention, Reader},
    scalar::NameRule,
    sql, steering,
};
use crate::{Action, Expression, Fingerprint, Retry, Task, Wait, yaml::Node};

const KEYS: Keys = Keys {
    owner: "a task",
    known: &[
        "name",
        "command",
        "assignment",
        "notification",
        "mapping",
        "sql",
        "wait",
        "move",
        "human",
        "workflow",
        "terminate",
        "after",
        "when",
        "retry",
        "timeout",
        "recovery_strategy",
        "env",
        "params",
    ],
};

const RETRY_KEYS: Keys = Keys {
    owner: "`retry`",
    known: &["attempts", "interval"],
};

/// As much of a task as could be read, so that one mistake does not upset the tasks around it.
pub(super) struct Draft {
    pub node: Rc<Node>,
    pub name: Option<Rc<Node>>,
    pub on_failure: bool,
    pub kind: Option<TaskKind>,
    pub after: Option<Rc<Node>>,
    /// The variables that it assigns.
    pub sets: Vec<String>,
    pub mentions: Vec<Mention>,
    when: Option<Expression>,
    retry: Retry,
    timeout: Option<Duration>,
    strategy: Option<RecoveryStrategy>,
    action: Option<Action>,
}

impl Draft {
    pub fn name(&self) -> &str {
        let name = self.name.as_ref().and_then(|node| node.scalar());
        name.unwrap_or_default()
    }

    /// The names of its `outputs`, if its kind fixes them.
    pub fn outputs(&self) -> Option<&'static [&'static str]> {
        match self.action.as_ref()? {
            Action::Wait(Wait::Files { .. }) | Action::Move(_) => Some(&["files", "file", "count"]),
            Action::Wait(Wait::Workflow(_)) | Action::Workflow(_) => Some(&["instance"]),
            Action::Human(_) => Some(&["by", "at", "note"]),
            _ => None,
        }
    }

    pub fn into_task(self, after: Vec<usize>) -> Option<Task> {
        let name = self.name.as_ref()?.scalar()?.to_owned();
        let action = self.action?;
        let when = self.when.as_ref();
        let strategy = match &action {
            Action::Mapping(mapping) => Some(mapping.rules.recovery_strategy),
            _ => self.strategy,
        };
        let skips_failure = strategy == Some(RecoveryStrategy::Skip);
        Some(Task {
            fingerprint: Fingerprint::of_task(
                &name,
                when,
                self.retry,
                self.timeout,
                skips_failure,
                &action,
            ),
            name,
            on_failure: self.on_failure,
            after,
            when: self.when,
            retry: self.retry,
            timeout: self.timeout,
            skips_failure,
            action,
        })
    }
}

pub(super) fn read(reader: &mut Reader<'_>, node: &Rc<Node>, on_failure: bool) -> Option<Draft> {
    let fields = reader.fields(node, &KEYS)?;
    let name = reader.required(&fields, "name");
    let name = name.filter(|name| reader.name(name, NameRule::Task).is_some());
    let when = fields.get("when").and_then(|when| reader.expression(when));
    let retry = fields
        .get("retry")
        .and_then(|retry| read_retry(reader, retry));
    let timeout = fields.get("timeout").and_then(|t| read_timeout(reader, t));

    let kind = read_kind(reader, &fields);
    let strategy = kind.and_then(|kind| read_strategy(reader, &fields, kind));
    if on_failure {
        let why = "cannot be under `on_failure`, where each task runs even if the one before it was \
                   refused. Move it to `tasks`.";
        reader.forbid(&fields, &["human"], why);
    }
    let mut sets = Vec::new();
    let action = kind.and_then(|kind| {
        let body = fields.get(kind.as_str())?;
        match kind {
            TaskKind::Command => {
                command::read(reader, body, fields.get("env")).map(Action::Command)
            }
            TaskKind::Assignment => {
                read_assignment(reader, body, &mut sets).map(Action::Assignment)
            }
            TaskKind::Notification => notification::read(reader, body).map(Action::Notification),
            TaskKind::Mapping => {
                mapping::read(reader, body, strategy).map(|it| Action::Mapping(it.into()))
            }
            TaskKind::Sql => sql::read(reader, body).map(Action::Sql),
            TaskKind::Wait => steering::read_wait(reader, body).map(Action::Wait),
            TaskKind::Move => steering::read_move(reader, body).map(Action::Move),
            TaskKind::Human => steering::read_human(reader, body).map(Action::Human),
            TaskKind::Workflow => {
                steering::read_child(reader, body, fields.get("params")).map(Action::Workflow)
            }
            TaskKind::Terminate => reader.filled_template(body).map(Action::Terminate),
        }
    });
    if let Some(Action::Wait(Wait::Files { stable_for, .. })) = &action
        && timeout.is_some_and(|it| it <= *stable_for)
    {
        let stable_for = model::elapsed(*stable_for);
        let why = format!(
            "would run out before a file has been still for {stable_for} (`stable_for`). Make it longer than that."
        );
        reader.forbid(&fields, &["timeout"], &why);
    }
    Some(Draft {
        node: node.clone(),
        name: name.cloned(),
        on_failure,
        kind,
        after: fields.get("after").cloned(),
        sets,
        mentions: std::mem::take(&mut reader.mentions),
        when,
        retry: retry.unwrap_or_default(),
        timeout,
        strategy,
        action,
    })
}

fn read_strategy(
    reader: &mut Reader<'_>,
    fields: &Fields<'_>,
    kind: TaskKind,
) -> Option<RecoveryStrategy> {
    let strategy = reader.choice(fields, "recovery_strategy", RecoveryStrategy::ALL)?;
    let why = match (kind, strategy) {
        (TaskKind::Human, RecoveryStrategy::Skip) => {
            "cannot be skip here: an approval is never skipped. Remove it."
        }
        (TaskKind::Mapping, _) | (_, RecoveryStrategy::Skip) => return Some(strategy),
        _ => {
            "can only be skip here, because only a mapping has a choice of where to go on. Remove it."
        }
    };
    reader.forbid(fields, &["recovery_strategy"], why);
    None
}

fn read_kind(reader: &mut Reader<'_>, fields: &Fields<'_>) -> Option<TaskKind> {
    let kinds = TaskKind::ALL.iter();
    let mut kinds = kinds.filter_map(|kind| Some((*kind, fields.entry(kind.as_str())?.0)));
    let Some((kind, _)) = kinds.next() else {
        if !fields.has_stray_key {
            let choices = Vec::from_iter(TaskKind::ALL.iter().map(|it| it.as_str())).join("`, `");
            reader.report(
                fields.node,
                format!("This task does nothing. Give it one of `{choices}`."),
            );
        }
        return None;
    };
    for (other, key) in kinds {
        reader.report(
            key,
            format!("A task cannot be both `{kind}` and `{other}`. Make it two tasks."),
        );
    }
    let no_effect = format!("has no effect on `{kind}` tasks. Remove it.");
    if kind != TaskKind::Command {
        reader.forbid(fields, &["env"], &no_effect);
    }
    if kind != TaskKind::Workflow {
        reader.forbid(fields, &["params"], &no_effect);
    }
    if !kind.takes_time() && !kind.waits() {
        reader.forbid(fields, &["timeout"], &no_effect);
    }
    Some(kind)
}

fn read_retry(reader: &mut Reader<'_>, node: &Node) -> Option<Retry> {
    let fields = reader.fields(node, &RETRY_KEYS)?;
    let interval = fields
        .get("interval")
        .and_then(|node| reader.duration(node));
    let attempts = reader.required(&fields, "attempts")?;
    let limit = model::MAX_RECOVERY_ATTEMPTS.into();
    Some(Retry {
        attempts: reader.count(attempts, 0..=limit)? as u32,
        interval: interval.unwrap_or(Retry::default().interval),
    })
}

pub(super) fn read_timeout(reader: &mut Reader<'_>, node: &Node) -> Option<Duration> {
    match reader.duration(node)? {
        Duration::ZERO => reader.refuse(node, "A timeout cannot be zero. For none, leave it out."),
        timeout => Some(timeout),
    }
}

fn read_assignment(
    reader: &mut Reader<'_>,
    node: &Node,
    sets: &mut Vec<String>,
) -> Option<Vec<(String, Expression)>> {
    let expected = "variables and their expressions, such as `total: 1 + 2`";
    let entries = reader.entries(node, expected)?;
    if entries.is_empty() {
        return reader.refuse(node, format!("Expected {expected}."));
    }
    let mut assignment = Vec::new();
    for (key, value) in entries {
        let first_mention = reader.mentions.len();
        let expression = match value.is_null() {
            true => Expression::compile("none").ok(),
            false => reader.expression(value),
        };
        // What an entry above has set needs no earlier task.
        let mut mentions = reader.mentions.split_off(first_mention);
        mentions.retain(|mention| match mention.reference.path.as_slice() {
            [root, name, ..] => root != "vars" || !sets.contains(name),
            _ => true,
        });
        reader.mentions.append(&mut mentions);

        let name = reader.name(key, NameRule::Variable).map(str::to_owned);
        sets.extend(name.clone());
        assignment.push(name.zip(expression));
    }
    assignment.into_iter().collect()
}
