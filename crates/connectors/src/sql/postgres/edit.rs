//! Applies sets of changes with one statement for each. The server checks each statement's count of
//! rows itself, so a small transaction and its commit take one round trip.

use async_trait::async_trait;
use model::Lack;

use super::catalogue::{OWN_TABLE, by_name};
use super::connection::PostgresSession;
use super::edit_script::{MISCOUNT, write_counted, write_edit};
use super::formats::escaped;
use super::refusals::RowError;
use super::server::{reply_of, said};
use crate::fault::{Result, crashed};
use crate::reject::Refusal;
use crate::sql::edits::{
    Action, Applied, Edit, Editor, Replica, Setback, Spell, Work, blocking_lack,
};
use crate::sql::name::TableName;
use crate::sql::session::Session;
use crate::values::{Format, Misfit, Value};

/// Rows are always looked up by their key. The planner would read a whole table for each set, if it
/// took the table for a small one.
const BEGIN: &str = "BEGIN; SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off;
    SET LOCAL enable_mergejoin = off;";
const AS_REPLICA: &str = "SET standard_conforming_strings = on; SET jit = off; SET extra_float_digits = 3;
    DO $$ BEGIN SET session_replication_role = replica; EXCEPTION WHEN insufficient_privilege THEN END $$";
const STILL_REFERENCED: [&str; 2] = ["23001", "23503"];
/// Fewer are not worth the round trips of a COPY.
const MIN_COPIED_ROWS: usize = 100;
const MESSAGE_BYTES: usize = 256 << 10;

struct Plain;

impl Format for Plain {
    const HOLDS_NON_FINITE: bool = true;

    #[inline(always)]
    fn value(out: &mut Vec<u8>, value: Value) {
        value.write_plain(out);
    }
}

#[async_trait]
impl Editor for PostgresSession {
    fn spell(&self) -> Spell {
        |fitter, text, form, out| {
            let start = out.len();
            fitter.convert::<Plain>(text, form, out)?;
            match memchr::memchr(0, &out[start..]) {
                Some(_) => Err(Misfit::HasNul),
                None => Ok(()),
            }
        }
    }

    async fn act_as_replica(&mut self) -> Result<()> {
        self.execute(AS_REPLICA).await
    }

