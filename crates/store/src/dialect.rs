//! The little that differs between SQLite and PostgreSQL.

use std::fmt::Write;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    pub fn set_up(self) -> &'static str {
        match self {
            Self::Sqlite => {
                "PRAGMA busy_timeout = 8000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; \
                 PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY"
            }
            Self::Postgres => {
                "SELECT set_config('synchronous_commit', 'on', false) \
                 WHERE current_setting('synchronous_commit') = 'off'; \
                 SET search_path = reprise; SET client_min_messages = warning; \
                 SET idle_in_transaction_session_timeout = '60s'"
            }
        }
    }

    /// Starts a transaction that is going to write.
    pub fn begin(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => "BEGIN",
        }
    }

    /// Keeps two processes from migrating at once, and makes room for the tables.
    pub fn prepare_migration(self) -> &'static str {
        match self {
            Self::Sqlite => "CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)",
            Self::Postgres => {
                "DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('reprise migration')); \
                 IF to_regnamespace('reprise') IS NULL THEN CREATE SCHEMA reprise; END IF; END $$; \
                 CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)"
            }
        }
    }

    pub fn migrations(self) -> &'static [&'static str] {
        match self {
            Self::Sqlite => &[
                include_str!("../../../migrations/sqlite/0001_start.sql"),
                include_str!("../../../migrations/sqlite/0002_connections.sql"),
                include_str!("../../../migrations/sqlite/0003_inboxes.sql"),
                include_str!("../../../migrations/sqlite/0004_schedules.sql"),
                include_str!("../../../migrations/sqlite/0005_waits.sql"),
                include_str!("../../../migrations/sqlite/0006_captures.sql"),
                include_str!("../../../migrations/sqlite/0007_deployments.sql"),
                include_str!("../../../migrations/sqlite/0008_troubles.sql"),
                include_str!("../../../migrations/sqlite/0009_security.sql"),
                include_str!("../../../migrations/sqlite/0010_logs.sql"),
                include_str!("../../../migrations/sqlite/0011_statistics.sql"),
                include_str!("../../../migrations/sqlite/0012_webhook.sql"),
                include_str!("../../../migrations/sqlite/0013_nodes.sql"),
                include_str!("../../../migrations/sqlite/0014_node_files.sql"),
                include_str!("../../../migrations/sqlite/0015_ended_short.sql"),
            ],
            Self::Postgres => &[
                include_str!("../../../migrations/postgres/0001_start.sql"),
                include_str!("../../../migrations/postgres/0002_connections.sql"),
                include_str!("../../../migrations/postgres/0003_inboxes.sql"),
                include_str!("../../../migrations/postgres/0004_schedules.sql"),
                include_str!("../../../migrations/postgres/0005_waits.sql"),
                include_str!("../../../migrations/postgres/0006_captures.sql"),
                include_str!("../../../migrations/postgres/0007_deployments.sql"),
                include_str!("../../../migrations/postgres/0008_troubles.sql"),
                include_str!("../../../migrations/postgres/0009_security.sql"),
                include_str!("../../../migrations/postgres/0010_logs.sql"),
                include_str!("../../../migrations/postgres/0011_statistics.sql"),
                include_str!("../../../migrations/postgres/0012_webhook.sql"),
                include_str!("../../../migrations/postgres/0013_nodes.sql"),
                include_str!("../../../migrations/postgres/0014_node_files.sql"),
                include_str!("../../../migrations/postgres/0015_ended_short.sql"),
            ],
        }
    }

    /// Whether the column fits a pattern in lower case, whatever the case of its ASCII letters.
    pub fn is_like(self, column: &str, pattern: &str) -> String {
        match self {
            Self::Sqlite => format!("{column} LIKE {pattern}"),
            Self::Postgres => format!("lower({column} COLLATE \"C\") LIKE {pattern}"),
        }
    }

    /// Looks each of a query's ids up. With `IN`, PostgreSQL may choose to read the whole table.
    pub fn is_among(self, column: &str, query: &str) -> String {
        match self {
            Self::Sqlite => format!("{column} IN ({query})"),
            Self::Postgres => format!("{column} = ANY (ARRAY({query}))"),
        }
    }

    /// `(?,?),(?,?)`. SQLite looks each `$N` up in a list, which is slow in a long statement.
    pub fn placeholders(self, rows: usize, columns: usize) -> String {
        let mut sql = String::new();
        for index in 0..rows * columns {
            sql.push_str(match index {
                0 => "(",
                _ if index % columns == 0 => "),(",
                _ => ",",
            });
            match self {
                Self::Sqlite => sql.push('?'),
                Self::Postgres => write!(sql, "${}", index + 1).expect("a string takes any text"),
            }
        }
        sql + ")"
    }
}
