//! AMQP's decimals, which are those of IEEE 754 with a binary coefficient.

/// Past this, an exponent is shorter than the zeros.
const MAX_PLAIN_PLACES: usize = 40;

pub enum Decimal {
    /// As a JSON number, with all of its digits.
    Finite(String),
    Other(&'static str),
}

/// It has 4, 8 or 16 bytes.
pub fn decimal(bytes: &[u8]) -> Decimal {
    let (exponent_bits, bias, precision) = match bytes.len() {
        4 => (8, 101, 7),
        8 => (10, 398, 16),
        _ => (14, 6176, 34),
    };
    let all = bytes
        .iter()
        .fold(0, |all, byte| all << 8 | u128::from(*byte));
    let low = |value: u128, bits: usize| value & ((1 << bits) - 1);
    let sign = if bytes[0] < 0x80 { "" } else { "-" };
    let mut coefficient_bits = 8 * bytes.len() - 1 - exponent_bits;
    let coefficient = match bytes[0] >> 2 & 0b11111 {
        0b11111 => return Decimal::Other("NaN"),
        0b11110 => {
            return Decimal::Other(if sign.is_empty() {
                "Infinity"
            } else {
                "-Infinity"
            });
        }
        // A large coefficient begins with the bits 100, which are left out.
        0b11000.. => {
            coefficient_bits -= 2;
            0b100 << coefficient_bits | low(all, coefficient_bits)
        }
        _ => low(all, coefficient_bits),
    };
    // The standard reads one with too many digits as zero.
    let digits = Some(coefficient).filter(|it| *it < 10_u128.pow(precision));
    let digits = digits.unwrap_or(0);
    let exponent = low(all >> coefficient_bits, exponent_bits) as isize - bias;
    Decimal::Finite(match usize::try_from(-exponent) {
        Ok(0) => format!("{sign}{digits}"),
        Ok(places @ ..=MAX_PLAIN_PLACES) => {
            let padded = format!("{digits:0width$}", width = places + 1);
            let (whole, fraction) = padded.split_at(padded.len() - places);
            format!("{sign}{whole}.{fraction}")
        }
        _ => format!("{sign}{digits}e{exponent}"),
    })
}
