//! What the catalogue says of the captured tables.

use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;

use super::control::Control;
use super::drift::Stamp;
use crate::changes::log::{Shape, SourceTable};
use crate::fault::{Result, refused};
use crate::sql::Dialect;
use crate::sql::name::TableName;
use crate::sql::postgres::read_catalogue::{Origin, SourceColumn, columns_from};
use crate::sql::session::{Datum, Session};
use crate::sql::source::{Terms, changed_while_read};

pub const PLAIN: char = 'r';
pub const PARTITIONED: char = 'p';
pub const FULL_IDENTITY: char = 'f';
const NO_IDENTITY: char = 'n';

#[derive(Deserialize)]
pub struct Entry {
    /// Among the subscription's tables.
    #[serde(skip)]
    pub index: usize,
    #[serde(skip)]
    pub label: String,
    #[serde(skip)]
    pub exclude: Vec<String>,
    pub id: u32,
    pub schema: String,
    pub table: String,
    /// The session's, as SQL text.
    pub role: String,
    /// The server's.
    pub version: u32,
    pub is_owned: bool,
    /// As SQL text, unless it is a superuser.
    pub ordinary_owner: Option<String>,
    pub may_use_schema: bool,
    pub hides_rows: bool,
    pub last_column: i16,
    /// Every transaction with a lower id has ended.
    pub horizon: u64,
    /// The tables that inherit from it, other than partitions.
    pub heirs: Vec<(u32, String)>,
    /// It changes whenever the publication may have missed some of the table's changes.
    pub membership: Option<String>,
    pub columns: Vec<Column>,
    /// The table itself, and then its partitions at every depth.
    pub parts: Vec<Part>,
}

#[derive(Deserialize)]
pub struct Column {
    pub number: i16,
    pub name: String,
    pub type_id: u32,
    pub modifier: i32,
    /// It changes whenever the column is altered.
    pub edition: String,
    pub is_generated: bool,
    pub may_select: bool,
    /// It was added with a default, which older rows show.
    pub fills_old_rows: bool,
    /// Of an enum, each with its id.
    pub labels: Vec<String>,
}

#[derive(Deserialize)]
pub struct Part {
    pub id: u32,
    /// SQL text.
    pub name: String,
    /// It changes whenever the partition is attached.
    pub link: String,
    pub kind: char,
    /// It changes whenever the rows are rewritten or truncated.
    pub file: u32,
    pub is_logged: bool,
    pub identity: char,
    pub estimated_rows: u64,
    pub may_select: Option<bool>,
    /// The index of its replica identity, or else its primary key. Neither is deferrable.
    pub key: Vec<String>,
    /// It has never had rows outside of its parent.
    pub was_created_in_place: bool,
}

pub async fn entries(control: &mut Control) -> Result<Vec<Option<Entry>>> {
    read(control, 0..control.tables.len()).await
}

pub async fn entry(control: &mut Control, table: usize) -> Result<Option<Entry>> {
    Ok(read(control, table..table + 1).await?.pop().flatten())
}

async fn read(control: &mut Control, indexes: Range<usize>) -> Result<Vec<Option<Entry>>> {
    let spellings = Vec::from_iter(control.tables[indexes.clone()].iter().map(|it| {
        let TableName { schema, name, .. } = &it.name;
        let lower = schema.as_deref().map(str::to_ascii_lowercase);
        serde_json::json!([[schema, name], [lower, name.to_ascii_lowercase()]])
    }));
    let spellings = Datum::Text(serde_json::Value::from(spellings).to_string());
    let parameters = vec![spellings, control.name.as_str().into()];
    let rows = control.query(include_str!("catalogue.sql"), parameters);
    let rows = rows.await?;
    let entries = rows.iter().zip(indexes).map(|(row, index)| {
        let wanted = &control.tables[index];
        let entry = row.some_text(0).map(serde_json::from_str).transpose();
        let entry: Option<Entry> = entry.map_err(|error| {
            let table = &wanted.label;
            refused(format!(
                "The catalogue's entry for {table} is odd: {error}."
            ))
        })?;
        Ok(entry.map(|entry| Entry {
            index,
            label: wanted.label.clone(),
            exclude: wanted.exclude.clone(),
            ..entry
        }))
    });
    entries.collect()
}

impl Entry {
    pub fn name(&self) -> TableName {
        TableName {
            dialect: Dialect::Postgres,
            schema: Some(self.schema.clone()),
            name: self.table.clone(),
        }
    }

    pub fn root(&self) -> &Part {
        &self.parts[0]
    }

    /// The parts that have rows.
    pub fn leaves(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|it| it.kind != PARTITIONED)
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|it| it.name == name)
    }

    pub fn included(&self) -> impl Iterator<Item = &Column> {
        (self.columns.iter()).filter(|it| !self.exclude.contains(&it.name))
    }

    /// The log has no generated columns.
    pub fn captured(&self) -> impl Iterator<Item = &Column> {
        self.included().filter(|it| !it.is_generated)
    }

    /// Whether the log gives the table's key, or else the whole row, for a change in this part.
    pub fn names_rows_in(&self, part: &Part) -> bool {
        let key = &self.root().key;
        match part.identity {
            FULL_IDENTITY => true,
            NO_IDENTITY => false,
            _ => !key.is_empty() && key.iter().all(|it| part.key.contains(it)),
        }
    }

    pub fn names_its_rows(&self) -> bool {
        self.leaves().all(|it| self.names_rows_in(it))
    }

    /// The captured columns as a `table` source reads them.
    pub async fn typed_columns(&self, control: &mut Control) -> Result<(Vec<SourceColumn>, Terms)> {
        let origins = Vec::from_iter(self.captured().map(|it| Origin {
            name: &it.name,
            type_id: it.type_id,
            modifier: it.modifier,
            ..Origin::default()
        }));
        let mut terms = Terms::of_table(&self.name().sql());
        let columns = columns_from(control, &origins, &mut terms).await?;
        match columns.len() == origins.len() {
            true => Ok((columns, terms)),
            false => Err(changed_while_read(&self.label)),
        }
    }

    pub fn source_table(&self, columns: &[SourceColumn]) -> SourceTable {
        SourceTable {
            shape: Arc::new(shape(columns, &self.root().key).unwrap_or_else(|keyless| keyless)),
            estimated_rows: self.leaves().map(|it| it.estimated_rows).sum(),
            stamp: Stamp::of(self).to_text(),
        }
    }
}

/// The error has no key, as a column of it is not there.
pub fn shape(columns: &[SourceColumn], key: &[String]) -> std::result::Result<Shape, Shape> {
    let fields = Vec::from_iter(columns.iter().map(|it| it.field.clone()));
    let index_of = |name: &String| fields.iter().position(|it| it.name == *name);
    match key.iter().map(index_of).collect() {
        Some(key) => Ok(Shape { fields, key }),
        None => Err(Shape {
            fields,
            key: Vec::new(),
        }),
    }
}
