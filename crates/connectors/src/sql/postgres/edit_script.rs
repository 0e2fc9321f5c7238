//! The statement for a set of changes.

use std::io::Write;

use crate::sql::edits::{Action, Edit, Replica, joined};
use crate::values::ColumnType;

/// A wrong count fails its statement, by a cast of this to a number.
pub const MISCOUNT: &str = "reprise expected another count of rows than ";
/// Their arrays are read in one step. Other types may be arrays already, so they go by way of text.
const PLAIN_TYPES: [&str; 9] = [
    "smallint",
    "integer",
    "bigint",
    "numeric",
    "boolean",
    "uuid",
    "date",
    "timestamp without time zone",
    "timestamp with time zone",
];

fn put(out: &mut Vec<u8>, text: std::fmt::Arguments) {
    out.write_fmt(text).expect("a vector takes every write");
}

pub fn write_counted(out: &mut Vec<u8>, count: usize, statement: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(b"WITH done AS (");
    statement(out);
    put(
        out,
        format_args!(
            " RETURNING 1) SELECT CAST('{MISCOUNT}' || count(*) AS int) FROM done HAVING count(*) <> {count};"
        ),
    );
}

pub fn write_edit(out: &mut Vec<u8>, edit: &Edit, bytes: &[u8]) {
    let (replica, columns) = (&*edit.replica, edit.columns());
    let table = replica.table.sql();
    let value = |at: usize| format!("given.v{at}::{}", replica.casts[columns[at]]);
    let is_named = || {
        let naming = replica.naming.iter().enumerate();
        let each = naming.map(|(at, it)| {
            let (column, value) = (replica.quoted(*it), value(at));
            match replica.loosely_compared.contains(it) {
                true => format!(
                    "own.{column} = {value} AND own.{column}::text COLLATE \"C\" = {value}::text"
                ),
                false => format!("own.{column} = {value}"),
            }
        });
        format!(" WHERE {}", joined(each, " AND "))
    };
    let (head, tail) = match &edit.action {
        Action::Clear => return put(out, format_args!("DELETE FROM {table};")),
        Action::Insert => (
            format!(
                "INSERT INTO {} OVERRIDING SYSTEM VALUE SELECT {} FROM",
                replica.table.with_columns(&replica.columns),
                joined((0..columns.len()).map(value), ", ")
            ),
            String::new(),
        ),
        Action::Update(_) => {
            let set = (replica.naming.len()..columns.len())
                .map(|at| format!("{} = {}", replica.quoted(columns[at]), value(at)));
            let set = joined(set, ", ");
            (format!("UPDATE {table} own SET {set} FROM"), is_named())
        }
        Action::Delete if replica.is_keyless => keyless_delete(edit, bytes),
        Action::Delete => (format!("DELETE FROM {table} own USING"), is_named()),
    };
    write_counted(out, edit.rows().len(), |out| {
        put(out, format_args!("{head} (SELECT"));
        for (at, column) in columns.iter().enumerate() {
            write_column(out, edit, (at, &replica.casts[*column]), bytes);
        }
        out.pop();
        put(out, format_args!(") given{tail}"));
    });
}

/// One reading of the table serves the whole set. Rows are compared as text, which every type has,
/// and which tells `1.0` from `1.00`.
fn keyless_delete(edit: &Edit, bytes: &[u8]) -> (String, String) {
    let Replica { table, columns, .. } = &*edit.replica;
    let given = columns.iter().enumerate();
    let given = given.map(|(at, it)| format!("given.v{at}::{}", it.declared));
    let stored = (0..columns.len()).map(|at| format!("stored.{}", edit.replica.quoted(at)));
    // It spares most rows their text, and may have an index.
    let narrowing = (0..columns.len()).find(|at| {
        let is_plain = matches!(
            columns[*at].kind,
            ColumnType::Integer { .. } | ColumnType::Uuid
        );
        is_plain && edit.rows().all(|row| row[*at].is_value())
    });
    let narrowing = narrowing.map_or("true".to_owned(), |at| {
        let mut array = Vec::new();
        write_array(&mut array, edit, at, bytes);
        let array = String::from_utf8_lossy(&array);
        format!("stored.{} = ANY ({array})", edit.replica.quoted(at))
    });
    let head = format!(
        "DELETE FROM {} own USING (WITH wanted AS (SELECT jsonb_object_agg(image, copies) AS images
            FROM (SELECT ROW({})::text AS image, count(*) AS copies FROM",
        table.sql(),
        joined(given, ", ")
    );
    let tail = format!(
        " GROUP BY 1) grouped)
          SELECT part, place, ((SELECT images FROM wanted) ->> image)::int8
                >= row_number() OVER (PARTITION BY image) AS is_wanted
          FROM (SELECT stored.tableoid AS part, stored.ctid AS place, ROW({})::text COLLATE \"C\" AS image
                FROM {} stored WHERE {narrowing} OFFSET 0) images
          WHERE (SELECT images FROM wanted) ? image) found
         WHERE found.is_wanted AND own.ctid = found.place AND own.tableoid = found.part",
        joined(stored, ", "),
        table.sql()
    );
    (head, tail)
}

/// Selects one value of every row, as the column `v{at}`.
fn write_column(out: &mut Vec<u8>, edit: &Edit, (at, cast): (usize, &str), bytes: &[u8]) {
    let sent_as = if PLAIN_TYPES.contains(&cast) {
        cast
    } else {
        "text"
    };
    let mut rows = edit.rows();
    let (Some(only), None) = (rows.next(), rows.next()) else {
        out.extend_from_slice(b" unnest(");
        write_array(out, edit, at, bytes);
        return put(out, format_args!("::{sent_as}[]) AS v{at},"));
    };
    // One row is planned sooner as constants.
    match only[at].of(bytes) {
        None => out.extend_from_slice(b" NULL"),
        Some(value) => {
            out.extend_from_slice(b" '");
            for part in value.split_inclusive(|it| *it == b'\'') {
                out.extend_from_slice(part);
                out.extend(part.last().filter(|it| **it == b'\''));
            }
            out.push(b'\'');
        }
    }
    put(out, format_args!("::{sent_as} AS v{at},"));
}

/// One value of every row, as a literal.
fn write_array(out: &mut Vec<u8>, edit: &Edit, at: usize, bytes: &[u8]) {
    out.extend_from_slice(b"'{");
    for row in edit.rows() {
        let Some(mut value) = row[at].of(bytes) else {
            out.extend_from_slice(b"NULL,");
            continue;
        };
        out.push(b'"');
        while let Some(special) = memchr::memchr3(b'"', b'\\', b'\'', value) {
            out.extend_from_slice(&value[..special]);
            out.extend_from_slice(&match value[special] {
                b'\'' => *b"''",
                other => [b'\\', other],
            });
            value = &value[special + 1..];
        }
        out.extend_from_slice(value);
        out.extend_from_slice(b"\",");
    }
    out.pop();
    out.extend_from_slice(b"}'");
}
