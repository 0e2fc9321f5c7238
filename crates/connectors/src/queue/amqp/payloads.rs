//! Takes the messages out of the frames on their way to the client library.
//!
//! The library would decode each one, and one that it cannot decode would block the queue or
//! overflow the stack. So it gets a null in its place, and keeps only the protocol's books.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use bytes::{Buf, BufMut, BytesMut};

use super::encoding::{Checked, Encoded, take_described};
use crate::source::MAX_RECORD_BYTES;

/// It comes before the log-in and again after it, and is as long as a frame's header.
const PROTOCOL_HEADER: &[u8] = b"AMQP";
const HEADER_BYTES: usize = 8;
const AMQP_FRAME: u8 = 0;
const OPEN: (u64, &str) = (0x10, "amqp:open:list");
const TRANSFER: (u64, &str) = (0x14, "amqp:transfer:list");
const NULL_BODY: &[u8] = b"\x00\x53\x77\x40";
pub const MAX_FRAME_BYTES: u32 = 256 << 10;
/// Room for the largest body, and for what is around it.
const MAX_KEPT_BYTES: usize = MAX_RECORD_BYTES + (1 << 20);

#[derive(Debug, Default)]
pub struct Payload {
    delivery: Option<u64>,
    /// Only their start, if `size` is more.
    pub sections: Vec<u8>,
    pub size: usize,
}

/// What the library does not tell.
#[derive(Debug, Default)]
pub struct Seen {
    is_rabbit: OnceLock<bool>,
    payloads: Mutex<VecDeque<Payload>>,
}

impl Seen {
    pub fn is_rabbit(&self) -> bool {
        self.is_rabbit.get() == Some(&true)
    }

    /// Those before it are dropped: the library passes over a resumed delivery that it never had.
    pub fn payload_of(&self, delivery: u32) -> Option<Payload> {
        let mut payloads = self.payloads.lock().ok()?;
        std::iter::from_fn(|| payloads.pop_front()).find(|it| it.delivery == Some(delivery.into()))
    }
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
enum Stream {
    #[default]
    New,
    Framed,
    /// Another protocol, or a frame that is too long. All of it passes, for the library to refuse.
    Astray,
}

#[derive(Debug, Default)]
pub struct Sieve {
    pub from_broker: BytesMut,
    pub for_library: BytesMut,
    /// Of a message that takes several frames.
    partial: Payload,
    stream: Stream,
    pub seen: Arc<Seen>,
}

impl Sieve {
    /// Passes each whole frame on.
    pub fn sift(&mut self) {
        while let Some(frame) = self.next_frame() {
            if self.pass_transfer(&frame) != Ok(true) {
                self.for_library.put_slice(&frame);
            }
        }
        if self.stream == Stream::Astray {
            self.for_library.put(self.from_broker.split());
        }
    }

    fn next_frame(&mut self) -> Option<BytesMut> {
        let unread = &mut self.from_broker;
        let length = match (self.stream, (&unread[..]).try_get_u32().ok()?) {
            (Stream::Astray, _) => return None,
            _ if unread.starts_with(PROTOCOL_HEADER) => HEADER_BYTES,
            (Stream::Framed, length @ ..=MAX_FRAME_BYTES) => HEADER_BYTES.max(length as usize),
            _ => {
                self.stream = Stream::Astray;
                return None;
            }
        };
        self.stream = Stream::Framed;
        (length <= unread.len()).then(|| unread.split_to(length))
    }

    /// Says whether it was one.
    fn pass_transfer(&mut self, frame: &[u8]) -> Checked<bool> {
        let &[_, _, _, _, offset_in_words @ 2..=u8::MAX, AMQP_FRAME, ..] = frame else {
            return Ok(false);
        };
        let mut rest = frame
            .get(4 * usize::from(offset_in_words)..)
            .unwrap_or_default();
        let (kind, performative) = take_described(&mut rest)?;
        if kind.is(OPEN) {
            let names_rabbit = || memchr::memmem::find(frame, b"RabbitMQ").is_some();
            self.seen.is_rabbit.get_or_init(names_rabbit);
        }
        if !kind.is(TRANSFER) {
            return Ok(false);
        }
        let is_whole = self.gather(performative, rest)?;
        let head = &frame[size_of::<u32>()..frame.len() - rest.len()];
        let body = if is_whole { NULL_BODY } else { &[] };
        let length = size_of::<u32>() + head.len() + body.len();
        self.for_library.put_u32(length as u32);
        self.for_library.put(head.chain(body));
        Ok(true)
    }

    /// Says whether the message is now whole.
    fn gather(&mut self, transfer: Encoded, part: &[u8]) -> Checked<bool> {
        let [_, delivery, _, _, _, has_more, _, _, _, is_aborted] = transfer.fields()?;
        let partial = &mut self.partial;
        partial.delivery = partial.delivery.or(delivery.and_then(Encoded::unsigned));
        partial.size += part.len();
        if partial.size <= MAX_KEPT_BYTES {
            partial.sections.extend_from_slice(part);
        }
        if is_aborted.is_some_and(Encoded::is_true) {
            *partial = Payload::default();
            return Ok(false);
        }
        let is_whole = !has_more.is_some_and(Encoded::is_true);
        if is_whole && let Ok(mut payloads) = self.seen.payloads.lock() {
            payloads.push_back(std::mem::take(partial));
        }
        Ok(is_whole)
    }
}
