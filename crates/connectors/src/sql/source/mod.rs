//! A table or a query of any database as a source.
//!
//! A [`Reader`] for the database decodes rows on a thread of its own. What is here settles the key,
//! checks it, and cuts the rows into batches with their positions.

mod chunk;
mod key;
mod overlap;
mod reader;
mod scan;
mod spool;
mod token;
mod whole;
mod worker;

use std::sync::{Arc, OnceLock};

use model::{Progress, Selection};

pub use self::chunk::{Chunk, Outlet};
use self::key::Key;
use self::overlap::Overlap;
pub use self::reader::{
    Description, Estimate, Reader, Request, UniqueKey, changed_while_read, only_text,
};
pub use self::scan::{KeyValue, Purpose, Scan, Terms};
use self::spool::{Spool, SpoolReader};
pub use self::whole::WholeTable;
use self::worker::Worker;
pub use self::worker::of_source;
use crate::batch::{Batch, BatchEnd, Part, Unit};
use crate::fault::{Result, crashed, refused};
use crate::field::Field;
use crate::halt::Halt;
use crate::request::{Database, Site};
use crate::source::{Opener, Position, Source};

/// What every reading of one source shares.
struct Subject {
    request: Request,
    halt: Halt,
    description: Description,
    key: Key,
    overlap: Overlap,
    part: Arc<Part>,
    /// The rows, once they have been taken out of a file that the load writes to.
    spool: OnceLock<Spool>,
}

#[derive(PartialEq)]
enum Use {
    Load,
    /// The first rows, in order, with no position kept.
    Preview,
    /// Every row, in any order.
    Survey,
}

enum Supply {
    Unstarted(Worker),
    Live(Worker),
    Spooled(SpoolReader),
    Ended,
}

struct DatabaseSource {
    subject: Arc<Subject>,
    used_for: Use,
    supply: Supply,
    chunk: Chunk,
    /// The rows given so far, in earlier attempts too, and the key of the last.
    rows: u64,
    after: Option<Vec<KeyValue>>,
    is_at_end: bool,
    lines: Vec<u64>,
    notes: Vec<String>,
}

pub fn open(
    site: &Site,
    database: &Database,
    selection: &Selection,
    key: &[String],
    halt: Halt,
) -> Result<Box<dyn Source>> {
    let request = Request {
        database: database.clone(),
        selection: selection.clone(),
        with: site.mapping.with.clone(),
    };
    let (worker, description) = Worker::start(&request, &halt)?;
    check_fields(request.name(), &description.fields)?;
    let key = Key::settle(key, &description, request.name())?;
    let overlap = halt.block_on(Overlap::of(site, database, &description))?;
    let unit = match key.columns.is_empty() {
        true => Unit::Row,
        false => Unit::Key(key.names.iter().cloned().zip(key.columns.clone()).collect()),
    };
    let subject = Arc::new(Subject {
        part: Part::new(request.name(), unit),
        request,
        halt,
        description,
        key,
        overlap,
        spool: OnceLock::new(),
    });
    let mut source = DatabaseSource::new(subject, Use::Load, Supply::Unstarted(worker));
    if source.subject.overlap.feeds_itself && !source.key().is_empty() {
        source.notes.push(
            "The source reads the table that the load writes to, so a recovery could not tell the \
             load's rows from its own. The load is one commit."
                .into(),
        );
    }
    Ok(Box::new(source))
}

fn check_fields(name: &str, fields: &[Field]) -> Result<()> {
    if fields.is_empty() {
        return Err(refused(format!("{name} has no columns. Select some.")));
    }
    let mut seen = std::collections::HashSet::new();
    match fields.iter().find(|field| !seen.insert(&field.name)) {
        None => Ok(()),
        Some(Field { name: field, .. }) => Err(refused(format!(
            "{name} has two columns called {field}. Give each its own name with AS."
        ))),
    }
}

impl Subject {
    fn reopen(self: &Arc<Self>) -> Result<Box<dyn Source>> {
        let supply = match self.spool.get() {
            Some(spool) => Supply::Spooled(spool.reader()),
            None => {
                let (worker, description) = Worker::start(&self.request, &self.halt)?;
                if description.fields != self.description.fields {
                    return Err(changed_while_read(&self.part.name));
                }
                Supply::Unstarted(worker)
            }
        };
        Ok(Box::new(DatabaseSource::new(
            self.clone(),
            Use::Survey,
            supply,
        )))
    }
}

