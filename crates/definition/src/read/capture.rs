//! Changed data as a source, and the target and the mapping keys that go with it.

use std::{collections::HashMap, rc::Rc};

use model::{CaptureOptions, CapturedTable, ConnectionKind, Mode, RecoveryStrategy, SIZE_UNITS};

use super::{
    database::{self, column_name},
    fields::{Fields, Keys, one_or_many},
    reader::Reader,
};
use crate::{
    Mapping,
    mapping::{Source, Target},
    yaml::{Content, Node},
};

const MAX_TABLES: usize = 10_000;
const OWN_TABLES_PREFIX: &str = "reprise_";

/// Those of a source that go with `changes`.
const SOURCE_KEYS: &[&str] = &["connection", "url", "changes", "idle_time", "max_held_log"];

const TABLE_KEYS: Keys = Keys {
    owner: "a captured table",
    known: &["table", "as", "exclude"],
};

/// Whether the source asks for changes, even if it has mistakes.
pub(super) fn is_meant(source: &Node) -> bool {
    matches!(&source.content, Content::Map(pairs) if pairs.iter().any(|(key, _)| key.scalar() == Some("changes")))
}

/// `all_keys` are those that any source may have.
pub(super) fn read_source(
    reader: &mut Reader<'_>,
    fields: &Fields<'_>,
    all_keys: &[&str],
    changes: &Rc<Node>,
) -> Option<Source> {
    let mut others = all_keys.to_vec();
    others.retain(|key| !SOURCE_KEYS.contains(key));
    let why =
        "is not for `changes`, which reads the log of a PostgreSQL or MySQL database. Remove it.";
    reader.forbid(fields, &others, why);
    let usual = CaptureOptions::default();
    let limit = fields.get("max_held_log");
    let options = CaptureOptions {
        idle_time: fields.get("idle_time").and_then(|it| reader.duration(it)),
        max_held_log_bytes: limit
            .and_then(|it| read_size(reader, it))
            .unwrap_or(usual.max_held_log_bytes),
    };
    let tables = read_tables(reader, changes);
    if fields.get("file").is_some() {
        return None;
    }
    let (key, place) = reader.one_of(fields, &["connection", "url"])?;
    let database = database::read(reader, key, place)?;
    if database.kind() == Some(ConnectionKind::Sqlite) {
        let advice = "SQLite keeps no log of changes. Load a `table` with `mode: upsert` or `mode: replace`.";
        return reader.refuse(place, advice);
    }
    Some(Source::Changes {
        database,
        tables: tables?,
        options,
    })
}

fn read_size(reader: &mut Reader<'_>, node: &Node) -> Option<u64> {
    let text = reader.text(node)?.to_ascii_uppercase().replace("IB", "B");
    let number = text.trim_end_matches(char::is_alphabetic);
    let power = SIZE_UNITS
        .iter()
        .position(|unit| *unit == &text[number.len()..]);
    let power = power.or((number == text).then_some(0));
    let bytes = number.trim().parse::<f64>().ok().zip(power);
    let bytes = bytes.map(|(number, power)| number * 1024_f64.powi(power as i32));
    match bytes {
        Some(bytes) if (1.0..1e18).contains(&bytes) => Some(bytes as u64),
        _ => {
            let advice = "Write a number and a unit, such as 500MB or 10GB.";
            reader.refuse(node, format!("{} is not a size. {advice}", node.shown()))
        }
    }
}

fn read_tables(reader: &mut Reader<'_>, node: &Rc<Node>) -> Option<Vec<CapturedTable>> {
    let items = reader.list(node, "tables, such as `changes: [sales.orders]`")?;
    if !(1..=MAX_TABLES).contains(&items.len()) {
        return reader.refuse(node, "`changes` takes 1 to 10,000 tables.");
    }
    let (mut sources, mut targets) = (HashMap::new(), HashMap::new());
    let mut tables = Vec::new();
    for item in items {
        let Some(table) = read_table(reader, item) else {
            continue;
        };
        let (source, name) = (&table.table, target_name(&table));
        let advice = format!("Give it another name: `{{table: {source}, as: NAME}}`.");
        if let Some(line) = sources.insert(source.clone(), item.location.line) {
            reader.report(
                item,
                format!("{source} is repeated from line {line}. Keep one."),
            );
        } else if let Some(other) = targets.insert(name.to_lowercase(), source.clone()) {
            let clash = format!("{other} and {source} would both be {name} in the target.");
            reader.report(item, format!("{clash} {advice}"));
        } else if name.to_lowercase().starts_with(OWN_TABLES_PREFIX) {
            let clash =
                format!("Reprise's own tables in the target start with {OWN_TABLES_PREFIX}.");
            reader.report(item, format!("{clash} {advice}"));
        }
        tables.push(table);
    }
    (tables.len() == items.len()).then_some(tables)
}

