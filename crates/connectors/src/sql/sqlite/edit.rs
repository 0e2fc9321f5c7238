//! Applies sets of changes row by row, with one visit to the connection's thread.

use async_trait::async_trait;
use model::Lack;
use rusqlite::config::DbConfig;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, params_from_iter};

use super::connection::SqliteSession;
use super::refusals::{Blame, is_refusal};
use super::tagged::{Tagged, values};
use crate::fault::Result;
use crate::reject::Refusal;
use crate::sql::edits::{
    Action, Applied, Edit, Editor, MAX_INDEXED_COLUMNS, Replica, Setback, Spell, Work, index_name,
    joined,
};
use crate::sql::name::TableName;
use crate::sql::session::Session;

/// Each table has a few statements.
const CACHED_STATEMENTS: usize = 256;

#[async_trait]
impl Editor for SqliteSession {
    fn spell(&self) -> Spell {
        |fitter, text, form, out| fitter.convert::<Tagged>(text, form, out)
    }

    async fn act_as_replica(&mut self) -> Result<()> {
        self.run(|connection, _| {
            connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
            connection.execute_batch("PRAGMA foreign_keys = OFF")
        })
        .await
    }

    async fn obstacles(&mut self, _: &TableName, _: &[String]) -> Result<Vec<Lack>> {
        Ok(Vec::new())
    }

    /// With no index, each delete would read the whole table.
    async fn prepare(&mut self, replica: &mut Replica) -> Result<()> {
        if replica.has_unique_index {
            return Ok(());
        }
        let indexed = (0..replica.columns.len()).take(MAX_INDEXED_COLUMNS);
        let create = format!(
            "CREATE INDEX IF NOT EXISTS {} ON {} ({})",
            index_name(&replica.table),
            replica.table.sql(),
            joined(indexed.map(|it| replica.quoted(it)), ", ")
        );
        self.execute(&create).await
    }

    async fn apply(&mut self, work: Work) -> Result<Applied> {
        if work.begins {
            self.begin().await?;
        }
        let applied = self.run(move |connection, _| {
            for edit in &work.edits {
                match apply(connection, edit, &work.bytes) {
                    Ok(true) => {}
                    Ok(false) => return Ok(Err(None)),
                    Err(error) if is_refusal(&error) => {
                        return Ok(Err(Some((edit.replica.clone(), error.to_string()))));
                    }
                    Err(error) => return Err(error),
                }
            }
            for statement in &work.closing {
                if connection.execute(statement, [])? != 1 {
                    return Ok(Err(None));
                }
            }
            if !work.closing.is_empty() {
                connection.execute_batch("COMMIT")?;
            }
            Ok(Ok(()))
        });
        Ok(match applied.await? {
            Ok(()) => Ok(()),
            Err(None) => Err(Setback::Missing),
            Err(Some((replica, said))) => {
                let column = Blame::read(self, &replica.table.name)
                    .await?
                    .columns_in(&said);
                Err(Setback::Refused(Refusal::by_target(column, &said)))
            }
        })
    }
}

/// False if a row is missing.
fn apply(connection: &Connection, edit: &Edit, bytes: &[u8]) -> rusqlite::Result<bool> {
    let mut statement = connection.prepare_cached(&statement(edit))?;
    if edit.action == Action::Clear {
        statement.execute([])?;
    }
    for row in edit.rows() {
        let row = row.iter().map(|span| {
            let value = span.of(bytes).and_then(|it| values(it).next());
            ToSqlOutput::Borrowed(value.unwrap_or(ValueRef::Null))
        });
        if statement.execute(params_from_iter(row))? != 1 {
            return Ok(false);
        }
    }
    Ok(true)
}

fn statement(edit: &Edit) -> String {
    let replica = &*edit.replica;
    let table = replica.table.sql();
    // The first comparison finds the index, and the second keeps a collation from taking one row
    // for another.
    let naming = replica.naming.iter().zip(1..).map(|(column, number)| {
        let name = replica.quoted(*column);
        format!("{name} IS ?{number} AND {name} IS ?{number} COLLATE BINARY")
    });
    let is_named = joined(naming, " AND ");
    match &edit.action {
        Action::Clear => format!("DELETE FROM {table}"),
        Action::Delete if replica.is_keyless => format!(
            "DELETE FROM {table} WHERE _rowid_ = (SELECT _rowid_ FROM {table} WHERE {is_named} LIMIT 1)"
        ),
        Action::Delete => format!("DELETE FROM {table} WHERE {is_named}"),
        Action::Update(set) => {
            let set = set.iter().zip(replica.naming.len() + 1..);
            let set =
                set.map(|(column, number)| format!("{} = ?{number}", replica.quoted(*column)));
            let set = joined(set, ", ");
            format!("UPDATE OR ABORT {table} SET {set} WHERE {is_named}")
        }
        Action::Insert => format!(
            "INSERT OR ABORT INTO {} VALUES ({})",
            replica.table.with_columns(&replica.columns),
            vec!["?"; replica.columns.len()].join(",")
        ),
    }
}
