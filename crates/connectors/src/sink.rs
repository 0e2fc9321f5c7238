//! The contract of everything that rows are written to.

use std::sync::Arc;

use async_trait::async_trait;
use model::{AttemptRows, Target};

use crate::fault::Result;
use crate::field::{DataType, Field, Native};
use crate::file::FileSink;
use crate::request::{CheckpointKey, Site};
use crate::source::Position;
use crate::sql::{Books, Keeper, TableSink};
use crate::transaction::{CommitPoint, Transaction};
use crate::values::{ColumnType, Encode};

/// One attempt at one checkpoint.
#[derive(Clone)]
pub struct Claimant {
    pub key: CheckpointKey,
    pub epoch: u64,
    pub attempt: u32,
    /// Set if the source is a queue or a change log, which only one checkpoint may read at a time.
    pub feed_id: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Loading,
    /// Every row is staged, and the source is no longer needed.
    Publishing,
    Done,
}

#[derive(Clone, Default)]
pub struct Checkpoint {
    /// `None` before the first commit.
    pub position: Option<Position>,
    /// The source's, as of the last commit.
    pub fields: Vec<Field>,
    /// What the sink stored with the last commit, for its own use.
    pub target_position: Option<String>,
    pub phase: Phase,
    pub attempts: Vec<AttemptRows>,
    pub open_rejects: u64,
    /// What an operator runs in the target to make the load start again.
    pub discarding_statement: String,
}

#[derive(Clone, Default)]
pub struct Table {
    pub columns: Vec<Column>,
    /// The columns of each unique index that can settle a conflict, the primary key first.
    pub unique_keys: Vec<Vec<String>>,
    pub has_primary_key: bool,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub kind: ColumnType,
    /// The type of the values within a [`ColumnType::List`].
    pub element: Option<ColumnType>,
    /// The names that an ENUM or a SET takes, in their order.
    pub members: Vec<String>,
    /// Whether empty text is a value of it.
    pub holds_text: bool,
    /// Its type in the target's own words.
    pub declared: String,
    /// The target computes it, and takes no value for it.
    pub is_generated: bool,
    pub nulls: Nulls,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// Or the target is left to refuse them, as where a trigger might fill them in.
    Taken,
    Refused,
    /// The target would put something else in their place.
    Replaced,
    /// Rows are matched by the column, and NULL matches nothing.
    InKey,
}

impl Column {
    pub fn new(name: &str, kind: ColumnType, declared: String) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            element: None,
            members: Vec::new(),
            holds_text: matches!(
                kind,
                ColumnType::Text { .. } | ColumnType::Bytes { .. } | ColumnType::Any
            ),
            declared,
            is_generated: false,
            nulls: Nulls::Taken,
        }
    }
}

/// A table or a file that is yet to be made.
pub struct NewTable {
    pub columns: Vec<NewColumn>,
    /// Names of columns. Empty is no primary key.
    pub key: Vec<String>,
}

pub struct NewColumn {
    pub name: String,
    /// It holds every value of the source.
    pub data_type: DataType,
    pub native: Option<Native>,
    /// For a decimal that states no limits, the most digits before and after the point. It is
    /// `None` if a value is not finite, or if the sink did not ask.
    pub digits: Option<(i32, i32)>,
    /// Whether some cells are as somebody wrote them, so that only `data_type` says what they are.
    pub has_written_cells: bool,
}

/// What [`Sink::create`] would make.
pub struct Sketch {
    pub statement: Option<String>,
    /// Each column's type in the target's own words.
    pub declared: Vec<String>,
}

/// What a sink is about to be given.
pub struct Order<'a> {
    pub table: &'a Table,
    /// The table's, in the order of each row's values.
    pub columns: &'a [Column],
    /// As `claim` or `look` gave it.
    pub checkpoint: &'a Checkpoint,
    /// An estimate of what is left to read, if there is one.
    pub source_bytes: Option<u64>,
    /// All the rows come in one transaction.
    pub is_one_commit: bool,
    /// Set if the rows are rejects. They are added to what is there, and accounted for in these
    /// books instead of the checkpoint.
    pub resend: Option<Arc<dyn Books>>,
}

