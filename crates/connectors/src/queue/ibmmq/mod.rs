//! A queue of IBM MQ, through IBM's client library.

mod address;
mod charset;
mod code_pages;
mod connection;
mod content;
mod library;
mod properties;
mod reasons;
mod rfh2;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use model::{FailureClass, QueueOptions};
use tokio::runtime::Handle;

use self::address::{Address, Place, check_name};
pub use self::content::message_of;
use self::worker::{Reading, Worker};
use super::broker::{Acknowledge, Broker, Wanted};
use super::message::Message;
use crate::fault::Result;
use crate::halt::Halt;
use crate::request::Database;

const CLOSE_WAIT: Duration = Duration::from_secs(5);
const DROP_WAIT: Duration = Duration::from_secs(1);

struct IbmQueue {
    worker: Worker,
    /// Since it connected.
    received: u64,
    is_full: bool,
    runtime: Handle,
    halt: Halt,
}

pub fn connect(
    broker: &Database,
    queue: &str,
    options: &QueueOptions,
    halt: &Halt,
) -> Result<Box<dyn Broker>> {
    let reading = Reading {
        queue: check_name("queue", queue, libmqm_sys::MQ_Q_NAME_LENGTH)?,
        format: options.format,
        is_browsing: !options.destructive_read,
    };
    Ok(Box::new(IbmQueue {
        worker: halt.block_on(reach(broker, Some(reading)))?,
        received: 0,
        is_full: false,
        runtime: Handle::current(),
        halt: halt.clone(),
    }))
}

/// Connects and logs in, and opens no queue.
pub async fn describe(broker: &Database) -> Result<String> {
    let worker = reach(broker, None).await?;
    worker.end(CLOSE_WAIT).await?;
    let link = match worker.place.address.tls {
        Some(_) => "encrypted",
        None => "not encrypted",
    };
    Ok(format!(
        "Connected to IBM MQ: {}. The link is {link}.",
        worker.place
    ))
}

/// Given the whole list, the library would wait minutes for a silent host before it tried the next.
async fn reach(broker: &Database, reading: Option<Reading>) -> Result<Worker> {
    let address = Arc::new(Address::of(broker)?);
    let mut causes = Vec::new();
    for host in address.hosts.clone() {
        let address = address.clone();
        match Worker::start(Place { address, host }, reading.clone()).await {
            Err(it) if it.class == FailureClass::AgentConnection => causes.push(it.message),
            reached => return reached,
        }
    }
    Err(model::Failure::new(
        FailureClass::AgentConnection,
        causes.join(" "),
    ))
}

impl Broker for IbmQueue {
    fn receive(&mut self, wanted: Wanted, into: &mut Vec<Message>) -> Result<()> {
        let got = self.halt.block_on(self.worker.get(wanted))?;
        self.received += got.messages.len() as u64;
        into.extend(got.messages);
        self.is_full = got.is_full?;
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.is_full
    }

    fn cut(&mut self) -> Acknowledge {
        self.is_full = false;
        self.worker.commit_of(self.received)
    }

    /// `MQCMIT` commits every get on its connection.
    fn max_open_batches(&self) -> u64 {
        1
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.runtime.block_on(self.worker.end(CLOSE_WAIT))
    }
}

impl Drop for IbmQueue {
    fn drop(&mut self) {
        let (ending, hold) = (self.worker.end(DROP_WAIT), self.halt.hold());
        self.runtime.spawn(async move {
            let _hold = hold;
            ending.await
        });
    }
}
