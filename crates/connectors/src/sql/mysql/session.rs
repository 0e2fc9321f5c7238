//! One MySQL or MariaDB session, on which no call waits for ever.

use async_trait::async_trait;
use sqlx::mysql::{MySqlArguments, MySqlColumn, MySqlRow};
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Connection, Executor, MySql, Row as _, SqlSafeStr, Statement};

use super::server::{Server, reply_of};
use crate::fault::{Result, crashed, refused};
use crate::sql::LOCK_WAIT;
use crate::sql::link::{Probe, Watch, promptly};
use crate::sql::session::{Datum, Row, Session};

/// How statements are read, and values taken. The mode replaces the server's whole list, as some
/// of its members change what a literal means. It allows zero dates, which a table's defaults may
/// be, and which no loaded value is.
const OWN_SETTINGS: &str = "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = \
    'STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,\
     NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'";
/// A session is idle while its source is surveyed, and unread while its target is slow.
const IDLE_SECONDS: u32 = 7 * 24 * 3600;
/// For the protocol's own bytes in a packet.
const PACKET_MARGIN_BYTES: usize = 256;
/// What one round trip carries. A single row may take all that a packet holds.
pub const SCRIPT_BYTES: usize = 1 << 20;
/// The server takes many times a statement's size in memory, and MySQL is slower with larger ones.
pub const STATEMENT_BYTES: usize = 64 << 10;

pub struct MySqlSession {
    pub connection: sqlx::MySqlConnection,
    pub watch: Watch<OwnSession>,
    pub is_mariadb: bool,
    /// False once it acts as a replica.
    pub checks_foreign_keys: bool,
    pub version: String,
    /// The server's `innodb_flush_log_at_trx_commit`.
    pub flush_setting: u64,
    max_packet_bytes: usize,
}

/// A session's number may be another's after a restart, so it is found by a lock that it holds.
pub struct OwnSession {
    server: Server,
    lock: String,
}

impl MySqlSession {
    pub async fn connect(server: Server) -> Result<Self> {
        let opened = Self::open(server.clone()).await;
        opened.map_err(|error| server.failure(&error))
    }

    async fn open(server: Server) -> sqlx::Result<Self> {
        let mut connection = server.connect().await?;
        let wait = LOCK_WAIT.as_secs();
        // Each server reads the comment that is marked for it, and not the other.
        let settings = format!(
            "{OWN_SETTINGS}, autocommit = 1, completion_type = 0, foreign_key_checks = 1, unique_checks = 1,
                lc_messages = 'en_US', sql_notes = 1, sql_safe_updates = 0, sql_auto_is_null = 0,
                sql_big_selects = 1, sql_select_limit = {}, lock_wait_timeout = {wait},
                innodb_lock_wait_timeout = {wait}, wait_timeout = {IDLE_SECONDS},
                net_write_timeout = {IDLE_SECONDS}, @reprise_session = concat('reprise ', uuid())
                /*!80000 , max_execution_time = 0 */
                /*M! , max_statement_time = 0, check_constraint_checks = 1, idle_transaction_timeout = 0,
                    idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0 */;
             SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
             SELECT version(), @@innodb_flush_log_at_trx_commit, @@max_allowed_packet,
                @reprise_session, get_lock(@reprise_session, 0)",
            u64::MAX
        );
        let rows = promptly(connection.fetch_all(AssertSqlSafe(settings))).await?;
        let about = row_of(rows.last().ok_or(sqlx::Error::RowNotFound)?)?;
        let lock = about.text(3).to_owned();
        Ok(Self {
            connection,
            watch: Watch::new(OwnSession { server, lock }),
            is_mariadb: about.text(0).contains("MariaDB"),
            checks_foreign_keys: true,
            version: about.text(0).to_owned(),
            flush_setting: about.count(1),
            max_packet_bytes: about.count(2) as usize,
        })
    }

    pub fn server(&self) -> &Server {
        &self.watch.probe.server
    }

    /// Makes the statements that follow mean what they would in any other client.
    pub async fn use_servers_sql_mode(&mut self) -> Result<()> {
        self.execute("SET sql_mode = DEFAULT").await
    }

    /// Undoes that, and what users' statements may have set. It leaves a transaction open.
    pub async fn use_own_settings(&mut self) -> Result<()> {
        self.execute(OWN_SETTINGS).await
    }

    /// The rows of all the script's statements, or the error as the server gave it.
    pub async fn fetch(&mut self, script: String) -> sqlx::Result<Vec<Row>> {
        let rows = self.connection.fetch_all(AssertSqlSafe(script));
        self.watch.over(rows).await?.iter().map(row_of).collect()
    }

    /// `None` if the server answers with one of these errors.
    pub async fn fetch_unless(
        &mut self,
        numbers: &[u16],
        script: String,
    ) -> Result<Option<Vec<Row>>> {
        match self.fetch(script).await {
            Ok(rows) => Ok(Some(rows)),
            Err(error) if reply_of(&error).is_some_and(|it| numbers.contains(&it.number())) => {
                Ok(None)
            }
            Err(error) => Err(self.server().failure(&error)),
        }
    }

