//! What SQLite says about a table, and what its columns' affinities do to values.

use crate::fault::{Result, refused};
use crate::sink::{Column, Table};
use crate::sql::name::TableName;
use crate::sql::session::Session;
use crate::values::{ColumnType, Inferred};

/// Its name gives it TEXT affinity, so SQLite keeps every digit, and tells later loads what it holds.
const DECIMAL_TEXT: &str = "DECIMAL_TEXT";

#[derive(Default)]
pub struct Entry {
    /// `table`, `view`, `virtual` or `shadow`.
    kind: String,
    is_strict: bool,
    pub has_triggers: bool,
    /// Its constraints may say ON CONFLICT IGNORE or REPLACE, which lose rows in silence.
    pub may_resolve_conflicts: bool,
}

pub async fn entry(session: &mut dyn Session, name: &str) -> Result<Option<Entry>> {
    let sql = "SELECT list.type, list.strict, own.sql LIKE '%conflict%',
                  EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE)
               FROM sqlite_schema AS own, pragma_table_list(own.name) AS list
               WHERE own.name = $1 COLLATE NOCASE AND own.type IN ('table', 'view')";
    Ok(session
        .query(sql, vec![name.into()])
        .await?
        .pop()
        .map(|row| Entry {
            kind: row.text(0).to_owned(),
            is_strict: row.flag(1),
            may_resolve_conflicts: row.flag(2),
            has_triggers: row.flag(3),
        }))
}

pub async fn table(session: &mut dyn Session, table: &TableName) -> Result<Option<Table>> {
    let name = table.name.as_str();
    let Some(entry) = entry(session, name).await? else {
        return Ok(None);
    };
    if entry.kind != "table" {
        let kind = if entry.kind == "view" {
            "view"
        } else {
            "virtual table"
        };
        return Err(refused(format!(
            "{name} is a {kind}, so its rows may not commit with the checkpoint. Load an ordinary table."
        )));
    }
    let sql = "SELECT name, type, hidden <> 0, pk FROM pragma_table_xinfo($1) ORDER BY cid";
    let rows = session.query(sql, vec![name.into()]).await?;
    let has_one_key = rows.iter().filter(|row| row.flag(3)).count() == 1;
    let columns = rows.iter().map(|row| {
        let declared = row.text(1).to_uppercase();
        let kind = kind_of(&declared, entry.is_strict);
        Column {
            name: row.text(0).to_owned(),
            kind,
            element: None,
            holds_text: matches!(kind, ColumnType::Text { .. } | ColumnType::TextOrNumber),
            is_generated: row.flag(2),
            // Such a key is the row's id, which SQLite makes up when it is given NULL.
            replaces_null: has_one_key && row.flag(3) && declared == "INTEGER",
            declared,
        }
    });
    let columns = columns.collect();
    let first = session
        .query(
            &format!("SELECT 1 FROM {} LIMIT 1", table.sql()),
            Vec::new(),
        )
        .await?;
    Ok(Some(Table {
        columns,
        is_empty: first.is_empty(),
    }))
}

/// The four arms after the first are SQLite's rules of affinity, in its order. The rest have NUMERIC affinity.
fn kind_of(declared: &str, is_strict: bool) -> ColumnType {
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    match declared {
        DECIMAL_TEXT => ColumnType::Decimal(None),
        _ if has(&["INT"]) => ColumnType::Integer { bytes: 8 },
        _ if has(&["CHAR", "CLOB", "TEXT", "BLOB"]) => ColumnType::Text { max_chars: None },
        _ if declared.is_empty() || (is_strict && declared == "ANY") => {
            ColumnType::Text { max_chars: None }
        }
        _ if has(&["REAL", "FLOA", "DOUB"]) => ColumnType::Float { bytes: 8 },
        _ if has(&["BOOL"]) => ColumnType::Boolean,
        _ if has(&["DATE", "TIMESTAMP"]) => ColumnType::DateText,
        _ if ["NUM", "DEC", "MONEY"]
            .iter()
            .any(|it| declared.starts_with(it)) =>
        {
            ColumnType::IntegerOrFloat
        }
        _ => ColumnType::TextOrNumber,
    }
}

pub fn declare(inferred: Inferred) -> &'static str {
    match inferred {
        Inferred::Integer => "INTEGER",
        Inferred::Date => "DATE",
        Inferred::Timestamp => "DATETIME",
        Inferred::Decimal => DECIMAL_TEXT,
        Inferred::Boolean | Inferred::Text => "TEXT",
    }
}