fn target_name(table: &CapturedTable) -> &str {
    let own = table.table.rsplit('.').next();
    table.renamed.as_deref().or(own).unwrap_or_default()
}

fn read_table(reader: &mut Reader<'_>, item: &Rc<Node>) -> Option<CapturedTable> {
    let source_name = |reader: &mut Reader<'_>, node: &Node| {
        table_name(reader, node, 2, "Write name or schema.name.")
    };
    if item.scalar().is_some() {
        return Some(CapturedTable {
            table: source_name(reader, item)?,
            renamed: None,
            exclude: Vec::new(),
        });
    }
    let fields = reader.fields(item, &TABLE_KEYS)?;
    let renamed = fields.get("as").and_then(|node| {
        table_name(
            reader,
            node,
            1,
            "Write the name alone. The target's `schema` moves the tables.",
        )
    });
    let mut exclude = Vec::new();
    for column in fields.get("exclude").map(one_or_many).unwrap_or_default() {
        let name = column_name(reader, column, exclude.iter());
        exclude.extend(name);
    }
    let table = reader.required(&fields, "table")?;
    Some(CapturedTable {
        table: source_name(reader, table)?,
        renamed,
        exclude,
    })
}

fn table_name(
    reader: &mut Reader<'_>,
    node: &Node,
    max_parts: usize,
    advice: &str,
) -> Option<String> {
    let name = reader.filled_text(node)?.trim();
    if name.contains("{{") || name.contains('*') {
        let advice =
            "A captured table's name is never a template or a pattern. Write each one out.";
        return reader.refuse(node, advice);
    }
    if name.split('.').count() > max_parts || name.split('.').any(str::is_empty) {
        return reader.refuse(
            node,
            format!("{} is not a table's name. {advice}", node.shown()),
        );
    }
    Some(name.to_owned())
}

/// `key` is that of `place`: `file`, `connection` or `url`.
pub(super) fn read_target(
    reader: &mut Reader<'_>,
    fields: &Fields<'_>,
    key: &str,
    place: &Rc<Node>,
) -> Option<Target> {
    if key == "file" {
        let why = "cannot take `changes`, which update and delete rows. Name a database.";
        reader.forbid(fields, &["file"], why);
        return None;
    }
    let why = "is not for `changes`, whose target is the database alone. Each table keeps its key, \
               and its name unless `as` gives another.";
    reader.forbid(fields, &["table", "key", "format", "allow_empty"], why);
    let mode = reader.choice(fields, "mode", Mode::ALL);
    if mode == Some(Mode::Upsert) {
        let why = "cannot be upsert for `changes`. Leave it out, or let the first copy take the \
                   place of a table's rows with `mode: replace`.";
        reader.forbid(fields, &["mode"], why);
    }
    let schema = fields
        .get("schema")
        .and_then(|it| reader.filled_template(it));
    Some(Target::Database {
        database: database::read(reader, key, place)?,
        schema,
        mode: mode.unwrap_or(Mode::Append),
    })
}

/// Refuses the mapping's keys that could not keep the target equal to the source.
pub(super) fn settle(reader: &mut Reader<'_>, fields: &Fields<'_>, mapping: &Mapping) {
    if !matches!(mapping.source, Source::Changes { .. }) {
        return;
    }
    let why = "is not for `changes`, which keep whole tables equal. To leave columns out, write \
               `{table: NAME, exclude: [COLUMN]}`.";
    reader.forbid(fields, &["filter", "columns"], why);
    let why = "is not for `changes`, which are committed by whole source transactions. Remove it.";
    let keys = ["commit_type", "commit_on_end_of_file", "allow_empty"];
    reader.forbid(fields, &keys, why);
    if mapping.rules.recovery_strategy != RecoveryStrategy::Resume {
        let why = "must be resume for `changes`, which go on from their place in the log. To copy \
                   a table again, use `reprise recopy`.";
        reader.forbid(fields, &["recovery_strategy"], why);
    }
}
