//! Decimals and moments, from the integers in which Parquet counts them.

use jiff::civil::Date;

use crate::batch::Form;
use crate::values::{Moment, UTC, write_day};

const DAYS_FROM_1970_TO_2000: i64 = 10_957;

#[inline]
pub fn write_decimal(is_negative: bool, size: impl itoa::Integer, scale: i32, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    write_scaled(is_negative, buffer.format(size).as_bytes(), scale, out);
}

#[inline]
fn write_scaled(is_negative: bool, digits: &[u8], scale: i32, out: &mut Vec<u8>) {
    let scale = scale as usize;
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend(is_negative.then_some(b'-'));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

/// From two's complement of any length, with the highest byte first.
pub fn write_long_decimal(bytes: &[u8], scale: i32, out: &mut Vec<u8>) {
    let is_negative = bytes.first().is_some_and(|it| *it >= 0x80);
    let sign = if is_negative { 0xFF } else { 0 };
    let bytes = &bytes[bytes.iter().take_while(|it| **it == sign).count()..];
    if bytes.len() < 16 {
        let value = bytes.iter().fold(-i128::from(is_negative), |sum, byte| {
            sum << 8 | i128::from(*byte)
        });
        return write_decimal(is_negative, value.unsigned_abs(), scale, out);
    }
    // The lowest digit first. A negative number's size is its bits inverted, plus one.
    let mut digits = Vec::with_capacity(3 * bytes.len());
    let steps = bytes.iter().map(|byte| (256, u32::from(byte ^ sign)));
    for (factor, mut carry) in steps.chain([(1, u32::from(is_negative))]) {
        for digit in &mut digits {
            carry += factor * u32::from(*digit - b'0');
            (*digit, carry) = (b'0' + (carry % 10) as u8, carry / 10);
        }
        while carry > 0 {
            digits.push(b'0' + (carry % 10) as u8);
            carry /= 10;
        }
    }
    digits.reverse();
    write_scaled(is_negative, &digits, scale, out);
}

pub fn write_time(nanos: i64, out: &mut Vec<u8>) -> Form {
    let moment = Moment {
        date: Date::ZERO,
        time: Some(nanos),
        offset_seconds: None,
    };
    moment.write_clock(out);
    Form::Moment
}

/// `day` counts from 1970. Years before 1 and after 9999 are spelled as PostgreSQL spells them.
#[inline]
pub fn write_day_time(day: i64, nanos: Option<i64>, is_zoned: bool, out: &mut Vec<u8>) -> Form {
    write_day(out, day - DAYS_FROM_1970_TO_2000, |out| {
        if let Some(nanos) = nanos {
            out.push(b' ');
            write_time(nanos, out);
        }
        if is_zoned {
            out.extend_from_slice(UTC);
        }
    });
    Form::Moment
}
