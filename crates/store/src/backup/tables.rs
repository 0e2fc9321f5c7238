//! Copies any table's rows out and in, by what the database says of its columns.

use futures_util::TryStreamExt;
use sqlx::{
    Any, AnyConnection, AssertSqlSafe, Row, ValueRef,
    any::{AnyArguments, AnyRow, AnyTypeInfoKind},
    query::Query,
};

use super::{
    BackupError, Result,
    archive::{Bytes, Reader, Record, Value, Writer},
    execute,
};
use crate::dialect::Dialect;

const ROWS_PER_STATEMENT: usize = 256;
const BYTES_PER_STATEMENT: usize = 4 << 20;

pub struct Table {
    pub name: String,
    /// Each name with its declared type.
    columns: Vec<(String, String)>,
}

/// What the migrations name after one of these pairs of words, in order.
pub fn named_after(dialect: Dialect, pairs: &[[&str; 2]]) -> Vec<&'static str> {
    let mut names = Vec::new();
    for script in dialect.migrations() {
        let code = script
            .lines()
            .filter(|it| !it.trim_start().starts_with("--"));
        let words = code.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let words = words.filter(|it| !["", "IF", "NOT", "EXISTS", "UNLOGGED"].contains(it));
        for three in Vec::from_iter(words).windows(3) {
            if pairs.contains(&[three[0], three[1]]) && !names.contains(&three[2]) {
                names.push(three[2]);
            }
        }
    }
    names
}

