//! Sets of changes to tables that mirror others, and what each database does with them.

use std::sync::Arc;

use async_trait::async_trait;
use model::Lack;

use super::name::TableName;
use crate::batch::Form;
use crate::fault::Result;
use crate::reject::Refusal;
use crate::sink::Column;
use crate::values::{Fitter, Misfit};

/// The index by which the rows of a table with no key are found has no more columns.
pub const MAX_INDEXED_COLUMNS: usize = 16;

/// Checks a value that is not NULL, and appends it as its [`Editor`] takes it.
pub type Spell = fn(&Fitter, &[u8], Form, &mut Vec<u8>) -> std::result::Result<(), Misfit>;

/// Where a value is among the spelled ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    const NOWHERE: u32 = u32::MAX;
    pub const NULL: Self = Self {
        start: Self::NOWHERE,
        end: 0,
    };
    /// An update left the value as it was. No [`Edit`] has one.
    pub const UNCHANGED: Self = Self {
        start: Self::NOWHERE,
        end: 1,
    };

    #[inline(always)]
    pub fn is_value(self) -> bool {
        self.start != Self::NOWHERE
    }

    #[inline(always)]
    pub fn of(self, bytes: &[u8]) -> Option<&[u8]> {
        self.is_value()
            .then(|| &bytes[self.start as usize..self.end as usize])
    }
}

/// A table that is kept equal to another.
pub struct Replica {
    pub table: TableName,
    pub columns: Vec<Column>,
    /// Indexes of the columns that name a row: those of the key, or else all.
    pub naming: Vec<usize>,
    pub is_keyless: bool,
    pub has_unique_index: bool,
    pub is_named_by_primary_key: bool,
    /// PostgreSQL's, for each column: its type without the limits that a cast would cut to.
    pub casts: Vec<String>,
    /// PostgreSQL's: the columns in which different texts may be equal.
    pub loosely_compared: Vec<usize>,
}

impl Replica {
    pub fn quoted(&self, column: usize) -> String {
        self.table.dialect.quoted(&self.columns[column].name)
    }
}

/// That of the index by which the rows of a table with no key are found.
pub fn index_name(table: &TableName) -> String {
    let hash = xxhash_rust::xxh3::xxh3_64(table.name.as_bytes());
    format!("reprise_rows_{hash:016x}")
}

#[derive(PartialEq, Eq)]
pub enum Action {
    Clear,
    /// Each row has its naming values, and stands for one row of the table, even among equal ones.
    Delete,
    /// Each row has its naming values, and then new ones for these columns.
    Update(Vec<usize>),
    Insert,
}

pub struct Edit {
    pub replica: Arc<Replica>,
    pub action: Action,
    /// Row after row.
    pub spans: Vec<Span>,
}

impl Edit {
    /// The column of each value of a row.
    pub fn columns(&self) -> Vec<usize> {
        match &self.action {
            Action::Clear => Vec::new(),
            Action::Delete => self.replica.naming.clone(),
            Action::Update(set) => [&self.replica.naming[..], set].concat(),
            Action::Insert => (0..self.replica.columns.len()).collect(),
        }
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, Span> {
        self.spans.chunks_exact(self.columns().len().max(1))
    }
}

/// What is sent to the database together, in this order.
#[derive(Default)]
pub struct Work {
    pub begins: bool,
    pub bytes: Arc<Vec<u8>>,
    pub edits: Vec<Edit>,
    /// Statements that must each match one row. If there are any, a commit follows them.
    pub closing: Vec<String>,
}

/// Why work was left part done. Nothing of it is committed, and the caller rolls it back.
pub enum Setback {
    /// A statement found fewer rows than it names.
    Missing,
    /// For a row's values. Where they only name a row, the table cannot have it.
    Refused(Refusal),
    /// By a trigger or a foreign key, which acts only on a row that is there.
    Vetoed(Refusal),
}

pub type Applied = std::result::Result<(), Setback>;

#[async_trait]
pub trait Editor: Send {
    fn spell(&self) -> Spell;

    /// Keeps foreign keys and triggers from acting on this session's writes, as far as it may. It is
    /// outside any transaction.
    async fn act_as_replica(&mut self) -> Result<()>;

    /// What would still keep this table from staying equal to a source with this key.
    async fn obstacles(&mut self, table: &TableName, key: &[String]) -> Result<Vec<Lack>>;

    /// Comes before the table's edits, outside any transaction.
    async fn prepare(&mut self, replica: &mut Replica) -> Result<()>;

    /// Undoes as much of [`Self::prepare`] as would keep a column from being widened.
    async fn allow_widening(&mut self, _table: &TableName) -> Result<()> {
        Ok(())
    }

    async fn apply(&mut self, work: Work) -> Result<Applied>;
}

pub fn blocking_lack(problem: impl Into<String>, fix: impl Into<Option<String>>) -> Lack {
    Lack {
        problem: problem.into(),
        fix: fix.into(),
        is_blocking: true,
    }
}

pub fn joined(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(parts).join(separator)
}
