//! The contract of everything that rows are written to.

use async_trait::async_trait;

use crate::fault::Result;
use crate::feed::{CommitPoint, Transaction};
use crate::request::{AttemptRows, CheckpointKey};
use crate::source::Position;
use crate::values::{ColumnType, Encode, Inferred};

/// One attempt at one checkpoint.
#[derive(Clone)]
pub struct Claimant {
    pub key: CheckpointKey,
    pub epoch: u64,
    pub attempt: u32,
}

#[derive(Default)]
pub struct Checkpoint {
    /// `None` before the first commit.
    pub position: Option<Position>,
    pub is_done: bool,
    pub attempts: Vec<AttemptRows>,
    /// What an operator runs in the target to make the load start again.
    pub discarding_statement: String,
}

pub struct Table {
    pub columns: Vec<Column>,
    /// False if the sink may not look.
    pub is_empty: bool,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub kind: ColumnType,
    /// The type of the values within a [`ColumnType::List`].
    pub element: Option<ColumnType>,
    /// Whether empty text is a value of it.
    pub holds_text: bool,
    /// Its type in the target's own words.
    pub declared: String,
    /// The target computes it, and takes no value for it.
    pub is_generated: bool,
    /// The target would put something else in place of a NULL.
    pub replaces_null: bool,
}

/// How a sink wants its rows.
pub struct Plan<'a> {
    pub encode: Encode,
    /// The size of a transaction when the mapping leaves it open.
    pub commit_bytes: usize,
    /// Several only if their open transactions can never wait for one another.
    pub writers: Vec<Box<dyn Writer + 'a>>,
}

/// A target that keeps a [`Claimant`]'s checkpoint beside its rows.
///
/// Any call may be dropped half way, and only `close` follows that or a failure. No call waits for
/// ever, and none retries.
#[async_trait]
pub trait Sink: Send {
    /// Shuts out every lesser (epoch, attempt), and reads the checkpoint in the same transaction,
    /// after any commit in flight. Fails unless the claimant's pair is the greatest yet.
    async fn claim(&mut self) -> Result<Checkpoint>;

    /// Like `claim`, but shuts out the claimant too. It creates nothing, so where there is no
    /// checkpoint it shuts out nobody.
    async fn fence(&mut self) -> Result<Option<Checkpoint>>;

    /// Fails for a table that could keep rows of a transaction that failed, or lose committed ones.
    async fn table(&mut self) -> Result<Option<Table>>;

    /// Creates the table unless somebody else just has, and returns the statement if it did.
    async fn create(&mut self, fields: &[(String, Inferred)]) -> Result<Option<String>>;

    /// `columns` are the table's, in the order of the source's fields.
    async fn plan(&mut self, columns: &[Column], source_bytes: u64) -> Result<Plan<'_>>;

    /// Ends all work and rolls back what is not committed, promptly even if the target hangs.
    async fn close(&mut self);
}

#[async_trait]
pub trait Writer: Send {
    /// Begins a transaction and writes all the rows of `rows`. Nobody else sees them yet.
    async fn write(&mut self, rows: &mut Transaction) -> Result<()>;

    /// Adds the position and the counts to that transaction, and commits it durably, unless the
    /// claimant has been shut out. After a failure the outcome is known only by a new claim.
    async fn commit(&mut self, point: &CommitPoint) -> Result<()>;
}
