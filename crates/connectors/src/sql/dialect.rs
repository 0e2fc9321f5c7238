//! The kinds of database, and how each spells its names, literals and types.

use super::connection::Connection;
use super::name::TableName;
use super::{mysql, postgres, sqlite};
use crate::fault::{Result, refused};
use crate::request::Database;
use crate::sink::{NewColumn, NewTable};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// MariaDB too.
    MySql,
    Postgres,
    Sqlite,
}

impl Dialect {
    pub fn of(database: &Database) -> Result<Self> {
        match database.url.split_once(':') {
            Some(("sqlite", _)) => Ok(Self::Sqlite),
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres),
            Some(("mysql" | "mariadb", _)) => Ok(Self::MySql),
            _ => Err(refused(
                "A database's url must start with sqlite:, postgres:// or mysql://.",
            )),
        }
    }

    pub fn quoted(self, name: &str) -> String {
        match self {
            Self::MySql => format!("`{}`", name.replace('`', "``")),
            Self::Postgres | Self::Sqlite => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    /// Text as SQL, for a session that acts as a replica.
    pub fn literal(self, text: &str) -> String {
        let text = text.replace('\'', "''");
        match self {
            Self::MySql => format!("'{}'", text.replace('\\', "\\\\")),
            Self::Postgres | Self::Sqlite => format!("'{text}'"),
        }
    }

    /// A query whose one value tells the database from others.
    pub fn server_identity(self) -> &'static str {
        match self {
            Self::MySql => mysql::read::SERVER_IDENTITY,
            Self::Postgres => postgres::read::SERVER_IDENTITY,
            Self::Sqlite => sqlite::read::SERVER_IDENTITY,
        }
    }

    /// The types of an id that is part of a key, and of text of any length, in Reprise's own tables.
    pub fn own_types(self) -> (&'static str, &'static str) {
        match self {
            Self::MySql => ("VARCHAR(64)", "LONGTEXT"),
            Self::Postgres | Self::Sqlite => ("TEXT", "TEXT"),
        }
    }

    /// What follows the columns of every table that Reprise creates.
    pub fn table_options(self) -> &'static str {
        match self {
            Self::MySql => mysql::TABLE_OPTIONS,
            Self::Postgres | Self::Sqlite => "",
        }
    }

    /// Fails for a name that the database would cut or misread, and drops a schema that says nothing.
    pub fn check_table(self, table: &mut TableName) -> Result<()> {
        match self {
            Self::MySql => mysql::check_table(table),
            Self::Postgres => postgres::check_table(table),
            Self::Sqlite => sqlite::check_table(table),
        }
    }

    /// For each column, a type that holds every value of it unchanged.
    pub fn declare(self, table: &NewTable) -> Result<Vec<String>> {
        let each = |declare: fn(&NewColumn) -> Result<String>| {
            let columns = table.columns.iter().map(|column| match &column.native {
                Some(native) if native.dialect == self => Ok(native.declared.clone()),
                _ => declare(column),
            });
            columns.collect()
        };
        match self {
            Self::MySql => mysql::declare(table),
            Self::Postgres => each(postgres::declare),
            Self::Sqlite => each(|column| Ok(sqlite::declare(column))),
        }
    }

    /// Whether a decimal column must state its digits.
    pub fn needs_digits(self) -> bool {
        self == Self::MySql
    }

    /// `None` if the database is a file that does not exist, and is not to be created.
    pub async fn connect(
        self,
        database: &Database,
        session_name: &str,
        may_create: bool,
    ) -> Result<Option<Box<dyn Connection>>> {
        match self {
            Self::MySql => mysql::connect(database, session_name).await.map(Some),
            Self::Postgres => postgres::connect(database, session_name).await.map(Some),
            Self::Sqlite => sqlite::connect(database, may_create).await,
        }
    }
}
