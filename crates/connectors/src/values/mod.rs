//! Text into typed values: each arrives as it left, or not at all.

mod conversion;
mod field;
mod interval;
mod list;
mod misfit;
mod moment;
mod money;
mod number;
mod spelling;
mod survey;

pub use conversion::{Conversion, Encode, Unconverted, encode};
pub use interval::Unit;
pub use moment::Moment;
pub use money::Currency;
pub use number::Number;
pub use spelling::Conventions;
pub use survey::{Inferred, Survey};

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
    /// The target reads the text itself, and would round or cut what is past these limits.
    Foreign {
        max_places: Option<usize>,
        max_bytes: Option<usize>,
    },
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
    Integer { value: i64, bytes: u8 },
    Float { value: f64, bytes: u8 },
    Decimal(&'a Number<'a>),
    Date(Moment),
    Time(Moment),
    Timestamp(Moment),
    NonFinite(NonFinite, ColumnType),
}

/// A sink's encoding of rows.
pub trait Format {
    const HOLDS_NON_FINITE: bool;

    fn begin_row(_out: &mut Vec<u8>, _width: usize) {}

    fn value(out: &mut Vec<u8>, value: Value);

    fn end_row(_out: &mut Vec<u8>) {}
}
