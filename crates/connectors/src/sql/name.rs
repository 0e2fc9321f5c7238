//! Names in SQL text. They are always quoted.

use crate::fault::{Result, refused};
use crate::sink::Column;
use crate::values::Inferred;

#[derive(Clone)]
pub struct TableName {
    pub schema: Option<String>,
    pub name: String,
}

impl TableName {
    pub fn parse(text: &str) -> Result<Self> {
        let (schema, name) = text
            .split_once('.')
            .map_or((None, text), |(a, b)| (Some(a), b));
        if name.is_empty() || schema == Some("") || name.contains('.') || text.contains('\0') {
            return Err(refused(format!(
                "table: {text:?} is not a name. Write name or schema.name."
            )));
        }
        Ok(Self {
            schema: schema.map(str::to_owned),
            name: name.to_owned(),
        })
    }

    /// Another table of the same schema.
    pub fn beside(&self, name: &str) -> Self {
        Self {
            schema: self.schema.clone(),
            name: name.to_owned(),
        }
    }

    pub fn sql(&self) -> String {
        match &self.schema {
            Some(schema) => format!("{}.{}", quoted(schema), quoted(&self.name)),
            None => quoted(&self.name),
        }
    }

    pub fn with_columns(&self, columns: &[Column]) -> String {
        let names: Vec<_> = columns.iter().map(|column| quoted(&column.name)).collect();
        format!("{} ({})", self.sql(), names.join(", "))
    }

    pub fn create(
        &self,
        fields: &[(String, Inferred)],
        declare: fn(Inferred) -> &'static str,
    ) -> String {
        let columns = fields
            .iter()
            .map(|(name, kind)| format!("{} {}", quoted(name), declare(*kind)));
        format!(
            "CREATE TABLE {} ({})",
            self.sql(),
            columns.collect::<Vec<_>>().join(", ")
        )
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
