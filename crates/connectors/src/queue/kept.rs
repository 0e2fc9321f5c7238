//! Messages that are at hand, and can be read any number of times: those that were browsed, a
//! sample from which a table is created, or rejects.

use std::io::Write;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use model::QueueOptions;

use super::broker::Connect;
use super::ending::Ending;
use super::message::Message;
use super::record::{Next, Records, SIGNATURE, encode};
use super::rows::{Filled, MessageRows};
use crate::batch::{Batch, BatchEnd, Part, Unit};
use crate::fault::{Result, crashed, refused};
use crate::field::Field;
use crate::halt::Halt;
use crate::request::Site;
use crate::source::{Destination, Opener, Position, Source};

const BROWSE_WAIT: Duration = Duration::from_millis(200);

/// Each with its number.
type Messages = Box<dyn Iterator<Item = Result<(u64, Message)>> + Send>;

pub struct KeptMessages {
    rows: MessageRows,
    again: Arc<dyn Fn() -> Messages + Send + Sync>,
    messages: Messages,
    filled: Filled,
}

impl KeptMessages {
    fn new(rows: MessageRows, again: Arc<dyn Fn() -> Messages + Send + Sync>) -> Self {
        Self {
            rows,
            messages: again(),
            again,
            filled: Filled::default(),
        }
    }

    pub(super) fn of(rows: MessageRows, messages: Vec<(u64, Message)>) -> Self {
        Self::new(
            rows,
            Arc::new(move || Box::new(messages.clone().into_iter().map(Ok))),
        )
    }

    pub fn of_rejects(
        site: &Site,
        options: &QueueOptions,
        rejects: &[crate::sql::StoredReject],
    ) -> Result<Self> {
        let rejects = Vec::from_iter(rejects.iter().map(|it| (it.number, Message::of_reject(it))));
        let mut rows = MessageRows::new(site, "", options)?;
        rows.part = Part::new("The rejects", Unit::Reject);
        rows.widen(rejects.iter().map(|it| &it.1));
        Ok(Self::of(rows, rejects))
    }

    /// Copies the queue's messages to a file with no name, so that the load is short and whole.
    /// `options` has an end, as a workflow that browses without one is refused.
    pub(super) fn browse(
        mut rows: MessageRows,
        options: &QueueOptions,
        connect: &Connect,
        halt: Halt,
    ) -> Result<Self> {
        let fail = |error| {
            refused(format!(
                "The browsed messages cannot be kept in a temporary file: {error}."
            ))
        };
        let mut file = tempfile::tempfile().map_err(fail)?;
        file.write_all(SIGNATURE).map_err(fail)?;
        let (mut broker, mut ending) = (connect()?, Ending::new(options));
        while !ending.is_met() {
            halt.check()?;
            let (mut messages, mut bytes) = (Vec::new(), Vec::new());
            broker.receive(ending.wanted(usize::MAX, BROWSE_WAIT), &mut messages)?;
            ending.after_receiving(messages.len());
            ending.taken += messages.len() as u64;
            rows.widen(&messages);
            messages.iter().for_each(|it| encode(it, &mut bytes));
            file.write_all(&bytes).map_err(fail)?;
        }
        broker.close()?;
        let (size, file) = (file.metadata().map_err(fail)?.len(), Arc::new(file));
        let again = move || {
            let mut records = Records::new(FromStart(file.clone(), 0), size);
            let messages = std::iter::from_fn(move || match records.read() {
                Ok(Next::Message(message)) => Some(Ok(message)),
                Ok(Next::End) => None,
                Ok(Next::Torn(_) | Next::Damaged) => Some(Err(crashed())),
                Err(error) => Some(Err(fail(error))),
            });
            Box::new(
                messages
                    .zip(1_u64..)
                    .map(|(message, number)| Ok((number, message?))),
            ) as Messages
        };
        Ok(Self::new(rows, Arc::new(again)))
    }
}

/// One of several readers of a file.
struct FromStart(Arc<std::fs::File>, u64);

impl std::io::Read for FromStart {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = self.0.read_at(buffer, self.1)?;
        self.1 += length as u64;
        Ok(length)
    }
}

impl Source for KeptMessages {
    fn name(&self) -> &str {
        &self.rows.part.name
    }

    fn fields(&self) -> &[Field] {
        &self.rows.fields
    }

    fn passed_fields(&self) -> usize {
        self.rows.passed_fields()
    }

    fn fit(&mut self, destination: Destination) -> Result<()> {
        self.rows.fit(destination);
        Ok(())
    }

    fn opener(&self) -> Opener {
        let (rows, again) = (self.rows.clone(), self.again.clone());
        Arc::new(move || Ok(Box::new(Self::new(rows.clone(), again.clone()))))
    }

    fn resume(&mut self, _: &Position) -> Result<()> {
        Err(refused(
            "A queue that is browsed has no position. Set recovery_strategy to restart.",
        ))
    }

    fn read(&mut self, max_records: usize) -> Result<Batch<'_>> {
        self.filled.clear();
        while !self.filled.buffer.is_full(max_records) {
            let Some((number, message)) = self.messages.next().transpose()? else {
                return Ok(self.filled.batch(&self.rows, BatchEnd::OfSource));
            };
            let pushed = self.rows.push(
                &mut self.filled,
                (number, &message),
                None,
                super::members::Standing::Final,
            );
            pushed.map_err(|_| crashed())?;
        }
        Ok(self.filled.batch(&self.rows, BatchEnd::WithinPart))
    }

    fn position(&self) -> Position {
        Position::default()
    }
}
