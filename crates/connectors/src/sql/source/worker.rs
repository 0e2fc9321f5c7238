//! The thread on which a reader works, a chunk ahead of the load.

use model::{Failure, FailureClass};
use tokio::sync::mpsc::{Receiver, Sender, UnboundedReceiver, UnboundedSender};
use tokio::sync::mpsc::{channel, unbounded_channel};
use tokio::sync::oneshot;

use super::chunk::{Chunk, Outlet};
use super::reader::{Description, Reader, Request};
use super::scan::{Purpose, Scan};
use crate::fault::{Result, crashed};
use crate::halt::{Halt, HaltOnDrop};
use crate::sql::{Dialect, mysql, postgres, sqlite};

/// Dropping it ends the reader's session.
pub struct Worker {
    halt: Halt,
    orders: UnboundedSender<Scan>,
    chunks: Receiver<Result<Chunk>>,
    spent: UnboundedSender<Chunk>,
    /// For a reader that blocks, and so cannot see the channels close.
    _working: HaltOnDrop,
}

struct Job {
    request: Request,
    halt: Halt,
    orders: UnboundedReceiver<Scan>,
    out: Outlet,
}

impl Worker {
    pub fn start(request: &Request, halt: &Halt) -> Result<(Self, Description)> {
        let working = HaltOnDrop::default();
        let ((orders, ordered), (spent, returned)) = (unbounded_channel(), unbounded_channel());
        let ((sender, chunks), (describe, described)) = (channel(1), oneshot::channel());
        let job = Job {
            request: request.clone(),
            halt: working.halt(),
            orders: ordered,
            out: Outlet::new(request.name(), sender.clone(), returned),
        };
        // With a runtime of its own, the thread that decodes is the one that the socket wakes.
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all();
        let work = move || {
            runtime
                .build()
                .map(|it| it.block_on(job.run(describe, sender)))
        };
        let thread = std::thread::Builder::new().name("reader".into());
        thread.spawn(work).map_err(|_| crashed())?;
        let worker = Self {
            halt: halt.clone(),
            orders,
            chunks,
            spent,
            _working: working,
        };
        let description = halt.block_on(async { described.await.map_err(|_| crashed())? })?;
        Ok((worker, description))
    }

    /// The scan of the rows is the last.
    pub fn order(&mut self, scan: Scan) {
        // A thread that has ended shows in `refill`.
        let _ = self.orders.send(scan);
    }

    /// Swaps a chunk that is done with for the scan's next.
    pub fn refill(&mut self, chunk: &mut Chunk) -> Result<()> {
        let _ = self.spent.send(std::mem::take(chunk));
        let next = async { self.chunks.recv().await.ok_or_else(crashed)? };
        *chunk = self.halt.block_on(next)?;
        Ok(())
    }
}

impl Job {
    async fn run(
        mut self,
        describe: oneshot::Sender<Result<Description>>,
        wanted: Sender<Result<Chunk>>,
    ) {
        let mut reader = None;
        let work = async {
            let opened = async {
                let reader = reader.insert(self.connect().await?);
                Ok((reader.describe(&self.request).await?, reader))
            };
            match opened.await {
                Ok((description, reader)) => {
                    let _ = describe.send(Ok(description));
                    self.serve(reader.as_mut()).await;
                }
                Err(failure) => {
                    let _ = describe.send(Err(of_source(failure, FailureClass::AgentConnection)));
                }
            }
        };
        tokio::select! {
            () = wanted.closed() => {}
            () = work => {}
        }
        if let Some(reader) = reader {
            reader.close().await;
        }
    }

    async fn connect(&self) -> Result<Box<dyn Reader>> {
        let database = &self.request.database;
        match Dialect::of(database)? {
            Dialect::Postgres => postgres::read::connect(database).await,
            Dialect::MySql => mysql::read::connect(database).await,
            Dialect::Sqlite => sqlite::read::connect(database, self.halt.clone()),
        }
    }

    async fn serve(&mut self, reader: &mut dyn Reader) {
        while let Some(scan) = self.orders.recv().await {
            let scanned = reader.scan(&scan, &mut self.out).await;
            let scanned = scanned.map_err(|it| of_source(it, FailureClass::AgentProcess));
            if self.out.finish(scanned).await.is_err() || scan.purpose == Purpose::Rows {
                return;
            }
        }
    }
}

/// `lost` is the class for a session that was lost, or never had.
pub fn of_source(failure: Failure, lost: FailureClass) -> Failure {
    match failure.class {
        FailureClass::TargetConnection => {
            Failure::new(lost, format!("The source cannot be read. {failure}"))
        }
        _ => failure,
    }
}
