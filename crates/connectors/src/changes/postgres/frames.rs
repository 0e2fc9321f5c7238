//! The frames that a replication connection receives.

use std::io::{Error, ErrorKind};
use std::time::Duration;

use bytes::{Buf, BufMut, BytesMut};
use futures_util::FutureExt;
use model::Failure;
use tokio::io::{AsyncReadExt, ReadHalf};
use tokio::task::unconstrained;
use tokio::time::{Instant, sleep};

use super::message::Message;
use super::socket::Socket;
use crate::fault::Result;
use crate::source::MAX_RECORD_BYTES;
use crate::sql::link::{Probe, promptly, silence};
use crate::sql::postgres::connection::OwnSession;
use crate::sql::postgres::server::with_detail;

const HEADER_BYTES: usize = 5;
const READ_BYTES: usize = 256 << 10;
/// An update may have its row twice, with bytes in hexadecimal.
const MAX_FRAME_BYTES: usize = 4 * MAX_RECORD_BYTES + (1 << 20);
/// Enough of a longer frame to tell its table.
const HEAD_BYTES: usize = 64;
const MAX_BUSY_SILENCE: Duration = Duration::from_secs(3600);

pub struct Frame {
    pub tag: u8,
    pub body: BytesMut,
    /// It was too long to hold, and this is only its start.
    pub is_cut: bool,
}

impl Frame {
    /// The code and the text of an error or a warning.
    pub fn report(&self) -> (String, String) {
        let (mut fields, mut code, mut message, mut detail) =
            (Message(&self.body), None, None, None);
        while let Some(kind) = fields.u8() {
            match (kind, fields.text()) {
                (b'C', text) => code = text,
                (b'M', text) => message = text,
                (b'D', text) => detail = text,
                _ => {}
            }
        }
        let said = with_detail(&message.unwrap_or_default(), detail.as_deref());
        (code.unwrap_or_default(), said)
    }
}

pub struct Frames {
    pub session: OwnSession,
    /// For how long the server may say nothing before it is looked in on.
    pub patience: Duration,
    socket: ReadHalf<Box<dyn Socket>>,
    buffer: BytesMut,
    bytes_to_drop: usize,
}

impl Frames {
    pub fn new(socket: ReadHalf<Box<dyn Socket>>, session: OwnSession, patience: Duration) -> Self {
        Self {
            session,
            patience,
            socket,
            buffer: BytesMut::new(),
            bytes_to_drop: 0,
        }
    }

    /// The next one, if it has been received.
    #[inline]
    pub fn take(&mut self) -> Option<Frame> {
        let mut header = Message(&self.buffer);
        let (tag, length) = (header.u8()?, (header.u32()? as usize).saturating_sub(4));
        let is_cut = length > MAX_FRAME_BYTES;
        let kept = if is_cut { HEAD_BYTES } else { length };
        if header.0.len() < kept {
            return None;
        }
        self.buffer.advance(HEADER_BYTES);
        let body = self.buffer.split_to(kept);
        if length > READ_BYTES {
            self.bytes_to_drop = length - kept;
            self.drop_bytes();
            // The memory of a long row goes with its frame.
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        Some(Frame { tag, body, is_cut })
    }

    /// Waits for the next one. An error of the server's is a failure.
    pub async fn next(&mut self) -> Result<Frame> {
        loop {
            match self.take() {
                Some(frame) if frame.tag == b'E' => return Err(self.refusal(&frame)),
                Some(frame) => return Ok(frame),
                None => self.receive().await?,
            };
        }
    }

    /// Waits for some bytes, adds any others that are there, and gives their number.
    pub async fn receive(&mut self) -> Result<usize> {
        self.buffer.reserve(READ_BYTES);
        let mut room = (&mut self.buffer).limit(READ_BYTES);
        let silent = async { Box::pin(until_silent(&self.session, self.patience)).await };
        let first = tokio::select! {
            biased;
            first = self.socket.read_buf(&mut room) => first.map_err(sqlx::Error::Io),
            error = silent => Err(error),
        };
        let mut last = first;
        // TLS gives a record at a time. The end of the stream is met again by the next call.
        while matches!(last, Ok(1..)) && room.has_remaining_mut() {
            match unconstrained(self.socket.read_buf(&mut room)).now_or_never() {
                Some(more) => last = more.map_err(sqlx::Error::Io),
                None => break,
            }
        }
        let bytes = READ_BYTES - room.remaining_mut();
        if bytes == 0 {
            let closed = || Error::from(ErrorKind::UnexpectedEof).into();
            return Err(self.failure(&last.err().unwrap_or_else(closed)));
        }
        self.drop_bytes();
        Ok(bytes)
    }

    /// The bytes of a frame that has not all come.
    pub fn waiting_bytes(&self) -> usize {
        self.buffer.len() + self.bytes_to_drop
    }

    /// Waits for the server to close the connection.
    pub async fn until_closed(&mut self) {
        while let Ok(bytes) = self.receive().await {
            self.buffer.clear();
            // Within a long transaction, the server listens only while it cannot send.
            if bytes > READ_BYTES / 16 {
                sleep(Duration::from_millis(20)).await;
            }
        }
    }

    pub fn failure(&self, error: &sqlx::Error) -> Failure {
        self.session.server.failure(error)
    }

    /// For a frame that the protocol does not have here.
    pub fn unexpected(&self) -> Failure {
        self.failure(&sqlx::Error::Protocol("it ended the replication".into()))
    }

    /// For a frame that holds an error.
    pub fn refusal(&self, frame: &Frame) -> Failure {
        let (code, said) = frame.report();
        self.session.server.refusal(&code, &said)
    }

    fn drop_bytes(&mut self) {
        let bytes = self.bytes_to_drop.min(self.buffer.len());
        self.buffer.advance(bytes);
        self.bytes_to_drop -= bytes;
    }
}

/// A server does not answer while it waits for a transaction, or passes over a very long one.
async fn until_silent(session: &OwnSession, patience: Duration) -> sqlx::Error {
    let began = Instant::now();
    loop {
        sleep(patience).await;
        let is_busy = matches!(promptly(session.is_waiting_for_us()).await, Ok(Some(false)));
        if !is_busy || began.elapsed() > MAX_BUSY_SILENCE {
            return silence("the replication connection fell silent".into());
        }
    }
}
