//! Where a mapping writes.

use std::rc::Rc;

use model::{FileFormat, Mode};

use super::{
    database,
    fields::{Fields, Keys},
    file_options,
    reader::Reader,
};
use crate::{mapping::Target, yaml::Node};

const KEYS: Keys = Keys {
    owner: "a target",
    known: &[
        "file",
        "format",
        "connection",
        "url",
        "table",
        "mode",
        "key",
        "allow_empty",
        "schema",
    ],
};

const FORMATS: &[FileFormat] = &[
    FileFormat::Csv,
    FileFormat::Tsv,
    FileFormat::JsonLines,
    FileFormat::Parquet,
];

/// `columns` holds the names that the mapping's `columns` gives, and is empty without that key.
pub(super) fn read(
    reader: &mut Reader<'_>,
    node: &Node,
    mapping: &Fields<'_>,
    columns: &[&str],
    is_of_capture: bool,
) -> Option<Target> {
    let fields = reader.fields(node, &KEYS)?;
    let (key, place) = reader.one_of(&fields, &["file", "connection", "url"])?;
    if is_of_capture {
        return super::capture::read_target(reader, &fields, key, place);
    }
    let why = "is for the target of `changes`. Write `table: schema.name`.";
    reader.forbid(&fields, &["schema"], why);
    if key == "file" {
        let why = "is for a table. A file is always written whole, in place of the one before.";
        reader.forbid(&fields, &["table", "mode", "key", "allow_empty"], why);
        reader.forbid(mapping, &["allow_empty"], why);
        return read_file(reader, &fields, place);
    }
    let why = "is for a file, and this target is a table. Remove it.";
    reader.forbid(&fields, &["format"], why);
    let database = database::read(reader, key, place);
    let key = database::read_key(reader, &fields);
    check_key(reader, &fields, &key, columns);
    let table = reader.required(&fields, "table");
    let table = table.and_then(|node| reader.filled_template(node));
    let mode = match fields.get("mode") {
        Some(_) => reader.choice(&fields, "mode", Mode::ALL)?,
        None => Mode::Append,
    };
    Some(Target::Table {
        allow_empty: read_allow_empty(reader, &fields, mapping, mode),
        database: database?,
        table: table?,
        mode,
        key,
    })
}

fn check_key(reader: &mut Reader<'_>, fields: &Fields<'_>, key: &[String], columns: &[&str]) {
    let Some(node) = fields.get("key").filter(|_| !columns.is_empty()) else {
        return;
    };
    let given: Vec<_> = columns.iter().map(|name| model::loosely(name)).collect();
    for name in key
        .iter()
        .filter(|name| !given.contains(&model::loosely(name)))
    {
        let advice = "Add it there, or use the name that `columns` gives it.";
        reader.report(
            node,
            format!("`columns` leaves out the key `{name}`. {advice}"),
        );
    }
}

fn read_allow_empty(
    reader: &mut Reader<'_>,
    target: &Fields<'_>,
    mapping: &Fields<'_>,
    mode: Mode,
) -> bool {
    let mut holder = mapping;
    if target.get("allow_empty").is_some() {
        holder = target;
        reader.forbid(mapping, &["allow_empty"], "is in `target` too. Keep one.");
    }
    let allowed = reader.flag(holder, "allow_empty").unwrap_or(false);
    if allowed && mode != Mode::Replace {
        let why =
            format!("is for `mode: replace`. An {mode} of no rows always succeeds. Remove it.");
        reader.forbid(holder, &["allow_empty"], &why);
    }
    allowed
}

fn read_file(reader: &mut Reader<'_>, fields: &Fields<'_>, node: &Rc<Node>) -> Option<Target> {
    let format = file_options::read_format(reader, fields, FORMATS);
    let path = database::read_path(reader, node, "Send the file in a `command` task.")?;
    if path.fixed_parts().iter().any(|it| it.contains(['*', '?'])) {
        return reader.refuse(
            node,
            "A target is one file, and not a glob. Name it in full.",
        );
    }
    if format.is_none() && fields.get("format").is_some() {
        return None;
    }
    let ending = path.ending().to_ascii_lowercase();
    let before_gz = ending.strip_suffix(".gz");
    let has_ending = path.literal().is_some() || before_gz.unwrap_or(&ending).contains('.');
    let problem = match format.or_else(|| FileFormat::of_path(&ending)) {
        Some(FileFormat::Parquet) if before_gz.is_some() => {
            "Parquet is compressed inside the file, so nothing would read it as .gz. Take that off."
        }
        Some(FileFormat::Json) => {
            "JSON is written as JSON Lines, with one object on each line. End the name in .jsonl, \
             or set `format: jsonl`."
        }
        Some(FileFormat::Xlsx) => "xlsx is read, but not written. Write a .csv, which Excel opens.",
        None if has_ending => {
            "This name does not tell the format. End it in .csv, .tsv, .jsonl or .parquet, or set \
             `format`."
        }
        _ => return Some(Target::File { path, format }),
    };
    reader.refuse(node, problem)
}
