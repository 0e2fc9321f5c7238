//! Reads a PostgreSQL table or query with a binary COPY.

use std::task::{Poll, ready};

use async_trait::async_trait;
use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use model::Selection;
use sqlx::{AssertSqlSafe, Executor, Row};

use super::catalogue::resolve;
use super::connection::PostgresSession;
use super::read_catalogue::{self, SourceColumn};
use super::read_values::{Wire, decode_row};
use super::server::{Server, reply_of, said};
use super::statements::NOTICE_A_CRASH;
use super::statements_bound::{Bound, Setting};
use crate::batch::Form;
use crate::fault::{Result, refused, target_lost};
use crate::request::Database;
use crate::sql::Dialect;
use crate::sql::name::TableName;
use crate::sql::session::Session;
use crate::sql::source::{Description, Outlet, Reader, Request, Scan, Terms, only_text};
use crate::sql::statements::Runner;

/// Unlike the cluster's id, it tells a server from a copy that was restored from its backup.
pub const SERVER_IDENTITY: &str =
    "SELECT current_database() || ' ' || extract(epoch FROM pg_postmaster_start_time())";

/// Values are spelled in one way, and a reader may pause for as long as its target takes.
pub const READER_SETTINGS: &str = "SET IntervalStyle = postgres; SET extra_float_digits = 3;
    SET bytea_output = hex; SET tcp_user_timeout = 0";
/// The transaction keeps the locks from the description to the COPY, and the COPY takes its own
/// snapshot. One from before the locks would see no rows in a table that was truncated and refilled.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY";
const WOULD_WRITE: &str = "25006";
const HEADER_BYTES: usize = 19;
const TRAILER: &[u8] = b"\xFF\xFF";

struct PostgresReader {
    session: PostgresSession,
    terms: Terms,
    columns: Vec<SourceColumn>,
    /// The table with its columns, if COPY can read it with no query.
    plain_table: Option<String>,
}

pub async fn connect(database: &Database) -> Result<Box<dyn Reader>> {
    let server = Server::new(database)?.named("reprise source");
    Ok(Box::new(PostgresReader {
        session: PostgresSession::connect(server).await?,
        terms: Terms::default(),
        columns: Vec::new(),
        plain_table: None,
    }))
}

impl PostgresReader {
    /// The driver cannot describe a statement with every type, so this asks for a row of NULLs.
    async fn describe_columns(&mut self) -> Result<()> {
        let PostgresSession { connection, watch } = &mut self.session;
        let from = &self.terms.from;
        let sql = format!("SELECT source.* FROM (SELECT) AS one LEFT JOIN {from} ON false");
        let row = watch.over(connection.fetch_one(AssertSqlSafe(sql))).await;
        let row = row.map_err(|error| self.session.server().failure(&error))?;
        let columns = read_catalogue::columns(&mut self.session, row.columns(), &mut self.terms);
        self.columns = columns.await?;
        Ok(())
    }

    async fn statement(&mut self, scan: &Scan) -> Result<String> {
        if let Some(table) = self.plain_table.as_ref().filter(|_| scan.key.is_empty()) {
            return Ok(format!("COPY {table} TO STDOUT (FORMAT binary)"));
        }
        let mut values = Vec::new();
        for (part, value) in scan.after.iter().flatten().enumerate() {
            let prefix = if value.form == Form::Bytes { "\\x" } else { "" };
            let (name, text) = (format!("key_{part}"), format!("{prefix}{}", value.text));
            let type_id = self.columns[scan.key[part]].type_id;
            values.push(Setting::new(&mut self.session, &name, Some(&text), type_id).await?);
        }
        let query = scan.sql(&self.terms, Dialect::Postgres, |part| {
            values[part].expression.clone()
        });
        Ok(format!("COPY ({query}) TO STDOUT (FORMAT binary)"))
    }
}

