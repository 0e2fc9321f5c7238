//! What a column's physical values stand for, and their exact text.

use std::io::Write;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::data_type::Int96;
use parquet::schema::types::ColumnDescriptor;

use super::decoding::{Decoded, Fault, damaged};
use super::digits::{write_day_time, write_decimal, write_long_decimal, write_time};
use crate::batch::Form;
use crate::field::{DataType, Typing};
use crate::source::MAX_RECORD_BYTES;
use crate::values::{Value, write_float, write_infinity, write_uuid};

const MAX_DECIMAL_DIGITS: i32 = 1000;
const JULIAN_DAY_OF_1970: i64 = 2_440_588;
const NANOS_PER_DAY: i64 = 86_400_000_000_000;
const MILLI: i64 = 1_000_000;
const MICRO: i64 = 1000;
const NANO: i64 = 1;

/// A `unit` is in nanoseconds.
#[derive(Clone, Copy)]
pub enum Scalar {
    /// The physical value itself.
    Plain(DataType),
    /// It has no values.
    Null,
    Unsigned32,
    Unsigned64,
    Decimal {
        precision: i32,
        scale: i32,
    },
    Float16,
    Date,
    Time {
        unit: i64,
    },
    Timestamp {
        unit: i64,
        is_zoned: bool,
    },
    Interval,
    Text,
    Json,
    Uuid,
}

