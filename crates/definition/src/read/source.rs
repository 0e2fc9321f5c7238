//! Where a mapping reads.

use std::{rc::Rc, sync::LazyLock};

use super::{
    database,
    fields::{Fields, Keys},
    file_options, queue,
    reader::Reader,
    sql::Binder,
};
use crate::{
    mapping::{Selection, Source},
    yaml::Node,
};

const FILE_KEYS: &[&str] = &[
    "format",
    "delimiter",
    "encoding",
    "header_row",
    "date_format",
    "decimal_mark",
    "nulls",
    "sheet",
];

static KNOWN: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let first: &[&str] = &["file", "connection", "url", "table", "query", "key", "with"];
    let last: &[&str] = &["changes", "max_held_log"];
    [first, FILE_KEYS, &["queue"], queue::KEYS, last].concat()
});

pub(super) fn read(reader: &mut Reader<'_>, node: &Node, binder: &mut Binder) -> Option<Source> {
    let keys = Keys {
        owner: "a source",
        known: KNOWN.as_slice(),
    };
    let fields = reader.fields(node, &keys)?;
    if let Some(changes) = fields.get("changes") {
        return super::capture::read_source(reader, &fields, keys.known, changes);
    }
    let why = "is for a source with `changes`. Remove it.";
    reader.forbid(&fields, &["max_held_log"], why);
    if fields.get("query").is_some() {
        binder.read_with(reader, &fields);
    } else {
        let why =
            "is here only beside a `query`. For `filter` and `columns`, move it to the mapping.";
        reader.forbid(&fields, &["with"], why);
    }
    let (key, place) = reader.one_of(&fields, &["file", "connection", "url"])?;
    if let Some(name) = fields.get("queue").filter(|_| key != "file") {
        let others = [
            "delimiter",
            "encoding",
            "header_row",
            "nulls",
            "sheet",
            "table",
            "query",
            "key",
        ];
        reader.forbid(&fields, &others, "is not for a queue. Remove it.");
        let broker = database::read_broker(reader, key, place);
        return queue::read(reader, &fields, broker, name);
    }
    reader.forbid(
        &fields,
        queue::KEYS,
        "is for a source with a `queue`. Remove it.",
    );
    if key == "file" {
        return read_files(reader, &fields, place);
    }
    let why = "is for files, and this source is a database. Remove it.";
    reader.forbid(&fields, FILE_KEYS, why);
    let database = database::read(reader, key, place);
    let key = database::read_key(reader, &fields);
    let selection = match reader.one_of(&fields, &["table", "query"])? {
        ("table", table) => Selection::Table(reader.filled_template(table)?),
        (_, query) => Selection::Query(binder.statements(reader, query)?),
    };
    Some(Source::Database {
        database: database?,
        selection,
        key,
    })
}

fn read_files(reader: &mut Reader<'_>, fields: &Fields<'_>, node: &Rc<Node>) -> Option<Source> {
    let why = "is for a database, and this source is a file. Remove it.";
    reader.forbid(fields, &["table", "query"], why);
    reader.forbid(
        fields,
        &["queue"],
        "is for a broker, and this source is a file. Remove it.",
    );
    let why =
        "orders the rows of a table, and this source is a file. An upsert's goes in `target`.";
    reader.forbid(fields, &["key"], why);
    let pattern = database::read_path(reader, node, "Fetch it in a `command` task.");
    let text = node.scalar().unwrap_or_default();
    if text
        .strip_suffix("}}")
        .is_some_and(|it| it.trim_end().ends_with(".outputs.files"))
    {
        let advice = "Use `outputs.file` for the first, or the same glob for all of them.";
        reader.report(
            node,
            format!("`file` is one path or glob, and not a list. {advice}"),
        );
    }
    let ending = pattern.as_ref().map_or("", |pattern| pattern.ending());
    let options = file_options::read(reader, fields, ending);
    if fields.get("format").is_none() && ending.to_ascii_lowercase().ends_with(".xls") {
        let advice = "Save it as xlsx, or set `format` if it is really another kind of file.";
        reader.unsupported(node, "A .xls file", advice);
    }
    let sheet = fields.get("sheet");
    Some(Source::Files {
        sheet: sheet.and_then(|node| reader.filled_template(node)),
        pattern: pattern?,
        options,
    })
}
