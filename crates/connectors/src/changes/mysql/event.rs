//! The kinds of event of both servers, and the layouts of those that matter.

use std::borrow::Cow;
use std::io::Read;

use mysql_async::binlog::events::{Event, GtidEvent};

use super::cursor::{Cursor, big_endian};

pub const FORMAT: u8 = 15;
const TAGGED_GTID: u8 = 42;
/// The sender made it, and the file does not have it.
const ARTIFICIAL: u16 = 0x20;
/// A reader that does not know its type may pass over it.
const IGNORABLE: u16 = 0x80;
/// No event that a server writes is longer.
const MAX_INFLATED_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Insert,
    Update,
    Delete,
    /// An update with just the differences of JSON values.
    PartialUpdate,
}

#[derive(Clone, Copy)]
pub struct RowsFormat {
    pub change: Change,
    has_extras: bool,
    is_compressed: bool,
}

pub enum Kind {
    Format,
    Rotate,
    Heartbeat,
    /// MySQL begins each transaction with one.
    Gtid,

    MariaDbGtid,
    Query,
    CompressedQuery,
    LoadQuery,
    TableMap,
    Rows(RowsFormat),
    Commit,
    XaPrepare,
    Incident,
    /// The driver gives its events next.
    CompressedTransaction,
    /// It changes no row by itself.
    Harmless,
    Unknown,
}

impl Kind {
    pub fn of(code: u8) -> Self {
        let rows = |index: u8, has_extras, is_compressed| {
            use Change::*;
            Self::Rows(RowsFormat {
                change: [Insert, Update, Delete, PartialUpdate][index as usize],
                has_extras,
                is_compressed,
            })
        };
        match code {
            2 => Self::Query,
            4 => Self::Rotate,
            FORMAT => Self::Format,
            16 => Self::Commit,
            18 => Self::LoadQuery,
            19 => Self::TableMap,
            23..=25 => rows(code - 23, false, false),
            26 => Self::Incident,
            27 | 41 => Self::Heartbeat,
            30..=32 => rows(code - 30, true, false),
            33 | 34 | TAGGED_GTID => Self::Gtid,
            38 => Self::XaPrepare,
            39 => rows(3, true, false),

            162 => Self::MariaDbGtid,
            165 => Self::CompressedQuery,
            166..=168 => rows(code - 166, false, true),
            169..=171 => rows(code - 169, true, true),
            // The values and the file that a logged statement uses.
            5 | 9 | 11 | 13 | 14 | 17 => Self::Harmless,
            // A shutdown, comments, lists of ids, a group's members, and MariaDB's own records.
            3 | 28 | 29 | 35..=37 | 160 | 161 | 163 | 164 => Self::Harmless,
            40 => Self::CompressedTransaction,
            _ => Self::Unknown,
        }
    }
}

pub fn is_made_up(event: &Event) -> bool {
    let header = event.header();
    header.flags_raw() & ARTIFICIAL != 0
        || matches!(Kind::of(header.event_type_raw()), Kind::Heartbeat)
}

pub fn is_ignorable(event: &Event) -> bool {
    event.header().flags_raw() & IGNORABLE != 0
}

/// What MySQL's GTID event says of its transaction.
pub struct Announcement {
    pub committed_micros: u64,
    pub bytes: usize,
}

impl Announcement {
    pub fn parse(event: &Event) -> Option<Self> {
        const HAS_ORIGINAL_TIME: u64 = 1 << 55;
        if event.header().event_type_raw() == TAGGED_GTID {
            let tagged: GtidEvent = event.read_event().ok()?;
            return Some(Self {
                committed_micros: tagged.immediate_commit_timestamp(),
                bytes: tagged.tx_length() as usize,
            });
        }
        let mut event = Cursor(event.data());
        event.take(42)?;
        let time = event.number(7)?;
        event.take(if time & HAS_ORIGINAL_TIME == 0 { 0 } else { 7 })?;
        Some(Self {
            committed_micros: time & !HAS_ORIGINAL_TIME,
            bytes: event.packed()?,
        })
    }
}

pub struct Rows<'a> {
    /// Which columns the first image of each row has, and which the second of an update.
    pub present: [&'a [u8]; 2],
    pub images: Cow<'a, [u8]>,
}

impl<'a> Rows<'a> {
    /// `event` begins after the table's id.
    pub fn parse(mut event: Cursor<'a>, format: RowsFormat) -> Option<Self> {
        event.take(2)?;
        if format.has_extras {
            let length = event.number(2)? as usize;
            event.take(length.checked_sub(2)?)?;
        }
        let bytes = event.packed()?.div_ceil(8);
        let first = event.take(bytes)?;
        let second = match format.change {
            Change::Insert | Change::Delete => first,
            _ => event.take(bytes)?,
        };
        Some(Self {
            present: [first, second],
            images: inflated(event, format.is_compressed)?,
        })
    }
}

pub struct Query<'a> {
    /// The session's default.
    pub schema: &'a [u8],
    pub text: Cow<'a, [u8]>,
    pub sql_mode: u64,
    pub collation: Option<usize>,
}

impl<'a> Query<'a> {
    pub fn parse(mut event: Cursor<'a>, kind: &Kind) -> Option<Self> {
        event.take(8)?;
        let schema_bytes = usize::from(event.byte()?);
        event.take(2)?;
        let settings_bytes = event.number(2)? as usize;
        event.take(if matches!(kind, Kind::LoadQuery) {
            13
        } else {
            0
        })?;
        let mut settings = Cursor(event.take(settings_bytes)?);
        let (mut sql_mode, mut collation) = (0, None);
        // The servers write these first.
        while collation.is_none() {
            match settings.byte() {
                Some(0 | 3) => _ = settings.take(4)?,
                Some(1) => sql_mode = settings.number(8)?,
                Some(4) => collation = Some(settings.number(2)? as usize),
                Some(6) => _ = settings.counted(1)?,
                _ => break,
            }
        }
        let schema = event.take(schema_bytes)?;
        event.take(1)?;
        Some(Self {
            schema,
            text: inflated(event, matches!(kind, Kind::CompressedQuery))?,
            sql_mode,
            collation,
        })
    }
}

/// MariaDB compresses the end of an event, after its length.
fn inflated(mut rest: Cursor<'_>, is_compressed: bool) -> Option<Cow<'_, [u8]>> {
    if !is_compressed {
        return Some(rest.0.into());
    }
    let length_bytes = usize::from(rest.byte()? & 7);
    let (length, mut whole) = (big_endian(rest.take(length_bytes)?), Vec::new());
    let most = length.min(MAX_INFLATED_BYTES) + 1;
    let mut zlib = flate2::bufread::ZlibDecoder::new(rest.0).take(most);
    (zlib.read_to_end(&mut whole).ok()? as u64 == length).then_some(whole.into())
}