impl Scalar {
    pub fn of(column: &ColumnDescriptor) -> Decoded<Self> {
        let nanos_in = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => MILLI,
            TimeUnit::MICROS => MICRO,
            TimeUnit::NANOS => NANO,
        };
        let integer = |bytes| Self::Plain(DataType::Integer { bytes });
        let local = |unit| Self::Timestamp {
            unit,
            is_zoned: false,
        };
        // The library fills in the older annotation wherever a logical type has one.
        Ok(match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Time(it)), _) => Self::Time {
                unit: nanos_in(&it.unit),
            },
            (Some(LogicalType::Timestamp(it)), _) => Self::Timestamp {
                unit: nanos_in(&it.unit),
                is_zoned: it.is_adjusted_to_u_t_c,
            },
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (Some(LogicalType::Float16), _) => Self::Float16,
            (Some(LogicalType::Unknown), _) => Self::Null,
            (_, ConvertedType::DECIMAL) if column.type_precision() > MAX_DECIMAL_DIGITS => {
                let cause = format!("a decimal column has over {MAX_DECIMAL_DIGITS} digits");
                return Err(Fault::Unsupported(cause));
            }
            (_, ConvertedType::DECIMAL) => Self::Decimal {
                precision: column.type_precision(),
                scale: column.type_scale(),
            },
            (_, ConvertedType::UTF8 | ConvertedType::ENUM) => Self::Text,
            (_, ConvertedType::JSON) => Self::Json,
            (_, ConvertedType::DATE) => Self::Date,
            (_, ConvertedType::TIME_MILLIS) => Self::Time { unit: MILLI },
            (_, ConvertedType::TIME_MICROS) => Self::Time { unit: MICRO },
            (_, ConvertedType::TIMESTAMP_MILLIS) => local(MILLI),
            (_, ConvertedType::TIMESTAMP_MICROS) => local(MICRO),
            (_, ConvertedType::INTERVAL) => Self::Interval,
            (_, ConvertedType::INT_8 | ConvertedType::INT_16 | ConvertedType::UINT_8) => integer(2),
            (_, ConvertedType::UINT_32) => Self::Unsigned32,
            (_, ConvertedType::UINT_64) => Self::Unsigned64,
            _ => match column.physical_type() {
                Physical::BOOLEAN => Self::Plain(DataType::Boolean),
                Physical::INT32 => integer(4),
                Physical::INT64 => integer(8),
                Physical::INT96 => local(NANO),
                Physical::FLOAT => Self::Plain(DataType::Float { bytes: 4 }),
                Physical::DOUBLE => Self::Plain(DataType::Float { bytes: 8 }),
                Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => {
                    Self::Plain(DataType::Bytes)
                }
            },
        })
    }

    pub fn typing(self) -> Typing {
        let data_type = match self {
            Self::Null => return Typing::Unknown,
            Self::Plain(data_type) => data_type,
            Self::Unsigned32 => DataType::Integer { bytes: 8 },
            Self::Unsigned64 => DataType::Decimal(Some((20, 0))),
            Self::Decimal { precision, scale } => DataType::Decimal(Some((precision, scale))),
            Self::Float16 => DataType::Float { bytes: 4 },
            Self::Date => DataType::Date,
            Self::Time { .. } => DataType::Time,
            Self::Timestamp { is_zoned, .. } => DataType::Timestamp { is_zoned },
            Self::Interval | Self::Text => DataType::TEXT,
            Self::Json => DataType::Json,
            Self::Uuid => DataType::Uuid,
        };
        match self {
            Self::Time { unit: NANO } | Self::Timestamp { unit: NANO, .. } => {
                Typing::Hinted(data_type)
            }
            _ => Typing::Declared(data_type),
        }
    }

    #[inline]
    pub fn write_boolean(value: bool, out: &mut Vec<u8>) -> Form {
        Value::Boolean(value).write_plain(out);
        Form::Boolean
    }

    #[inline]
    pub fn write_int32(self, value: i32, out: &mut Vec<u8>) -> Decoded<Form> {
        match self {
            Self::Unsigned32 => self.write_int64(value.cast_unsigned().into(), out),
            Self::Date if value.unsigned_abs() == i32::MAX as u32 => Ok(infinity(value < 0, out)),
            _ => self.write_int64(value.into(), out),
        }
    }

    #[inline]
    pub fn write_int64(self, value: i64, out: &mut Vec<u8>) -> Decoded<Form> {
        match self {
            Self::Unsigned64 => write_decimal(false, value.cast_unsigned(), 0, out),
            Self::Decimal { scale, .. } => {
                write_decimal(value < 0, value.unsigned_abs(), scale, out)
            }
            Self::Date => return Ok(write_day_time(value, None, false, out)),
            Self::Time { unit } => {
                let nanos = value.checked_mul(unit);
                let nanos = nanos.filter(|it| (0..=NANOS_PER_DAY).contains(it));
                let nanos = nanos.ok_or_else(|| damaged("a time lies outside the day"))?;
                return Ok(write_time(nanos, out));
            }
            Self::Timestamp { unit: MICRO.., .. } if value.unsigned_abs() == i64::MAX as u64 => {
                return Ok(infinity(value < 0, out));
            }
            Self::Timestamp { unit, is_zoned } => {
                let per_day = NANOS_PER_DAY / unit;
                let (day, nanos) = (value.div_euclid(per_day), value.rem_euclid(per_day) * unit);
                return Ok(write_day_time(day, Some(nanos), is_zoned, out));
            }
            _ => Value::Integer { value, bytes: 8 }.write_plain(out),
        }
        Ok(Form::Number)
    }

    /// Nanoseconds of the day in 8 bytes, and then a Julian day.
    pub fn write_int96(value: Int96, out: &mut Vec<u8>) -> Form {
        let words = value.data();
        let nanos = i64::from(words[1]) << 32 | i64::from(words[0]);
        let day = i64::from(words[2].cast_signed()) - JULIAN_DAY_OF_1970;
        let (day, nanos) = (
            day + nanos.div_euclid(NANOS_PER_DAY),
            nanos.rem_euclid(NANOS_PER_DAY),
        );
        write_day_time(day, Some(nanos), false, out)
    }

    #[inline]
    pub fn write_float(value: impl zmij::Float, out: &mut Vec<u8>) -> Form {
        write_float(out, value);
        Form::Number
    }

    /// Text that is not what its type says keeps its bytes, and a column for that type rejects it.
    #[inline]
    pub fn write_bytes(self, bytes: &[u8], out: &mut Vec<u8>) -> Decoded<Form> {
        if bytes.len() > MAX_RECORD_BYTES {
            return Err(Fault::TooLong);
        }
        let is_json = || serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok();
        let form = match self {
            Self::Text | Self::Json if !bytes.is_ascii() && str::from_utf8(bytes).is_err() => {
                Form::Bytes
            }
            Self::Json if is_json() => Form::Json,
            Self::Text | Self::Json => Form::Text,
            Self::Plain(_) | Self::Null => Form::Bytes,
            _ => {
                let form = self.write_packed(bytes, out);
                return form.ok_or_else(|| damaged("a value has the wrong length for its type"));
            }
        };
        out.extend_from_slice(bytes);
        Ok(form)
    }

    fn write_packed(self, bytes: &[u8], out: &mut Vec<u8>) -> Option<Form> {
        match self {
            Self::Decimal { scale, .. } if bytes.len() <= MAX_DECIMAL_DIGITS as usize => {
                write_long_decimal(bytes, scale, out);
                Some(Form::Number)
            }
            Self::Float16 => {
                let bits = u16::from_le_bytes(bytes.try_into().ok()?);
                Some(Self::write_float(float16(bits) as f32, out))
            }
            Self::Uuid => {
                write_uuid(out, bytes.try_into().ok()?);
                Some(Form::Text)
            }
            Self::Interval => {
                let parts: [_; 3] = bytes.as_chunks().0.try_into().ok()?;
                let [months, days, millis] = parts.map(u32::from_le_bytes);
                let (seconds, millis) = (millis / 1000, millis % 1000);
                write!(out, "P{months}M{days}DT{seconds}.{millis:03}S").ok()?;
                Some(Form::Text)
            }
            _ => None,
        }
    }
}

/// The greatest value and its negative stand for these, in our own files and in DuckDB's.
fn infinity(is_negative: bool, out: &mut Vec<u8>) -> Form {
    write_infinity(out, is_negative);
    Form::Moment
}

fn float16(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 0x1F), f64::from(bits & 0x3FF));
    let size = match exponent {
        0 => fraction * 2_f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}
