//! A file as UTF-8 text, through a window that moves forward and hashes what it leaves behind.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use model::{Failure, Progress};
use xxhash_rust::xxh3::Xxh3Default;

use super::foreign::foreign_format;
use crate::fault::{Result, refused, unreadable};
use crate::halt::Halt;

/// Small enough to stay in the processor's cache from the read to the encoding.
pub const CHUNK_BYTES: usize = 256 << 10;

/// What lies beyond the window.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Beyond {
    More,
    End,
    /// Bytes that the encoding does not allow.
    Malformed,
}

/// One open file, which stays the same if another is renamed over it.
pub struct OpenFile {
    pub name: String,
    extension: String,
    handle: File,
    as_opened: Metadata,
    encoding: &'static Encoding,
    halt: Halt,
}

pub struct Text {
    pub file: Arc<OpenFile>,
    decoder: Decoder,
    raw: Vec<u8>,
    raw_bytes_read: u64,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    pub beyond: Beyond,
    passed_bytes: u64,
    passed_hash: Xxh3Default,
}

impl OpenFile {
    /// A byte order mark wins over `encoding`.
    pub fn open(path: &Path, encoding: Option<&str>, halt: Halt) -> Result<Self> {
        let name = path.display().to_string();
        let encoding = match encoding {
            None => UTF_8,
            Some(label) => {
                Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                    refused(format!(
                        "encoding: {label:?} is unknown. Use a name such as windows-1252."
                    ))
                })?
            }
        };
        let fail = |error| cannot_read(&name, &error);
        // Asked before opening, which would wait for ever on a pipe.
        if !path.metadata().map_err(fail)?.is_file() {
            return Err(refused(format!(
                "{name} is not a regular file. Name one CSV file."
            )));
        }
        let file = File::open(path).map_err(fail)?;
        Ok(Self {
            as_opened: file.metadata().map_err(fail)?,
            extension: path
                .extension()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase(),
            name,
            handle: file,
            encoding,
            halt,
        })
    }
}

impl Text {
    pub fn new(file: Arc<OpenFile>) -> Self {
        Self {
            decoder: file.encoding.new_decoder(),
            file,
            raw: vec![0; CHUNK_BYTES],
            raw_bytes_read: 0,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            beyond: Beyond::More,
            passed_bytes: 0,
            passed_hash: Xxh3Default::new(),
        }
    }

    pub fn window(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Moves the window's start on. What it passed is the caller's to change until `widen`.
    pub fn pass(&mut self, bytes: usize) -> &mut [u8] {
        let passed = &mut self.buffer[self.start..self.start + bytes];
        self.passed_hash.update(passed);
        self.passed_bytes += bytes as u64;
        self.start += bytes;
        passed
    }

    pub fn passed_bytes(&self) -> u64 {
        self.passed_bytes
    }

    pub fn passed_hash(&self) -> String {
        format!("{:032x}", self.passed_hash.digest128())
    }

    pub fn encoding(&self) -> &'static str {
        self.decoder.encoding().name()
    }

    /// In the file's own bytes, which for other encodings than UTF-8 is an estimate.
    pub fn progress(&self) -> Progress {
        let decoded = u128::from(self.passed_bytes) + self.window().len() as u128;
        let done = u128::from(self.raw_bytes_read) * u128::from(self.passed_bytes) / decoded.max(1);
        Progress {
            done_bytes: done as u64,
            total_bytes: self.file.as_opened.len(),
        }
    }

    /// Adds a chunk to the window, if there is [`Beyond::More`].
    pub fn widen(&mut self) -> Result<()> {
        if self.beyond != Beyond::More {
            return Ok(());
        }
        let length = self.read_chunk()?;
        let is_last = length == 0 || self.raw_bytes_read >= self.file.as_opened.len();
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        let room = self
            .decoder
            .max_utf8_buffer_length_without_replacement(length);
        let needed = self.end + room.expect("a chunk is small");
        if self.buffer.len() < needed {
            self.buffer.resize(needed, 0);
        }
        let (raw, free) = (&self.raw[..length], &mut self.buffer[self.end..]);
        let (result, _, written) = self
            .decoder
            .decode_to_utf8_without_replacement(raw, free, is_last);
        self.end += written;
        self.beyond = match result {
            DecoderResult::InputEmpty if is_last => Beyond::End,
            DecoderResult::InputEmpty => Beyond::More,
            DecoderResult::Malformed(..) | DecoderResult::OutputFull => Beyond::Malformed,
        };
        Ok(())
    }

    fn read_chunk(&mut self) -> Result<usize> {
        self.file.halt.check()?;
        let name = &self.file.name;
        let fail = |error| cannot_read(name, &error);
        let length = self
            .file
            .handle
            .read_at(&mut self.raw, self.raw_bytes_read)
            .map_err(fail)?;
        // Asked after the read, so that no chunk of other content is ever used.
        let now = self.file.handle.metadata().map_err(fail)?;
        if now.len() > self.file.as_opened.len() {
            return Err(unreadable(format!(
                "{name} grew while it was being read. Recover once it is complete."
            )));
        }
        if now.len() < self.file.as_opened.len()
            || now.modified().ok() != self.file.as_opened.modified().ok()
        {
            return Err(refused(format!(
                "{name}: the source changed while it was being read. Recovery goes on from the \
                 checkpoint if the rows that were committed are still the same."
            )));
        }
        if self.raw_bytes_read == 0
            && let Some(format) = foreign_format(&self.raw[..length], &self.file.extension)
        {
            return Err(refused(format!(
                "{name} is {format}, and only plain CSV can be loaded. Convert it to CSV first."
            )));
        }
        self.raw_bytes_read += length as u64;
        Ok(length)
    }
}

fn cannot_read(name: &str, error: &io::Error) -> Failure {
    unreadable(format!(
        "{name} cannot be read: {error}. Check the path and the file's permissions."
    ))
}
