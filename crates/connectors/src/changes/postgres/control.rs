//! The ordinary session through which a capture looks after its slot and reads the catalogue.

use std::sync::Arc;

use async_trait::async_trait;
use model::{Failure, FailureClass};

use crate::changes::log::Subscription;
use crate::fault::{Result, crashed, refused, unreadable};
use crate::sql::Dialect;
use crate::sql::name::TableName;
use crate::sql::postgres::NOTICE_A_CRASH;
use crate::sql::postgres::connection::PostgresSession;
use crate::sql::postgres::server::Server;
use crate::sql::session::{Datum, Row, Session};
use crate::sql::source::of_source;

pub struct WantedTable {
    pub name: TableName,
    /// As the workflow has it.
    pub label: String,
    pub exclude: Vec<String>,
}

pub struct Control {
    pub server: Server,
    /// Of the slot and of the publication. It needs no quotes.
    pub name: String,
    pub tables: Arc<[WantedTable]>,
    /// A call that fails or is dropped takes the session with it, and so any open transaction.
    idle: Option<PostgresSession>,
}

impl Control {
    pub fn new(subscription: Subscription) -> Result<Self> {
        let tables = subscription.tables.into_iter().map(|it| {
            Ok(WantedTable {
                name: TableName::parse(&it.table, Dialect::Postgres)?,
                label: it.table,
                exclude: it.exclude,
            })
        });
        let server = Server::new(&subscription.database)?.named("reprise capture");
        Ok(Self {
            server: Server { judge, ..server },
            name: format!("reprise_{}", subscription.id),
            tables: tables.collect::<Result<_>>()?,
            idle: None,
        })
    }

    /// One with a session of its own.
    pub fn twin(&self) -> Self {
        Self {
            server: self.server.clone(),
            name: self.name.clone(),
            tables: self.tables.clone(),
            idle: None,
        }
    }

    pub async fn connect(&self) -> Result<PostgresSession> {
        let session = PostgresSession::connect(self.server.clone()).await;
        let mut session = session.map_err(unreached)?;
        // The planner overrates queries of the catalogue, and compiling one takes a second.
        let settings = format!("{NOTICE_A_CRASH}; SET jit = off");
        session.execute(&settings).await.map_err(unreached)?;
        Ok(session)
    }

    /// The first row of a query whose one parameter is [`Self::name`].
    pub async fn own_row(&mut self, sql: &str) -> Result<Option<Row>> {
        let name = self.name.as_str().into();
        Ok(self.query(sql, vec![name]).await?.into_iter().next())
    }

    pub async fn sure_row(&mut self, sql: &str) -> Result<Row> {
        self.own_row(sql).await?.ok_or_else(crashed)
    }

    pub async fn close(self) {
        if let Some(session) = self.idle {
            session.close().await;
        }
    }

    async fn take(&mut self) -> Result<PostgresSession> {
        match self.idle.take() {
            Some(session) => Ok(session),
            None => self.connect().await,
        }
    }

    fn keep<T>(&mut self, session: PostgresSession, answer: Result<T>) -> Result<T> {
        self.idle = answer.is_ok().then_some(session);
        answer.map_err(cut_off)
    }
}

#[async_trait]
impl Session for Control {
    async fn execute(&mut self, script: &str) -> Result<()> {
        let mut session = self.take().await?;
        let answer = session.execute(script).await;
        self.keep(session, answer)
    }

    async fn query(&mut self, sql: &str, parameters: Vec<Datum>) -> Result<Vec<Row>> {
        let mut session = self.take().await?;
        let answer = session.query(sql, parameters).await;
        self.keep(session, answer)
    }

    async fn change(&mut self, sql: &str, parameters: Vec<Datum>) -> Result<u64> {
        Ok(self.query(sql, parameters).await?.len() as u64)
    }
}

/// For a failure to connect.
pub fn unreached(failure: Failure) -> Failure {
    of_source(failure, FailureClass::AgentConnection)
}

/// For a failure on a connection that was working.
pub fn cut_off(failure: Failure) -> Failure {
    of_source(failure, FailureClass::AgentProcess)
}

fn judge(server: &str, code: &str, said: &str) -> Option<Failure> {
    Some(match code {
        "55P03" | "40P01" => unreadable(format!(
            "{server} kept the capture waiting for a lock, or for a transaction to end: {said}. \
             End the oldest transaction that pg_stat_activity shows."
        )),
        // A slot in use, no free slot, no memory, or trouble with the disk.
        _ if code == "55006" || code.starts_with("53") || code.starts_with("58") => {
            log_unreadable(server, said)
        }
        _ => refused(format!(
            "{server} refused the capture: {said}. Mend that, then recover."
        )),
    })
}

pub fn log_unreadable(server: &str, said: &str) -> Failure {
    unreadable(format!(
        "The log of {server} cannot be read just now: {said}. The server's own log may say more."
    ))
}
