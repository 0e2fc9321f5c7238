//! A queue of any AMQP 1.0 broker.

mod cause;
mod content;
mod decimal;
mod encoding;
mod json;
mod link;
mod payloads;
mod socket;

use std::time::Duration;

use fe2o3_amqp::link::delivery::DeliveryInfo;
use fe2o3_amqp::types::primitives::Value;
use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

pub use self::content::message_of;
use self::link::Link;
pub use self::link::describe;
pub use self::payloads::Sieve;
use super::broker::{Acknowledge, Broker, RECEIVE_BYTES, Wanted};
use super::message::Message;
use crate::fault::{Result, crashed};
use crate::halt::Halt;
use crate::request::Database;

/// The broker sends ahead by at most this many messages, and about this many bytes.
const MAX_CREDIT: usize = 600;
const CREDIT_BYTES: usize = 16 << 20;
/// What is sent ahead goes back at a stop, and must be reached well within a delivery limit.
const COMMITS_AHEAD: usize = 6;
/// A message that has gone back this often is taken alone, and acknowledged before the next is
/// asked for. Then one that ends every attempt uses up no other's deliveries. Limits start at 10.
const WORN_DELIVERIES: u64 = 5;
/// How long the first message waits for others, from which a missing table gets its types.
const COMPANY_WAIT: Duration = Duration::from_millis(50);
/// Enough to overlap receiving, writing and acknowledging. Each comes again after a crash.
const MAX_OPEN_BATCHES: u64 = 3;

#[derive(Clone, Copy, PartialEq)]
enum Pace {
    /// The first message will tell.
    Unknown,
    OneByOne,
    Full,
}

pub struct AmqpQueue {
    /// `None` once closed.
    link: Option<Link>,
    uncut: Vec<DeliveryInfo>,
    to_accept: UnboundedSender<Vec<DeliveryInfo>>,
    committed: UnboundedReceiver<Vec<DeliveryInfo>>,
    /// What the broker may still send, or has sent and we have not taken.
    credit: usize,
    commit_size: usize,
    /// Of the largest recent message.
    message_bytes: usize,
    pace: Pace,
    runtime: Handle,
    halt: Halt,
}

pub fn connect(broker: &Database, queue: &str, halt: &Halt) -> Result<Box<dyn Broker>> {
    let (to_accept, committed) = unbounded_channel();
    Ok(Box::new(AmqpQueue {
        link: Some(halt.block_on(Link::open(broker, queue))?),
        uncut: Vec::new(),
        to_accept,
        committed,
        credit: 0,
        commit_size: 1,
        message_bytes: CREDIT_BYTES / 4,
        pace: Pace::Unknown,
        runtime: Handle::current(),
        halt: halt.clone(),
    }))
}

impl AmqpQueue {
    /// Lets the broker send more. Credit only ever grows, as messages that are on their way would
    /// overdraw a lower one.
    async fn give_credit(&mut self, wanted: Wanted) -> Result<()> {
        let link = self.link.as_mut().ok_or_else(crashed)?;
        while let Ok(batch) = self.committed.try_recv() {
            link.accept(batch).await?;
        }
        self.commit_size = self.commit_size.max(wanted.now);
        let most = MAX_CREDIT.min(self.commit_size.saturating_mul(COMMITS_AHEAD));
        let window = match self.pace {
            Pace::Full => (CREDIT_BYTES / self.message_bytes.max(1)).clamp(1, most),
            _ => usize::from(self.uncut.is_empty()),
        };
        let window = window.min(wanted.in_all);
        if self.credit < window.div_ceil(2) || (self.credit < window && window < most) {
            link.receiver
                .set_credit(window as u32)
                .await
                .map_err(|it| link.lost(&it))?;
            self.credit = window;
        }
        Ok(())
    }

    async fn take_with_company(&mut self, wanted: Wanted, into: &mut Vec<Message>) -> Result<()> {
        let is_first = self.pace == Pace::Unknown;
        self.take(wanted, into).await?;
        if is_first && self.pace == Pace::Full && wanted.now > 1 {
            let in_all = wanted.in_all.saturating_sub(1);
            self.take(
                Wanted {
                    in_all,
                    wait: COMPANY_WAIT,
                    ..wanted
                },
                into,
            )
            .await?;
        }
        Ok(())
    }

    async fn take(&mut self, wanted: Wanted, into: &mut Vec<Message>) -> Result<()> {
        self.give_credit(wanted).await?;
        let link = self.link.as_mut().ok_or_else(crashed)?;
        let mut waited = std::pin::pin!(tokio::time::sleep(wanted.wait));
        let first = loop {
            tokio::select! {
                biased;
                Some(batch) = self.committed.recv() => link.accept(batch).await?,
                delivery = link.receiver.recv::<Value>() => break delivery,
                () = &mut waited => return Ok(()),
            }
        };
        let (mut next, mut bytes, mut largest) = (Some(first), 0, 0);
        while let Some(delivery) = next {
            let delivery = DeliveryInfo::from(delivery.map_err(|it| link.lost(&it))?);
            let received = link.received(&delivery)?;
            (bytes, largest) = (bytes + received.bytes, largest.max(received.bytes));
            self.pace = match received.failed_deliveries {
                ..WORN_DELIVERIES => Pace::Full,
                _ => Pace::OneByOne,
            };
            self.credit = self.credit.saturating_sub(1);
            self.uncut.push(delivery);
            into.push(received.message);
            let has_room = into.len() < wanted.now && bytes < RECEIVE_BYTES;
            next = has_room
                .then(|| link.receiver.recv().now_or_never())
                .flatten();
        }
        self.message_bytes = largest.max(self.message_bytes / 16);
        Ok(())
    }

    /// The acknowledgements that were given, and then the end of the link.
    fn closing(&mut self) -> Option<impl Future<Output = Result<()>> + use<>> {
        let link = self.link.take()?;
        let committed = std::iter::from_fn(|| self.committed.try_recv().ok());
        Some(link.close(committed.flatten().collect()))
    }
}

impl Broker for AmqpQueue {
    fn receive(&mut self, wanted: Wanted, into: &mut Vec<Message>) -> Result<()> {
        // Unconstrained, or the runtime would say that nothing is at hand after some messages.
        self.halt.clone().block_on(tokio::task::unconstrained(
            self.take_with_company(wanted, into),
        ))
    }

    fn is_full(&self) -> bool {
        self.pace == Pace::OneByOne && !self.uncut.is_empty()
    }

    fn cut(&mut self) -> Acknowledge {
        let (batch, to_accept) = (std::mem::take(&mut self.uncut), self.to_accept.clone());
        Box::new(move || drop(to_accept.send(batch)))
    }

    fn max_open_batches(&self) -> u64 {
        match self.pace {
            Pace::Full => MAX_OPEN_BATCHES,
            _ => 1,
        }
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.closing()
            .map_or(Ok(()), |closing| self.runtime.block_on(closing))
    }
}

impl Drop for AmqpQueue {
    fn drop(&mut self) {
        if let Some(closing) = self.closing() {
            let hold = self.halt.hold();
            self.runtime.spawn(async move {
                let _hold = hold;
                tokio::time::timeout(Duration::from_secs(1), closing).await
            });
        }
    }
}
