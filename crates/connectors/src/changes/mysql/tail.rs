//! The task that reads the log, and the handle on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use tokio::sync::mpsc::{Receiver, channel};
use tokio_util::task::AbortOnDropHandle;

use super::definition::Definition;
use super::delivery::{Delivery, Outlet};
use super::files::prove;
use super::place::Start;
use super::reader::Reader;
use super::source::{Link, Source};
use super::stream::Stream;
use crate::changes::log::{Gulp, Place, Tail};
use crate::fault::{Result, crashed};
use crate::sql::mysql::session::MySqlSession;

const GULPS_AHEAD: usize = 8;

struct BinlogTail {
    gulps: Receiver<Result<Gulp>>,
    is_behind: Arc<AtomicBool>,
    task: AbortOnDropHandle<()>,
}

pub async fn open(
    source: Arc<Source>,
    session: &mut MySqlSession,
    place: &Place,
) -> Result<Box<dyn Tail>> {
    let (start, from) = (Start::of(place)?, place.order);
    let end = prove(&source, session, (&start, from), source.reader_id).await?;
    let traits = source.traits(session).await?.clone();
    for table in 0..source.tables.len() {
        Definition::read(&source, session, table).await?;
    }
    let stream = Stream::open(&source, source.reader_id, &start.file.name, start.offset).await?;
    let (sender, gulps) = channel(GULPS_AHEAD);
    let is_behind = Arc::new(AtomicBool::new(from < end));
    let outlet = Outlet {
        gulp: Gulp::default(),
        sender: sender.clone(),
        is_behind: is_behind.clone(),
    };
    let task = tokio::spawn(async move {
        let delivery = Delivery::new(&source, &traits, Link::default(), outlet);
        let failure = match Reader::new(&source, &traits, delivery, start, from..end) {
            Ok(reader) => reader.run(stream).await,
            Err(failure) => failure,
        };
        // Nobody is left to tell, if this fails.
        let _ = sender.send(Err(failure)).await;
    });
    Ok(Box::new(BinlogTail {
        gulps,
        is_behind,
        task: AbortOnDropHandle::new(task),
    }))
}

#[async_trait]
impl Tail for BinlogTail {
    async fn next(&mut self) -> Result<Gulp> {
        self.gulps.recv().await.ok_or_else(crashed)?
    }

    fn is_behind(&self) -> bool {
        self.is_behind.load(Ordering::Acquire) || !self.gulps.is_empty()
    }

    /// The server discards its log by age alone.
    fn confirm(&self, _place: &Place) {}

    async fn close(self: Box<Self>) {
        self.task.abort();
        let _ = self.task.await;
    }
}
