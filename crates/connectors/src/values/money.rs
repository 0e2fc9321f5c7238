//! Amounts for a column that reads them by the target's locale.

use super::misfit::Misfit;
use super::number::Number;

const MAX_DIGITS: i32 = 19;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Currency {
    pub places: u8,
    pub has_decimal_comma: bool,
    pub symbol: Option<char>,
}

impl Currency {
    pub fn without_symbol(self, text: &[u8]) -> String {
        String::from_utf8_lossy(text).replacen(|it| Some(it) == self.symbol, "", 1)
    }

    /// With no separator that the target could take for another.
    pub fn spell(self, number: &Number) -> Result<Vec<u8>, Misfit> {
        number.check_fits(Some((MAX_DIGITS, self.places.into())))?;
        let mut text = Vec::from(if number.is_negative { "-" } else { "" });
        for power in (-i32::from(self.places)..MAX_DIGITS).rev() {
            if power == -1 {
                text.push(if self.has_decimal_comma { b',' } else { b'.' });
            }
            text.push(b'0' + number.digit(power));
        }
        Ok(text)
    }
}
