//! Finds the tables behind a query or a view, which the server does not tell.

use super::catalogue::{OF_TABLE, by_name};
use crate::fault::Result;
use crate::sql::Dialect;
use crate::sql::name::TableName;
use crate::sql::session::Session;
use crate::sql::statements::{Kind, Syntax, Token, tokens};

/// It sees through the views whose definitions the user may read.
pub async fn behind(
    session: &mut dyn Session,
    mut named: Vec<TableName>,
    syntax: Syntax,
) -> Result<Vec<TableName>> {
    let sql = format!("SELECT view_definition FROM information_schema.views WHERE {OF_TABLE}");
    let mut tables: Vec<TableName> = Vec::new();
    while let Some(table) = named.pop() {
        if tables.iter().all(|it| it.sql() != table.sql()) {
            for view in session.query(&sql, by_name(&table)).await? {
                named.extend(named_in(view.text(0), table.schema.as_deref(), syntax));
            }
            tables.push(table);
        }
    }
    Ok(tables)
}

/// Whatever stands in a FROM clause where a table could.
pub fn named_in(query: &str, schema: Option<&str>, syntax: Syntax) -> Vec<TableName> {
    let tokens = tokens(query, syntax).unwrap_or_default();
    let (mut tables, mut is_in_from, mut outside) = (Vec::new(), false, Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "(" => outside.push(is_in_from),
            ")" => is_in_from = outside.pop().unwrap_or(false),
            _ if token.is("FROM TABLE") => is_in_from = true,
            _ if token.is("SELECT WHERE GROUP ORDER") => is_in_from = false,
            _ => {}
        }
        if !is_in_from || !token.is("FROM TABLE JOIN STRAIGHT_JOIN , (") {
            continue;
        }
        let (schema, name) = match &tokens[index + 1..] {
            [schema, dot, name, ..] if dot.is(".") => (Some(unquoted(schema)), name),
            [name, ..] => (schema.map(str::to_owned), name),
            [] => continue,
        };
        tables.push(TableName {
            dialect: Dialect::MySql,
            schema,
            name: unquoted(name),
        });
    }
    tables
}

pub fn unquoted(name: &Token) -> String {
    match (name.kind, name.text) {
        (Kind::QuotedName, text) => {
            text[1..text.len() - 1].replace(&text[..1].repeat(2), &text[..1])
        }
        (_, text) => text.to_owned(),
    }
}
