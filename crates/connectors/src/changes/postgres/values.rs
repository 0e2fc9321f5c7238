//! Values in the server's text, as a `table` source spells them.

use std::str::FromStr;

use crate::batch::{BatchBuffer, Form};
use crate::sql::postgres::read_catalogue::SourceColumn;
use crate::sql::postgres::read_values::Wire;
use crate::values::{UTC, write_float};

const SHORT_UTC: &[u8] = b"+00";
const ERA: &[u8] = b" BC";

#[derive(Clone, Copy)]
pub enum Spelling {
    As(Form),
    Boolean,
    Single,
    Double,
    Zoned,
    Hexadecimal,
    Money { places: usize },
}

impl Spelling {
    /// `money_places` depends on the server's locale.
    pub fn of(column: &SourceColumn, money_places: usize) -> Self {
        const FLOAT4: u32 = 700;
        match column.wire {
            Wire::As(Form::Bytes) => Self::Hexadecimal,
            Wire::As(form) => Self::As(form),
            Wire::Boolean => Self::Boolean,
            Wire::Float if column.type_id == FLOAT4 => Self::Single,
            Wire::Float => Self::Double,
            Wire::Numeric if column.is_converted => Self::Money {
                places: money_places,
            },
            Wire::Integer | Wire::Numeric => Self::As(Form::Number),
            Wire::Timestamp { is_zoned: true } => Self::Zoned,
            Wire::Date | Wire::Time | Wire::Timestamp { .. } => Self::As(Form::Moment),
            Wire::Uuid => Self::As(Form::Text),
            Wire::Jsonb => Self::As(Form::Json),
        }
    }

    /// `None` if the value is not as the server writes its type.
    #[inline(always)]
    pub fn push(self, value: &[u8], out: &mut BatchBuffer) -> Option<()> {
        match self {
            Self::As(form) => out.push(form, value),
            Self::Boolean => out.push(
                Form::Boolean,
                if value == b"t" { b"true" } else { b"false" },
            ),
            Self::Single => float::<f32>(value, out)?,
            Self::Double => float::<f64>(value, out)?,
            Self::Zoned => {
                let (moment, era) = value
                    .strip_suffix(ERA)
                    .map_or((value, &[][..]), |it| (it, ERA));
                out.push_with(Form::Moment, |text| match moment.strip_suffix(SHORT_UTC) {
                    Some(local) => [local, UTC, era]
                        .iter()
                        .for_each(|it| text.extend_from_slice(it)),
                    None => text.extend_from_slice(value),
                });
            }
            Self::Hexadecimal => {
                let (digits, mut decoded) = (value.strip_prefix(b"\\x")?, None);
                out.push_with(Form::Bytes, |text| {
                    let start = text.len();
                    text.resize(start + digits.len() / 2, 0);
                    decoded = hex::decode_to_slice(digits, &mut text[start..]).ok();
                });
                decoded?;
            }
            Self::Money { places } => {
                out.push_with(Form::Number, |text| money(value, places, text))
            }
        }
        Some(())
    }
}

fn float<F: FromStr + zmij::Float>(value: &[u8], out: &mut BatchBuffer) -> Option<()> {
    let number: F = str::from_utf8(value).ok()?.parse().ok()?;
    out.push_with(Form::Number, |text| write_float(text, number));
    Some(())
}

/// Whatever the locale, it has every place, and no digits but its own.
fn money(value: &[u8], places: usize, out: &mut Vec<u8>) {
    let has_minus = memchr::memmem::find(value, "−".as_bytes()).is_some();
    if has_minus || memchr::memchr2(b'-', b'(', value).is_some() {
        out.push(b'-');
    }
    let start = out.len();
    out.extend(value.iter().filter(|it| it.is_ascii_digit()));
    if places > 0 {
        out.insert(out.len().saturating_sub(places).max(start), b'.');
    }
}
