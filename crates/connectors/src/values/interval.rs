//! Whether an interval's text has a part that a column such as `interval day` would drop.

use super::number::digits;

/// From coarse to fine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

/// It errs towards yes: `48 hours` is finer than a day, and so is any fraction.
pub fn is_finer_than(text: &[u8], finest: Unit) -> bool {
    let text = text.trim_ascii().to_ascii_lowercase();
    let is_set = |digits: &[u8]| digits.iter().any(|it| *it != b'0');
    let (mut rest, mut previous) = (text.as_slice(), None);
    while let Some(at) = rest.iter().position(u8::is_ascii_digit) {
        let (gap, (number, after)) = (&rest[..at], digits(&rest[at..]));
        let before = &text[..text.len() - rest.len() + at];
        let is_iso_date = text.starts_with(b"p") && !before.contains(&b't');
        let unit = match (gap, previous) {
            ([.., b'.'], _) => Some(Unit::Second),
            (b":", Some(Unit::Hour)) => Some(Unit::Minute),
            (b":", _) => Some(Unit::Second),
            (b"-", Some(Unit::Year)) => Some(Unit::Month),
            (b"-", Some(Unit::Month)) => Some(Unit::Day),
            _ => unit_before(after, is_iso_date),
        };
        // In ISO 8601, such a number is a whole date or time with no separators.
        let unit = unit.or(text.starts_with(b"p").then_some(Unit::Second));
        if is_set(number) && unit.is_some_and(|unit| unit > finest) {
            return true;
        }
        (rest, previous) = (after, unit);
    }
    false
}

/// `None` for a bare number, which is read in the column's own unit.
fn unit_before(text: &[u8], is_iso_date: bool) -> Option<Unit> {
    let word = text.trim_ascii_start();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|it| word.starts_with(it.as_bytes()));
    Some(match text {
        [b':', ..] => Unit::Hour,
        [b'-', ..] => Unit::Year,
        _ if starts(&["ago"]) || !word.first()?.is_ascii_alphabetic() => return None,
        _ if starts(&["y", "dec", "c", "millen"]) => Unit::Year,
        _ if starts(&["mon"]) || (is_iso_date && starts(&["m"])) => Unit::Month,
        _ if starts(&["w", "d"]) => Unit::Day,
        _ if starts(&["h"]) => Unit::Hour,
        _ if starts(&["m"]) && !starts(&["ms", "mil", "mic"]) => Unit::Minute,
        _ => Unit::Second,
    })
}