impl DatabaseSource {
    fn new(subject: Arc<Subject>, used_for: Use, supply: Supply) -> Self {
        Self {
            subject,
            used_for,
            supply,
            chunk: Chunk::default(),
            rows: 0,
            after: None,
            is_at_end: false,
            lines: Vec::new(),
            notes: Vec::new(),
        }
    }

    fn start(&self, mut worker: Worker) -> Result<Supply> {
        let Subject { key, overlap, .. } = &*self.subject;
        if self.used_for == Use::Load {
            key.check(&mut worker, self.after.as_deref(), self.name())?;
        }
        worker.order(Scan {
            purpose: Purpose::Rows,
            key: match self.used_for {
                Use::Load | Use::Preview => key.columns.clone(),
                Use::Survey => Vec::new(),
            },
            after: self.after.clone(),
        });
        match &overlap.locked_file {
            Some(file) if self.used_for == Use::Load => {
                let spool = Spool::fill(file, &mut worker)?;
                Ok(Supply::Spooled(
                    self.subject.spool.get_or_init(|| spool).reader(),
                ))
            }
            _ => Ok(Supply::Live(worker)),
        }
    }

    fn take_next_chunk(&mut self) -> Result<()> {
        self.supply = match std::mem::replace(&mut self.supply, Supply::Ended) {
            Supply::Unstarted(worker) => self.start(worker)?,
            supply => supply,
        };
        match &mut self.supply {
            Supply::Live(worker) => worker.refill(&mut self.chunk),
            Supply::Spooled(spool) => spool.refill(&mut self.chunk),
            Supply::Unstarted(_) | Supply::Ended => Err(crashed()),
        }
    }

    fn progress(&self) -> Progress {
        let Estimate { rows, row_bytes } = self.subject.description.estimate;
        let total_rows = match rows {
            _ if self.is_at_end => self.rows,
            0 => 0,
            _ => rows.max(self.rows + 1),
        };
        Progress {
            done_bytes: self.rows.saturating_mul(row_bytes.max(1)),
            total_bytes: total_rows.saturating_mul(row_bytes.max(1)),
        }
    }
}

impl Source for DatabaseSource {
    fn name(&self) -> &str {
        &self.subject.part.name
    }

    fn fields(&self) -> &[Field] {
        &self.subject.description.fields
    }

    fn key(&self) -> Vec<String> {
        self.subject.key.names.clone()
    }

    fn is_repeatable(&self) -> bool {
        !self.subject.key.columns.is_empty() && !self.subject.overlap.feeds_itself
    }

    fn skim(&mut self) {
        self.used_for = Use::Preview;
    }

    fn opener(&self) -> Opener {
        let subject = self.subject.clone();
        Arc::new(move || subject.reopen())
    }

    fn resume(&mut self, position: &Position) -> Result<()> {
        let Subject {
            description, key, ..
        } = &*self.subject;
        (self.rows, self.after) = token::read(&position.token, description, key, self.name())?;
        Ok(())
    }

    fn read(&mut self, max_records: usize) -> Result<Batch<'_>> {
        self.subject.halt.check()?;
        if self.chunk.rows_left() == 0 && !self.chunk.is_last {
            self.take_next_chunk()?;
        }
        let subject = &*self.subject;
        let count = self.chunk.rows_left().min(max_records);
        self.is_at_end = self.chunk.is_last && count == self.chunk.rows_left();
        let width = subject.description.fields.len();
        let (grid, stored_as_text) = self.chunk.take(count, width);
        if count > 0 && self.used_for == Use::Load {
            let last = subject
                .key
                .values(grid, stored_as_text, &subject.part.name)?;
            self.after = Some(last);
        }
        self.lines.clear();
        self.lines.extend(self.rows + 1..=self.rows + count as u64);
        self.rows += count as u64;
        Ok(Batch {
            grid,
            lines: &self.lines,
            flaws: &[],
            refusals: &[],
            part: &subject.part,
            end: match self.is_at_end {
                true => BatchEnd::OfSource,
                false => BatchEnd::WithinPart,
            },
        })
    }

    fn position(&self) -> Position {
        let Subject {
            description, key, ..
        } = &*self.subject;
        Position {
            token: token::write(description, key, self.rows, self.after.clone()),
            progress: self.progress(),
            ..Position::default()
        }
    }

    fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }
}
