//! The contract of a database's change log.
//!
//! Its failures have a source's classes: `agent_connection` if the host cannot be reached,
//! `agent_process` if a reader that was running ends or falls silent, `read_audit` if the log
//! cannot be read just now, and `other` for a lost position. No call waits for ever, none retries,
//! and any may be dropped half way.

use std::sync::Arc;

use async_trait::async_trait;
use model::{CapturedTable, Lack, Timestamp};

use crate::batch::BatchBuffer;
use crate::fault::Result;
use crate::field::Field;
use crate::request::Database;

/// What a capture reads. Tables are named everywhere else by their index in `tables`.
#[derive(Clone)]
pub struct Subscription {
    pub database: Database,
    pub tables: Vec<CapturedTable>,
    /// 32 hexadecimal digits, which name whatever the capture keeps at the source.
    pub id: String,
}

/// A point between two transactions. Targets store it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// It grows along the log, and is below 2^63.
    pub order: u64,
    /// Tells this log from any other, and from itself after a reset. It has a version.
    pub proof: Arc<str>,
}

/// A table's columns, without those that are left out. A value has the same text and form whether
/// it comes from a [`Snapshot`] or from a [`Tail`], and a column has the same field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shape {
    pub fields: Vec<Field>,
    /// Indexes of the fields that the log names rows by. Empty is a table with no key, whose rows
    /// are named by all their values, and may repeat.
    pub key: Vec<usize>,
}

/// A table as the catalogue has it now.
#[derive(Debug, Clone)]
pub struct SourceTable {
    pub shape: Arc<Shape>,
    pub estimated_rows: u64,
    /// Targets store the one of each table's copy, and give it back to [`Log::drift`].
    pub stamp: String,
}

/// What has become of a table since it was copied, that its changes in the log do not tell.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Drift {
    None,
    /// Its rows are as the log leaves them, and any new columns are NULL in the old rows.
    Followed(String),
    /// Only a new copy has the right rows. It says why, as in `its column x was added with a default`.
    NeedsCopy(String),
    /// A person must decide. It says what happened, as in `it was dropped`.
    Unfollowable(String),
}

#[derive(Debug, Clone, Copy)]
pub struct Gauge {
    /// The order of the log's end. A tail that is read on reaches it, with no more writes.
    pub end: u64,
    /// From the given place to the end.
    pub lag_bytes: u64,
    pub held_bytes: u64,
}

/// The index of a row's first cell in [`Gulp::values`]. It has a cell for each field of its
/// table's latest [`Event::Shape`].
pub type RowAt = u32;

/// Only committed transactions appear, whole and in order, though one may span many gulps.
#[derive(Debug, Clone)]
pub enum Event {
    /// A snapshot has the transaction if, and only if, `order` is less than its place's.
    Begin {
        order: u64,
        committed_at: Timestamp,
    },
    /// Comes before a table's first change, and whenever its columns may have changed. It is of
    /// the time of those changes, not of now.
    Shape {
        table: usize,
        shape: Arc<Shape>,
    },
    Insert {
        table: usize,
        new: RowAt,
    },
    /// `old` has at least the key, and may be `None` if that did not change.
    Update {
        table: usize,
        old: Option<RowAt>,
        new: RowAt,
    },
    /// `old` has at least the key.
    Delete {
        table: usize,
        old: RowAt,
    },
    Truncate {
        table: usize,
    },
    /// A statement changed the table in a way that has no rows in the log, or its rows cannot be
    /// decoded. It is an event rather than a failure, as a later copy passes over it.
    Drift {
        table: usize,
        drift: Drift,
    },
    Commit {
        end: Place,
    },
    /// Between transactions: nothing up to this place is still to come.
    Idle {
        place: Place,
    },
}

/// What one read of the log gave: about a megabyte at most, or one row.
#[derive(Default)]
pub struct Gulp {
    pub events: Vec<Event>,
    pub values: BatchBuffer,
    /// In order, the indexes of cells that an update left as they were. They read as NULL.
    pub unchanged: Vec<u32>,
}

/// It connects when it is first used.
#[async_trait]
pub trait Log: Send {
    /// Names all that is missing, and creates nothing.
    async fn check(&mut self) -> Result<Vec<Lack>>;

    /// Tells the database from others, as `SERVER_IDENTITY` does, and gives each table's schema
    /// and name, so that a capture never writes to a table that it reads.
    async fn whereabouts(&mut self) -> Result<(String, Vec<(String, String)>)>;

    /// Fails if what the source keeps under the subscription's id is kept for another target.
    async fn refuse_unless_for(&mut self, _target: &str) -> Result<()> {
        Ok(())
    }

    /// Notes at the source which target that is for, by its hexadecimal digits. It follows `attach`.
    async fn reserve_for(&mut self, _target: &str) -> Result<()> {
        Ok(())
    }

    /// Makes the source keep its log from now on, in place of anything that it kept before.
    async fn begin(&mut self) -> Result<Place>;

    /// Proves that the source has all of its log from `place` on, ends any earlier reader, and
    /// makes the log cover just the subscription's tables. It follows `begin` too.
    async fn attach(&mut self, place: &Place) -> Result<()>;

    /// `None` if it does not exist.
    async fn table(&mut self, table: usize) -> Result<Option<SourceTable>>;

    /// For each table, given the stamp of its copy. [`Drift::Followed`] holds the new stamp. It is
    /// cheap enough to call every few seconds.
    async fn drift(&mut self, stamps: &[&str]) -> Result<Vec<Drift>>;

    /// Its place is no earlier than any that a tail has given.
    async fn snapshot(&mut self, table: usize) -> Result<Box<dyn Snapshot>>;

    /// Gives every transaction after `place`, or fails. It never skips to a later one.
    async fn tail(&mut self, place: &Place) -> Result<Box<dyn Tail>>;

    /// `None` if the source keeps nothing for the capture.
    async fn gauge(&mut self, applied: &Place) -> Result<Option<Gauge>>;

    /// What the source keeps for the capture, where that is known without its place.
    async fn held_bytes(&mut self) -> Result<Option<u64>>;

    /// In the source's own notation.
    fn spell(&self, place: &Place) -> String;

    /// Removes what `begin` created, if it is there.
    async fn remove(&mut self) -> Result<()>;

    async fn close(self: Box<Self>);
}

/// One table's rows as they were at one place of the log.
#[async_trait]
pub trait Snapshot: Send {
    fn place(&self) -> &Place;

    /// As of that place.
    fn table(&self) -> &SourceTable;

    /// Some rows, in any order, with a `lines` entry for each. `None` comes at the end.
    async fn next(&mut self) -> Result<Option<BatchBuffer>>;

    async fn close(self: Box<Self>);
}

/// Reads and decodes on a task of its own, some megabytes ahead, and keeps its connection alive
/// however long the target takes. Dropping it ends that task.
#[async_trait]
pub trait Tail: Send {
    /// Dropping the call loses nothing. The events before a failure are given first.
    async fn next(&mut self) -> Result<Gulp>;

    /// Whether more has been read, or is known to be on its way.
    fn is_behind(&self) -> bool;

    /// The target has durably committed all up to here, so the source may discard it. The tail
    /// confirms nothing else. It does not block.
    fn confirm(&self, place: &Place);

    /// Sees the last confirmation out, and frees the log for another tail. It is quick.
    async fn close(self: Box<Self>);
}

pub fn position_lost(why: &str) -> model::Failure {
    crate::fault::refused(format!(
        "Log position lost, new snapshot needed: {why}. Run `reprise reset` on the workflow, and \
         start it again."
    ))
}
