//! Reads a MySQL or MariaDB table or query.

use std::collections::HashMap;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use model::Selection;
use sqlx::mysql::{MySqlColumn, MySqlRow};
use sqlx::{Column, Executor, Row, TypeInfo};

use super::read_catalogue::{self, Declared, declarations};
use super::read_tables::{behind, named_in};
use super::read_values::{Wire, decode, has_flag, raw};
use super::server::Server;
use super::session::MySqlSession;
use super::statements::{servers_modes, syntax_of};
use super::statements_bound::{Argument, bound, prepared};
use crate::batch::Form;
use crate::fault::{Result, refused};
use crate::field::Typing;
use crate::request::Database;
use crate::sql::Dialect;
use crate::sql::name::TableName;
use crate::sql::session::{Datum, Session};
use crate::sql::source::{Description, Outlet, Purpose, Reader, Request, Scan, Terms};
use crate::sql::source::{changed_while_read, only_text};

pub const SERVER_IDENTITY: &str = "SELECT concat_ws(' ', @@hostname, @@port, @@datadir)";
/// MariaDB has no id of its own, and a container's host name changes.
const LASTING_IDENTITY: &str = "SELECT concat_ws(' ', database()
    /*!80000 , @@server_uuid */ /*M! , @@server_id, @@datadir */)";

/// These would change a value, or refuse a key that the table holds.
const UNWANTED_MODES: [&str; 5] = [
    "TRADITIONAL",
    "NO_ZERO_DATE",
    "NO_ZERO_IN_DATE",
    "PAD_CHAR_TO_FULL_LENGTH",
    "EMPTY_STRING_IS_NULL",
];
/// The server sorts by just the beginning of a value. This is the longest key of an index.
const MAX_KEY_BYTES: usize = 3072;
const BEGIN: &str = "SET max_sort_length = 65536,
        sort_buffer_size = CAST(greatest(@@sort_buffer_size, 8388608) AS UNSIGNED);
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY";

struct MySqlReader {
    session: MySqlSession,
    terms: Terms,
    /// MariaDB would drop a query's own order from a query around it.
    query: Option<String>,
    /// Of the query's parameters.
    arguments: Vec<Argument>,
    wires: Vec<Wire>,
}

pub async fn connect(database: &Database) -> Result<Box<dyn Reader>> {
    Ok(Box::new(MySqlReader {
        session: MySqlSession::connect(Server::new(database)?).await?,
        terms: Terms::default(),
        query: None,
        arguments: Vec::new(),
        wires: Vec::new(),
    }))
}

impl MySqlReader {
    /// `declared` is empty for a query.
    async fn describe_rows(
        &mut self,
        sql: &str,
        declared: HashMap<String, Declared>,
    ) -> Result<Description> {
        let mut description = Description::default();
        for column in &self.session.columns_of(sql).await? {
            let (type_info, declared) = (column.type_info(), declared.get(column.name()));
            let mut wire = Wire::of(type_info);
            if wire == (Wire::Timestamp { is_zoned: false }) {
                let is_zoned = match declared {
                    Some(declared) => declared.is_in_utc(),
                    None => self.is_in_utc(column).await?,
                };
                wire = Wire::Timestamp { is_zoned };
            }
            let may_be_of_parameters =
                !self.arguments.is_empty() && column.origin().table_column().is_none();
            let mut field = read_catalogue::field(column, wire);
            match declared {
                Some(declared) => declared.refine(&mut field, &mut wire),
                // Until it has their values, the server takes parameters for floats.
                None if wire == Wire::Double && may_be_of_parameters => {
                    field.typing = Typing::Unknown
                }
                None => {}
            }
            self.add_terms(column, wire);
            let order = declared.map_or_else(|| type_info.name().to_owned(), Declared::order);
            description.orders.push(order);
            description.fields.push(field);
        }
        Ok(description)
    }

    async fn is_in_utc(&mut self, column: &MySqlColumn) -> Result<bool> {
        let origin = column.origin();
        let Some((origin, Ok(table))) = (origin.table_column())
            .map(|origin| (origin, TableName::parse(&origin.table, Dialect::MySql)))
        else {
            return Ok(false);
        };
        let declared = declarations(&mut self.session, &table).await?;
        Ok(declared.get(&*origin.name).is_some_and(Declared::is_in_utc))
    }

    fn add_terms(&mut self, column: &MySqlColumn, wire: Wire) {
        let mut term = Terms::column(Dialect::MySql, column.name());
        // These sort by their members' numbers, but compare as text.
        if ["ENUM", "SET"]
            .iter()
            .any(|it| has_flag(column.type_info(), it))
        {
            term = format!("concat({term})");
        }
        self.terms.push(term.clone(), term.clone());
        if let (Wire::As(_), Some(unordered)) = (wire, self.terms.unordered.last_mut()) {
            *unordered += &format!(" OR octet_length({term}) > {MAX_KEY_BYTES}");
        }
        self.wires.push(wire);
    }
}

