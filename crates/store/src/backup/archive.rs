//! The file: one JSON record on each line, in gzip, whose checksum shows any damage.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write},
    path::Path,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use model::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{BackupError, Contents, Result, at, damaged};
use crate::LogId;

/// Of the records. The store's own format is in the header.
pub const LAYOUT: u32 = 1;
const MAX_HEADER_BYTES: u64 = 64 << 10;
const MAX_RECORD_BYTES: u64 = 1 << 30;
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub reprise_backup: u32,
    pub store_format: i64,
    pub taken_at: Timestamp,
    /// The store's own record of it, by which a wrong key is found.
    pub identity: String,
}

/// The store's tables come first, and then the other kinds in this order.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// The rows that follow are this table's.
    Table {
        name: String,
        columns: Vec<String>,
    },
    Row(Vec<Value>),
    Log {
        log: LogId,
        first_byte: u64,
        bytes: Bytes,
    },
    RecoveryFile {
        name: String,
        first_byte: u64,
        bytes: Bytes,
    },
    /// The tables that follow are this ledger's.
    Ledger(super::ledgers::Ledger),
    End(Contents),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Blob { base64: Bytes },
}

pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?);
        bytes.map(Self).map_err(serde::de::Error::custom)
    }
}

pub struct Writer<'a>(BufWriter<GzEncoder<&'a File>>);

impl<'a> Writer<'a> {
    pub fn new(file: &'a File, header: &Header) -> Result<Self> {
        let gzip = GzEncoder::new(file, Compression::new(2));
        let mut writer = Self(BufWriter::with_capacity(BUFFER_BYTES, gzip));
        writer.line(header).map_err(BackupError::Unwritable)?;
        Ok(writer)
    }

    pub fn add(&mut self, record: &Record) -> Result<()> {
        self.line(record).map_err(BackupError::Unwritable)
    }

    fn line(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, value)?;
        self.0.write_all(b"\n")
    }

    pub fn finish(mut self, contents: Contents) -> Result<()> {
        self.add(&Record::End(contents))?;
        let gzip = self.0.into_inner().map_err(io::Error::from);
        let synced = gzip.and_then(GzEncoder::finish).and_then(File::sync_all);
        synced.map_err(BackupError::Unwritable)
    }
}

pub struct Reader {
    lines: BufReader<MultiGzDecoder<File>>,
    line: Vec<u8>,
    /// Read, and given back.
    pub ahead: Option<Record>,
}

impl Reader {
    /// Reads the file through once first, so that a damaged one is refused before any work.
    pub fn open(path: &Path) -> Result<(Self, Header)> {
        let mut file = File::open(path).map_err(at(path))?;
        io::copy(&mut MultiGzDecoder::new(&file), &mut io::sink()).map_err(damaged)?;
        file.rewind().map_err(at(path))?;
        let mut reader = Self {
            lines: BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(file)),
            line: Vec::new(),
            ahead: None,
        };
        let header: serde_json::Value = reader.parse(MAX_HEADER_BYTES)?;
        if header["reprise_backup"].as_u64() > Some(LAYOUT.into()) {
            return Err(BackupError::TooNew);
        }
        let header = serde_json::from_value(header).map_err(|_| damaged("it has no header"))?;
        Ok((reader, header))
    }

    pub fn next(&mut self) -> Result<Record> {
        match self.ahead.take() {
            Some(record) => Ok(record),
            None => self.parse(MAX_RECORD_BYTES),
        }
    }

    fn parse<T: serde::de::DeserializeOwned>(&mut self, max_bytes: u64) -> Result<T> {
        self.line.clear();
        let mut lines = (&mut self.lines).take(max_bytes);
        lines.read_until(b'\n', &mut self.line).map_err(damaged)?;
        if self.line.is_empty() {
            return Err(damaged("its last record is missing"));
        }
        // The parser's own message may quote a row.
        serde_json::from_slice(&self.line).map_err(|_| damaged("a record cannot be read"))
    }
}
