//! The values of MySQL's binary protocol, as text. Its text protocol would round a FLOAT.

use sqlx::mysql::{MySqlRow, MySqlTypeInfo};
use sqlx::{Decode, MySql, Row, Type, TypeInfo};

use crate::batch::{BatchBuffer, Form};
use crate::values::{UTC, write_clock, write_date, write_float, write_integer};

/// How a column's values are sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    /// They need no decoding.
    As(Form),
    Signed,
    Unsigned,
    Bits,
    /// `BIT(1)`.
    Flag,
    Single,
    Double,
    Decimal,
    Date,
    Time,
    Timestamp {
        is_zoned: bool,
    },
}

impl Wire {
    pub fn of(type_info: &MySqlTypeInfo) -> Self {
        match type_info.name() {
            "BOOLEAN" if has_flag(type_info, "UNSIGNED") => Self::Unsigned,
            "BOOLEAN" | "TINYINT" | "SMALLINT" | "MEDIUMINT" | "INT" | "BIGINT" => Self::Signed,
            name if name.ends_with("UNSIGNED") || name == "YEAR" => Self::Unsigned,
            "BIT" => Self::Bits,
            "FLOAT" => Self::Single,
            "DOUBLE" => Self::Double,
            "DECIMAL" => Self::Decimal,
            "DATE" => Self::Date,
            "TIME" => Self::Time,
            "DATETIME" => Self::Timestamp { is_zoned: false },
            "TIMESTAMP" => Self::Timestamp { is_zoned: true },
            "JSON" => Self::As(Form::Json),
            // The names do not tell bytes from text with a binary collation.
            _ if <str as Type<MySql>>::compatible(type_info) => Self::As(Form::Text),
            _ => Self::As(Form::Bytes),
        }
    }
}

/// The driver shows a column's flags in no other way.
pub fn has_flag(type_info: &MySqlTypeInfo, flag: &str) -> bool {
    let shown = format!("{type_info:?}");
    let mut words = shown.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.any(|word| word == flag)
}

/// `None` is NULL. The driver's own test would take a zero date for NULL too.
#[inline(always)]
pub fn raw(row: &MySqlRow, index: usize) -> Option<&[u8]> {
    <&[u8] as Decode<MySql>>::decode(row.try_get_raw(index).ok()?).ok()
}

/// The driver has checked each value's length against its type.
#[inline(always)]
pub fn decode(wire: Wire, value: &[u8], out: &mut BatchBuffer) {
    match wire {
        Wire::As(form) => out.push(form, value),
        Wire::Signed => {
            let unused = 64 - 8 * value.len();
            let number = ((little_endian(value) << unused) as i64) >> unused;
            out.push_with(Form::Number, |text| write_integer(text, number));
        }
        Wire::Unsigned => out.push_with(Form::Number, |text| {
            write_integer(text, little_endian(value))
        }),
        Wire::Bits => out.push_with(Form::Number, |text| write_integer(text, big_endian(value))),
        Wire::Flag => out.push(Form::Boolean, if value == [0] { b"false" } else { b"true" }),
        Wire::Single => {
            let single = f32::from_bits(little_endian(value) as u32);
            out.push_with(Form::Number, |text| write_float(text, single));
        }
        Wire::Double => {
            let double = f64::from_bits(little_endian(value));
            out.push_with(Form::Number, |text| write_float(text, double));
        }
        Wire::Decimal => {
            // ZEROFILL pads it.
            let mut digits = value;
            while let [b'0', b'0'..=b'9', ..] = digits {
                digits = &digits[1..];
            }
            out.push(Form::Number, digits);
        }
        Wire::Date => out.push_with(Form::Moment, |text| date(text, &whole(value))),
        Wire::Timestamp { is_zoned } => out.push_with(Form::Moment, |text| {
            let parts = whole(value);
            date(text, &parts);
            text.push(b' ');
            clock(text, 0, &parts[4..]);
            if is_zoned {
                text.extend_from_slice(UTC);
            }
        }),
        Wire::Time => out.push_with(Form::Moment, |text| {
            let parts = whole(value);
            if parts[0] != 0 {
                text.push(b'-');
            }
            clock(text, little_endian(&parts[1..5]) as u32, &parts[5..]);
        }),
    }
}

#[inline(always)]
pub fn big_endian(bytes: &[u8]) -> u64 {
    (bytes.iter()).fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

#[inline(always)]
pub fn little_endian(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

/// A date or a time starts with its length, and leaves out the parts at its end that are 0.
#[inline(always)]
fn whole(value: &[u8]) -> [u8; 12] {
    std::array::from_fn(|index| value.get(index + 1).copied().unwrap_or(0))
}

#[inline(always)]
fn date(out: &mut Vec<u8>, parts: &[u8; 12]) {
    write_date(
        out,
        little_endian(&parts[..2]) as u32,
        parts[2].into(),
        parts[3].into(),
    );
}

/// `parts` are the hour, the minute, the second and four bytes of microseconds.
#[inline(always)]
fn clock(out: &mut Vec<u8>, days: u32, parts: &[u8]) {
    let [hour, minute, second] = [0, 1, 2].map(|index| u32::from(parts[index]));
    let seconds = ((days * 24 + hour) * 60 + minute) * 60 + second;
    write_clock(out, seconds, little_endian(&parts[3..7]) as u32);
}
