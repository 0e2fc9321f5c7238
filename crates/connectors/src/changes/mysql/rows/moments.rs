//! Dates and times as they are stored.

use jiff::SignedDuration;
use jiff::civil::{DateTime, datetime};

use crate::changes::mysql::cursor::{big_endian, little_endian};
use crate::values::{write_clock, write_date};

const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
/// For each length of a fraction.
const MICROS_PER_UNIT: [u64; 4] = [0, 10_000, 100, 1];

/// A time, or a date with a time, with its parts in fields of bits.
#[derive(Clone, Copy)]
pub struct Packed {
    pub is_negative: bool,
    pub whole: u64,
    pub micros: u32,
}

impl Packed {
    /// The whole seconds and the fraction are one number, with half its range added.
    #[inline(always)]
    pub fn stored(value: &[u8], whole_bytes: usize) -> Option<Self> {
        let fraction_bytes = value.len() - whole_bytes;
        let number = i128::from(big_endian(value)) - (1 << (8 * value.len() - 1));
        let (size, shift) = (number.unsigned_abs() as u64, 8 * fraction_bytes);
        let unit = MICROS_PER_UNIT.get(fraction_bytes)?;
        Some(Self {
            is_negative: number < 0,
            whole: size >> shift,
            micros: ((size & ((1 << shift) - 1)) * unit) as u32,
        })
    }

    pub fn in_json(value: &[u8]) -> Self {
        let number = little_endian(value) as i64;
        Self {
            is_negative: number < 0,
            whole: number.unsigned_abs() >> 24,
            micros: (number.unsigned_abs() & 0xff_ffff) as u32,
        }
    }

    #[inline(always)]
    pub fn write_time(self, out: &mut Vec<u8>) {
        if self.is_negative {
            out.push(b'-');
        }
        let clock = self.whole as u32;
        let seconds = ((clock >> 12 & 1023) * 60 + (clock >> 6 & 63)) * 60 + (clock & 63);
        write_clock(out, seconds, self.micros);
    }

    #[inline(always)]
    pub fn write_date(self, out: &mut Vec<u8>) {
        let date = (self.whole >> 17) as u32;
        write_date(out, (date >> 5) / 13, (date >> 5) % 13, date & 31);
    }

    #[inline(always)]
    pub fn write_both(self, out: &mut Vec<u8>) {
        self.write_date(out);
        out.push(b' ');
        let whole = self.whole & 0x1_ffff;
        Self { whole, ..self }.write_time(out);
    }
}

#[inline(always)]
pub fn write_stored_date(out: &mut Vec<u8>, value: &[u8]) {
    let date = little_endian(value) as u32;
    write_date(out, date >> 9, date >> 5 & 15, date & 31);
}

/// In UTC.
pub fn write_timestamp(out: &mut Vec<u8>, value: &[u8]) -> Option<()> {
    let (seconds, fraction) = (big_endian(&value[..4]), &value[4..]);
    let micros = big_endian(fraction) * MICROS_PER_UNIT.get(fraction.len())?;
    if (seconds, micros) == (0, 0) {
        write_date(out, 0, 0, 0);
    } else {
        let at = EPOCH + SignedDuration::from_secs(seconds as i64);
        write_date(out, at.year() as u32, at.month() as u32, at.day() as u32);
    }
    out.push(b' ');
    write_clock(out, (seconds % 86_400) as u32, micros as u32);
    Some(())
}
