//! Reads the frames on their way to the client library, and stops a message that it must not get.
//!
//! The library decodes all but a message's body by recursion with no limit, once it has the last
//! byte. Its limit on size is not used, as the broker is told of it and may then drop the message.

use std::sync::{Arc, OnceLock};

use bytes::{Buf, BytesMut};
use fe2o3_amqp::types::performatives::{Performative, Transfer};
use model::Failure;

use super::depth::has_shallow_sections;
use crate::queue::message::left_in_queue;
use crate::source::MAX_RECORD_BYTES;

/// It comes before the log-in and again after it, and is as long as a frame's header.
const PROTOCOL_HEADER: &[u8] = b"AMQP";
const HEADER_BYTES: usize = 8;
const AMQP_FRAME: u8 = 0;
/// Room for the largest body, and for what is around it.
const MAX_MESSAGE_BYTES: usize = MAX_RECORD_BYTES + (1 << 20);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unfit {
    TooLarge,
    TooDeep,
}

impl Unfit {
    pub fn failure(self) -> Failure {
        let fault = match self {
            Self::TooLarge => format!("is over the limit of {} MiB", MAX_RECORD_BYTES >> 20),
            Self::TooDeep => "has annotations or properties of more than 64 levels, or ones that \
                are not valid AMQP"
                .to_owned(),
        };
        left_in_queue(&format!("A message {fault}"))
    }
}

#[derive(Debug, Default)]
pub struct Screen {
    /// The start of a frame that has not all come.
    unread: BytesMut,
    /// The frames so far of a message that takes several.
    message: Vec<u8>,
    pub seen: Arc<Seen>,
}

/// What the library does not tell.
#[derive(Debug, Default)]
pub struct Seen {
    is_rabbit: OnceLock<bool>,
    /// Once it is set, nothing more passes.
    pub unfit: OnceLock<Unfit>,
}

impl Seen {
    pub fn is_rabbit(&self) -> bool {
        self.is_rabbit.get() == Some(&true)
    }
}

impl Screen {
    /// How many of the next bytes from the broker may pass.
    pub fn admit(&mut self, bytes: &[u8]) -> usize {
        self.unread.extend_from_slice(bytes);
        while let Some(frame) = self.next_frame() {
            if let Err(unfit) = self.see(&frame) {
                self.seen.unfit.get_or_init(|| unfit);
                return (bytes.len() - self.unread.len()).saturating_sub(frame.len());
            }
        }
        bytes.len()
    }

    fn next_frame(&mut self) -> Option<BytesMut> {
        let length = match self.unread.starts_with(PROTOCOL_HEADER) {
            true => HEADER_BYTES,
            false => HEADER_BYTES.max((&self.unread[..]).try_get_u32().ok()? as usize),
        };
        (length <= self.unread.len()).then(|| self.unread.split_to(length))
    }

    /// A frame that is not valid passes, as the library refuses it.
    fn see(&mut self, frame: &[u8]) -> Result<(), Unfit> {
        let (offset_in_words, kind) = (usize::from(frame[4]), frame[5]);
        let body = frame.get(4 * offset_in_words..);
        let is_amqp = kind == AMQP_FRAME && !frame.starts_with(PROTOCOL_HEADER);
        let Some(mut body) = body.filter(|_| is_amqp) else {
            return Ok(());
        };
        match serde_amqp::from_reader(&mut body) {
            Ok(Performative::Transfer(transfer)) => return self.gather(&transfer, body),
            Ok(Performative::Open(_)) => {
                let names_rabbit = || memchr::memmem::find(frame, b"RabbitMQ").is_some();
                self.seen.is_rabbit.get_or_init(names_rabbit);
            }
            _ => {}
        }
        Ok(())
    }

    fn gather(&mut self, transfer: &Transfer, part: &[u8]) -> Result<(), Unfit> {
        if self.message.is_empty() && !transfer.more && !transfer.aborted {
            return check(part);
        }
        self.message.extend_from_slice(part);
        if self.message.len() > MAX_MESSAGE_BYTES {
            return Err(Unfit::TooLarge);
        }
        if transfer.more && !transfer.aborted {
            return Ok(());
        }
        let message = std::mem::take(&mut self.message);
        match transfer.aborted {
            true => Ok(()),
            false => check(&message),
        }
    }
}

fn check(message: &[u8]) -> Result<(), Unfit> {
    has_shallow_sections(message)
        .then_some(())
        .ok_or(Unfit::TooDeep)
}
