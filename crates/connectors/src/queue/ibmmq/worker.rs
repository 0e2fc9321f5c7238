//! The thread that owns a connection. No call can be interrupted, so a load only ever waits for
//! this thread's answers, and can stop waiting.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use libmqm_sys as mq;
use model::{Failure, MessageFormat};
use tokio::sync::oneshot;

use super::address::Place;
use super::connection::{Connection, OpenQueue, Unread};
use super::content::message_of;
use super::reasons::{failure, lost};
use crate::fault::{Result, crashed};
use crate::queue::broker::{Acknowledge, RECEIVE_BYTES, Wanted};
use crate::queue::message::{Message, check_size};

const CONNECT_WAIT: Duration = Duration::from_secs(15);
/// The longest message must be able to arrive in this time.
const GET_WAIT: Duration = Duration::from_secs(120);
/// Each get is a round trip, so on a slow link fewer messages count as being at hand.
const AT_HAND: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Reading {
    pub queue: String,
    pub format: MessageFormat,
    pub is_browsing: bool,
}

pub struct Got {
    pub messages: Vec<Message>,
    /// Whether a commit must come before more can be got.
    pub is_full: Result<bool>,
}

enum Order {
    Get(Wanted, oneshot::Sender<Got>),
    /// With the number of messages since it connected.
    Commit(u64),
    End(oneshot::Sender<Result<()>>),
}

pub struct Worker {
    pub place: Place,
    orders: Sender<Order>,
}

async fn answer<T>(place: &Place, wait: Duration, answer: oneshot::Receiver<T>) -> Result<T> {
    match tokio::time::timeout(wait, answer).await {
        Ok(answer) => answer.map_err(|_| crashed()),
        Err(_) => Err(lost(place, &format!("no answer in {} s", wait.as_secs()))),
    }
}

impl Worker {
    pub async fn start(place: Place, reading: Option<Reading>) -> Result<Self> {
        let ((orders, ordered), (tell, opened)) = (channel(), oneshot::channel());
        let own_place = place.clone();
        let work = move || match Session::open(own_place, reading) {
            Ok(session) => {
                let _ = tell.send(Ok(()));
                session.serve(ordered);
            }
            Err(failure) => drop(tell.send(Err(failure))),
        };
        let thread = std::thread::Builder::new().name("ibmmq".into());
        thread.spawn(work).map_err(|_| crashed())?;
        answer(&place, CONNECT_WAIT, opened).await??;
        Ok(Self { place, orders })
    }

    pub async fn get(&self, wanted: Wanted) -> Result<Got> {
        let (tell, got) = oneshot::channel();
        let _ = self.orders.send(Order::Get(wanted, tell));
        answer(&self.place, wanted.wait + GET_WAIT, got).await
    }

    pub fn commit_of(&self, received: u64) -> Acknowledge {
        let orders = self.orders.clone();
        Box::new(move || drop(orders.send(Order::Commit(received))))
    }

    /// The thread makes the commits that were ordered, backs out the rest and disconnects, whether
    /// or not anybody waits for it.
    pub fn end(&self, wait: Duration) -> impl Future<Output = Result<()>> + use<> {
        let ((tell, ended), place) = (oneshot::channel(), self.place.clone());
        let _ = self.orders.send(Order::End(tell));
        async move { answer(&place, wait, ended).await? }
    }
}

struct Session {
    connection: Connection,
    queue: Option<(OpenQueue, Reading)>,
    /// Messages under syncpoint since it connected, and how many of them are committed.
    got: u64,
    committed: u64,
    /// That of a commit, which nobody waits for. It is the answer to every later order.
    failure: Option<Failure>,
    /// Last, so that its keys count as in use until it has disconnected.
    place: Place,
}

impl Session {
    fn open(place: Place, reading: Option<Reading>) -> Result<Self> {
        let connection = Connection::open(&place)?;
        let open = |it: Reading| match connection.open_queue(&it.queue, it.is_browsing) {
            Ok(queue) => Ok((queue, it)),
            Err(reason) => Err(failure(&place, &it.queue, reason)),
        };
        Ok(Self {
            queue: reading.map(open).transpose()?,
            connection,
            got: 0,
            committed: 0,
            failure: None,
            place,
        })
    }

    fn serve(mut self, orders: Receiver<Order>) {
        for order in orders {
            match order {
                Order::Get(wanted, tell) => {
                    let mut messages = Vec::new();
                    let is_full = self.check().and_then(|()| self.get(wanted, &mut messages));
                    let _ = tell.send(Got { messages, is_full });
                }
                Order::Commit(received) => {
                    self.failure = self.check().and_then(|()| self.commit(received)).err();
                }
                Order::End(tell) => {
                    let ended = self.check();
                    drop(self);
                    return drop(tell.send(ended));
                }
            }
        }
    }

    fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn get(&mut self, wanted: Wanted, into: &mut Vec<Message>) -> Result<bool> {
        let (queue, reading) = self.queue.as_mut().ok_or_else(crashed)?;
        let (mut wait, mut bytes, mut first) = (wanted.wait, 0, None::<Instant>);
        while into.len() < wanted.now
            && bytes < RECEIVE_BYTES
            && first.is_none_or(|it| it.elapsed() < AT_HAND)
        {
            match self.connection.get(queue, std::mem::take(&mut wait)) {
                Ok((descriptor, data)) => {
                    self.got += u64::from(!reading.is_browsing);
                    bytes += data.len();
                    first.get_or_insert_with(Instant::now);
                    into.push(message_of(&descriptor, data, reading.format));
                }
                Err(Unread::Reason(mq::MQRC_NO_MSG_AVAILABLE)) => break,
                // What it has can still be committed. The next get then fails, if it must.
                Err(
                    Unread::Bytes(_)
                    | Unread::Reason(
                        mq::MQRC_SYNCPOINT_LIMIT_REACHED
                        | mq::MQRC_DATA_LENGTH_ERROR
                        | mq::MQRC_Q_MGR_QUIESCING
                        | mq::MQRC_CONNECTION_QUIESCING,
                    ),
                ) if self.got > self.committed => return Ok(true),
                Err(Unread::Bytes(length)) => check_size(length, None)?,
                Err(Unread::Reason(reason)) => {
                    return Err(failure(&self.place, &reading.queue, reason));
                }
            }
        }
        Ok(false)
    }

    fn commit(&mut self, received: u64) -> Result<()> {
        if received == self.committed {
            return Ok(());
        }
        // It would also remove messages that are not in the target.
        if received != self.got {
            return Err(crashed());
        }
        let queue = self.queue.as_ref().map_or("", |it| &it.1.queue);
        let committed = self.connection.commit();
        committed.map_err(|reason| failure(&self.place, queue, reason))?;
        self.committed = received;
        Ok(())
    }
}
