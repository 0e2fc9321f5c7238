//! The columns that get something other than NULL when a row does not name them.

use super::dialect::Dialect;
use super::keeper::Keeper;
use super::session::Datum;
use crate::fault::Result;

impl Keeper {
    pub async fn columns_with_defaults(&mut self) -> Result<Vec<String>> {
        let table = self.table.clone();
        let (schema, name) = (
            Datum::from(table.schema.as_deref()),
            Datum::from(table.name.as_str()),
        );
        let (sql, parameters) = match table.dialect {
            Dialect::Postgres => (
                "SELECT attname::text FROM pg_attribute JOIN pg_type own ON own.oid = atttypid
                 WHERE attrelid = $1::regclass AND (atthasdef OR attidentity <> '' OR typdefault IS NOT NULL)",
                vec![Datum::Text(table.sql())],
            ),
            Dialect::MySql => (
                "SELECT column_name FROM information_schema.columns
                 WHERE table_schema = coalesce($1, database()) AND table_name = $2
                   AND (column_default <> 'NULL' OR extra LIKE '%auto_increment%')",
                vec![schema, name],
            ),
            Dialect::Sqlite => (
                "SELECT name FROM pragma_table_info($1) WHERE dflt_value IS NOT NULL OR pk > 0",
                vec![name],
            ),
        };
        let rows = self.books()?.0.query(sql, parameters).await?;
        Ok(rows.iter().map(|row| row.text(0).to_owned()).collect())
    }
}