#[async_trait(?Send)]
impl Reader for PostgresReader {
    async fn describe(&mut self, request: &Request) -> Result<Description> {
        let session = &mut self.session;
        session
            .execute(&format!("{NOTICE_A_CRASH}; {READER_SETTINGS}; {BEGIN}"))
            .await?;
        let (selection, keys, plain_table) = match &request.selection {
            Selection::Table(name) => {
                let table = resolve(session, &TableName::parse(name, Dialect::Postgres)?).await?;
                let relation = read_catalogue::relation(session, &table).await?;
                let relation = relation.ok_or_else(|| request.no_such_table())?;
                self.terms = Terms::of_table(&table.sql());
                (
                    table.sql(),
                    relation.keys,
                    relation.is_plain.then_some(table),
                )
            }
            Selection::Query(text) => {
                let query = request.query(text, session.syntax().await?)?;
                let mut text = query.text.clone();
                if !query.parameters.is_empty() {
                    let bound = Bound::new(session, &query, ("SELECT FROM (", ") AS source"), true);
                    text = bound
                        .await
                        .map_err(|fault| fault.in_query(&query))?
                        .reading_settings(&query);
                }
                self.terms = Terms::of_query(&text);
                (query.identity(), Vec::new(), None)
            }
        };
        self.describe_columns().await?;
        let columns = self.columns.iter();
        self.plain_table = plain_table
            .filter(|_| !columns.clone().any(|it| it.is_converted))
            .map(|it| {
                format!(
                    "{} ({})",
                    it.sql(),
                    it.list(columns.clone().map(|it| &it.field.name))
                )
            });
        let (estimate, tables) = read_catalogue::plan(&mut self.session, &self.terms.from).await?;
        Ok(Description {
            fields: columns.clone().map(|it| it.field.clone()).collect(),
            orders: columns.map(|it| it.order.clone()).collect(),
            keys,
            database: read_catalogue::identity(&mut self.session).await?,
            server: only_text(&mut self.session, SERVER_IDENTITY).await?,
            selection,
            tables,
            locks_out_writers: false,
            estimate,
        })
    }

    async fn scan(&mut self, scan: &Scan, out: &mut Outlet) -> Result<()> {
        let sql = self.statement(scan).await?;
        let columns = scan.columns(self.columns.len());
        let wires = Vec::from_iter(columns.iter().map(|it| self.columns[*it].wire));
        copy_out(&mut self.session, &sql, wires, out).await
    }

    async fn close(self: Box<Self>) {
        self.session.close().await;
    }
}

/// `sql` is a binary COPY. The last rows are left in `out`.
pub async fn copy_out(
    session: &mut PostgresSession,
    sql: &str,
    wires: Vec<Wire>,
    out: &mut Outlet,
) -> Result<()> {
    let server = session.server().clone();
    let fail = |error| match reply_of(&error).filter(|it| it.code() == WOULD_WRITE) {
        Some(reply) => refused(format!(
            "A source may change nothing: {}. Put that in a sql task.",
            said(reply)
        )),
        None => server.failure(&error),
    };
    let PostgresSession { connection, watch } = session;
    let mut copy = Copy {
        messages: watch
            .over(connection.copy_out_raw(sql))
            .await
            .map_err(fail)?,
        header_bytes: HEADER_BYTES,
        wires,
    };
    // The wait for the target is not watched, as it is no silence of the server's.
    while watch.over(copy.fill(out)).await.map_err(fail)?? {
        out.hand_over().await?;
    }
    Ok(())
}

struct Copy<'c> {
    /// One for each row. The first also has the header, and the last is the trailer.
    messages: BoxStream<'c, sqlx::Result<Bytes>>,
    header_bytes: usize,
    wires: Vec<Wire>,
}

impl Copy<'_> {
    /// Decodes rows until `out` is full, and says whether more may follow.
    async fn fill(&mut self, out: &mut Outlet) -> sqlx::Result<Result<bool>> {
        std::future::poll_fn(|context| {
            while let Some(message) = ready!(self.messages.poll_next_unpin(context)) {
                match self.take(message?, out) {
                    Ok(false) => {}
                    is_full => return Poll::Ready(Ok(is_full)),
                }
            }
            Poll::Ready(Ok(Ok(false)))
        })
        .await
    }

    #[inline(always)]
    fn take(&mut self, mut row: Bytes, out: &mut Outlet) -> Result<bool> {
        row.advance(std::mem::take(&mut self.header_bytes).min(row.len()));
        if row == TRAILER {
            return Ok(false);
        }
        out.admit(row.len().saturating_sub(2 + 4 * self.wires.len()))?;
        decode_row(&row, &self.wires, &mut out.chunk.rows).ok_or_else(|| {
            target_lost("PostgreSQL sent a row that is not in the format of COPY.")
        })?;
        Ok(out.end_row())
    }
}
