//! The reading half of a load: it reads, converts, and cuts the rows into transactions.

use std::sync::Arc;

use model::{Failure, Rows};
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::batch::Packet;
use crate::fault::{Result, crashed, refused};
use crate::source::{Opener, Position, Source};
use crate::values::{Conversion, Encode, Survey, Unconverted};

/// How far reading may run ahead of writing.
const QUEUE_BYTES: usize = 6 << 20;
/// What a packet counts for at least, as each may bring a channel with it.
const MIN_PACKET_BYTES: usize = 8 << 10;

#[derive(Clone, Copy)]
pub enum CommitEvery {
    Rows(u64),
    Bytes(usize),
}

/// What a transaction adds to the checkpoint.
pub struct CommitPoint {
    pub rows: Rows,
    pub lines: Lines,
    pub position: Position,
    pub is_last: bool,
    pub notes: Vec<String>,
}

impl CommitPoint {
    fn new(rows: u64, lines: &Lines, position: Position) -> Self {
        Self {
            rows: Rows {
                read: rows,
                written: rows,
                ..Rows::default()
            },
            lines: lines.clone(),
            position,
            is_last: false,
            notes: Vec::new(),
        }
    }
}

/// Some lines of a source, as messages name them.
#[derive(Clone)]
pub struct Lines {
    source: Arc<str>,
    first: u64,
    last: u64,
}

impl Lines {
    /// The target would not take one of their rows.
    pub fn refused(&self, reason: &str) -> Failure {
        let place = match self.first == self.last {
            true => format!("line {}", self.first),
            false => format!("lines {} to {}", self.first, self.last),
        };
        refused(format!(
            "{} {place}: the target refused a row: {}. Fix the file or the table, then recover.",
            self.source,
            reason.trim_end_matches('.')
        ))
    }

    pub fn between(&self, first: u64, last: u64) -> Self {
        let source = self.source.clone();
        Self {
            source,
            first,
            last,
        }
    }

    pub fn at(&self, line: u64) -> Self {
        self.between(line, line)
    }
}

enum Step {
    Rows(Packet, OwnedSemaphorePermit),
    Commit(CommitPoint),
    Fail(Failure),
}

/// The rows of one commit, which may be more than memory holds.
pub struct Transaction {
    steps: UnboundedReceiver<Step>,
    point: Option<CommitPoint>,
    pub lines: Lines,
}

impl Transaction {
    /// A packet is never empty.
    pub async fn next(&mut self) -> Result<Option<Packet>> {
        if self.point.is_none() {
            match self.steps.recv().await.ok_or_else(crashed)? {
                Step::Rows(packet, _room) => return Ok(Some(packet)),
                Step::Commit(point) => self.point = Some(point),
                Step::Fail(failure) => return Err(failure),
            }
        }
        Ok(None)
    }

    /// Whether `next` would return at once.
    pub fn is_ready(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Fails if rows are still to be written.
    pub fn into_commit_point(self) -> Result<CommitPoint> {
        self.point.ok_or_else(crashed)
    }
}

pub struct Feed {
    pub source: Box<dyn Source>,
    pub reopen: Opener,
    pub conversion: Conversion,
    pub encode: Encode,
    pub commit_every: CommitEvery,
}

impl Feed {
    /// Reads until the source ends or fails, or the receiver is dropped.
    pub fn start(mut self) -> UnboundedReceiver<Transaction> {
        let (transactions, receiver) = unbounded_channel();
        let mut queue = Queue {
            transactions,
            open: None,
            room: Arc::new(Semaphore::new(QUEUE_BYTES)),
            lines: Lines {
                source: self.source.name().into(),
                first: 0,
                last: 0,
            },
        };
        tokio::task::spawn_blocking(move || {
            if let Err(failure) = self.run(&mut queue) {
                queue.send(Step::Fail(failure));
            }
        });
        receiver
    }

    fn run(&mut self, queue: &mut Queue) -> Result<()> {
        let (mut rows, mut bytes, mut lines) = (0, 0, queue.lines.clone());
        while !queue.transactions.is_closed() {
            let wanted = match self.commit_every {
                CommitEvery::Rows(limit) => usize::try_from(limit - rows).unwrap_or(usize::MAX),
                CommitEvery::Bytes(_) => usize::MAX,
            };
            // A survey takes long, so the target's locks are let go first if the size is free.
            let is_free = matches!(self.commit_every, CommitEvery::Bytes(_));
            let before = (is_free && rows > 0).then(|| self.position());
            let (packet, is_last) = self.packet(wanted, || {
                if let Some(position) = before {
                    queue.commit(CommitPoint::new(rows, &lines, position));
                    (rows, bytes) = (0, 0);
                }
            })?;
            if let (Some(first), Some(last)) = (packet.rows.first(), packet.rows.last()) {
                lines.first = if rows == 0 { first.line } else { lines.first };
                lines.last = last.line;
                rows += packet.rows.len() as u64;
                bytes += packet.size_bytes();
                queue.send_rows(packet)?;
            }
            let is_full = match self.commit_every {
                CommitEvery::Rows(limit) => rows >= limit,
                CommitEvery::Bytes(limit) => bytes >= limit,
            };
            if is_full || is_last {
                queue.commit(CommitPoint {
                    is_last,
                    notes: self.source.take_notes(),
                    ..CommitPoint::new(rows, &lines, self.position())
                });
                (rows, bytes) = (0, 0);
            }
            if is_last {
                break;
            }
        }
        Ok(())
    }

    fn position(&self) -> Position {
        Position {
            conventions: self.conversion.conventions(),
            ..self.source.position()
        }
    }

    fn packet(&mut self, max_rows: usize, before_survey: impl FnOnce()) -> Result<(Packet, bool)> {
        let batch = self.source.read(max_rows)?;
        let mut encoded = (self.encode)(&self.conversion, &batch);
        if let Err(Unconverted::NeedsSurvey) = encoded {
            before_survey();
            self.conversion.learn(&Survey::of((self.reopen)()?, None)?);
            encoded = (self.encode)(&self.conversion, &batch);
        }
        match encoded {
            Ok(packet) => Ok((packet, batch.is_last)),
            Err(Unconverted::Failed(failure)) => Err(failure),
            Err(Unconverted::NeedsSurvey) => Err(crashed()),
        }
    }
}

struct Queue {
    transactions: UnboundedSender<Transaction>,
    open: Option<UnboundedSender<Step>>,
    /// In bytes. The channels need no bound of their own.
    room: Arc<Semaphore>,
    lines: Lines,
}

impl Queue {
    fn send_rows(&mut self, packet: Packet) -> Result<()> {
        let bytes = packet.size_bytes().clamp(MIN_PACKET_BYTES, QUEUE_BYTES) as u32;
        let room = Handle::current().block_on(self.room.clone().acquire_many_owned(bytes));
        self.send(Step::Rows(packet, room.map_err(|_| crashed())?));
        Ok(())
    }

    fn commit(&mut self, point: CommitPoint) {
        self.send(Step::Commit(point));
        self.open = None;
    }

    /// A send fails only when the load has ended, which `run` sees for itself.
    fn send(&mut self, step: Step) {
        let open = self.open.get_or_insert_with(|| {
            let (sender, steps) = unbounded_channel();
            let lines = self.lines.clone();
            let _ = self.transactions.send(Transaction {
                steps,
                point: None,
                lines,
            });
            sender
        });
        let _ = open.send(step);
    }
}
