//! Holds a transaction's changes to captured tables until its end.
//!
//! The log has some that were rolled back, in whole or in part, or only prepared, or cut short by
//! a crash. Nothing says so at their start.

use std::io::{self, Read, Seek, Write};

use model::{Failure, Timestamp};
use tempfile::SpooledTempFile;

use super::cursor::little_endian;
use super::source::is_same_word;
use super::statements::Effect;
use crate::fault::{Result, unreadable};

/// The rest of a longer one goes to a temporary file.
const MEMORY_BYTES: usize = 8 << 20;

pub struct Transaction {
    pub order: u64,
    /// MySQL gives it. MariaDB has only the times of events.
    pub committed_at: Option<Timestamp>,
    /// It ends with its first statement.
    pub is_one_statement: bool,
    /// The name of an XA transaction.
    pub xid: String,
    /// Of its statements. They precede its rows.
    pub effects: Vec<(usize, Effect)>,
    /// The ids that it has given to tables, each with the table if that is captured.
    pub ids: Vec<(u64, Option<usize>)>,
    events: SpooledTempFile,
    bytes: u64,
    savepoints: Vec<(String, u64)>,
}

fn unkept(error: io::Error) -> Failure {
    unreadable(format!(
        "A large transaction of the source cannot be kept in {}: {error}. Make room there, or set \
         TMPDIR.",
        std::env::temp_dir().display()
    ))
}

impl Transaction {
    pub fn new(order: u64, is_one_statement: bool) -> Self {
        Self {
            order,
            committed_at: None,
            is_one_statement,
            xid: String::new(),
            effects: Vec::new(),
            ids: Vec::new(),
            events: SpooledTempFile::new(MEMORY_BYTES),
            bytes: 0,
            savepoints: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes == 0 && self.effects.is_empty()
    }

    /// Keeps the event for each captured table that has this id. False if no table has.
    pub fn keep(&mut self, id: u64, code: u8, event: &[u8]) -> Result<bool> {
        let mut is_known = false;
        for (_, table) in self.ids.iter().filter(|it| it.0 == id) {
            is_known = true;
            let Some(table) = table else { continue };
            let head = (event.len() as u64) << 32 | (*table as u64) << 8 | u64::from(code);
            self.events.write_all(&head.to_le_bytes()).map_err(unkept)?;
            self.events.write_all(event).map_err(unkept)?;
            self.bytes += 8 + event.len() as u64;
        }
        Ok(is_known)
    }

    /// The log never releases one, so there may be too many to search. The last of a name counts.
    pub fn set_savepoint(&mut self, name: String) {
        self.savepoints.pop_if(|it| is_same_word(&it.0, &name));
        self.savepoints.push((name, self.bytes));
    }

    /// A savepoint that the log lacks was set before the first change.
    pub fn roll_back_to(&mut self, name: &str) -> Result<()> {
        let index = self
            .savepoints
            .iter()
            .rposition(|it| is_same_word(&it.0, name));
        self.savepoints.truncate(index.map_or(0, |it| it + 1));
        self.bytes = self.savepoints.last().map_or(0, |it| it.1);
        let sought = self.events.seek(io::SeekFrom::Start(self.bytes));
        sought.map(drop).map_err(unkept)
    }

    /// Drops its rows, and gives the tables that it may have changed.
    pub fn take_tables(&mut self) -> Vec<usize> {
        self.bytes = 0;
        self.ids.iter().filter_map(|it| it.1).collect()
    }

    pub fn into_events(mut self) -> Result<Kept> {
        self.events.rewind().map_err(unkept)?;
        Ok(Kept(self.events.take(self.bytes)))
    }
}

pub struct Kept(io::Take<SpooledTempFile>);

impl Kept {
    /// Puts the next in `event`, and gives its table and its kind.
    pub fn next(&mut self, event: &mut Vec<u8>) -> Result<Option<(usize, u8)>> {
        if self.0.limit() == 0 {
            return Ok(None);
        }
        let mut head = [0; 8];
        self.0.read_exact(&mut head).map_err(unkept)?;
        event.resize(little_endian(&head[4..]) as usize, 0);
        self.0.read_exact(event).map_err(unkept)?;
        Ok(Some((little_endian(&head[1..4]) as usize, head[0])))
    }
}
