//! The format of a recovery file: a signature, and then a record for each message.
//!
//! A record is the length of its content, a checksum of that length, a checksum of the content,
//! and the content. So a damaged length is never taken for the torn end of the file.

use std::fs::File;
use std::io::{self, BufReader, Read};

use xxhash_rust::xxh3::xxh3_64;

use super::message::Message;

pub const SIGNATURE: &[u8] = b"Reprise recovery file 1\n";
const HEAD_BYTES: usize = 16;
const ABSENT: u32 = u32::MAX;

pub fn encode(message: &Message, out: &mut Vec<u8>) {
    let head = out.len();
    out.resize(head + HEAD_BYTES, 0);
    out.push(message.may_be_redelivered.into());
    let properties = (!message.properties.is_empty())
        .then(|| serde_json::to_string(&message.properties).expect("they are plain data"));
    for text in [
        &message.id,
        &message.correlation_id,
        &message.timestamp,
        &properties,
        &message.flaw,
    ] {
        let length = text.as_ref().map_or(ABSENT, |it| it.len() as u32);
        out.extend_from_slice(&length.to_le_bytes());
        out.extend_from_slice(text.as_deref().unwrap_or_default().as_bytes());
    }
    out.extend_from_slice(&message.body);
    let (head, content) = out[head..].split_at_mut(HEAD_BYTES);
    let length = (content.len() as u32).to_le_bytes();
    head[..4].copy_from_slice(&length);
    head[4..8].copy_from_slice(&(xxh3_64(&length) as u32).to_le_bytes());
    head[8..].copy_from_slice(&xxh3_64(content).to_le_bytes());
}

fn decode(content: &[u8]) -> Option<Message> {
    let (flag, mut rest) = content.split_first()?;
    let mut text = || {
        let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
        match length {
            ABSENT => Some(None),
            _ => String::from_utf8(rest.split_off(..length as usize)?.to_vec())
                .ok()
                .map(Some),
        }
    };
    let (id, correlation_id, timestamp, properties) = (text()?, text()?, text()?, text()?);
    let flaw = text()?;
    Some(Message {
        body: rest.to_vec(),
        id,
        correlation_id,
        timestamp,
        properties: serde_json::from_str(properties.as_deref().unwrap_or("{}")).ok()?,
        may_be_redelivered: *flag != 0,
        flaw,
    })
}

pub enum Next {
    Message(Message),
    End,
    /// A write was cut short, this many bytes into it.
    Torn(u64),
    Damaged,
}

pub struct Records<R> {
    /// An attempt that has not yet heard that it is over may still be adding to the file.
    input: BufReader<io::Take<R>>,
    size: u64,
    /// Where the next record starts.
    pub offset: u64,
}

impl Records<File> {
    pub fn of_file(file: File) -> io::Result<Self> {
        let size = file.metadata()?.len();
        Ok(Self::new(file, size))
    }
}

impl<R: Read> Records<R> {
    pub fn new(input: R, size: u64) -> Self {
        Self {
            input: BufReader::with_capacity(256 << 10, input.take(size)),
            size,
            offset: 0,
        }
    }

    fn take(&mut self, bytes: usize) -> io::Result<Vec<u8>> {
        let mut taken = Vec::with_capacity(bytes.min(self.size as usize));
        (&mut self.input)
            .take(bytes as u64)
            .read_to_end(&mut taken)?;
        Ok(taken)
    }

    /// After a power cut, what was written and never synced may read as zeros. They can begin
    /// at any byte of the part that was `read`.
    fn torn_if_blank(&mut self, read: &[u8]) -> io::Result<Next> {
        let mut is_blank = read.last().is_none_or(|byte| *byte == 0);
        for byte in (&mut self.input).bytes() {
            is_blank &= byte? == 0;
        }
        Ok(if is_blank { self.torn() } else { Next::Damaged })
    }

    fn torn(&self) -> Next {
        match self.size - self.offset {
            0 => Next::End,
            bytes => Next::Torn(bytes),
        }
    }

    pub fn read(&mut self) -> io::Result<Next> {
        if self.offset == 0 {
            match self.take(SIGNATURE.len())? {
                start if start == SIGNATURE => self.offset = SIGNATURE.len() as u64,
                start if SIGNATURE.starts_with(&start) => return Ok(self.torn()),
                start => return self.torn_if_blank(&start),
            }
        }
        let Ok(head) = <[u8; HEAD_BYTES]>::try_from(self.take(HEAD_BYTES)?) else {
            return Ok(self.torn());
        };
        if head[4..8] != (xxh3_64(&head[..4]) as u32).to_le_bytes() {
            return self.torn_if_blank(&head);
        }
        let length = u32::from_le_bytes([head[0], head[1], head[2], head[3]]) as usize;
        let content = self.take(length)?;
        if content.len() < length {
            return Ok(self.torn());
        }
        let is_whole = head[8..] == xxh3_64(&content).to_le_bytes();
        let Some(message) = is_whole.then(|| decode(&content)).flatten() else {
            return self.torn_if_blank(&content);
        };
        self.offset += (HEAD_BYTES + length) as u64;
        Ok(Next::Message(message))
    }
}