#[async_trait(?Send)]
impl Reader for MySqlReader {
    async fn describe(&mut self, request: &Request) -> Result<Description> {
        let mut modes = servers_modes(&mut self.session).await?;
        modes.retain(|mode| !UNWANTED_MODES.contains(&mode.as_str()));
        modes.push("ALLOW_INVALID_DATES".to_owned());
        let set_modes = vec![Datum::Text(modes.join(","))];
        self.session.change("SET sql_mode = $1", set_modes).await?;
        self.session.execute(BEGIN).await?;
        let schema = self.session.server().database().map(str::to_owned);
        let (mut description, named);
        match &request.selection {
            Selection::Table(name) => {
                let mut table = TableName::parse(name, Dialect::MySql)?;
                table.schema = table.schema.or(schema);
                let declared = declarations(&mut self.session, &table).await?;
                if declared.is_empty() {
                    return Err(request.no_such_table());
                }
                self.terms = Terms::of_table(&table.sql());
                let all = read_catalogue::select_all(&table, &declared);
                description = self.describe_rows(&all, declared).await?;
                description.keys = read_catalogue::keys(&mut self.session, &table).await?;
                // An expression is no column.
                let is_read = |name: &String| description.fields.iter().any(|it| it.name == *name);
                description
                    .keys
                    .retain(|key| key.columns.iter().all(is_read));
                description.estimate = read_catalogue::estimate(&mut self.session, &table).await?;
                (description.selection, named) = (table.sql(), vec![table]);
            }
            Selection::Query(text) => {
                let query = request.query(text, syntax_of(&modes))?;
                let sql;
                (sql, self.arguments) = bound(&query);
                self.terms = Terms::of_query(&sql);
                description = self.describe_rows(&sql, HashMap::new()).await?;
                named = named_in(&sql, schema.as_deref(), syntax_of(&modes));
                (description.selection, self.query) = (query.identity(), Some(sql));
            }
        }
        Ok(Description {
            tables: behind(&mut self.session, named, syntax_of(&modes)).await?,
            database: only_text(&mut self.session, LASTING_IDENTITY).await?,
            server: only_text(&mut self.session, SERVER_IDENTITY).await?,
            ..description
        })
    }

    async fn scan(&mut self, scan: &Scan, out: &mut Outlet) -> Result<()> {
        // The server orders these in part, or not at all.
        if scan
            .key
            .iter()
            .any(|it| self.wires[*it] == Wire::As(Form::Json))
        {
            return Err(refused(
                "key: a JSON column cannot be a key. Name other columns.",
            ));
        }
        let (after, mut arguments) = (
            scan.after.as_deref().unwrap_or_default(),
            self.arguments.clone(),
        );
        let sql = match &self.query {
            Some(query) if scan.purpose == Purpose::Rows && scan.key.is_empty() => query.clone(),
            _ => scan.sql(&self.terms, Dialect::MySql, |part| {
                let (placeholder, argument) =
                    Argument::of_key(self.wires[scan.key[part]], &after[part]);
                arguments.push(argument);
                placeholder
            }),
        };
        let described = Vec::from_iter(
            scan.columns(self.wires.len())
                .iter()
                .map(|it| self.wires[*it]),
        );
        let server = self.session.server().clone();
        let MySqlSession {
            connection, watch, ..
        } = &mut self.session;
        let (mut rows, mut wires) = (connection.fetch(prepared(sql, arguments)), Vec::new());
        loop {
            let fill = watch.over(async {
                while let Some(row) = rows.try_next().await? {
                    if wires.is_empty() {
                        wires = wires_of(&row, &described);
                    }
                    if row.len() != described.len() {
                        return Ok(Err(changed_while_read(&out.name)));
                    }
                    match take(&row, &wires, out) {
                        Ok(false) => {}
                        is_full => return Ok(is_full),
                    }
                }
                Ok(Ok(false))
            });
            if !fill.await.map_err(|error| server.failure(&error))?? {
                return Ok(());
            }
            out.hand_over().await?;
        }
    }

    async fn close(self: Box<Self>) {
        self.session.close().await;
    }
}

/// A result may have other types than its statement's description had.
fn wires_of(row: &MySqlRow, described: &[Wire]) -> Vec<Wire> {
    let each = row.columns().iter().zip(described);
    let wires = each.map(
        |(column, described)| match (Wire::of(column.type_info()), *described) {
            (Wire::Bits, known @ Wire::Flag)
            | (Wire::Timestamp { .. }, known @ Wire::Timestamp { .. }) => known,
            (sent, _) => sent,
        },
    );
    wires.collect()
}

/// Says whether `out` is full.
#[inline(always)]
fn take(row: &MySqlRow, wires: &[Wire], out: &mut Outlet) -> Result<bool> {
    for (index, wire) in wires.iter().enumerate() {
        match raw(row, index) {
            None => out.chunk.rows.push_null(),
            Some(value) => {
                out.admit(value.len())?;
                decode(*wire, value, &mut out.chunk.rows);
            }
        }
    }
    Ok(out.end_row())
}
