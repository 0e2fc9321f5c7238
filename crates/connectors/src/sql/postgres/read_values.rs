//! The rows of a binary COPY, as text.

use crate::batch::{BatchBuffer, Form};
use crate::values::{
    UTC, write_clock, write_day, write_float, write_four_digits, write_infinity, write_integer,
    write_uuid,
};

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// How a column's values are sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    /// They need no decoding.
    As(Form),
    Boolean,
    Integer,
    Float,
    Numeric,
    Date,
    Time,
    Timestamp {
        is_zoned: bool,
    },
    Uuid,
    Jsonb,
}

/// `None` if the row is not as the protocol has it.
#[inline]
pub fn decode_row(row: &[u8], wires: &[Wire], out: &mut BatchBuffer) -> Option<()> {
    let (width, mut rest) = row.split_first_chunk()?;
    if usize::from(u16::from_be_bytes(*width)) != wires.len() {
        return None;
    }
    for wire in wires {
        let length;
        (length, rest) = rest.split_first_chunk()?;
        match usize::try_from(i32::from_be_bytes(*length)) {
            Ok(length) => decode(*wire, rest.split_off(..length)?, out)?,
            Err(_) => out.push_null(),
        }
    }
    rest.is_empty().then_some(())
}

#[inline(always)]
fn decode(wire: Wire, value: &[u8], out: &mut BatchBuffer) -> Option<()> {
    match wire {
        Wire::As(form) => out.push(form, value),
        Wire::Boolean => out.push(Form::Boolean, if value == [0] { b"false" } else { b"true" }),
        Wire::Integer => {
            let value = integer(value)?;
            out.push_with(Form::Number, |text| write_integer(text, value));
        }
        Wire::Float if let Ok(single) = value.try_into() => {
            out.push_with(Form::Number, |text| {
                write_float(text, f32::from_be_bytes(single))
            });
        }
        Wire::Float => {
            let double = f64::from_be_bytes(value.try_into().ok()?);
            out.push_with(Form::Number, |text| write_float(text, double));
        }
        Wire::Numeric => {
            let (head, groups) = value.as_chunks::<2>().0.split_first_chunk::<4>()?;
            let head = head.map(u16::from_be_bytes);
            out.push_with(Form::Number, |text| numeric(text, head, groups));
        }
        Wire::Date => {
            let days = i32::from_be_bytes(value.try_into().ok()?);
            out.push_with(Form::Moment, |text| match days {
                i32::MAX | i32::MIN => write_infinity(text, days < 0),
                _ => write_day(text, days.into(), |_| {}),
            });
        }
        Wire::Time => {
            let micros = integer(value)?;
            out.push_with(Form::Moment, |text| clock(text, micros));
        }
        Wire::Timestamp { is_zoned } => {
            let micros = integer(value)?;
            out.push_with(Form::Moment, |text| timestamp(text, micros, is_zoned));
        }
        Wire::Uuid => {
            let bytes = value.try_into().ok()?;
            out.push_with(Form::Text, |text| write_uuid(text, bytes));
        }
        Wire::Jsonb => out.push(Form::Json, value.strip_prefix(&[1])?),
    }
    Some(())
}

#[inline(always)]
fn integer(value: &[u8]) -> Option<i64> {
    Some(match *value {
        [a, b] => i16::from_be_bytes([a, b]).into(),
        [a, b, c, d] => i32::from_be_bytes([a, b, c, d]).into(),
        _ => i64::from_be_bytes(value.try_into().ok()?),
    })
}

/// `groups` are digits in base 10,000, of which the first has the power `weight`.
#[inline(always)]
fn numeric(out: &mut Vec<u8>, [_, weight, sign, places]: [u16; 4], groups: &[[u8; 2]]) {
    match sign {
        0 => {}
        0x4000 => out.push(b'-'),
        0xD000 => return out.extend_from_slice(b"Infinity"),
        0xF000 => return out.extend_from_slice(b"-Infinity"),
        _ => return out.extend_from_slice(b"NaN"),
    }
    let weight = isize::from(weight as i16);
    // A negative index wraps to one past the last.
    let group = |index: isize| {
        groups
            .get(index as usize)
            .map_or(0, |it| u16::from_be_bytes(*it))
    };
    write_integer(out, if weight < 0 { 0 } else { group(0) });
    for index in 1..weight + 1 {
        write_four_digits(out, group(index).into());
    }
    if places > 0 {
        out.push(b'.');
        let (end, mut index) = (out.len() + usize::from(places), weight + 1);
        while out.len() < end {
            write_four_digits(out, group(index).into());
            index += 1;
        }
        out.truncate(end);
    }
}

#[inline(always)]
fn timestamp(out: &mut Vec<u8>, micros: i64, is_zoned: bool) {
    if matches!(micros, i64::MAX | i64::MIN) {
        return write_infinity(out, micros < 0);
    }
    write_day(out, micros.div_euclid(MICROS_PER_DAY), |out| {
        out.push(b' ');
        clock(out, micros.rem_euclid(MICROS_PER_DAY));
        if is_zoned {
            out.extend_from_slice(UTC);
        }
    });
}

#[inline(always)]
fn clock(out: &mut Vec<u8>, micros: i64) {
    write_clock(
        out,
        (micros / 1_000_000) as u32,
        (micros % 1_000_000) as u32,
    );
}
