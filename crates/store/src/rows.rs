//! Statements that carry many rows each.

use sqlx::{AnyConnection, AssertSqlSafe, Row};

use crate::dialect::Dialect;

const MAX_ROWS_PER_STATEMENT: usize = 64;

pub(crate) enum Cell {
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// A statement with a list of rows between its two halves.
pub(crate) struct Statement {
    pub head: &'static str,
    pub columns: usize,
    pub tail: &'static str,
}

impl Statement {
    /// Takes the cells row after row. Gives the integers that the statement returns.
    pub async fn run(
        &self,
        connection: &mut AnyConnection,
        dialect: Dialect,
        mut cells: &[&Cell],
    ) -> sqlx::Result<Vec<i64>> {
        let mut returned = Vec::new();
        while !cells.is_empty() {
            let rows = statement_rows(cells.len() / self.columns);
            let (these, later) = cells.split_at(rows * self.columns);
            cells = later;
            let values = dialect.placeholders(rows, self.columns);
            let sql = format!("{} VALUES {values} {}", self.head, self.tail);
            let query =
                these
                    .iter()
                    .fold(sqlx::query(AssertSqlSafe(sql)), |query, cell| match cell {
                        Cell::Integer(number) => query.bind(*number),
                        Cell::Text(text) => query.bind(text.as_str()),
                        Cell::Bytes(bytes) => query.bind(bytes.as_slice()),
                    });
            for row in query.fetch_all(&mut *connection).await? {
                returned.push(row.try_get(0)?);
            }
        }
        Ok(returned)
    }
}

/// Few different sizes, so that every statement stays in the connection's cache.
fn statement_rows(waiting: usize) -> usize {
    match waiting {
        0..8 => waiting,
        _ => (waiting / 8 * 8).min(MAX_ROWS_PER_STATEMENT),
    }
}

pub(crate) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("records have only text as keys")
}
