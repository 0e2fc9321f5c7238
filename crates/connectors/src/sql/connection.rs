//! What differs from one database to the next, for a session that writes.

use async_trait::async_trait;

use super::dialect::Dialect;
use super::edits::Editor;
use super::name::TableName;
use super::session::Session;
use super::statements::Runner;
use crate::fault::{Result, refused};
use crate::request::Database;
use crate::sink::{Column, Table};
use crate::transaction::Transaction;
use crate::values::Encode;

/// How rows are to go into a table.
pub struct Insertion<'a> {
    pub table: &'a TableName,
    /// In the order of each row's values.
    pub columns: &'a [Column],
    /// The columns of a unique index. A row replaces the values of the one with the same key, and
    /// the last row of a key wins.
    pub upsert_key: Option<&'a [String]>,
}

pub struct InsertPlan {
    pub encode: Encode,
    /// The size of a transaction when the mapping leaves it open.
    pub commit_bytes: usize,
}

/// One session, whose commits are durable. No call waits for ever, and any may be dropped half way.
#[async_trait]
pub trait Connection: Session {
    /// The same session, for a user's statements.
    fn runner(&mut self) -> &mut dyn Runner;

    /// The same session, for changes to a table that mirrors another.
    fn editor(&mut self) -> &mut dyn Editor;

    /// The server's kind and version, and whether the link is encrypted, in a sentence.
    async fn describe(&mut self) -> Result<String>;

    /// Ends the other sessions, frozen ones too, whose names start with `prefix` and sort before
    /// this one's.
    async fn end_lesser_sessions(&mut self, prefix: &str) -> Result<()>;

    /// The name of the table that this one means, or where it would be created.
    async fn resolve(&mut self, table: &TableName) -> Result<TableName>;

    /// Whether all these tables of Reprise's own exist. It fails if the role may not use one that does.
    async fn has_own_tables(&mut self, tables: &[TableName]) -> Result<bool>;

    async fn exists(&mut self, table: &TableName) -> Result<bool>;

    /// Fails for a table that could keep rows of a transaction that failed, or lose committed ones.
    async fn table(&mut self, table: &TableName) -> Result<Option<Table>>;

    /// True if the role may not look.
    async fn has_rows(&mut self, table: &TableName) -> Result<bool>;

    async fn begin(&mut self) -> Result<()>;

    /// Begins a transaction that no other of this name runs beside, even if it runs DDL.
    async fn begin_alone(&mut self, name: &str) -> Result<()>;

    /// The inner error is what the database said of a row that it checks only now.
    async fn try_commit(&mut self) -> Result<std::result::Result<(), String>>;

    async fn commit(&mut self) -> Result<()> {
        let committed = self.try_commit().await?;
        committed.map_err(|said| refused(format!("The target refused the commit: {said}.")))
    }

    /// Comes before `insert`, outside any transaction.
    async fn plan(&mut self, insertion: &Insertion<'_>) -> Result<InsertPlan>;

    /// A second session with the same plan, if their open transactions could never wait for one
    /// another, and if it would make a large load faster.
    async fn twin(&mut self, _insertion: &Insertion<'_>) -> Result<Option<Box<dyn Connection>>> {
        Ok(None)
    }

    /// Writes packets into the open transaction until `rows.next()` gives none. A row that the
    /// table refuses goes to [`Transaction::refuse`], and all the others are written.
    async fn insert(&mut self, rows: &mut Transaction) -> Result<()>;

    /// Fails if deleting the table's rows would change another table's.
    async fn check_replaceable(&mut self, table: &TableName) -> Result<()>;

    /// Creates a durable, empty table that refuses the rows that `table` would refuse if it were
    /// empty, as far as that can be done without `table`'s triggers. It is outside any transaction.
    async fn create_stage(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[Column],
    ) -> Result<()>;

    /// Within a transaction, keeps other writers of the table out and deletes its rows. Readers
    /// see the old rows until the commit.
    async fn empty(&mut self, table: &TableName) -> Result<()>;

    /// Within the same transaction, copies these columns of every staged row to the table.
    async fn refill(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[String],
    ) -> Result<()>;

    /// Whether the table must be emptied and filled in one step, for the foreign keys that refer to
    /// it. Then even a few rows are staged.
    async fn is_referenced(&mut self, _table: &TableName) -> Result<bool> {
        Ok(false)
    }

    /// Text that changes whenever the stage that `create_stage` would make does.
    async fn stage_definition(
        &mut self,
        _table: &TableName,
        _stage: &TableName,
        _columns: &[Column],
    ) -> Result<String> {
        Ok(String::new())
    }

    /// Begins the transaction of `replace_rows`.
    async fn begin_publishing(&mut self, _table: &TableName) -> Result<()> {
        self.begin().await
    }

    /// `columns` is empty if the source had no fields, and so no rows.
    async fn replace_rows(
        &mut self,
        table: &TableName,
        stage: &TableName,
        columns: &[String],
    ) -> Result<()> {
        self.empty(table).await?;
        match columns {
            [] => Ok(()),
            _ => self.refill(table, stage, columns).await,
        }
    }

    /// It is outside any transaction.
    async fn drop_stage(&mut self, stage: &TableName) -> Result<()> {
        self.execute(&format!("DROP TABLE IF EXISTS {}", stage.sql()))
            .await
    }

    /// Rolls back what is not committed, promptly even if the database hangs.
    async fn close(self: Box<Self>);
}

/// Connects and logs in, and changes nothing.
pub async fn test_connection(database: &Database) -> Result<String> {
    if let Some(tested) = crate::queue::test_broker(database).await {
        return tested;
    }
    let connection = Dialect::of(database)?.connect(database, "reprise test", false);
    let Some(mut connection) = connection.await? else {
        return Err(refused(
            "The SQLite file does not exist. A load into it would create it, if its folder exists.",
        ));
    };
    let described = connection.describe().await;
    connection.close().await;
    described
}
