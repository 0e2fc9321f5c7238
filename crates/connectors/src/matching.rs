//! Which column each of a source's fields goes to.

use crate::fault::{Result, refused, shown};
use crate::sink::{Column, Table};
use crate::source::Source;

const MIN_SIMILARITY: f64 = 0.8;
const MAX_LISTED_COLUMNS: usize = 30;

/// A column for each field, in the fields' order.
pub fn columns_for(source: &dyn Source, table: &Table, table_name: &str) -> Result<Vec<Column>> {
    let loose_names: Vec<_> = table.columns.iter().map(|it| loosely(&it.name)).collect();
    let mut chosen: Vec<Column> = Vec::new();
    for field in source.fields() {
        let fail = |problem: String| {
            let field = shown(field.as_bytes());
            Err(refused(format!(
                "{}: the field {field} {problem}",
                source.name()
            )))
        };
        let loose = loosely(field);
        let alike = table
            .columns
            .iter()
            .zip(&loose_names)
            .filter(|(_, name)| **name == loose);
        let alike: Vec<_> = alike.map(|(column, _)| column).collect();
        let column = match (alike.iter().find(|it| it.name == *field), alike.as_slice()) {
            (Some(column), _) | (None, [column]) => *column,
            (None, []) => {
                return fail(format!(
                    "has no column in the table {table_name}. {} Rename the field or add the \
                     column. If the header was misread, set header_row or delimiter.",
                    hint(&loose, table)
                ));
            }
            (None, [one, other, ..]) => {
                let (one, other) = (&one.name, &other.name);
                return fail(format!(
                    "could be the column {one} or {other}. Spell it as one of them."
                ));
            }
        };
        let name = &column.name;
        if column.is_generated {
            return fail(format!(
                "would go to {name}, a generated column. Remove it from the file."
            ));
        }
        if let Some(index) = chosen.iter().position(|it| it.name == *name) {
            let other = shown(source.fields()[index].as_bytes());
            return fail(format!(
                "and the field {other} would both go to {name}. Rename one."
            ));
        }
        chosen.push(column.clone());
    }
    Ok(chosen)
}

pub fn has_column(table: &Table, field: &str) -> bool {
    let field = loosely(field);
    table.columns.iter().any(|it| loosely(&it.name) == field)
}

/// `Order ID`, `order_id` and `OrderId` are one name.
pub fn loosely(name: &str) -> String {
    let kept = name
        .chars()
        .filter(|it| !it.is_whitespace() && !matches!(it, '_' | '-'));
    kept.flat_map(char::to_lowercase).collect()
}

fn hint(loose_field: &str, table: &Table) -> String {
    let names = table.columns.iter().map(|it| it.name.as_str());
    let scored = names
        .clone()
        .map(|name| (strsim::jaro(loose_field, &loosely(name)), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((similarity, name)) if similarity >= MIN_SIMILARITY => format!("Did you mean {name}?"),
        _ => {
            let listed: Vec<_> = names.take(MAX_LISTED_COLUMNS).collect();
            let more = if table.columns.len() > listed.len() {
                " and more"
            } else {
                ""
            };
            format!("Its columns are {}{more}.", listed.join(", "))
        }
    }
}
