//! Applies sets of changes with scripts of multi-row statements. The server checks each statement's
//! count of rows itself, so a small transaction and its commit take one round trip.

use async_trait::async_trait;
use model::Lack;

use super::catalogue::{OF_TABLE, Rules, by_name};
use super::complaint::{Complaint, SIGNALS, SUBQUERY_HAS_ROWS};
use super::edit_script::Script;
use super::literals::Literals;
use super::session::{MySqlSession, SCRIPT_BYTES};
use crate::fault::{Result, crashed};
use crate::sink::Column;
use crate::sql::edits::{
    Applied, Editor, MAX_INDEXED_COLUMNS, Replica, Setback, Spell, Work, blocking_lack, index_name,
    joined,
};
use crate::sql::name::TableName;
use crate::sql::session::Session;
use crate::values::{ColumnType, Narrow};

const INDEXED_CHARS: usize = 40;

#[async_trait]
impl Editor for MySqlSession {
    fn spell(&self) -> Spell {
        |fitter, text, form, out| {
            fitter.convert::<Literals>(text, form, out)?;
            out.pop();
            Ok(())
        }
    }

    async fn act_as_replica(&mut self) -> Result<()> {
        self.checks_foreign_keys = false;
        self.execute("SET foreign_key_checks = 0").await
    }

    /// No session can turn triggers off.
    async fn obstacles(&mut self, table: &TableName, _: &[String]) -> Result<Vec<Lack>> {
        let sql = "SELECT trigger_name FROM information_schema.triggers
                   WHERE event_object_schema = $1 AND event_object_table = $2";
        let triggers = self.query(sql, by_name(table)).await?;
        let lacks = triggers.iter().map(|row| {
            blocking_lack(
                format!(
                    "The target table {} has the trigger {}, which would act a second time on \
                     what the source has done.",
                    table.name,
                    row.text(0)
                ),
                Some(format!("DROP TRIGGER {};", table.beside(row.text(0)).sql())),
            )
        });
        Ok(lacks.collect())
    }

    /// With no index, each delete would read the whole table.
    async fn prepare(&mut self, replica: &mut Replica) -> Result<()> {
        if replica.has_unique_index {
            return Ok(());
        }
        let (table, index) = (&replica.table, index_name(&replica.table));
        let parts = replica.columns.iter().enumerate();
        let parts = parts.filter_map(|(at, it)| Some(replica.quoted(at) + &indexed_length(it)?));
        let parts = joined(parts.take(MAX_INDEXED_COLUMNS), ", ");
        if parts.is_empty() || self.has_row_index(table).await? {
            return Ok(());
        }
        let create = format!("CREATE INDEX {index} ON {} ({parts})", table.sql());
        self.execute(&create).await
    }

    /// The index has the whole of a short column, however long that becomes.
    async fn allow_widening(&mut self, table: &TableName) -> Result<()> {
        if !self.has_row_index(table).await? {
            return Ok(());
        }
        let drop = format!("DROP INDEX {} ON {}", index_name(table), table.sql());
        self.execute(&drop).await
    }

    async fn apply(&mut self, work: Work) -> Result<Applied> {
        let script_bytes = SCRIPT_BYTES.min(self.max_statement_bytes() / 4);
        let mut script = Script::new(&work.bytes, self.is_mariadb, script_bytes);
        if work.begins {
            script.put("BEGIN;");
        }
        for edit in &work.edits {
            let rows = Vec::from_iter(edit.rows());
            let mut done = script.edit(edit, &rows);
            loop {
                if script.text.len() >= script_bytes
                    && let Err(setback) = self.run_script(&mut script, &edit.replica).await?
                {
                    return Ok(Err(setback));
                }
                if done == rows.len() {
                    break;
                }
                done += script.edit(edit, &rows[done..]);
            }
        }
        for statement in &work.closing {
            script.put(statement);
            script.end_counted(1);
        }
        if !work.closing.is_empty() {
            script.put("COMMIT;");
        }
        match work.edits.last() {
            _ if script.text.is_empty() => Ok(Ok(())),
            Some(edit) => self.run_script(&mut script, &edit.replica).await,
            None => Ok(self.send(&mut script).await?.map_err(|_| Setback::Missing)),
        }
    }
}

impl MySqlSession {
    async fn has_row_index(&mut self, table: &TableName) -> Result<bool> {
        let sql = format!(
            "SELECT 1 FROM information_schema.statistics WHERE {OF_TABLE} AND index_name = '{}'",
            index_name(table)
        );
        Ok(!self.query(&sql, by_name(table)).await?.is_empty())
    }

    async fn send(
        &mut self,
        script: &mut Script<'_>,
    ) -> Result<std::result::Result<(), Complaint>> {
        let mut text = std::mem::take(&mut script.text);
        // An empty statement after the last would be an error.
        text.pop();
        if text.len() > self.max_statement_bytes() {
            return Ok(Err(Complaint::too_large(text.len())));
        }
        let text = String::from_utf8(text).map_err(|_| crashed())?;
        let Err(error) = self.fetch(text).await else {
            return Ok(Ok(()));
        };
        let complaint = Complaint::of_error(&error).ok_or_else(|| self.server().failure(&error))?;
        Ok(Err(complaint))
    }

    /// A refusal's column is right if the script was for this table alone.
    async fn run_script(&mut self, script: &mut Script<'_>, replica: &Replica) -> Result<Applied> {
        let complaint = match self.send(script).await? {
            Ok(()) => return Ok(Ok(())),
            Err(it) if it.number == SUBQUERY_HAS_ROWS => return Ok(Err(Setback::Missing)),
            Err(complaint) => complaint,
        };
        let rules = Rules::of(self, &replica.table).await?;
        let columns = Vec::from_iter(replica.columns.iter().map(|it| it.name.clone()));
        let refusal = complaint.refusal(&rules, &columns);
        Ok(Err(match SIGNALS.contains(&complaint.number) {
            true => Setback::Vetoed(refusal),
            false => Setback::Refused(refusal),
        }))
    }
}

/// What follows the column's name in an index. `None` if it cannot be in one.
fn indexed_length(column: &Column) -> Option<String> {
    let is_geometry = !["blob", "binary"]
        .iter()
        .any(|it| column.declared.contains(it));
    let length = match column.kind {
        ColumnType::Narrow(Narrow::BinaryJson) => return None,
        ColumnType::Bytes { .. } if is_geometry => return None,
        ColumnType::Bytes { max_bytes } => max_bytes?,
        ColumnType::Narrow(Narrow::Text { max_chars, .. } | Narrow::FixedBytes(max_chars)) => {
            max_chars
        }
        _ => return Some(String::new()),
    };
    (length > 0).then(|| format!("({})", length.min(INDEXED_CHARS)))
}
