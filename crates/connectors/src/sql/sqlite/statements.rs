//! A user's statements on SQLite.

use async_trait::async_trait;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, ErrorCode, TransactionState, params_from_iter};
use serde_json::Value;

use super::connection::SqliteSession;
use crate::fault::{Result, refused};
use crate::sql::Dialect;
use crate::sql::name::TableName;
use crate::sql::session::Session;
use crate::sql::statements::{Answer, Fault, Parameter, Runner, Statement, Syntax, line_ends};
use crate::values::write_float;

pub const SYNTAX: Syntax = Syntax {
    dialect: Dialect::Sqlite,
    has_backslash_escapes: false,
    has_double_quoted_strings: false,
};

/// The statement's text, and the values of its parameters.
pub fn bound(statement: &Statement) -> (String, Vec<Stored>) {
    let stored = |parameter: &Parameter| match &parameter.value {
        Value::Bool(flag) => Stored::Integer((*flag).into()),
        Value::Number(number) if let Some(whole) = number.as_i64() => Stored::Integer(whole),
        Value::Number(number) if let Some(real) = number.as_f64() => Stored::Real(real),
        _ => parameter.text().map_or(Stored::Null, Stored::Text),
    };
    let values = statement.parameters.iter().map(stored).collect();
    (statement.render(|_| "?".to_owned()), values)
}

fn answer(connection: &Connection, sql: &str, values: Vec<Stored>) -> rusqlite::Result<Answer> {
    let changes_before = connection.total_changes();
    let mut statement = connection.prepare(sql)?;
    let columns = Vec::from_iter(statement.columns().map(|column| {
        let declared = column.decl_type().unwrap_or_default().to_uppercase();
        (column.name().to_owned(), declared.starts_with("BOOL"))
    }));
    let mut answer = Answer::default();
    let mut rows = statement.query(params_from_iter(values))?;
    while let Some(row) = rows.next()? {
        answer.rows += 1;
        answer.first_row.get_or_insert_with(|| {
            let output = |(index, (name, is_boolean)): (usize, &(String, bool))| {
                (name.clone(), output(row.get_ref_unwrap(index), *is_boolean))
            };
            columns.iter().enumerate().map(output).collect()
        });
    }
    // The count of changes is that of the last statement that could make any.
    if columns.is_empty() && connection.total_changes() != changes_before {
        answer.rows = connection.changes();
    }
    Ok(answer)
}

fn output(value: ValueRef, is_boolean: bool) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(flag @ (0 | 1)) if is_boolean => Value::Bool(flag == 1),
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => {
            let mut text = Vec::new();
            write_float(&mut text, number);
            String::from_utf8_lossy(&text).into()
        }
        ValueRef::Text(bytes) if let Ok(text) = str::from_utf8(bytes) => text.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            format!("\\x{}", hex::encode(bytes)).into()
        }
    }
}

/// The outer error is one of the database, and not of the statement.
fn fault(error: rusqlite::Error) -> rusqlite::Result<Fault> {
    use ErrorCode::{CannotOpen, DatabaseBusy, SystemIoFailure};
    match error {
        rusqlite::Error::SqlInputError {
            msg, sql, offset, ..
        } => Ok(Fault {
            failure: refused(msg),
            lines_down: sql.get(..offset as usize).map_or(0, line_ends),
        }),
        _ => match error.sqlite_error_code() {
            Some(CannotOpen | DatabaseBusy | SystemIoFailure) => Err(error),
            _ => Ok(refused(error.to_string()).into()),
        },
    }
}

/// SQLite commits several files as one only in some journal modes.
fn changed_attached_file(connection: &Connection) -> rusqlite::Result<Option<String>> {
    let sql = "SELECT name FROM pragma_database_list WHERE seq > 1 AND file <> ''";
    let mut attached = connection.prepare(sql)?;
    for name in attached.query_map([], |row| row.get::<_, String>(0))? {
        let name = name?;
        if connection.transaction_state(Some(name.as_str()))? == TransactionState::Write {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

#[async_trait]
impl Runner for SqliteSession {
    async fn syntax(&mut self) -> Result<Syntax> {
        Ok(SYNTAX)
    }

    async fn enter(&mut self, begins: bool) -> Result<String> {
        if begins {
            self.begin().await?;
        }
        Ok(String::new())
    }

    async fn run(&mut self, statement: &Statement) -> std::result::Result<Answer, Fault> {
        let (sql, values) = bound(statement);
        let work = move |connection: &Connection, _: &_| match answer(connection, &sql, values) {
            Ok(answer) => Ok(Ok(answer)),
            Err(error) => fault(error).map(Err),
        };
        SqliteSession::run(self, work).await?
    }

    async fn leave(&mut self, _: &str, ledger: &[TableName]) -> Result<()> {
        let changed = SqliteSession::run(self, |connection, _| changed_attached_file(connection));
        if let Some(name) = changed.await? {
            return Err(refused(format!(
                "The statements change the attached database {name}, which a crash could leave at \
                 odds with the checkpoint. Name that file in url, or set transaction: false."
            )));
        }
        let drops = ledger
            .iter()
            .map(|it| format!("DROP TABLE IF EXISTS temp.{};", it.sql()));
        let drops: String = drops.collect();
        self.execute(&format!("PRAGMA query_only = OFF; {drops}"))
            .await
    }

    async fn is_in_transaction(&mut self) -> Result<bool> {
        SqliteSession::run(self, |connection, _| Ok(!connection.is_autocommit())).await
    }

    async fn roll_back(&mut self) -> Result<bool> {
        if self.is_in_transaction().await? {
            self.execute("ROLLBACK").await?;
        }
        Ok(true)
    }
}