/// Those that the migrations have made, oldest first. Their schema may hold a user's tables too.
pub async fn of_store(connection: &mut AnyConnection, dialect: Dialect) -> Result<Vec<Table>> {
    let mut tables = Vec::new();
    for name in named_after(dialect, &[["CREATE", "TABLE"], ["RENAME", "TO"]]) {
        tables.extend(Table::find(connection, dialect, name).await?);
    }
    Ok(tables)
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Table {
    pub async fn find(
        connection: &mut AnyConnection,
        dialect: Dialect,
        name: &str,
    ) -> Result<Option<Self>> {
        let sql = match dialect {
            Dialect::Sqlite => "SELECT name, lower(type) FROM pragma_table_info($1)",
            Dialect::Postgres => {
                "SELECT attname::text, format_type(atttypid, NULL) FROM pg_attribute \
                 JOIN pg_class ON pg_class.oid = attrelid AND relkind = 'r' \
                 WHERE attrelid = to_regclass(quote_ident($1)) AND attnum > 0 \
                 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum"
            }
        };
        let columns: Vec<_> = sqlx::query_as(sql).bind(name).fetch_all(connection).await?;
        let name = name.to_owned();
        Ok((!columns.is_empty()).then_some(Self { name, columns }))
    }

    pub fn sql(&self) -> String {
        quoted(&self.name)
    }

    fn failed(&self, cause: impl std::fmt::Display) -> BackupError {
        BackupError::Table {
            table: self.name.clone(),
            cause: cause.to_string(),
        }
    }

    /// `filter` is a `WHERE` clause with the value of its `$1`. Returns the number of rows.
    pub async fn copy_out(
        &self,
        connection: &mut AnyConnection,
        filter: Option<(&str, &str)>,
        archive: &mut Writer<'_>,
    ) -> Result<u64> {
        let columns = Vec::from_iter(self.columns.iter().map(|it| it.0.clone()));
        let sql = format!(
            "SELECT {} FROM {} {}",
            list(&columns),
            self.sql(),
            filter.map_or("", |it| it.0)
        );
        let name = self.name.clone();
        archive.add(&Record::Table { name, columns })?;
        let query = sqlx::query(AssertSqlSafe(sql));
        let query = filter.iter().fold(query, |query, it| query.bind(it.1));
        let (mut rows, mut count) = (query.fetch(connection), 0);
        while let Some(row) = rows.try_next().await.map_err(|it| self.failed(it))? {
            let values = (0..row.len()).map(|index| value(&row, index));
            let values = values.collect::<sqlx::Result<_>>();
            archive.add(&Record::Row(values.map_err(|it| self.failed(it))?))?;
            count += 1;
        }
        Ok(count)
    }

    /// Takes the rows that come next in the archive, which have these columns.
    pub async fn copy_in(
        &self,
        connection: &mut AnyConnection,
        dialect: Dialect,
        columns: &[String],
        archive: &mut Reader,
    ) -> Result<()> {
        let type_of = |name: &String| {
            let column = self.columns.iter().find(|it| it.0 == *name);
            let column = column.ok_or_else(|| self.failed(format!("it has no column {name}")));
            column.map(|it| it.1.as_str())
        };
        let types: Vec<&str> = columns.iter().map(type_of).collect::<Result<_>>()?;
        let overriding = match dialect {
            Dialect::Sqlite => "",
            Dialect::Postgres => "OVERRIDING SYSTEM VALUE",
        };
        loop {
            let rows = next_rows(archive)?;
            if rows.is_empty() {
                return Ok(());
            }
            if rows.iter().any(|row| row.len() != types.len()) {
                return Err(super::damaged("a row does not fit its table"));
            }
            let sql = format!(
                "INSERT INTO {} ({}) {overriding} VALUES {}",
                self.sql(),
                list(columns),
                dialect.placeholders(rows.len(), types.len())
            );
            let values = rows.into_iter().flatten().zip(types.iter().cycle());
            let insert = values.fold(sqlx::query(AssertSqlSafe(sql)), |query, (value, kind)| {
                bind(query, value, kind)
            });
            let inserted = insert.execute(&mut *connection).await;
            inserted.map_err(|it| self.failed(it))?;
        }
    }

    /// Makes PostgreSQL's generated ids go on after those that were copied in.
    pub async fn advance_sequences(&self, connection: &mut AnyConnection) -> Result<()> {
        for (column, _) in self.columns.iter().filter(|it| it.1.contains("int")) {
            let sql = "SELECT pg_get_serial_sequence($1, $2)";
            let find = sqlx::query_scalar(sql).bind(self.sql()).bind(column);
            let sequence: Option<String> = find.fetch_one(&mut *connection).await?;
            if let Some(sequence) = sequence {
                let sql = format!(
                    "SELECT setval('{sequence}', greatest(max({}), 0) + 1, false) FROM {}",
                    quoted(column),
                    self.sql()
                );
                execute(connection, &sql).await?;
            }
        }
        Ok(())
    }
}

fn list(columns: &[String]) -> String {
    Vec::from_iter(columns.iter().map(|it| quoted(it))).join(", ")
}

/// As many as one statement takes. None once the table has ended.
pub fn next_rows(archive: &mut Reader) -> Result<Vec<Vec<Value>>> {
    let (mut rows, mut bytes) = (Vec::new(), 0);
    while rows.len() < ROWS_PER_STATEMENT && bytes < BYTES_PER_STATEMENT {
        let row = match archive.next()? {
            Record::Row(row) => row,
            other => {
                archive.ahead = Some(other);
                break;
            }
        };
        let sizes = row.iter().map(|value| match value {
            Value::Text(text) => text.len(),
            Value::Blob { base64 } => base64.0.len(),
            _ => 0,
        });
        bytes += sizes.sum::<usize>();
        rows.push(row);
    }
    Ok(rows)
}

fn value(row: &AnyRow, index: usize) -> sqlx::Result<Value> {
    let raw = row.try_get_raw(index)?;
    Ok(match raw.type_info().kind() {
        _ if raw.is_null() => Value::Null,
        AnyTypeInfoKind::Text => Value::Text(row.try_get(index)?),
        AnyTypeInfoKind::Real | AnyTypeInfoKind::Double => Value::Real(row.try_get(index)?),
        AnyTypeInfoKind::Blob => Value::Blob {
            base64: Bytes(row.try_get(index)?),
        },
        _ => Value::Integer(row.try_get(index)?),
    })
}

type Insert = Query<'static, Any, AnyArguments>;

/// PostgreSQL needs the type of a null too.
fn bind(query: Insert, value: Value, declared: &str) -> Insert {
    match value {
        Value::Integer(number) => query.bind(number),
        Value::Real(number) => query.bind(number),
        Value::Text(text) => query.bind(text),
        Value::Blob { base64 } => query.bind(base64.0),
        Value::Null => match declared {
            "text" => query.bind(None::<String>),
            "bytea" => query.bind(None::<Vec<u8>>),
            "double precision" => query.bind(None::<f64>),
            _ => query.bind(None::<i64>),
        },
    }
}
