//! The keys that sources, targets and `sql` tasks share.

use std::rc::Rc;

use super::{
    fields::{Fields, one_or_many},
    reader::Reader,
    scalar::NameRule,
    url,
};
use crate::{Template, database::Database, language::has_tags, yaml::Node};

/// Reads the value of `key`, which is `connection` or `url`.
pub(super) fn read(reader: &mut Reader<'_>, key: &str, node: &Rc<Node>) -> Option<Database> {
    let database = read_any(reader, key, node)?;
    match database.kind() {
        Some(kind) if kind.is_broker() => reader.refuse(
            node,
            "This is a message broker's url, which only a source with a `queue` takes.",
        ),
        _ => Some(database),
    }
}

pub(super) fn read_broker(reader: &mut Reader<'_>, key: &str, node: &Rc<Node>) -> Option<Database> {
    let broker = read_any(reader, key, node)?;
    match broker.kind() {
        Some(kind) if !kind.is_broker() => reader.refuse(
            node,
            "A queue's url starts with amqp://, amqps:// or ibmmq://.",
        ),
        _ => Some(broker),
    }
}

fn read_any(reader: &mut Reader<'_>, key: &str, node: &Rc<Node>) -> Option<Database> {
    if key == "url" {
        return url::read(reader, node);
    }
    let text = reader.filled_text(node)?;
    if text.contains("://") || text.starts_with("sqlite:") {
        let advice = "`connection` takes a connection's name. Give an address as `url`.";
        return reader.refuse(node, advice);
    }
    if !has_tags(text) {
        reader.name(node, NameRule::Connection)?;
        reader.note_use(crate::UseKind::Connection, node);
    }
    reader.template(node).map(Database::Connection)
}

/// How those that commands are given begin. Any other `$` may be part of a file's name.
const SHELL_VARIABLES: [&str; 4] = ["$REPRISE_", "${REPRISE_", "$PARAM_", "${PARAM_"];

pub(super) fn read_path(
    reader: &mut Reader<'_>,
    node: &Rc<Node>,
    advice: &str,
) -> Option<Template> {
    let path = reader.filled_template(node)?;
    if path.fixed_parts().iter().any(|part| part.contains("://")) {
        reader.unsupported(node, "A url as `file`", advice);
        return None;
    }
    let has_variable = |part: &str| SHELL_VARIABLES.iter().any(|it| part.contains(it));
    if path
        .fixed_parts()
        .into_iter()
        .chain(path.literal())
        .any(has_variable)
    {
        let advice = "Write a template, such as `{{ instance.date }}` or `{{ params.region }}`.";
        return reader.refuse(
            node,
            format!("Only a command fills in `$` variables. {advice}"),
        );
    }
    Some(path)
}

/// One column's name, or a list of them.
pub(super) fn read_key(reader: &mut Reader<'_>, fields: &Fields<'_>) -> Vec<String> {
    let Some(node) = fields.get("key") else {
        return Vec::new();
    };
    if one_or_many(node).is_empty() {
        reader.report(node, "`key` is empty. Name a column, or leave it out.");
    }
    let mut key = Vec::new();
    for item in one_or_many(node) {
        if Rc::ptr_eq(item, node) && item.unquoted().is_some_and(|text| text.contains(',')) {
            reader.report(item, "Put several columns in brackets: `key: [shop, day]`.");
        } else if let Some(name) = column_name(reader, item, key.iter()) {
            key.push(name);
        }
    }
    key
}

/// A name that none of `earlier` has, in any letter case.
pub(super) fn column_name<'a>(
    reader: &mut Reader<'_>,
    node: &Node,
    mut earlier: impl Iterator<Item = &'a String>,
) -> Option<String> {
    let name = reader.filled_text(node)?;
    if name.contains("{{") {
        return reader.refuse(node, "A column's name is never a template. Write it out.");
    }
    if earlier.any(|other| other.eq_ignore_ascii_case(name)) {
        let shown = node.shown();
        let clash = format!("{shown} is named twice, and letter case does not count. Keep one.");
        return reader.refuse(node, clash);
    }
    Some(name.to_owned())
}
