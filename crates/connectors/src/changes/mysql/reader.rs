//! Follows the stream from file to file, and knows where in the log it is.

use std::ops::Range;
use std::sync::Arc;

use model::{Failure, FailureClass};
use mysql_async::binlog::events::Event as LogEvent;

use super::delivery::Delivery;
use super::event::{Kind, is_made_up};
use super::files::{self, passing_id};
use super::grouping::FIRST_UNASKED_BYTES;
use super::place::{FIRST_OFFSET, LogFile, Start, file_after, file_at, offset_of, order_of};
use super::source::{Source, Traits};
use super::stream::{Break, Stream};
use super::transaction::Transaction;
use crate::changes::log::{Event, Place, position_lost};
use crate::fault::{Result, refused};

/// After so many in a row, the log is asked for its end.
const HEARTBEATS_PER_CHECK: u32 = 5;
/// A reader that passes over other tables' events says where it is at least this often.
const EVENTS_PER_GULP: u32 = 20_000;

pub struct Reader<'a> {
    pub source: &'a Source,
    pub traits: &'a Traits,
    pub delivery: Delivery<'a>,
    pub file: LogFile,
    /// Of the end of the last event.
    pub order: u64,
    /// From the place that was asked for, to the end that the log had then.
    pub backlog: Range<u64>,
    pub open: Option<Transaction>,
    /// XA transactions that await their commit, oldest first, each with the file that it is in.
    pub prepared: Vec<(Transaction, LogFile)>,
    proof: Arc<str>,
    /// The last place between transactions, unless a commit has given it.
    pub idle: Option<Place>,
    /// The server is asked what a longer transaction unpacks to.
    pub unasked_bytes: usize,
    next_file: Option<String>,
    heartbeats: u32,
}

impl<'a> Reader<'a> {
    pub fn new(
        source: &'a Source,
        traits: &'a Traits,
        delivery: Delivery<'a>,
        start: Start,
        backlog: Range<u64>,
    ) -> Result<Self> {
        Ok(Self {
            source,
            traits,
            delivery,
            order: order_of(&start.file.name, start.offset)?,
            proof: start.file.proof(None),
            file: start.file,
            backlog,
            open: None,
            prepared: Vec::new(),
            idle: None,
            unasked_bytes: FIRST_UNASKED_BYTES,
            next_file: None,
            heartbeats: 0,
        })
    }

    pub async fn run(mut self, stream: Stream) -> Failure {
        let Err(failure) = self.follow(stream).await;
        // The failure says more than that nobody listens.
        let _ = self.hand_over(false).await;
        self.delivery.link.close().await;
        failure
    }

    async fn follow(&mut self, mut stream: Stream) -> Result<std::convert::Infallible> {
        self.advance(&stream.format);
        self.note_idle();
        let mut unsent = 0;
        loop {
            let ready = stream.ready();
            if ready.is_none() || unsent >= EVENTS_PER_GULP || self.delivery.outlet.is_full() {
                let is_behind = self.open.is_some() || self.order < self.backlog.end;
                self.hand_over(is_behind || ready.is_some()).await?;
                unsent = 0;
            }
            let next = match ready {
                Some(next) => next,
                None => stream.next().await,
            };
            match next {
                Ok(event) => self.take(&event).await?,
                Err(cause) => stream = self.mend(cause).await?,
            }
            unsent += 1;
        }
    }

    async fn hand_over(&mut self, is_behind: bool) -> Result<()> {
        let idle = self.idle.take().map(|place| Event::Idle { place });
        self.delivery.outlet.gulp.events.extend(idle);
        self.delivery.outlet.send(is_behind).await
    }

    async fn take(&mut self, event: &LogEvent) -> Result<()> {
        let (kind, start) = (Kind::of(event.header().event_type_raw()), self.order);
        let heartbeats = std::mem::take(&mut self.heartbeats);
        match kind {
            Kind::Heartbeat => self.beat(heartbeats + 1).await?,
            Kind::Rotate => self.rotate(event)?,
            Kind::Format => self.enter_file(event).await?,
            _ => {
                self.advance(event);
                self.interpret(kind, event, start).await?;
            }
        }
        self.note_idle();
        Ok(())
    }

