//! `wait`, `move`, `human` and `workflow` tasks.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use super::{
    database::read_path,
    fields::{Keys, one_or_many},
    notification::read_recipients,
    reader::Reader,
    scalar::NameRule,
};
use crate::{Child, Human, Link, Move, Template, Wait, language::has_tags, yaml::Node};

const DEFAULT_STABLE_FOR: Duration = Duration::from_secs(5);

const WAIT_KEYS: Keys = Keys {
    owner: "a `wait` task",
    known: &["file", "stable_for", "workflow"],
};

const MOVE_KEYS: Keys = Keys {
    owner: "a `move` task",
    known: &["from", "to"],
};

const HUMAN_KEYS: Keys = Keys {
    owner: "a `human` task",
    known: &["message", "approvers", "notify"],
};

pub(super) fn read_wait(reader: &mut Reader<'_>, node: &Node) -> Option<Wait> {
    let fields = reader.fields(node, &WAIT_KEYS)?;
    let (key, value) = reader.one_of(&fields, &["file", "workflow"])?;
    if key == "workflow" {
        reader.forbid(&fields, &["stable_for"], "is for a `file`. Remove it.");
        return read_link(reader, value).map(Wait::Workflow);
    }
    let stable_for = fields.get("stable_for").and_then(|it| reader.duration(it));
    Some(Wait::Files {
        pattern: read_path(reader, value, "Fetch it in a `command` task.")?,
        stable_for: stable_for.unwrap_or(DEFAULT_STABLE_FOR),
    })
}

pub(super) fn read_move(reader: &mut Reader<'_>, node: &Node) -> Option<Move> {
    let fields = reader.fields(node, &MOVE_KEYS)?;
    let [from, to] = ["from", "to"].map(|key| {
        let node = reader.required(&fields, key)?;
        read_path(reader, node, "Send the files in a `command` task.")
    });
    let (from, to) = from.zip(to)?;
    let mut written = to.fixed_parts().into_iter().chain(to.literal());
    if written.any(|part| part.contains(['*', '?'])) {
        let why = "is a folder or one file, and not a glob. End a folder's name with a slash.";
        reader.forbid(&fields, &["to"], why);
    } else if from.meaning() == to.meaning() {
        reader.forbid(&fields, &["to"], "is the same as `from`. Change one.");
    }
    Some(Move { from, to })
}

pub(super) fn read_human(reader: &mut Reader<'_>, node: &Node) -> Option<Human> {
    let fields = reader.fields(node, &HUMAN_KEYS)?;
    let message = reader.required(&fields, "message");
    let message = message.and_then(|node| reader.filled_template(node));
    let approvers = fields.get("approvers").map(|it| read_approvers(reader, it));
    let notify = fields.get("notify");
    let notify = notify.map(|node| read_recipients(reader, "notify", node));
    Some(Human {
        message: message?,
        approvers: approvers.unwrap_or(Some(Vec::new()))?,
        notify: notify.unwrap_or(Some(Vec::new()))?,
    })
}

fn read_approvers(reader: &mut Reader<'_>, node: &Rc<Node>) -> Option<Vec<Template>> {
    if node.is_empty() {
        let advice = "Name a user, a group or a token, or leave it out to let any operator decide.";
        return reader.refuse(node, format!("`approvers` is empty. {advice}"));
    }
    let names = one_or_many(node).iter();
    names.map(|name| reader.filled_template(name)).collect()
}

pub(super) fn read_child(
    reader: &mut Reader<'_>,
    node: &Node,
    given: Option<&Rc<Node>>,
) -> Option<Child> {
    let expected = "names and values, such as `region: \"{{ params.region }}\"`";
    let entries = given.and_then(|node| reader.entries(node, expected));
    let mut params = BTreeMap::new();
    for (key, value) in entries.unwrap_or_default() {
        let name = reader.name(key, NameRule::Parameter);
        if let Some((name, value)) = name.zip(reader.template(value)) {
            params.insert(name.to_owned(), (value, key.location));
        }
    }
    let link = read_link(reader, node)?;
    Some(Child { link, params })
}

fn read_link(reader: &mut Reader<'_>, node: &Node) -> Option<Link> {
    if node.scalar().is_some_and(has_tags) {
        let advice = "To choose among workflows, give each a task with a `when`.";
        return reader.refuse(
            node,
            format!("A workflow's name is never a template. {advice}"),
        );
    }
    let name = reader.name(node, NameRule::Workflow)?;
    if reader.workflow.as_deref() == Some(name) {
        let why = "A workflow that runs or waits for itself is a cycle, and could never complete.";
        return reader.refuse(node, format!("{why} Name another."));
    }
    Some(Link {
        name: name.to_owned(),
        location: node.location,
    })
}
