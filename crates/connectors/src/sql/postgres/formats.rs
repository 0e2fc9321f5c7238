//! The two formats of COPY. Binary is much cheaper for the server, and text takes every type.

use std::io::Write;

use crate::sink::Column;
use crate::values::{ColumnType, Encode, Format, NonFinite, Number, Value, encoder};

#[derive(Clone, Copy)]
pub struct CopyFormat {
    pub name: &'static str,
    pub encoder: fn() -> Encode,
    pub header: &'static [u8],
    pub trailer: &'static [u8],
    /// Appends an encoded row, with a number as one more value before its first.
    pub numbered: fn(&mut Vec<u8>, u32, &[u8]),
}

pub fn format_for(columns: &[Column]) -> CopyFormat {
    if columns.iter().any(|it| {
        matches!(
            it.kind,
            ColumnType::Foreign { .. }
                | ColumnType::Money(_)
                | ColumnType::CoarseInterval(_)
                | ColumnType::List
        )
    }) {
        return CopyFormat {
            name: "text",
            encoder: || encoder(Text),
            header: b"",
            trailer: b"",
            numbered: |out, number, row| {
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
                out.push(b'\t');
                out.extend_from_slice(row);
            },
        };
    }
    let header = b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0";
    CopyFormat {
        name: "binary",
        encoder: || encoder(Binary),
        header,
        trailer: b"\xFF\xFF",
        numbered: |out, number, row| {
            let (width, values) = row
                .split_first_chunk()
                .expect("a row starts with its width");
            Binary.begin_row(out, usize::from(u16::from_be_bytes(*width)) + 1);
            field(out, &number.to_be_bytes());
            out.extend_from_slice(values);
        },
    }
}

struct Binary;

const JSONB_VERSION: u8 = 1;
const NUMERIC_NEGATIVE: u16 = 0x4000;
const NUMERIC_NAN: u16 = 0xC000;
const NUMERIC_INFINITY: u16 = 0xD000;
const NUMERIC_NEGATIVE_INFINITY: u16 = 0xF000;

impl Format for Binary {
    const HOLDS_NON_FINITE: bool = true;

    #[inline(always)]
    fn begin_row(&self, out: &mut Vec<u8>, width: usize) {
        out.extend_from_slice(&(width as u16).to_be_bytes());
    }

    #[inline(always)]
    fn value(out: &mut Vec<u8>, value: Value) {
        match value {
            Value::Null => out.extend_from_slice(&(-1_i32).to_be_bytes()),
            Value::Text(text) | Value::Bytes(text) | Value::AsIs(_, text) => field(out, text),
            Value::Boolean(value) => field(out, &[value.into()]),
            Value::Integer { value, bytes: 2 } => field(out, &(value as i16).to_be_bytes()),
            Value::Integer { value, bytes: 4 } => field(out, &(value as i32).to_be_bytes()),
            Value::Integer { value, .. } => field(out, &value.to_be_bytes()),
            Value::Float { value, bytes } => float(out, value, bytes),
            Value::Decimal(number) => numeric(out, number),
            Value::Date(date) => field(out, &(date.days_since_2000() as i32).to_be_bytes()),
            Value::Time(moment) | Value::Timestamp(moment) => {
                field(out, &moment.micros_since_2000().to_be_bytes())
            }
            Value::NonFinite(value, kind) => non_finite(out, value, kind),
        }
    }

    #[inline]
    fn uuid(out: &mut Vec<u8>, bytes: [u8; 16], _text: &[u8]) {
        field(out, &bytes);
    }

    #[inline]
    fn jsonb(out: &mut Vec<u8>, text: &[u8]) {
        out.extend_from_slice(&(text.len() as u32 + 1).to_be_bytes());
        out.push(JSONB_VERSION);
        out.extend_from_slice(text);
    }
}

#[inline(always)]
fn field(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

#[inline]
fn float(out: &mut Vec<u8>, value: f64, bytes: u8) {
    match bytes {
        4 => field(out, &(value as f32).to_be_bytes()),
        _ => field(out, &value.to_be_bytes()),
    }
}

/// Digits in base 10,000, after their count, the first one's power, the sign and the scale. The
/// server strips zeros from both ends.
#[inline]
fn numeric(out: &mut Vec<u8>, number: &Number) {
    let [whole, fraction] = number.digits();
    let mut power = number.top();
    let (first, last) = (
        power >> 2,
        (power + 1 - (whole.len() + fraction.len()) as i32) >> 2,
    );
    let sign = if number.is_negative {
        NUMERIC_NEGATIVE
    } else {
        0
    };
    numeric_head(
        out,
        [
            (first - last + 1) as u16,
            first as u16,
            sign,
            number.places() as u16,
        ],
    );
    let mut group = 0;
    for part in [whole, fraction] {
        for digit in part {
            group += u16::from(digit - b'0') * [1, 10, 100, 1000][(power & 3) as usize];
            if power & 3 == 0 {
                out.extend_from_slice(&std::mem::take(&mut group).to_be_bytes());
            }
            power -= 1;
        }
    }
    if power & 3 != 3 {
        out.extend_from_slice(&group.to_be_bytes());
    }
}

#[inline]
fn numeric_head(out: &mut Vec<u8>, head: [u16; 4]) {
    out.extend_from_slice(&(8 + 2 * u32::from(head[0])).to_be_bytes());
    out.extend_from_slice(head.map(u16::to_be_bytes).as_flattened());
}

fn non_finite(out: &mut Vec<u8>, value: NonFinite, kind: ColumnType) {
    let (as_float, sign, days, micros) = match value {
        NonFinite::NotANumber => (f64::NAN, NUMERIC_NAN, 0, 0),
        NonFinite::Infinity => (f64::INFINITY, NUMERIC_INFINITY, i32::MAX, i64::MAX),
        NonFinite::NegativeInfinity => (
            f64::NEG_INFINITY,
            NUMERIC_NEGATIVE_INFINITY,
            i32::MIN,
            i64::MIN,
        ),
    };
    match kind {
        ColumnType::Float { bytes } => float(out, as_float, bytes),
        ColumnType::Date => field(out, &days.to_be_bytes()),
        ColumnType::Timestamp { .. } => field(out, &micros.to_be_bytes()),
        _ => numeric_head(out, [0, 0, sign, 0]),
    }
}

struct Text;

impl Format for Text {
    const HOLDS_NON_FINITE: bool = true;

    #[inline(always)]
    fn value(out: &mut Vec<u8>, value: Value) {
        match value {
            Value::Null => out.extend_from_slice(b"\\N"),
            Value::Text(text) => escaped(out, text).expect("a vector takes every write"),
            Value::Bytes(_) => {
                out.push(b'\\');
                value.write_plain(out);
            }
            _ => value.write_plain(out),
        }
        out.push(b'\t');
    }

    fn end_row(&self, out: &mut Vec<u8>, _start: usize) {
        out.pop();
        out.push(b'\n');
    }
}

pub fn escaped(out: &mut Vec<u8>, mut text: &[u8]) -> std::io::Result<()> {
    while let Some(at) = text
        .iter()
        .position(|it| matches!(it, b'\\' | b'\t' | b'\n' | b'\r'))
    {
        out.write_all(&text[..at])?;
        write!(out, "{}", text[at].escape_ascii())?;
        text = &text[at + 1..];
    }
    out.write_all(text)
}
