//! Which column each of a source's fields goes to.

use std::collections::HashMap;

use model::loosely;

use crate::fault::{Result, refused, shown};
use crate::field::Field;
use crate::sink::{Column, Table};

const MIN_SIMILARITY: f64 = 0.8;
const MAX_LISTED_NAMES: usize = 30;

/// Names among which one is found by its exact spelling, or else [`loosely`].
pub struct Names<'a> {
    all: Vec<&'a str>,
    alike: HashMap<String, Vec<usize>>,
}

pub enum NoMatch<'a> {
    None,
    Several(&'a str, &'a str),
}

impl<'a> Names<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let all = Vec::from_iter(names);
        let mut alike = HashMap::<_, Vec<_>>::new();
        for (index, name) in all.iter().enumerate() {
            alike.entry(loosely(name)).or_default().push(index);
        }
        Self { all, alike }
    }

    pub fn of_columns(columns: &'a [Column]) -> Self {
        Self::new(columns.iter().map(|it| it.name.as_str()))
    }

    pub fn find(&self, name: &str) -> std::result::Result<usize, NoMatch<'a>> {
        let alike = self.alike.get(&loosely(name)).ok_or(NoMatch::None)?;
        match (alike.iter().find(|it| self.all[**it] == name), &alike[..]) {
            (Some(index), _) | (None, [index]) => Ok(*index),
            (None, several) => Err(NoMatch::Several(self.all[several[0]], self.all[several[1]])),
        }
    }

    pub fn all(&self) -> &[&'a str] {
        &self.all
    }

    pub fn has(&self, name: &str) -> bool {
        self.alike.contains_key(&loosely(name))
    }

    /// A sentence for a name that was not found. `plural` says what the names are of.
    pub fn hint(&self, name: &str, plural: &str) -> String {
        let loose = loosely(name);
        let scored = self
            .all
            .iter()
            .map(|it| (strsim::jaro(&loose, &loosely(it)), it));
        match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((similarity, name)) if similarity >= MIN_SIMILARITY => {
                format!("Did you mean {name}?")
            }
            _ if self.all.len() > MAX_LISTED_NAMES => {
                let listed = self.all[..MAX_LISTED_NAMES].join(", ");
                format!("Its {plural} are {listed} and more.")
            }
            _ => format!("Its {plural} are {}.", self.all.join(", ")),
        }
    }
}

/// A column for each field, in the fields' order. `origin` is what gave the fields their names.
pub fn columns_for(
    origin: &str,
    fields: &[Field],
    table: &Table,
    table_name: &str,
) -> Result<Vec<Column>> {
    let names = Names::of_columns(&table.columns);
    let mut taken_by = vec![None::<&str>; table.columns.len()];
    let mut chosen = Vec::new();
    for Field { name: field, .. } in fields {
        let fail = |problem: String| {
            let field = shown(field.as_bytes());
            refused(format!("{origin}: the field {field} {problem}"))
        };
        let index = names.find(field).map_err(|no_match| match no_match {
            NoMatch::None => fail(format!(
                "has no column in the table {table_name}. {} Add the column, or pick and rename \
                 fields with columns. If a file's header was misread, set header_row or delimiter.",
                names.hint(field, "columns")
            )),
            NoMatch::Several(one, other) => fail(format!(
                "could be the column {one} or {other}. Spell it as one of them."
            )),
        })?;
        let column = &table.columns[index];
        let name = &column.name;
        if column.is_generated {
            return Err(fail(format!(
                "would go to {name}, a generated column. Leave it out with columns."
            )));
        }
        if let Some(other) = taken_by[index].replace(field) {
            let other = shown(other.as_bytes());
            return Err(fail(format!(
                "and the field {other} would both go to {name}. Rename one."
            )));
        }
        chosen.push(column.clone());
    }
    Ok(chosen)
}
