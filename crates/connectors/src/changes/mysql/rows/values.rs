//! One stored value as a cell.

use std::sync::Arc;

use super::moments::{Packed, write_stored_date, write_timestamp};
use super::table_map::{MappedColumn, Storage};
use super::{addresses, decimal, json};
use crate::batch::{BatchBuffer, Form};
use crate::changes::mysql::charsets::Charset;
use crate::changes::mysql::cursor::little_endian;
use crate::changes::mysql::definition::Column;
use crate::sql::mysql::read_values::{Wire, decode};
use crate::values::{UTC, write_integer};

type Write = fn(&mut Vec<u8>, &[u8]) -> Option<()>;

pub struct Decoder {
    form: Form,
    how: How,
}

enum How {
    /// It is stored as the protocol would send it.
    AsSent(Wire),
    Plain(Write),
    Decimal {
        precision: u8,
        scale: u8,
    },
    Moment {
        write: Write,
        is_zoned: bool,
    },
    Binary {
        bytes: usize,
    },
    Text(Arc<Charset>),
    Enum(Vec<Vec<u8>>),
    Set(Vec<Vec<u8>>),
}

impl Decoder {
    /// `charset` is `None` for a column that holds no text.
    pub fn new(mapped: &MappedColumn, column: &Column, charset: Option<Arc<Charset>>) -> Self {
        let members = || {
            let in_utf8 = mapped.members.iter().map(|member| {
                let mut text = Vec::new();
                match &charset {
                    Some(charset) => charset.write(&mut text, member),
                    None => text.extend_from_slice(member),
                }
                text
            });
            in_utf8.collect()
        };
        let is_zoned = column.wire == Wire::Timestamp { is_zoned: true };
        let moment = |write| How::Moment { write, is_zoned };
        let how = match (mapped.storage, column.data_type.as_str()) {
            (Storage::Decimal { precision, scale }, _) => How::Decimal { precision, scale },
            (Storage::Year, _) => How::Plain(write_year),
            (Storage::Date, _) => moment(|out, value| {
                write_stored_date(out, value);
                Some(())
            }),
            (Storage::Time { .. }, _) => {
                moment(|out, value| Packed::stored(value, 3).map(|it| it.write_time(out)))
            }
            (Storage::DateTime { .. }, _) => {
                moment(|out, value| Packed::stored(value, 5).map(|it| it.write_both(out)))
            }
            (Storage::Timestamp { .. }, _) => moment(write_timestamp),
            (Storage::Enum(_), _) => How::Enum(members()),
            (Storage::Set(_), _) => How::Set(members()),
            (Storage::Json(_), _) => How::Plain(json::write),
            (_, "uuid") => How::Plain(addresses::write_uuid),
            (_, "inet4") => How::Plain(addresses::write_inet4),
            (_, "inet6") => How::Plain(addresses::write_inet6),
            (Storage::Char { max_bytes }, "binary") => How::Binary { bytes: max_bytes },
            _ => charset.map_or(How::AsSent(column.wire), How::Text),
        };
        let form = match (column.wire, &how) {
            (Wire::As(form), _) => form,
            (_, How::Moment { .. }) => Form::Moment,
            _ => Form::Number,
        };
        Self { form, how }
    }

    /// `None` if it is no value of the type.
    #[inline(always)]
    pub fn push(&self, value: &[u8], out: &mut BatchBuffer) -> Option<()> {
        let mut written = Some(());
        match self.how {
            How::AsSent(wire) => decode(wire, value, out),
            _ => out.push_with(self.form, |text| written = self.write(text, value)),
        }
        written
    }

    #[inline(always)]
    fn write(&self, out: &mut Vec<u8>, value: &[u8]) -> Option<()> {
        match &self.how {
            How::AsSent(_) => return None,
            How::Plain(write) => write(out, value)?,
            How::Decimal { precision, scale } => decimal::write(out, value, *precision, *scale)?,
            How::Moment { write, is_zoned } => {
                write(out, value)?;
                if *is_zoned {
                    out.extend_from_slice(UTC);
                }
            }
            // The log leaves out the padding.
            How::Binary { bytes } => {
                out.extend_from_slice(value);
                out.resize(out.len() + bytes.checked_sub(value.len())?, 0);
            }
            How::Text(charset) => charset.write(out, value),
            How::Enum(members) => {
                // 0 is the empty text that stands for a bad value.
                if let Some(index) = little_endian(value).checked_sub(1) {
                    out.extend_from_slice(members.get(index as usize)?);
                }
            }
            How::Set(members) => {
                let (chosen, start) = (little_endian(value), out.len());
                for (_, member) in (0..64).zip(members).filter(|it| chosen >> it.0 & 1 == 1) {
                    if out.len() > start {
                        out.push(b',');
                    }
                    out.extend_from_slice(member);
                }
            }
        }
        Some(())
    }
}

fn write_year(out: &mut Vec<u8>, value: &[u8]) -> Option<()> {
    let year = u32::from(*value.first()?);
    write_integer(out, if year == 0 { 0 } else { 1900 + year });
    Some(())
}