/// How a sink wants its rows.
pub struct Plan<'a> {
    pub encode: Encode,
    /// The size of a transaction when the mapping leaves it open.
    pub commit_bytes: usize,
    /// Several only if their open transactions can never wait for one another.
    pub writers: Vec<Box<dyn Writer + 'a>>,
    /// The last commit leaves the checkpoint [`Phase::Publishing`].
    pub is_staged: bool,
}

/// A target that keeps a [`Claimant`]'s checkpoint and rejects together with its rows.
///
/// Any call may be dropped half way, and only `close` follows that or a failure. No call waits for
/// ever, and none retries.
#[async_trait]
pub trait Sink: Send {
    /// The session on the database that holds the checkpoint.
    fn keeper(&mut self) -> &mut Keeper;

    /// Shuts out every lesser (epoch, attempt), and reads the checkpoint in the same transaction,
    /// after any commit in flight. Fails unless the claimant's pair is the greatest yet.
    async fn claim(&mut self) -> Result<Checkpoint> {
        self.keeper().claim().await
    }

    /// Claims now if an earlier attempt left something that cannot be removed once the source holds
    /// its locks, and removes it.
    async fn claim_before_source(&mut self) -> Result<Option<Checkpoint>> {
        Ok(None)
    }

    /// Like `claim`, but shuts out the claimant too. It creates nothing, so where there is no
    /// checkpoint it shuts out nobody.
    async fn fence(&mut self) -> Result<Option<Checkpoint>> {
        self.keeper().fence().await
    }

    /// Reads the checkpoint, shuts out nobody and creates nothing.
    async fn look(&mut self) -> Result<Option<Checkpoint>> {
        self.keeper().look().await
    }

    /// Fails for a table that could keep rows of a transaction that failed, or lose committed ones.
    /// It changes nothing.
    async fn table(&mut self, checkpoint: &Checkpoint) -> Result<Option<Table>>;

    /// Whether there are rows where the load commits them. True if the sink may not look.
    async fn holds_rows(&mut self, checkpoint: &Checkpoint) -> Result<bool>;

    /// Whether it needs [`NewColumn::digits`], which takes a reading of the whole source.
    fn needs_digits(&self) -> bool;

    fn sketch(&self, table: &NewTable) -> Result<Sketch>;

    /// Creates the table unless somebody else just has, and returns the statement if it did.
    async fn create(&mut self, table: &NewTable) -> Result<(Table, Option<String>)>;

    /// Checks that the mode can work with these columns, and tightens what they take.
    fn adapt(&self, _table: &Table, _columns: &mut [Column]) -> Result<()> {
        Ok(())
    }

    async fn plan(&mut self, order: Order<'_>) -> Result<Plan<'_>>;

    /// Puts the staged rows in the place of the old ones in one step, and marks the checkpoint
    /// done. It follows a claim, and may follow a `publish` that was cut short.
    async fn publish(&mut self) -> Result<()>;

    /// Removes what was staged, once the load is done or will never go on.
    async fn tidy(&mut self) -> Result<()>;

    /// Ends all work and rolls back what is not committed, promptly even if the target hangs.
    async fn close(&mut self);
}

#[async_trait]
pub trait Writer: Send {
    /// Begins a transaction, and writes all the rows and rejects of `rows`. Nobody else sees them yet.
    async fn write(&mut self, rows: &mut Transaction) -> Result<()>;

    /// Adds the position and the counts to that transaction, and commits it durably, unless the
    /// claimant has been shut out. After a failure the outcome is known only by a new claim.
    async fn commit(&mut self, point: &CommitPoint) -> Result<()>;
}

/// It connects when it is first used.
pub fn sink_for(site: &Site, epoch: u64, attempt: u32) -> Result<Box<dyn Sink>> {
    let claimant = Claimant {
        key: site.checkpoint.clone(),
        epoch,
        attempt,
        feed_id: crate::queue::feed_id(site).or_else(|| crate::changes::capture_id(site)),
    };
    match &site.mapping.target {
        Target::Table(target) => Ok(Box::new(TableSink::new(target, claimant)?)),
        Target::Database(target) => {
            let ledger = crate::changes::ledger_of(target);
            Ok(Box::new(TableSink::new(&ledger, claimant)?))
        }
        Target::File(target) => Ok(Box::new(FileSink::new(site, target, claimant)?)),
    }
}
