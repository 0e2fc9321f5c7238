//! Reads a SQLite table or query.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;

use async_trait::async_trait;
use model::{Failure, FailureClass, Selection};
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::{ToSqlOutput, Value, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, params_from_iter};

use super::read_catalogue::{self, Texts};
use super::statements::{SYNTAX, bound};
use crate::batch::{BatchBuffer, Form};
use crate::fault::{Result, refused, target_lost};
use crate::halt::Halt;
use crate::request::Database;
use crate::sql::name::TableName;
use crate::sql::source::{Description, KeyValue, Outlet, Purpose, Reader, Request, Scan, Terms};
use crate::sql::{Dialect, LOCK_WAIT};
use crate::values::{Moment, Number, UTC, write_float, write_integer};

/// The file's path, with links followed.
pub const SERVER_IDENTITY: &str = "SELECT file FROM pragma_database_list WHERE name = 'main'";
const STEPS_BETWEEN_CHECKS: i32 = 100_000;

struct SqliteReader {
    connection: Connection,
    path: PathBuf,
    terms: Terms,
    /// Of the parameters within `terms`.
    values: Vec<Value>,
    texts: Vec<Texts>,
}

pub fn connect(database: &Database, halt: Halt) -> Result<Box<dyn Reader>> {
    let (path, _) = super::file_of(database)?;
    let open = || {
        // Opened for reading alone, it could not undo the journal that a crash left behind.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(&path, flags)?;
        connection.busy_timeout(LOCK_WAIT)?;
        connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || halt.is_raised()))?;
        connection.execute_batch("PRAGMA query_only = ON")?;
        Ok(connection)
    };
    Ok(Box::new(SqliteReader {
        connection: open().map_err(|error| failure(&path, error))?,
        path,
        terms: Terms::default(),
        values: Vec::new(),
        texts: Vec::new(),
    }))
}

fn failure(path: &Path, error: rusqlite::Error) -> Failure {
    let database = format!("The SQLite database {}", path.display());
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::CannotOpen), _) if !path.exists() => {
            target_lost(format!("{database} does not exist. Check the url."))
        }
        (Some(ErrorCode::CannotOpen | ErrorCode::SystemIoFailure), error) => target_lost(format!(
            "{database} cannot be used: {error}. Check its folder and permissions."
        )),
        (Some(ErrorCode::DatabaseBusy), _) => Failure::new(
            FailureClass::ReadAudit,
            format!(
                "{database} stayed locked, and cannot be read. End the transaction that holds it."
            ),
        ),
        (_, rusqlite::Error::SqlInputError { msg, .. }) => refused(format!(
            "{database} cannot read the source: {msg}. Mend the query."
        )),
        (_, error) => refused(format!(
            "{database} cannot read the source: {error}. Mend that, then recover."
        )),
    }
}

impl SqliteReader {
    /// `table` is as the schema spells it.
    fn describe_rows(&mut self, sql: &str, table: Option<&str>) -> rusqlite::Result<Description> {
        let (read, tables) = channel();
        self.connection
            .authorizer(Some(move |context: AuthContext| {
                if let AuthAction::Read { table_name, .. } = context.action {
                    let _ = read.send(table_name.to_owned());
                }
                Authorization::Allow
            }))?;
        let mut description = Description::default();
        let mut own_names = Vec::new();
        for column in self.connection.prepare(sql)?.columns() {
            let (name, declared) = (column.name(), column.decl_type().unwrap_or_default());
            let (field, texts) = read_catalogue::field(name, declared);
            let own = table.and_then(|it| read_catalogue::constraints(&self.connection, it, name));
            let (collation, _) = own.unwrap_or_default();
            description.orders.push(format!("{declared} {collation}"));
            description.fields.push(field);
            self.texts.push(texts);
            let own_name = format!("c{}", own_names.len());
            let column = Terms::column(Dialect::Sqlite, table.map_or(own_name.as_str(), |_| name));
            self.terms.push(column.clone(), column);
            own_names.push(own_name);
        }
        // A subquery's names ignore case, and are not always those of the query's own result. So
        // its columns are named by their places.
        if table.is_none() {
            self.terms.from = Terms::of_query(&format!(
                "WITH reprise_query ({}) AS ({sql}) SELECT * FROM reprise_query",
                own_names.join(", ")
            ))
            .from;
        }
        let tables = BTreeSet::from_iter(tables.try_iter()).into_iter();
        description.tables.extend(tables.map(|name| TableName {
            dialect: Dialect::Sqlite,
            schema: None,
            name,
        }));
        self.connection
            .authorizer(None::<fn(AuthContext) -> Authorization>)?;

        let connection = &self.connection;
        let text = |sql| connection.query_row(sql, [], |row| row.get::<_, String>(0));
        let (file, width) = (text(SERVER_IDENTITY)?, description.fields.len());
        Ok(Description {
            keys: table.map_or(Ok(Vec::new()), |it| read_catalogue::keys(connection, it))?,
            database: file.clone(),
            server: file,
            locks_out_writers: text("PRAGMA journal_mode")? != "wal",
            estimate: read_catalogue::estimate(connection, table, width),
            ..description
        })
    }

