//! A mapping: the keys beside its source and its target, and how those two go together.

use std::rc::Rc;

use model::{CommitType, MappingRules, RecoveryStrategy};

use super::{
    database::column_name,
    fields::{Fields, Keys},
    reader::Reader,
    source,
    sql::Binder,
    target,
};
use crate::{
    Fingerprint, Mapping,
    mapping::{Source, Target},
    yaml::{Content, Node},
};

const MAX_COLUMNS: usize = 10_000;

const KEYS: Keys = Keys {
    owner: "a mapping",
    known: &[
        "source",
        "target",
        "filter",
        "columns",
        "with",
        "recovery_strategy",
        "commit_type",
        "commit_rows",
        "commit_on_end_of_file",
        "max_rejects",
        "allow_empty",
    ],
};

/// `strategy` is the task's own `recovery_strategy`.
pub(super) fn read(
    reader: &mut Reader<'_>,
    node: &Node,
    strategy: Option<RecoveryStrategy>,
) -> Option<Mapping> {
    let fields = reader.fields(node, &KEYS)?;
    if strategy.is_some() {
        reader.forbid(
            &fields,
            &["recovery_strategy"],
            "is on the task too. Keep one.",
        );
    }
    let first_mention = reader.mentions.len();
    let mut binder = Binder::default();
    binder.read_with(reader, &fields);
    let source = reader.required(&fields, "source");
    let asks_for_changes = source.is_some_and(|node| super::capture::is_meant(node));
    let source = source.and_then(|node| source::read(reader, node, &mut binder));
    let is_capture = asks_for_changes || matches!(source, Some(Source::Changes { .. }));
    let filter = fields.get("filter");
    let filter = filter.and_then(|node| binder.expression(reader, node));
    let columns = fields.get("columns");
    let columns = columns.and_then(|node| read_columns(reader, node, &mut binder));
    let rules = MappingRules {
        filter,
        columns: columns.unwrap_or_default(),
        ..read_commits(reader, &fields, strategy)
    };
    let names: Vec<_> = rules.columns.iter().map(|it| it.0.as_str()).collect();
    let target = reader.required(&fields, "target");
    let target = target.and_then(|node| target::read(reader, node, &fields, &names, is_capture));

    let references = reader.mentions[first_mention..]
        .iter()
        .map(|it| &it.reference);
    let of_instance =
        references.filter(|it| matches!(it.segment(0), Some("tasks" | "vars" | "failure")));
    let instance_values = of_instance.map(ToString::to_string).collect();
    let source = source?;
    let mut mapping = Mapping {
        with: binder.finish(reader),
        source,
        target: target?,
        rules,
        endpoints: Fingerprint::default(),
        instance_values,
    };
    check_pairing(reader, &fields, &mapping);
    super::queue::settle(reader, &fields, &mut mapping);
    super::capture::settle(reader, &fields, &mapping);
    mapping.endpoints = Fingerprint::of_endpoints(&mapping);
    Some(mapping)
}

fn read_commits(
    reader: &mut Reader<'_>,
    fields: &Fields<'_>,
    of_task: Option<RecoveryStrategy>,
) -> MappingRules {
    let mut count = |key, range| reader.count(fields.get(key)?, range);
    let commit_rows = count("commit_rows", 1..=1_000_000_000);
    let max_rejects = count("max_rejects", 0..=1_000_000_000_000);
    let strategy = reader.choice(fields, "recovery_strategy", RecoveryStrategy::ALL);
    let commit_type = reader.choice(fields, "commit_type", CommitType::ALL);
    let on_end_of_file = reader.flag(fields, "commit_on_end_of_file");
    let usual = MappingRules::default();
    MappingRules {
        recovery_strategy: strategy.or(of_task).unwrap_or(usual.recovery_strategy),
        commit_type: commit_type.unwrap_or(usual.commit_type),
        commit_rows,
        commit_on_end_of_file: on_end_of_file.unwrap_or(usual.commit_on_end_of_file),
        max_rejects: max_rejects.unwrap_or(usual.max_rejects),
        ..usual
    }
}

/// A list picks fields by name. A map also renames and derives.
fn read_columns(
    reader: &mut Reader<'_>,
    node: &Rc<Node>,
    binder: &mut Binder,
) -> Option<Vec<(String, String)>> {
    let expected =
        "names and their SQL expressions, such as `total: price * qty`, or a list of names";
    let entries: Vec<_> = match &node.content {
        Content::List(items) => items.iter().map(|name| (name, None)).collect(),
        _ => {
            let entries = reader.entries(node, expected)?.into_iter();
            entries.map(|(name, text)| (name, Some(text))).collect()
        }
    };
    if !(1..=MAX_COLUMNS).contains(&entries.len()) {
        let advice = "To load every field as it is, leave `columns` out.";
        return reader.refuse(
            node,
            format!("`columns` takes 1 to 10,000 columns. {advice}"),
        );
    }
    let mut columns = Vec::<(String, String)>::new();
    for (name, text) in &entries {
        let name = column_name(reader, name, columns.iter().map(|(name, _)| name));
        let text = match text {
            Some(text) => binder.expression(reader, text),
            None => name
                .as_ref()
                .map(|it| format!("\"{}\"", it.replace('"', "\"\""))),
        };
        columns.extend(name.zip(text));
    }
    (columns.len() == entries.len()).then_some(columns)
}

fn check_pairing(reader: &mut Reader<'_>, fields: &Fields<'_>, mapping: &Mapping) {
    match (&mapping.source, &mapping.target) {
        (Source::Database { .. }, _) => {
            let why = "is for files, and this source is a database. Remove it.";
            reader.forbid(fields, &["commit_on_end_of_file"], why);
        }
        (Source::Files { pattern, .. }, Target::File { path, .. })
            if pattern.meaning() == path.meaning() =>
        {
            let why = "is the source's own file, which would be lost. Write to another name.";
            reader.forbid(fields, &["target"], why);
        }
        _ => {}
    }
}
