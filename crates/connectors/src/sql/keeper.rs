//! A session on the database that holds a checkpoint, and the ways to take hold of it.

use std::sync::Arc;

use model::FailureClass;

use super::connection::Connection;
use super::dialect::Dialect;
use super::ledger::{CHECKPOINTS, Ledger, checkpoint_id};
use super::name::TableName;
use crate::fault::{Result, crashed};
use crate::request::Database;
use crate::sink::{Checkpoint, Claimant};

pub struct Keeper {
    database: Database,
    claimant: Claimant,
    /// The checkpoint's tables are beside this one. It has its schema once connected.
    pub table: TableName,
    ledger: Arc<Ledger>,
    connection: Option<Box<dyn Connection>>,
}

impl Keeper {
    /// For a load into `table`.
    pub fn beside(database: &Database, table: &str, claimant: Claimant) -> Result<Self> {
        let table = TableName::parse(table, Dialect::of(database)?)?;
        Ok(Self {
            database: database.clone(),
            ledger: Arc::new(Ledger::new(claimant.clone(), &table)),
            claimant,
            table,
            connection: None,
        })
    }

    /// For work that has no one table, so that its checkpoint is in the default schema.
    pub fn anywhere(database: &Database, claimant: Claimant) -> Result<Self> {
        Self::beside(database, CHECKPOINTS, claimant)
    }

    /// The session and the ledger, once connected.
    pub fn books(&mut self) -> Result<(&mut (dyn Connection + 'static), &Arc<Ledger>)> {
        let connection = self.connection.as_deref_mut().ok_or_else(crashed)?;
        Ok((connection, &self.ledger))
    }

    /// Sessions of one checkpoint share a prefix, and their names sort as their claims do.
    fn session_prefix(&self) -> String {
        format!("reprise {} ", &checkpoint_id(&self.claimant.key)[..16])
    }

    /// False if the database does not exist. Attempt 0 only looks, and its session
    /// has a name that no claim ends.
    pub async fn connect(&mut self, may_create: bool) -> Result<bool> {
        self.connect_as("", may_create).await
    }

    async fn connect_as(&mut self, suffix: &str, may_create: bool) -> Result<bool> {
        if self.connection.is_none() {
            let name = match self.claimant {
                Claimant { attempt: 0, .. } => "reprise".to_owned(),
                Claimant { epoch, attempt, .. } => {
                    format!("{}{epoch:020}.{attempt:010}{suffix}", self.session_prefix())
                }
            };
            let dialect = self.table.dialect;
            self.connection = dialect.connect(&self.database, &name, may_create).await?;
            let Some(connection) = &mut self.connection else {
                return Ok(false);
            };
            self.table = connection.resolve(&self.table).await?;
            self.ledger = Arc::new(Ledger::new(self.claimant.clone(), &self.table));
        }
        Ok(true)
    }

    /// See [`crate::sink::Sink::claim`].
    pub async fn claim(&mut self) -> Result<Checkpoint> {
        self.connect(true).await?;
        let prefix = self.session_prefix();
        let (connection, ledger) = self.books()?;
        connection.end_lesser_sessions(&prefix).await?;
        if !connection.has_own_tables(&ledger.tables()).await? {
            // IF NOT EXISTS alone fails when two sessions run it together.
            connection.begin_alone(CHECKPOINTS).await?;
            ledger.create_tables(connection).await?;
            connection.commit().await?;
        }
        connection
            .begin_alone(ledger.feed.as_ref().map_or(&prefix, |feed| &feed.id))
            .await?;
        let checkpoint = ledger.claim(connection).await?;
        connection.commit().await?;
        Ok(checkpoint)
    }

    /// Ends the sessions of earlier attempts, for work that keeps no checkpoint.
    pub async fn displace(&mut self) -> Result<()> {
        match self.connect(true).await {
            // It needs no schema, so it does not matter if there is none.
            Err(failure) if self.connection.is_some() && failure.class == FailureClass::Other => {}
            connected => connected.map(drop)?,
        }
        let prefix = self.session_prefix();
        self.books()?.0.end_lesser_sessions(&prefix).await
    }

    /// See [`crate::sink::Sink::fence`].
    pub async fn fence(&mut self) -> Result<Option<Checkpoint>> {
        if !self.connect_as(" fence", false).await? {
            return Ok(None);
        }
        let prefix = self.session_prefix();
        let (connection, ledger) = self.books()?;
        connection.end_lesser_sessions(&prefix).await?;
        if !connection.has_own_tables(&ledger.tables()).await? {
            return Ok(None);
        }
        connection.begin_alone(&prefix).await?;
        let checkpoint = ledger.fence(connection).await?;
        connection.commit().await?;
        Ok(checkpoint)
    }

    /// See [`crate::sink::Sink::look`].
    pub async fn look(&mut self) -> Result<Option<Checkpoint>> {
        if !self.connect(false).await? {
            return Ok(None);
        }
        let (connection, ledger) = self.books()?;
        match connection.has_own_tables(&ledger.tables()).await? {
            true => ledger.look(connection).await,
            false => Ok(None),
        }
    }

    pub async fn forget_feed(&mut self) -> Result<()> {
        if !self.connect(false).await? {
            return Ok(());
        }
        let (connection, ledger) = self.books()?;
        if let Some(feed) = &ledger.feed
            && connection.has_own_tables(&ledger.tables()).await?
        {
            connection.begin_alone(&feed.id).await?;
            ledger.take_feed(connection).await?;
            feed.forget(connection).await?;
            connection.commit().await?;
        }
        Ok(())
    }

    pub async fn close(&mut self) {
        if let Some(connection) = self.connection.take() {
            connection.close().await;
        }
    }
}
