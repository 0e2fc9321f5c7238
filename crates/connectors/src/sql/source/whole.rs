//! Every row of a table as of one moment, in any order.

use model::Selection;

use super::chunk::Chunk;
use super::reader::Request;
use super::scan::{Purpose, Scan};
use super::worker::Worker;
use crate::batch::Grid;
use crate::fault::Result;
use crate::field::Field;
use crate::halt::Halt;
use crate::request::Database;

/// Its methods block.
pub struct WholeTable {
    pub fields: Vec<Field>,
    worker: Worker,
    chunk: Chunk,
}

impl WholeTable {
    /// The moment has passed when it returns.
    pub fn open(database: &Database, table: String, halt: &Halt) -> Result<Self> {
        let request = Request {
            database: database.clone(),
            selection: Selection::Table(table),
            with: Default::default(),
        };
        let (mut worker, description) = Worker::start(&request, halt)?;
        worker.order(Scan {
            purpose: Purpose::Rows,
            key: Vec::new(),
            after: None,
        });
        let mut chunk = Chunk::default();
        worker.refill(&mut chunk)?;
        Ok(Self {
            fields: description.fields,
            worker,
            chunk,
        })
    }

    pub fn read(mut self, mut see: impl FnMut(Grid) -> Result<()>) -> Result<()> {
        loop {
            see(self.chunk.rows.grid(self.fields.len()))?;
            if self.chunk.is_last {
                return Ok(());
            }
            self.worker.refill(&mut self.chunk)?;
        }
    }
}
