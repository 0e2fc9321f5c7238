//! A DECIMAL is stored as groups of nine digits, with a shorter group at each end.

use crate::changes::mysql::cursor::big_endian;

const GROUP_DIGITS: usize = 9;
/// For each number of digits.
const GROUP_BYTES: [usize; 10] = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

#[inline(always)]
pub fn length(precision: u8, scale: u8) -> Option<usize> {
    let bytes = |digits: usize| digits / GROUP_DIGITS * 4 + GROUP_BYTES[digits % GROUP_DIGITS];
    Some(bytes(precision.checked_sub(scale)?.into()) + bytes(scale.into()))
}

pub fn write(out: &mut Vec<u8>, stored: &[u8], precision: u8, scale: u8) -> Option<()> {
    let (whole, scale) = (precision.checked_sub(scale)? as usize, scale as usize);
    // The first bit is set for a positive number, and a negative one has all its bits inverted.
    let is_negative = stored.first()? & 0x80 == 0;
    let mut at = 0;
    let mut group = |out: &mut Vec<u8>, digits: usize| {
        let bytes = GROUP_BYTES[digits];
        let mut value = big_endian(stored.get(at..at + bytes)?);
        if at == 0 && bytes > 0 {
            value ^= 0x80 << (8 * (bytes - 1));
        }
        if is_negative {
            value ^= (1 << (8 * bytes)) - 1;
        }
        at += bytes;
        let mut text = [b'0'; GROUP_DIGITS];
        for digit in text[..digits].iter_mut().rev() {
            (*digit, value) = (b'0' + (value % 10) as u8, value / 10);
        }
        out.extend_from_slice(&text[..digits]);
        Some(())
    };
    if is_negative {
        out.push(b'-');
    }
    let start = out.len();
    out.push(b'0');
    group(out, whole % GROUP_DIGITS)?;
    (0..whole / GROUP_DIGITS).try_for_each(|_| group(out, GROUP_DIGITS))?;
    let leading = out[start..out.len() - 1].iter();
    let zeros = leading.take_while(|it| **it == b'0').count();
    out.drain(start..start + zeros);
    if scale > 0 {
        out.push(b'.');
    }
    (0..scale / GROUP_DIGITS).try_for_each(|_| group(out, GROUP_DIGITS))?;
    group(out, scale % GROUP_DIGITS)
}
