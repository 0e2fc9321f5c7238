//! Rows as they wait to become Parquet: each value after its length, in the bytes of its physical
//! type, except that decimals and UUIDs are still text.

use std::sync::Arc;

use super::schema::{Encoding, FileColumn, RowCheck};
use crate::fault::shown;
use crate::field::DataType;
use crate::reject::Refusal;
use crate::values::{ColumnType, Format, NonFinite, Value, encoder};

/// In the place of a length.
const NULL: u8 = 0xFF;
/// The length is in the next four bytes.
const LONG: u8 = 0xFE;
const DAYS_FROM_1970_TO_2000: i64 = 10_957;
const MICROS_PER_DAY: i64 = 86_400_000_000;

struct Spooled;

pub fn encoding(columns: &[FileColumn]) -> Encoding {
    let is_checked = |it: &FileColumn| {
        use DataType::{Decimal, Json, Uuid};
        matches!(it.data_type, Decimal(Some(_)) | Json | Uuid)
    };
    let check = columns.iter().rposition(is_checked).map(|last| {
        let columns = columns[..=last].to_vec();
        Arc::new(move |row: &[u8]| check(&columns, row)) as RowCheck
    });
    Encoding {
        header: Vec::new(),
        encode: encoder(Spooled),
        check,
    }
}

fn check(columns: &[FileColumn], row: &[u8]) -> Option<Refusal> {
    columns.iter().zip(cells(row)).find_map(|(column, cell)| {
        let text = cell?;
        let problem = match column.data_type {
            DataType::Decimal(Some(_)) if matches!(text, b"NaN" | b"Infinity" | b"-Infinity") => {
                "is not a number that a Parquet decimal can hold. Turn it into NULL, or the \
                 column into text, with columns."
            }
            DataType::Uuid if crate::values::uuid(text).is_none() => {
                "is not a UUID. Fix the value."
            }
            DataType::Json if serde_json::from_slice::<serde::de::IgnoredAny>(text).is_err() => {
                "is not JSON. Fix the value."
            }
            _ => return None,
        };
        Some(Refusal {
            is_in_doubt: false,
            column: Some(column.name.clone()),
            reason: format!("{} {problem}", shown(text)),
        })
    })
}

/// The first value and what follows it, unless `bytes` ends within it.
#[inline(always)]
pub fn split_cell(bytes: &[u8]) -> Option<(Option<&[u8]>, &[u8])> {
    let (length, rest) = match bytes.split_first()? {
        (&NULL, rest) => return Some((None, rest)),
        (&LONG, rest) => {
            let (length, rest) = rest.split_first_chunk()?;
            (u32::from_le_bytes(*length) as usize, rest)
        }
        (length, rest) => (usize::from(*length), rest),
    };
    let (value, rest) = rest.split_at_checked(length)?;
    Some((Some(value), rest))
}

#[inline]
pub fn cells(mut bytes: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    std::iter::from_fn(move || {
        let (cell, rest) = split_cell(bytes)?;
        bytes = rest;
        Some(cell)
    })
}

#[inline(always)]
fn put(out: &mut Vec<u8>, value: &[u8]) {
    match u8::try_from(value.len()) {
        Ok(length @ ..LONG) => out.push(length),
        _ => {
            out.push(LONG);
            out.extend_from_slice(&(value.len() as u32).to_le_bytes());
        }
    }
    out.extend_from_slice(value);
}

impl Format for Spooled {
    const HOLDS_NON_FINITE: bool = true;

    #[inline(always)]
    fn value(out: &mut Vec<u8>, value: Value) {
        match value {
            Value::Null => out.push(NULL),
            Value::Text(bytes) | Value::Bytes(bytes) | Value::AsIs(_, bytes) => put(out, bytes),
            Value::Decimal(number) => put(out, number.text),
            Value::Boolean(value) => put(out, &[value.into()]),
            Value::Integer { value, bytes: 8 } => put(out, &value.to_le_bytes()),
            Value::Integer { value, .. } => put(out, &(value as i32).to_le_bytes()),
            Value::Float { value, bytes } => put_float(out, value, bytes),
            Value::Date(moment) => {
                let days = moment.days_since_2000() + DAYS_FROM_1970_TO_2000;
                put(out, &(days as i32).to_le_bytes());
            }
            Value::Time(moment) => put(out, &(moment.time.unwrap_or(0) / 1000).to_le_bytes()),
            Value::Timestamp(moment) => {
                let micros = moment.micros_since_2000() + DAYS_FROM_1970_TO_2000 * MICROS_PER_DAY;
                put(out, &micros.to_le_bytes());
            }
            Value::NonFinite(which, column) => put_non_finite(out, which, column),
        }
    }
}

#[inline(always)]
fn put_float(out: &mut Vec<u8>, value: f64, bytes: u8) {
    match bytes {
        4 => put(out, &(value as f32).to_le_bytes()),
        _ => put(out, &value.to_le_bytes()),
    }
}

/// Parquet has no infinite dates. These are the values that DuckDB writes and reads for them.
#[cold]
fn put_non_finite(out: &mut Vec<u8>, which: NonFinite, column: ColumnType) {
    let (float, sign) = match which {
        NonFinite::NotANumber => (f64::NAN, 0),
        NonFinite::Infinity => (f64::INFINITY, 1),
        NonFinite::NegativeInfinity => (f64::NEG_INFINITY, -1),
    };
    match column {
        ColumnType::Float { bytes } => put_float(out, float, bytes),
        ColumnType::Date => put(out, &(sign * i32::MAX).to_le_bytes()),
        ColumnType::Timestamp { .. } => put(out, &(i64::from(sign) * i64::MAX).to_le_bytes()),
        _ => {
            let mut text = Vec::new();
            Value::NonFinite(which, column).write_plain(&mut text);
            put(out, &text);
        }
    }
}
