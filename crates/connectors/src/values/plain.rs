//! Values as plain text: for text files, previews and expressions.

use std::borrow::Cow;
use std::io::Write;

use expression::Wanted;

use super::fitter::{Fitter, boolean};
use super::misfit::Misfit;
use super::moment::Moment;
use super::printing::{pair, write_clock, write_date};
use super::{NonFinite, Value};
use crate::batch::Form;

impl Value<'_> {
    /// NULL is nothing, and bytes are hexadecimal after `\x`.
    #[inline(always)]
    pub fn write_plain(&self, out: &mut Vec<u8>) {
        let mut put = |text: &[u8]| out.extend_from_slice(text);
        match *self {
            Self::Null => {}
            Self::Bytes(bytes) | Self::AsIs(Form::Bytes, bytes) => {
                put(b"\\x");
                let start = out.len();
                out.resize(start + 2 * bytes.len(), 0);
                hex::encode_to_slice(bytes, &mut out[start..]).expect("there is just room");
            }
            Self::Text(text) | Self::AsIs(_, text) => put(text),
            Self::Boolean(value) => put(if value { b"true" } else { b"false" }),
            Self::Integer { value, .. } => put(itoa::Buffer::new().format(value).as_bytes()),
            Self::Float { value, bytes: 4 } => {
                put(zmij::Buffer::new().format(value as f32).as_bytes())
            }
            Self::Float { value, .. } => put(zmij::Buffer::new().format(value).as_bytes()),
            Self::Decimal(number) => put(number.text),
            Self::Date(moment) => Moment {
                time: None,
                ..moment
            }
            .write(out),
            Self::Time(moment) => moment.write_clock(out),
            Self::Timestamp(moment) => moment.write(out),
            Self::NonFinite(NonFinite::NotANumber, _) => put(b"NaN"),
            Self::NonFinite(NonFinite::Infinity, _) => put(b"Infinity"),
            Self::NonFinite(NonFinite::NegativeInfinity, _) => put(b"-Infinity"),
        }
    }
}

impl Moment {
    /// ISO 8601 with a space, as every database reads and prints it.
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) {
        let (year, month, day) = (self.date.year(), self.date.month(), self.date.day());
        write_date(out, year as u32, month as u32, day as u32);
        if self.time.is_some() {
            out.push(b' ');
            self.write_clock(out);
        }
        if let Some(offset) = self.offset_seconds {
            let (sign, seconds) = (if offset < 0 { b'-' } else { b'+' }, offset.unsigned_abs());
            let ([a, b], [c, d]) = (pair(seconds / 3600), pair(seconds / 60 % 60));
            out.extend_from_slice(&[sign, a, b, b':', c, d]);
            if seconds % 60 != 0 {
                out.push(b':');
                out.extend_from_slice(&pair(seconds % 60));
            }
        }
    }

    #[inline]
    pub fn write_clock(self, out: &mut Vec<u8>) {
        let nanos = self.time.unwrap_or(0);
        let (seconds, nanos) = (nanos / 1_000_000_000, nanos % 1_000_000_000);
        write_clock(out, seconds as u32, 0);
        if nanos != 0 {
            write!(out, ".{nanos:09}").expect("a vector takes every write");
            while out.pop_if(|digit| *digit == b'0').is_some() {}
        }
    }
}

/// What follows `\x`, if that is all hexadecimal.
pub fn bytes_of_hex(text: &[u8]) -> Option<Vec<u8>> {
    hex::decode(text.strip_prefix(b"\\x")?).ok()
}

impl Fitter {
    /// The text in the plain spelling of what an expression wants of it.
    #[inline]
    pub fn respell_as<'t>(
        &self,
        text: &'t [u8],
        form: Form,
        wanted: Wanted,
    ) -> Result<Cow<'t, [u8]>, Misfit> {
        let mut plain = Vec::new();
        match wanted {
            Wanted::Number if form == Form::Number || self.plain_number(text, form)?.is_some() => {
                return Ok(text.into());
            }
            Wanted::Number => plain = self.respell(text)?.into_bytes(),
            Wanted::Moment if self.date_format.is_none() && is_plain_moment(text) => {
                return Ok(text.into());
            }
            Wanted::Moment => self.moment(text, form)?.write(&mut plain),
            Wanted::Time => {
                let time = Moment::time_of_day(text.trim_ascii()).ok_or(Misfit::NotATime)?;
                time.fitting(9, false)?.write_clock(&mut plain);
            }
            Wanted::Boolean => {
                return Ok(Cow::Borrowed(if boolean(text)? {
                    b"true"
                } else {
                    b"false"
                }));
            }
        }
        Ok(plain.into())
    }
}

#[inline]
fn is_plain_moment(text: &[u8]) -> bool {
    matches!(
        text.get(10..),
        Some([] | [b' ', _, _, b':', _, _, b':', _, _])
    ) && Moment::iso(text).is_some()
}
