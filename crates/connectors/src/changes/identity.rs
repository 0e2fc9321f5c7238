//! Tells a target, and a table in it, from another of the same name.

use serde::{Deserialize, Serialize};

use crate::fault::{Result, crashed};
use crate::sql::name::TableName;
use crate::sql::postgres::read_catalogue;
use crate::sql::source::only_text;
use crate::sql::{Connection, Dialect, id_of};

/// MySQL and SQLite have no lasting id for a table, so those that a capture makes get this comment.
const MARK: &str = "Reprise made this table, and may drop it";

/// That of a table.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// PostgreSQL's id, or else 1 if it has the mark.
    table: u64,
    /// PostgreSQL's id of the table that holds the capture's records.
    records: Option<u64>,
}

impl Identity {
    /// That of a table which is about to be made. On PostgreSQL no table has it.
    pub const MARKED: Self = Self {
        table: 1,
        records: None,
    };

    /// `None` if there is no such table.
    pub async fn of(
        connection: &mut dyn Connection,
        table: &TableName,
        records: &TableName,
    ) -> Result<Option<Self>> {
        if !connection.exists(table).await? {
            return Ok(None);
        }
        let (sql, parameters) = match table.dialect {
            Dialect::Postgres => (
                "SELECT to_regclass($1::text)::oid::int8, to_regclass($2::text)::oid::int8",
                vec![table.sql(), records.sql()],
            ),
            Dialect::MySql => (
                "SELECT count(*), 0 FROM information_schema.tables
                 WHERE table_schema = $1 AND table_name = $2 AND instr(table_comment, $3) > 0",
                vec![
                    table.schema.clone().unwrap_or_default(),
                    table.name.clone(),
                    MARK.into(),
                ],
            ),
            Dialect::Sqlite => (
                "SELECT count(*), 0 FROM sqlite_schema
                 WHERE type = 'table' AND name = $1 COLLATE NOCASE AND instr(sql, $2) > 0",
                vec![table.name.clone(), MARK.into()],
            ),
        };
        let parameters = parameters.iter().map(|it| it.as_str().into()).collect();
        let row = connection.query(sql, parameters).await?.pop();
        let row = row.ok_or_else(crashed)?;
        Ok(Some(Self {
            table: row.count(0),
            records: Some(row.count(1)),
        }))
    }

    /// A restore from a dump gives new ids to the table and to its record's table alike.
    pub fn is_still(&self, now: &Self) -> bool {
        self.table == now.table || (self.records.is_some() && self.records != now.records)
    }
}

/// `statement` creates the table.
pub fn marking(table: &TableName, statement: String) -> String {
    let name = table.sql();
    match table.dialect {
        Dialect::Postgres => statement,
        Dialect::MySql => format!("{statement} COMMENT '{MARK}'"),
        Dialect::Sqlite => statement.replacen(&name, &format!("{name} /* {MARK} */"), 1),
    }
}

/// Stands for the target's server, or its file, whatever url leads there and whatever it holds.
pub async fn of_target(connection: &mut dyn Connection, dialect: Dialect) -> Result<String> {
    let whereabouts = match dialect {
        Dialect::Postgres => read_catalogue::identity(connection).await?,
        Dialect::MySql => only_text(connection, dialect.server_identity()).await?,
        Dialect::Sqlite => {
            let file = only_text(connection, dialect.server_identity()).await?;
            format!("{:?} {file}", rustix::system::uname().nodename())
        }
    };
    Ok(id_of(&[&whereabouts]))
}