    async fn obstacles(&mut self, table: &TableName, key: &[String]) -> Result<Vec<Lack>> {
        let tree = "own.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(own.oid))";
        let sql = format!(
            "SELECT quote_ident(current_user), current_setting('session_replication_role') = 'replica',
                (SELECT string_agg(DISTINCT coalesce(conname, tgname)::text, ', ')
                 FROM pg_trigger LEFT JOIN pg_constraint rule ON rule.oid = tgconstraint
                 WHERE tgrelid = ANY ({tree}) AND tgenabled = 'O' AND (NOT tgisinternal OR contype = 'f')),
                own.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = own.oid),
                row_security_active(own.oid), EXISTS (SELECT FROM pg_rewrite WHERE ev_class = own.oid),
                (SELECT min(attname::text) FROM pg_attribute WHERE attrelid = own.oid AND attidentity = 'a'
                    AND NOT attisdropped AND NOT $3::jsonb ? attname::text),
                (SELECT bool_and(has_table_privilege(own.oid, privilege))
                 FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege)
             {OWN_TABLE}"
        );
        let mut parameters = by_name(table);
        parameters.push(serde_json::json!(key).to_string().as_str().into());
        let Some(row) = self.query(&sql, parameters).await?.pop() else {
            return Ok(Vec::new());
        };
        let (name, role, mut lacks) = (table.sql(), row.text(0), Vec::new());
        let mut lack = |problem: &str, fix: Option<String>| {
            let problem = format!("The target table {} {problem}", table.name);
            lacks.push(blocking_lack(problem, fix));
        };
        if let (Some(names), false) = (row.some_text(2), row.flag(1)) {
            lack(
                &format!(
                    "has foreign keys or triggers ({names}), which would act a second time on what \
                     the source has done. Drop them, or let the role write as a replica does."
                ),
                Some(format!(
                    "GRANT SET ON PARAMETER session_replication_role TO {role};"
                )),
            );
        }
        if row.flag(3) {
            lack(
                "has tables that inherit from it, and would lose their rows.",
                None,
            );
        }
        if row.flag(4) {
            let fix = format!("ALTER ROLE {role} BYPASSRLS;");
            lack(
                "has row security, which may hide rows from the role.",
                Some(fix),
            );
        }
        if row.flag(5) {
            lack("has a rule, which could redirect changes. Drop it.", None);
        }
        if let Some(column) = row.some_text(6).filter(|_| !key.is_empty()) {
            let quoted = table.list([column]);
            lack(
                &format!("lets no update set its column {column}."),
                Some(format!(
                    "ALTER TABLE {name} ALTER {quoted} SET GENERATED BY DEFAULT;"
                )),
            );
        }
        if !row.flag(7) {
            let fix = format!("GRANT SELECT, INSERT, UPDATE, DELETE ON {name} TO {role};");
            lack("is not open to all that the role must do.", Some(fix));
        }
        Ok(lacks)
    }

    async fn prepare(&mut self, replica: &mut Replica) -> Result<()> {
        let sql = format!(
            "SELECT attname::text, format_type(atttypid, -1),
                EXISTS (SELECT FROM pg_collation rule, pg_type type WHERE rule.oid = attcollation AND type.oid = atttypid
                    AND (NOT collisdeterministic OR typnamespace <> 'pg_catalog'::regnamespace))
             FROM pg_attribute
             WHERE attnum > 0 AND NOT attisdropped AND attrelid = (SELECT own.oid {OWN_TABLE})"
        );
        let types = self.query(&sql, by_name(&replica.table)).await?;
        let casts = replica.columns.iter().map(|column| {
            let found = types.iter().find(|row| row.text(0) == column.name);
            found.map_or(column.declared.clone(), |row| row.text(1).to_owned())
        });
        replica.casts = casts.collect();
        let loose = types.iter().filter(|row| row.flag(2));
        let loose =
            loose.filter_map(|row| replica.columns.iter().position(|it| it.name == row.text(0)));
        replica.loosely_compared = loose.collect();
        Ok(())
    }

    async fn apply(&mut self, work: Work) -> Result<Applied> {
        let mut script = Vec::from(if work.begins { BEGIN } else { "" });
        for edit in &work.edits {
            let count = edit.rows().len();
            if edit.action != Action::Insert || count < MIN_COPIED_ROWS {
                write_edit(&mut script, edit, &work.bytes);
                continue;
            }
            if let Err(setback) = self.run_script(std::mem::take(&mut script)).await? {
                return Ok(Err(setback));
            }
            match self.copy_rows(edit, &work.bytes).await {
                Ok(copied) if copied == count as u64 => {}
                Ok(_) => return Ok(Err(Setback::Missing)),
                Err(error) => return self.setback(&error).map(Err),
            }
        }
        for statement in &work.closing {
            write_counted(&mut script, 1, |out| out.extend(statement.bytes()));
        }
        if !work.closing.is_empty() {
            script.extend_from_slice(b"COMMIT");
        }
        self.run_script(script).await
    }
}

impl PostgresSession {
    async fn run_script(&mut self, script: Vec<u8>) -> Result<Applied> {
        if script.is_empty() {
            return Ok(Ok(()));
        }
        let script = String::from_utf8(script).map_err(|_| crashed())?;
        match self.try_script(&script).await {
            Ok(_) => Ok(Ok(())),
            Err(error) => self.setback(&error).map(Err),
        }
    }

    fn setback(&self, error: &sqlx::Error) -> Result<Setback> {
        if reply_of(error).is_some_and(|it| it.message().contains(MISCOUNT)) {
            return Ok(Setback::Missing);
        }
        let RowError { reply, .. } =
            RowError::of(error, "", &[]).ok_or_else(|| self.server().failure(error))?;
        let column = reply.column().map(str::to_owned);
        let refusal = Refusal::by_target(column, &said(reply));
        let is_by_trigger = reply.r#where().is_some_and(|it| it.contains("PL/"));
        Ok(
            match is_by_trigger || STILL_REFERENCED.contains(&reply.code()) {
                true => Setback::Vetoed(refusal),
                false => Setback::Refused(refusal),
            },
        )
    }

    async fn copy_rows(&mut self, edit: &Edit, bytes: &[u8]) -> sqlx::Result<u64> {
        let Replica { table, columns, .. } = &*edit.replica;
        let statement = format!("COPY {} FROM STDIN", table.with_columns(columns));
        let Self { connection, watch } = self;
        let mut copy = watch.over(connection.copy_in_raw(&statement)).await?;
        let mut message = Vec::with_capacity(2 * MESSAGE_BYTES);
        for row in edit.rows() {
            for span in row {
                match span.of(bytes) {
                    Some(value) => escaped(&mut message, value)?,
                    None => message.extend_from_slice(b"\\N"),
                }
                message.push(b'\t');
            }
            message.pop();
            message.push(b'\n');
            if message.len() >= MESSAGE_BYTES {
                watch.over(copy.send(message.as_slice())).await?;
                message.clear();
            }
        }
        watch.over(copy.send(message)).await?;
        watch.over(copy.finish()).await
    }
}