    fn find(&self, table: &str) -> rusqlite::Result<Option<String>> {
        let sql = "SELECT name FROM sqlite_schema WHERE name = ? COLLATE NOCASE AND type IN ('table', 'view')";
        self.connection
            .query_row(sql, [table], |row| row.get(0))
            .optional()
    }
}

#[async_trait(?Send)]
impl Reader for SqliteReader {
    async fn describe(&mut self, request: &Request) -> Result<Description> {
        let (selection, described) = match &request.selection {
            Selection::Table(name) => {
                let table = self.find(&TableName::parse(name, Dialect::Sqlite)?.name);
                let table = table.map_err(|error| failure(&self.path, error))?;
                let table = table.ok_or_else(|| request.no_such_table())?;
                let quoted = Dialect::Sqlite.quoted(&table);
                self.terms = Terms::of_table(&quoted);
                let described =
                    self.describe_rows(&format!("SELECT * FROM {quoted}"), Some(&table));
                (quoted, described)
            }
            Selection::Query(text) => {
                let query = request.query(text, SYNTAX)?;
                let sql;
                (sql, self.values) = bound(&query);
                (query.identity(), self.describe_rows(&sql, None))
            }
        };
        Ok(Description {
            selection,
            ..described.map_err(|error| failure(&self.path, error))?
        })
    }

    async fn scan(&mut self, scan: &Scan, out: &mut Outlet) -> Result<()> {
        let fail = |error| failure(&self.path, error);
        let after = scan.after.as_deref().unwrap_or_default();
        let bytes = Vec::from_iter(after.iter().map(KeyValue::bytes));
        let mut values = Vec::from_iter(self.values.iter().map(ValueRef::from));
        let sql = scan.sql(&self.terms, Dialect::Sqlite, |part| {
            values.push(stored(&after[part], &bytes[part]));
            "?".to_owned()
        });
        let texts = Vec::from_iter(
            scan.columns(self.texts.len())
                .iter()
                .map(|it| self.texts[*it]),
        );
        let key = if scan.purpose == Purpose::Rows {
            &scan.key[..]
        } else {
            &[]
        };
        let mut statement = self.connection.prepare(&sql).map_err(fail)?;
        let values = params_from_iter(values.into_iter().map(ToSqlOutput::Borrowed));
        let mut rows = statement.query(values).map_err(fail)?;
        while let Some(row) = rows.next().map_err(fail)? {
            for (index, texts) in texts.iter().enumerate() {
                let value = row.get_ref_unwrap(index);
                if let ValueRef::Text(bytes) | ValueRef::Blob(bytes) = value {
                    out.admit(bytes.len())?;
                }
                push(value, *texts, &mut out.chunk.rows);
            }
            let is_text = |index: &usize| matches!(row.get_ref_unwrap(*index), ValueRef::Text(_));
            out.chunk.stored_as_text.extend(key.iter().map(is_text));
            if out.end_row() {
                out.hand_over().await?;
            }
        }
        Ok(())
    }

    async fn close(self: Box<Self>) {}
}

/// The value that a key's cell was made of.
fn stored<'a>(value: &KeyValue, bytes: &'a [u8]) -> ValueRef<'a> {
    match value.form {
        _ if value.is_stored_as_text => ValueRef::Text(bytes),
        Form::Number if let Ok(whole) = value.text.parse() => ValueRef::Integer(whole),
        Form::Number if let Ok(real) = value.text.parse() => ValueRef::Real(real),
        _ => ValueRef::Blob(bytes),
    }
}

#[inline(always)]
fn push(value: ValueRef, texts: Texts, out: &mut BatchBuffer) {
    match value {
        ValueRef::Null => out.push_null(),
        ValueRef::Integer(whole) => out.push_with(Form::Number, |text| write_integer(text, whole)),
        ValueRef::Real(real) => out.push_with(Form::Number, |text| write_float(text, real)),
        ValueRef::Blob(bytes) => out.push(Form::Bytes, bytes),
        ValueRef::Text(text) => out.push(form_of(text, texts), text),
    }
}

#[inline(always)]
fn form_of(text: &[u8], texts: Texts) -> Form {
    match texts {
        Texts::Numbers if Number::parse(text).is_some_and(|it| !it.has_leading_zeros()) => {
            Form::Number
        }
        Texts::Moments if is_moment(text) => Form::Moment,
        _ if str::from_utf8(text).is_ok() => Form::Text,
        _ => Form::Bytes,
    }
}

/// Whether it is spelled as [`Form::Moment`] is.
#[inline]
fn is_moment(text: &[u8]) -> bool {
    let has_shape = match text.strip_suffix(UTC).unwrap_or(text).get(10..) {
        Some([]) => true,
        Some([b' ', _, _, b':', _, _, b':', _, _, fraction @ ..]) => {
            fraction.iter().all(|it| it.is_ascii_digit() || *it == b'.')
        }
        _ => false,
    };
    has_shape && Moment::iso(text).is_some()
}
