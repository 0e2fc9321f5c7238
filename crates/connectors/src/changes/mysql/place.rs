//! Places in the binary log: a file's number and an offset in it.

use std::sync::Arc;

use crate::changes::log::{Place, position_lost};
use crate::fault::{Result, refused};

const VERSION: &str = "1";
/// A file outgrows 4 GiB if a transaction does.
const OFFSET_BITS: u32 = 40;
/// Where a file's first event is.
pub const FIRST_OFFSET: u64 = 4;

/// One file of one server's log. A reset uses its name again, with a later time.
#[derive(Clone, PartialEq)]
pub struct LogFile {
    pub name: String,
    pub server: u64,
    pub created_at: u32,
}

/// Where a reader must begin. That is before its place while an XA transaction is prepared there,
/// as the commit does not repeat the rows.
#[derive(Clone)]
pub struct Start {
    pub file: LogFile,
    pub offset: u64,
}

pub fn number_of(file: &str) -> Result<u64> {
    let number = file.rsplit_once('.').and_then(|it| it.1.parse().ok());
    number.filter(|it| *it < 1 << (63 - OFFSET_BITS)).ok_or_else(|| {
        refused(format!(
            "The binary log's file {file} is not numbered below 8,388,608. Reset the source's log."
        ))
    })
}

pub fn order_of(file: &str, offset: u64) -> Result<u64> {
    Ok(number_of(file)? << OFFSET_BITS | offset)
}

pub fn offset_of(order: u64) -> u64 {
    order & ((1 << OFFSET_BITS) - 1)
}

/// The name of the file that holds `order`, given that of another file of the log.
pub fn file_at(order: u64, other: &str) -> String {
    let stem = other.rsplit_once('.').map_or(other, |it| it.0);
    format!("{stem}.{:06}", order >> OFFSET_BITS)
}

impl LogFile {
    /// With no offset, a reader begins at the place itself.
    pub fn proof(&self, offset: Option<u64>) -> Arc<str> {
        let offset = offset.map_or("-".to_owned(), |it| it.to_string());
        let Self {
            name,
            server,
            created_at,
        } = self;
        format!("{VERSION} {server} {created_at} {offset} {name}").into()
    }
}

impl Start {
    pub fn of(place: &Place) -> Result<Self> {
        Self::parse(place).ok_or_else(|| position_lost("it is not a place in a binary log"))
    }

    fn parse(place: &Place) -> Option<Self> {
        let parts = Vec::from_iter(place.proof.splitn(5, ' '));
        let [VERSION, server, created_at, offset, name] = parts[..] else {
            return None;
        };
        let file = LogFile {
            name: name.to_owned(),
            server: server.parse().ok()?,
            created_at: created_at.parse().ok()?,
        };
        let offset = offset.parse().unwrap_or(offset_of(place.order));
        // A request has only 32 bits for it.
        let offset = u32::try_from(offset).map_or(FIRST_OFFSET, u64::from);
        Some(Self { file, offset })
    }
}

pub fn spell(place: &Place) -> String {
    let file = Start::parse(place).map(|it| file_at(place.order, &it.file.name));
    format!("{}:{}", file.unwrap_or_default(), offset_of(place.order))
}

pub fn file_after(order: u64, other: &str) -> String {
    file_at(order + (1 << OFFSET_BITS), other)
}
