//! Text into typed values: each arrives as it left, or not at all.

mod binary_json;
mod conversion;
mod day_number;
mod fitter;
mod inference;
mod interval;
mod kind;
mod list;
mod misfit;
mod moment;
mod money;
mod narrow;
mod number;
mod plain;
mod printing;
mod reading;
mod spelling;
mod survey;
mod uuid;

pub use self::uuid::uuid;
pub use conversion::{Conversion, Encode, NeedsSurvey, encoder};
pub use day_number::Epoch;
pub use fitter::Fitter;
pub use interval::Unit;
pub use list::Discard;
pub use misfit::Misfit;
pub use moment::Moment;
pub use money::Currency;
pub use narrow::Narrow;
pub use number::Number;
pub use plain::bytes_of_hex;
pub use printing::{
    UTC, write_clock, write_date, write_day, write_float, write_four_digits, write_infinity,
    write_integer, write_uuid,
};
pub use spelling::{Clues, Conventions, number_readings};
pub use survey::Survey;

use crate::batch::Form;
use crate::field::DataType;

/// What a column can hold exactly.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Text {
        max_chars: Option<usize>,
    },
    Boolean,
    Integer {
        bytes: u8,
    },
    Float {
        bytes: u8,
    },
    /// With a precision and a scale, or with neither.
    Decimal(Option<(i32, i32)>),
    Date,
    /// `precision` is in decimal places of a second.
    Time {
        precision: u8,
    },
    Timestamp {
        precision: u8,
        is_zoned: bool,
    },
    Uuid,
    /// JSON that the target parses, and keeps in a form of its own.
    Jsonb,
    /// The target reads the text itself, and would round or cut what is past these limits.
    Foreign {
        max_places: Option<usize>,
        max_bytes: Option<usize>,
    },
    Narrow(Narrow),
    Money(Currency),
    /// An interval that drops what is finer than this.
    CoarseInterval(Unit),
    /// An array or a range. The target reads the text itself, once its elements are checked.
    List,
    /// A number, kept as a 64-bit integer or float.
    IntegerOrFloat,
    /// Text, except that the target turns what looks like a number into one.
    TextOrNumber,
    /// A date or time kept as ISO 8601 text, or as a number.
    DateText,
    Bytes {
        max_bytes: Option<usize>,
    },
    /// Each value as what it is: an integer, a float, bytes, or else text.
    Dynamic,
    /// Each cell as it is, with its form.
    Any,
}

impl ColumnType {
    /// The column that holds just the values of a type.
    pub fn holding(data_type: DataType) -> Self {
        match data_type {
            DataType::Boolean => Self::Boolean,
            DataType::Integer { bytes } => Self::Integer { bytes },
            DataType::Decimal(limits) => Self::Decimal(limits),
            DataType::Float { bytes } => Self::Float { bytes },
            DataType::Text { max_chars } => Self::Text { max_chars },
            DataType::Json | DataType::Uuid => Self::Text { max_chars: None },
            DataType::Bytes => Self::Bytes { max_bytes: None },
            DataType::Date => Self::Date,
            DataType::Time => Self::Time { precision: 6 },
            DataType::Timestamp { is_zoned } => Self::Timestamp {
                precision: 6,
                is_zoned,
            },
        }
    }

    pub fn is_numeric(self) -> bool {
        matches!(
            self,
            Self::Integer { .. }
                | Self::Float { .. }
                | Self::Decimal(_)
                | Self::IntegerOrFloat
                | Self::Money(_)
        ) || matches!(self, Self::Narrow(narrow) if narrow.is_numeric())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NonFinite {
    NotANumber,
    Infinity,
    NegativeInfinity,
}

/// A value that its column is known to hold exactly.
pub enum Value<'a> {
    Null,
    Text(&'a [u8]),
    Boolean(bool),
    Integer {
        value: i64,
        bytes: u8,
    },
    Float {
        value: f64,
        bytes: u8,
    },
    Decimal(&'a Number<'a>),
    Date(Moment),
    Time(Moment),
    Timestamp(Moment),
    NonFinite(NonFinite, ColumnType),
    Bytes(&'a [u8]),
    /// Only for [`ColumnType::Any`].
    AsIs(Form, &'a [u8]),
}

/// A sink's encoding of rows.
pub trait Format {
    const HOLDS_NON_FINITE: bool;
    /// False if its floats hold infinities alone.
    const HOLDS_FLOAT_NAN: bool = true;

    fn begin_row(&self, _out: &mut Vec<u8>, _width: usize) {}

    fn begin_value(&self, _out: &mut Vec<u8>, _column: usize) {}

    fn value(out: &mut Vec<u8>, value: Value);

    /// `text` is how the source spelled it.
    fn uuid(out: &mut Vec<u8>, _bytes: [u8; 16], text: &[u8]) {
        Self::value(out, Value::Text(text));
    }

    fn jsonb(out: &mut Vec<u8>, text: &[u8]) {
        Self::value(out, Value::Text(text));
    }

    /// The row began at `_start`.
    fn end_row(&self, _out: &mut Vec<u8>, _start: usize) {}
}
