//! The stream of changes, and the task that reads it.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use async_trait::async_trait;
use model::Failure;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::client::{Client, Requests};
use super::control::{Control, cut_off, log_unreadable};
use super::decoder::Decoder;
use super::frames::Frames;
use super::message::Message;
use super::place::{Lsn, Mark};
use super::relations::Relations;
use super::slot;
use crate::changes::log::{Event, Gulp, Place, Tail, position_lost};
use crate::fault::{Result, crashed};

const AHEAD_BYTES: usize = 8 << 20;
const HEARTBEAT: Duration = Duration::from_millis(250);
/// Writes to other tables move the place on no more often than this.
const IDLE_INTERVAL: Duration = Duration::from_millis(50);

/// The server sends each change by itself, and a packet for each costs it half as much again as
/// the decoding. While nothing is read, the window closes and its changes gather in its socket.
const PAUSE: Duration = Duration::from_millis(25);
/// A server that sends a transaction this long after its commit has a backlog.
const BACKLOG_MICROS: u64 = 50_000;
/// A read of less than this has emptied the server's socket.
const TRICKLE_BYTES: usize = 16 << 10;
/// Changes of this length fill packets by themselves.
const LONG_CHANGE_BYTES: usize = 2 << 10;

const NOT_IN_STATE: &str = "55000";

type Delivery = Result<(Gulp, OwnedSemaphorePermit)>;

#[derive(Default)]
struct Shared {
    confirmed: AtomicU64,
    has_more: AtomicBool,
    closing: CancellationToken,
}

struct PostgresTail {
    gulps: mpsc::UnboundedReceiver<Delivery>,
    shared: Arc<Shared>,
    task: AbortOnDropHandle<()>,
}

/// `process_id` is set to that of the server's reader.
pub async fn start(
    control: &mut Control,
    mark: Mark,
    process_id: &mut Option<i32>,
) -> Result<Box<dyn Tail>> {
    slot::prove(control, &mark).await?;
    let relations = Relations::load(control).await?;
    let mut client = Client::connect(&control.server).await?;
    *process_id = Some(client.frames.session.process_id);
    client.frames.session.server.judge = judge;
    let (name, from) = (&control.name, mark.witness.position);
    let command = format!(
        "START_REPLICATION SLOT {name} LOGICAL {} (proto_version '1', publication_names '{name}')",
        Lsn(from)
    );
    client.run(&command).await.map_err(cut_off)?;
    // The server has silently begun at the slot's position if that is later. Only now that the
    // slot is held can nobody else move it.
    let start = slot::prove(control, &mark).await?.confirmed.max(from);
    let (sender, gulps) = mpsc::unbounded_channel();
    let shared = Arc::<Shared>::default();
    let reader = Reader {
        decoder: Decoder::new(relations, control.tables.len(), mark, start),
        sender,
        room: Arc::new(Semaphore::new(AHEAD_BYTES)),
        shared: shared.clone(),
        asked: watch::Sender::new(0),
        has_backlog: false,
        given: (mark.position, Instant::now()),
    };
    Ok(Box::new(PostgresTail {
        gulps,
        shared,
        task: AbortOnDropHandle::new(tokio::spawn(reader.run(client))),
    }))
}

fn judge(server: &str, code: &str, said: &str) -> Option<Failure> {
    Some(match code {
        // The slot or the publication is gone, or the log has text that is in no encoding.
        "42704" | NOT_IN_STATE | "22021" | "22P05" => {
            position_lost(&format!("{server} says: {said}"))
        }
        _ => log_unreadable(server, said),
    })
}

#[async_trait]
impl Tail for PostgresTail {
    async fn next(&mut self) -> Result<Gulp> {
        Ok(self.gulps.recv().await.ok_or_else(crashed)??.0)
    }

    fn is_behind(&self) -> bool {
        !self.gulps.is_empty() || self.shared.has_more.load(SeqCst)
    }

    fn confirm(&self, place: &Place) {
        self.shared.confirmed.fetch_max(place.order, SeqCst);
    }

    async fn close(self: Box<Self>) {
        self.shared.closing.cancel();
        let _ = self.task.await;
    }
}

struct Reader {
    decoder: Decoder,
    sender: mpsc::UnboundedSender<Delivery>,
    /// In bytes.
    room: Arc<Semaphore>,
    shared: Arc<Shared>,
    /// The server's position when it last asked for a reply.
    asked: watch::Sender<u64>,
    has_backlog: bool,
    /// The last place that was given, and when.
    given: (u64, Instant),
}