    /// Those that a query would give.
    pub async fn columns_of(&mut self, sql: &str) -> Result<Vec<MySqlColumn>> {
        let prepare = self.connection.prepare(AssertSqlSafe(sql).into_sql_str());
        let statement = self.watch.over(prepare).await;
        let statement = statement.map_err(|error| self.server().failure(&error))?;
        Ok(statement.columns().to_vec())
    }

    pub async fn close(self) {
        self.watch.close(self.connection).await;
    }

    /// The server would answer a larger packet by closing the connection.
    fn bound(&self, sql: &str, data: Vec<Datum>) -> Result<Query<'static, MySql, MySqlArguments>> {
        let (sql, places) = with_question_marks(sql);
        let (mut query, mut bytes) = (sqlx::query(AssertSqlSafe(sql)), 0);
        for place in places {
            query = match data.get(place).ok_or_else(crashed)? {
                Datum::Null => query.bind(None::<&str>),
                Datum::Integer(number) => query.bind(number),
                Datum::Text(text) => {
                    bytes += text.len();
                    query.bind(text)
                }
            };
        }
        if bytes > self.max_statement_bytes() {
            return Err(refused(format!(
                "Reprise has to store {bytes} bytes with one statement, which is more than the \
                 server's max_allowed_packet. Raise that, and try again."
            )));
        }
        Ok(query)
    }
}

impl OwnSession {
    /// Its number, and whether the server waits for the client.
    async fn find(&self, other: &mut sqlx::MySqlConnection) -> sqlx::Result<Option<Row>> {
        let sql = "SELECT id, command = 'Sleep' OR state IN
                       ('Sending to client', 'Receiving from client', 'Writing to net', 'Reading from net')
                   FROM information_schema.processlist WHERE id = is_used_lock(?)";
        let row = other.fetch_all(sqlx::query(sql).bind(&self.lock)).await?;
        row.first().map(row_of).transpose()
    }
}

impl Probe for OwnSession {
    async fn is_waiting_for_us(&self) -> sqlx::Result<Option<bool>> {
        let mut other = self.server.connect().await?;
        let found = self.find(&mut other).await?;
        other.close().await?;
        Ok(found.map(|row| row.flag(1)))
    }

    async fn end_session(&self) -> sqlx::Result<()> {
        let mut other = self.server.connect().await?;
        if let Some(row) = self.find(&mut other).await? {
            let kill = format!("KILL CONNECTION {}", row.count(0));
            other.execute(AssertSqlSafe(kill)).await?;
        }
        other.close().await
    }
}

#[async_trait]
impl Session for MySqlSession {
    async fn execute(&mut self, script: &str) -> Result<()> {
        self.fetch_unless(&[], script.to_owned()).await.map(drop)
    }

    async fn query(&mut self, sql: &str, parameters: Vec<Datum>) -> Result<Vec<Row>> {
        let query = self.bound(sql, parameters)?;
        let rows = self.watch.over(self.connection.fetch_all(query)).await;
        let rows = rows.and_then(|rows| rows.iter().map(row_of).collect());
        rows.map_err(|error| self.server().failure(&error))
    }

    async fn change(&mut self, sql: &str, parameters: Vec<Datum>) -> Result<u64> {
        let query = self.bound(sql, parameters)?;
        let done = self.watch.over(self.connection.execute(query)).await;
        done.map(|done| done.rows_affected())
            .map_err(|error| self.server().failure(&error))
    }

    fn max_statement_bytes(&self) -> usize {
        self.max_packet_bytes.saturating_sub(PACKET_MARGIN_BYTES)
    }
}

/// Turns each `$N` outside quotes into `?`, and gives the index of the parameter for each.
fn with_question_marks(sql: &str) -> (String, Vec<usize>) {
    let (mut marked, mut places) = (String::with_capacity(sql.len()), Vec::new());
    let (mut chars, mut quote) = (sql.chars().peekable(), None);
    while let Some(char) = chars.next() {
        match (char, quote) {
            ('$', None) => {
                let digits = std::iter::from_fn(|| chars.next_if(char::is_ascii_digit));
                let number = digits.fold(0, |sum, it| 10 * sum + (it as usize - '0' as usize));
                places.push(number.wrapping_sub(1));
                marked.push('?');
                continue;
            }
            ('`' | '\'', None) => quote = Some(char),
            _ if quote == Some(char) => quote = None,
            _ => {}
        }
        marked.push(char);
    }
    (marked, places)
}

/// The catalogue gives some of its text as bytes, and some of its numbers as unsigned.
fn row_of(row: &MySqlRow) -> sqlx::Result<Row> {
    let datum = |index| {
        let number = row.try_get::<Option<i64>, _>(index);
        let number = number.map(|it| it.map_or(Datum::Null, Datum::Integer));
        let number = number.or_else(|_| row.try_get::<u64, _>(index).map(Datum::from));
        number.or_else(|_| {
            let bytes: &[u8] = row.try_get_unchecked(index)?;
            Ok(Datum::Text(String::from_utf8_lossy(bytes).into_owned()))
        })
    };
    let data = (0..row.len()).map(datum);
    data.collect::<sqlx::Result<_>>().map(Row)
}