    /// An event has just 32 bits of its end, and none if it is in a compressed transaction.
    fn advance(&mut self, event: &LogEvent) {
        let end = event.header().log_pos();
        if end != 0 && event.footer().get_checksum_enabled() && !is_made_up(event) {
            self.order += u64::from(end.wrapping_sub(self.order as u32));
        }
    }

    fn note_idle(&mut self) {
        let is_given = matches!(
            self.delivery.outlet.gulp.events.last(),
            Some(Event::Commit { end }) if end.order == self.order
        );
        if self.open.is_none() && self.order >= self.backlog.start && !is_given {
            self.idle = Some(self.place());
        }
    }

    pub fn place(&self) -> Place {
        let proof = match self.prepared.first() {
            Some((oldest, file)) => file.proof(Some(offset_of(oldest.order))),
            None => self.proof.clone(),
        };
        let order = self.order;
        Place { order, proof }
    }

    /// The file is followed by the next in number, unless it says otherwise itself.
    fn rotate(&mut self, event: &LogEvent) -> Result<()> {
        let named = event.data().get(8..).unwrap_or_default();
        let next = self
            .next_file
            .take()
            .unwrap_or_else(|| file_after(self.order, &self.file.name));
        let shown = String::from_utf8_lossy(named).into_owned();
        self.next_file = Some(match is_made_up(event) {
            true if named.starts_with(next.as_bytes()) => next,
            false if order_of(&shown, 0)? > self.order => shown,
            _ => {
                return Err(position_lost(&format!(
                    "the source's binary log goes on from {} with {shown}",
                    self.file.name
                )));
            }
        });
        self.advance(event);
        Ok(())
    }

    async fn enter_file(&mut self, format: &LogEvent) -> Result<()> {
        let name = self
            .next_file
            .take()
            .ok_or_else(|| self.bad("an unexpected description"))?;
        self.order = order_of(&name, FIRST_OFFSET)?;
        (self.file.name, self.file.created_at) = (name, format.header().timestamp());
        self.proof = self.file.proof(None);
        self.advance(format);
        self.end_torn(format).await
    }

    /// A server that is reset under a reader may go on sending heartbeats from the old file.
    async fn beat(&mut self, heartbeats: u32) -> Result<()> {
        self.heartbeats = heartbeats % HEARTBEATS_PER_CHECK;
        if self.heartbeats == 0 && self.log_end().await? != self.order {
            self.prove().await?;
        }
        Ok(())
    }

    async fn log_end(&mut self) -> Result<u64> {
        let link = &mut self.delivery.link;
        let end = files::end(link.session(self.source).await?).await;
        link.done(end)?.order()
    }

    async fn prove(&mut self) -> Result<u64> {
        let (start, link) = (Start::of(&self.place())?, &mut self.delivery.link);
        let session = link.session(self.source).await?;
        let end = files::prove(self.source, session, (&start, self.order), passing_id()).await;
        link.done(end)
    }

    /// The one break that can be passed is half an event, with which a crash has ended a file.
    async fn mend(&mut self, cause: Break) -> Result<Stream> {
        if let Some(said) = cause.of_the_log() {
            let (end, next) = (self.prove().await?, file_after(self.order, &self.file.name));
            if said.contains("truncated in the middle") && order_of(&next, 0)? < end {
                let id = self.source.reader_id;
                let stream = Stream::open(self.source, id, &next, FIRST_OFFSET).await?;
                self.open.get_or_insert(Transaction::new(self.order, false));
                self.doubt_all("a crash of the source left half an event in its log");
                self.next_file = Some(next);
                self.enter_file(&stream.format).await?;
                return Ok(stream);
            }
        }
        Err(cause.failure(self.source, FailureClass::AgentProcess))
    }

    /// Such as `binlog.000002:157`.
    pub fn spell(&self, order: u64) -> String {
        format!("{}:{}", file_at(order, &self.file.name), offset_of(order))
    }

    pub fn bad(&self, what: &str) -> Failure {
        refused(format!(
            "The binary log of {} has {what} before {}, and the capture stops there rather than \
             miss a change. Run `reprise reset` on the workflow to copy the tables again.",
            self.source.server.name(),
            self.spell(self.order)
        ))
    }
}
