//! Applies sets of changes with one statement for each. The server checks each statement's count of
//! rows itself, so a small transaction and its commit take one round trip.

use std::io::Write;

use async_trait::async_trait;
use model::Lack;

use super::catalogue::{OWN_TABLE, by_name};
use super::connection::PostgresSession;
use super::formats::escaped;
use super::refusals::RowError;
use super::server::{reply_of, said};
use crate::fault::{Result, crashed};
use crate::reject::Refusal;
use crate::sql::edits::{
    Action, Applied, Edit, Editor, Replica, Setback, Spell, Work, blocking_lack, joined,
};
use crate::sql::name::TableName;
use crate::sql::session::Session;
use crate::values::{ColumnType, Format, Misfit, Value};

/// Rows are always looked up by their key. The planner would read a whole table for each set, if it
/// took the table for a small one.
const BEGIN: &str = "BEGIN; SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off;
    SET LOCAL enable_mergejoin = off;";
const AS_REPLICA: &str = "SET standard_conforming_strings = on; SET jit = off; SET extra_float_digits = 3;
    DO $$ BEGIN SET session_replication_role = replica; EXCEPTION WHEN insufficient_privilege THEN END $$";
/// A wrong count fails its statement, by a cast of this to a number.
const MISCOUNT: &str = "reprise expected another count of rows than ";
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

fn put(out: &mut Vec<u8>, text: std::fmt::Arguments) {
    out.write_fmt(text).expect("a vector takes every write");
}

fn write_counted(out: &mut Vec<u8>, count: usize, statement: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(b"WITH done AS (");
    statement(out);
    put(
        out,
        format_args!(
            " RETURNING 1) SELECT CAST('{MISCOUNT}' || count(*) AS int) FROM done HAVING count(*) <> {count};"
        ),
    );
}

fn write_edit(out: &mut Vec<u8>, edit: &Edit, bytes: &[u8]) {
    let (replica, columns) = (&*edit.replica, edit.columns());
    let table = replica.table.sql();
    let value = |at: usize| format!("given.v{at}::{}", replica.casts[columns[at]]);
    let is_named = || {
        let naming = replica.naming.iter().enumerate();
        let each = naming.map(|(at, it)| {
            let (column, value) = (replica.quoted(*it), value(at));
            match replica.loosely_compared.contains(it) {
                true => format!(
                    "own.{column} = {value} AND own.{column}::text COLLATE \"C\" = {value}::text"
                ),
                false => format!("own.{column} = {value}"),
            }
        });
        format!(" WHERE {}", joined(each, " AND "))
    };
    let (head, tail) = match &edit.action {
        Action::Clear => return put(out, format_args!("DELETE FROM {table};")),
        Action::Insert => (
            format!(
                "INSERT INTO {} OVERRIDING SYSTEM VALUE SELECT {} FROM",
                replica.table.with_columns(&replica.columns),
                joined((0..columns.len()).map(value), ", ")
            ),
            String::new(),
        ),
        Action::Update(_) => {
            let set = (replica.naming.len()..columns.len())
                .map(|at| format!("{} = {}", replica.quoted(columns[at]), value(at)));
            let set = joined(set, ", ");
            (format!("UPDATE {table} own SET {set} FROM"), is_named())
        }
        Action::Delete if replica.is_keyless => keyless_delete(edit, bytes),
        Action::Delete => (format!("DELETE FROM {table} own USING"), is_named()),
    };
    write_counted(out, edit.rows().len(), |out| {
        put(out, format_args!("{head} (SELECT"));
        for at in 0..columns.len() {
            out.extend_from_slice(b" unnest(");
            write_array(out, edit, at, bytes);
            put(out, format_args!("::text[]) AS v{at},"));
        }
        out.pop();
        put(out, format_args!(") given{tail}"));
    });
}

/// One reading of the table serves the whole set. Rows are compared as text, which every type has,
/// and which tells `1.0` from `1.00`.
fn keyless_delete(edit: &Edit, bytes: &[u8]) -> (String, String) {
    let Replica { table, columns, .. } = &*edit.replica;
    let given = columns.iter().enumerate();
    let given = given.map(|(at, it)| format!("given.v{at}::{}", it.declared));
    let stored = (0..columns.len()).map(|at| format!("stored.{}", edit.replica.quoted(at)));
    // It spares most rows their text, and may have an index.
    let narrowing = (0..columns.len()).find(|at| {
        let is_plain = matches!(
            columns[*at].kind,
            ColumnType::Integer { .. } | ColumnType::Uuid
        );
        is_plain && edit.rows().all(|row| row[*at].is_value())
    });
    let narrowing = narrowing.map_or("true".to_owned(), |at| {
        let mut array = Vec::new();
        write_array(&mut array, edit, at, bytes);
        let array = String::from_utf8_lossy(&array);
        format!("stored.{} = ANY ({array})", edit.replica.quoted(at))
    });
    let head = format!(
        "DELETE FROM {} own USING (WITH wanted AS (SELECT jsonb_object_agg(image, copies) AS images
            FROM (SELECT ROW({})::text AS image, count(*) AS copies FROM",
        table.sql(),
        joined(given, ", ")
    );
    let tail = format!(
        " GROUP BY 1) grouped)
          SELECT part, place, ((SELECT images FROM wanted) ->> image)::int8
                >= row_number() OVER (PARTITION BY image) AS is_wanted
          FROM (SELECT stored.tableoid AS part, stored.ctid AS place, ROW({})::text COLLATE \"C\" AS image
                FROM {} stored WHERE {narrowing} OFFSET 0) images
          WHERE (SELECT images FROM wanted) ? image) found
         WHERE found.is_wanted AND own.ctid = found.place AND own.tableoid = found.part",
        joined(stored, ", "),
        table.sql()
    );
    (head, tail)
}

/// One value of every row, as a literal.
fn write_array(out: &mut Vec<u8>, edit: &Edit, at: usize, bytes: &[u8]) {
    out.extend_from_slice(b"'{");
    for row in edit.rows() {
        let Some(mut value) = row[at].of(bytes) else {
            out.extend_from_slice(b"NULL,");
            continue;
        };
        out.push(b'"');
        while let Some(special) = memchr::memchr3(b'"', b'\\', b'\'', value) {
            out.extend_from_slice(&value[..special]);
            out.extend_from_slice(&match value[special] {
                b'\'' => *b"''",
                other => [b'\\', other],
            });
            value = &value[special + 1..];
        }
        out.extend_from_slice(value);
        out.extend_from_slice(b"\",");
    }
    out.pop();
    out.extend_from_slice(b"}'");
}
