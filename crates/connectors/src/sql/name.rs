//! Names in SQL text. They are always quoted.

use super::dialect::Dialect;
use crate::fault::{Result, refused};

#[derive(Clone)]
pub struct TableName {
    pub dialect: Dialect,
    pub schema: Option<String>,
    pub name: String,
}

impl TableName {
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self> {
        let (schema, name) = text
            .split_once('.')
            .map_or((None, text), |(a, b)| (Some(a), b));
        if name.is_empty() || schema == Some("") || name.contains('.') || text.contains('\0') {
            return Err(refused(format!(
                "table: {text:?} is not a name. Write name or schema.name."
            )));
        }
        let mut table = Self {
            dialect,
            schema: schema.map(str::to_owned),
            name: name.to_owned(),
        };
        dialect.check_table(&mut table)?;
        Ok(table)
    }

    /// Another table of the same schema.
    pub fn beside(&self, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..self.clone()
        }
    }

    pub fn sql(&self) -> String {
        let name = self.dialect.quoted(&self.name);
        match &self.schema {
            Some(schema) => format!("{}.{name}", self.dialect.quoted(schema)),
            None => name,
        }
    }

    /// Names of its columns, quoted and separated by commas.
    pub fn list(&self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let quoted = columns
            .into_iter()
            .map(|it| self.dialect.quoted(it.as_ref()));
        quoted.collect::<Vec<_>>().join(", ")
    }

    pub fn with_columns(&self, columns: &[crate::sink::Column]) -> String {
        let names = self.list(columns.iter().map(|column| &column.name));
        format!("{} ({names})", self.sql())
    }
}