impl Reader {
    async fn run(mut self, mut client: Client) {
        let (shared, asked) = (self.shared.clone(), self.asked.subscribe());
        let interval = HEARTBEAT.min(client.sender_timeout / 4);
        let failure = tokio::select! {
            Err(failure) = self.read(&mut client.frames, client.is_tcp) => Some(failure),
            never = keep_alive(&mut client.requests, interval, &shared, asked) => match never {},
            () = shared.closing.cancelled() => None,
        };
        if let Some(failure) = failure {
            let _ = self.sender.send(Err(cut_off(failure)));
        }
        client
            .close_after(Some(shared.confirmed.load(SeqCst)))
            .await;
    }

    async fn read(&mut self, frames: &mut Frames, may_pause: bool) -> Result<Infallible> {
        let mut bytes = 0;
        loop {
            let values = &mut self.decoder.gulp.values;
            values.text.reserve(bytes);
            values.cells.reserve(bytes / 8);
            let decoded = self.decode(frames).await;
            self.hand_over().await?;
            let frame_count = decoded?;
            let are_short = bytes + frames.waiting_bytes() < frame_count * LONG_CHANGE_BYTES;
            // A Unix socket holds too few messages to gain by it.
            if may_pause && self.has_backlog && bytes < TRICKLE_BYTES && are_short {
                sleep(PAUSE).await;
            }
            bytes = frames.receive().await?;
        }
    }

    /// Decodes the frames that have been received, and gives their number.
    async fn decode(&mut self, frames: &mut Frames) -> Result<usize> {
        let mut count = 0;
        while let Some(frame) = frames.take() {
            count += 1;
            let mut message = Message(&frame.body);
            match frame.tag {
                b'd' => {}
                b'E' => return Err(frames.refusal(&frame)),
                // From release 18 on, a server that skips a missing publication only warns.
                b'N' if frame.report().0 == NOT_IN_STATE => return Err(frames.refusal(&frame)),
                b'N' | b'S' => continue,
                _ => return Err(frames.unexpected()),
            }
            match (message.u8(), message.u64(), message.u64()) {
                (Some(b'w'), _, _) if let Some(sent_at) = message.u64() => {
                    if let Some(committed_at) = self.decoder.open_since() {
                        self.has_backlog = sent_at.saturating_sub(committed_at) > BACKLOG_MICROS;
                    }
                    if let Some(description) = self.decoder.decode(message, frame.is_cut)? {
                        self.decoder.learn(description).await?;
                    }
                }
                (Some(b'k'), Some(position), _) => {
                    self.has_backlog = false;
                    self.decoder.reach(position)?;
                    if message.u8() == Some(1) {
                        self.asked.send_replace(position);
                    }
                }
                (kind, ..) => return Err(self.decoder.unknown(kind.unwrap_or(0))),
            }
        }
        Ok(count)
    }

    async fn hand_over(&mut self) -> Result<()> {
        let (mark, is_open) = (self.decoder.mark, self.decoder.open_since().is_some());
        let has_more = is_open || self.has_backlog;
        let had_more = self.shared.has_more.swap(has_more, SeqCst);
        let events = &mut self.decoder.gulp.events;
        if let Some(Event::Commit { end }) = events.last() {
            self.given = (end.order, Instant::now());
        }
        let has_moved = mark.position > self.given.0 && self.given.1.elapsed() >= IDLE_INTERVAL;
        // Whoever was told that more is coming waits for a gulp.
        if !is_open && (has_moved || events.is_empty() && had_more && !has_more) {
            let place = mark.place();
            events.push(Event::Idle { place });
            self.given = (mark.position, Instant::now());
        }
        if events.is_empty() {
            return Ok(());
        }
        let gulp = std::mem::take(&mut self.decoder.gulp);
        let bytes = gulp.values.text.capacity()
            + size_of_val(&gulp.values.cells[..])
            + 2 * size_of_val(&gulp.events[..]);
        let room = self
            .room
            .clone()
            .acquire_many_owned(bytes.min(AHEAD_BYTES) as u32);
        let room = room.await.map_err(|_| crashed())?;
        self.sender.send(Ok((gulp, room))).map_err(|_| crashed())
    }
}

/// It asks for a reply each time, so that silence is a failure. The reader finds a broken socket.
async fn keep_alive(
    requests: &mut Requests,
    interval: Duration,
    shared: &Shared,
    mut asked: watch::Receiver<u64>,
) -> Infallible {
    loop {
        let was_asked = matches!(timeout(interval, asked.changed()).await, Ok(Ok(())));
        let confirmed = shared.confirmed.load(SeqCst);
        let _ = requests.status(confirmed, confirmed, !was_asked).await;
        if was_asked {
            // A server that is shutting down waits until all that it sent is flushed. If nothing is
            // said to be flushed, it takes what was received for that, and its slot stays as it is.
            let received = *asked.borrow_and_update();
            let _ = requests.status(received, 0, false).await;
        }
    }
}
