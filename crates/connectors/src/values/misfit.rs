//! Why a value cannot go into a column, in words.

use super::spelling::Convention;
use crate::fault::shown;
use crate::sink::Nulls;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    NotANumber,
    NotWhole,
    LeadingZeros,
    OutOfRange,
    WouldRound,
    WouldBecomeNumber,
    TooLong,
    WouldPad,
    EndsInSpace,
    LosesCharacter(char),
    HasNul,
    NotAMember,
    NotJson,
    RepeatsKey,
    RoundsInJson,
    NotABoolean,
    NotADate,
    /// What a spreadsheet writes for a date whose format was lost.
    DayNumber,
    NotATime,
    NotAUuid,
    HasTimeOfDay,
    HasOffset,
    Null(Nulls),
    NotText,
    /// What a database gave in place of a date.
    NoSuchDate,
    UnclearNumber,
    UnclearDate,
    /// Earlier rows of the column were read this way, and the value cannot be.
    Contradicts(Convention),
    UnclearElement,
    TooFine,
    /// Only the rest of the source can say how to read it.
    NeedsSurvey,
}

impl Misfit {
    /// Follows the value in a message.
    pub fn explain(self, declared: &str) -> String {
        match self {
            Self::NotANumber => {
                "is not a number. Fix the value, or list it under nulls if it means no value."
                    .into()
            }
            Self::NotWhole => format!(
                "is not a whole number, as {declared} needs. Fix the value, or change the column's type."
            ),
            Self::LeadingZeros => format!(
                "would lose its leading zeros as {declared}. Make the column text, or remove them."
            ),
            Self::OutOfRange => {
                format!("is out of range for {declared}. Fix the value, or widen the column.")
            }
            Self::WouldRound => {
                format!("would be rounded by {declared}. Round it, or widen the column.")
            }
            Self::WouldBecomeNumber => format!(
                "would be turned into a number that reads otherwise, as the column is {declared}. \
                 Make the column TEXT."
            ),
            Self::TooLong => {
                format!("is too long for {declared}. Fix the value, or widen the column.")
            }
            Self::WouldPad => format!(
                "is too short for {declared}, which would pad it with zero bytes. Fix the value, \
                 or make the column VARBINARY."
            ),
            Self::EndsInSpace => format!(
                "ends in a space, which {declared} would drop. Trim it, or make the column VARCHAR."
            ),
            Self::HasNul => format!(
                "has a NUL character, which {declared} cannot hold. Remove it, or make the column bytea."
            ),
            Self::LosesCharacter(lost) => format!(
                "has the character {lost}, which the column's character set would turn into \
                 another. Convert the column to utf8mb4."
            ),
            Self::NotAMember => format!(
                "is not spelled as a value of {}. Match the members' letter case and order, or \
                 add it to the column.",
                shown(declared.as_bytes())
            ),
            Self::NotJson => "is not a JSON document. Fix the value.".into(),
            Self::RepeatsKey => format!(
                "has the same key twice in one object, and {declared} would keep only one. Fix the \
                 value, or make the column LONGTEXT."
            ),
            Self::RoundsInJson => format!(
                "has a number that {declared} would round. Put it in quotes, or make the column LONGTEXT."
            ),
            Self::NotABoolean => "is not true or false (nor t/f, yes/no, y/n, on/off or 1/0). Fix \
                the value, or list it under nulls if it means no value."
                .into(),
            Self::NotADate => "is not a valid date in a known spelling. Fix the value, or set \
                date_format, such as \"%d/%m/%y\"."
                .into(),
            Self::DayNumber => "is a number and no date. If it is a spreadsheet's count of days, \
                set date_format: excel."
                .into(),
            Self::NotATime => "is not a time of day, such as 14:30:00. Fix the value.".into(),
            Self::NotAUuid => {
                "is not a UUID, which has 32 hexadecimal digits. Fix the value.".into()
            }
            Self::HasTimeOfDay => format!(
                "has a time of day, which {declared} would drop. Make the column a timestamp, or fix the value."
            ),
            Self::HasOffset => format!(
                "has a time zone, which {declared} would drop. Use a column with a time zone, or fix the value."
            ),
            Self::Null(Nulls::Replaced) => {
                "is empty, and the target would make one up in its place. Fill it in, or leave \
                 the field out with columns."
                    .into()
            }
            Self::Null(Nulls::InKey) => {
                "is empty, and upsert matches rows by this column. Fill it in.".into()
            }
            Self::Null(_) => "is empty, and the column is NOT NULL. Fill it in.".into(),
            Self::NotText => {
                format!(
                    "is bytes that are not UTF-8 text, which {declared} cannot hold. Use a binary column."
                )
            }
            Self::NoSuchDate => format!(
                "is not a date that {declared} can hold. Fix the value, or turn it into NULL with columns."
            ),
            Self::UnclearNumber | Self::NeedsSurvey => "is ambiguous: its separator could mark \
                decimals or thousands, and the source's other numbers do not say which. Set \
                decimal_mark to \".\" or \",\"."
                .into(),
            Self::Contradicts(earlier) => format!(
                "contradicts the column's earlier rows, which were read with {}. If they were read \
                 rightly, spell the rest of the file as they are. If not, remove the loaded rows \
                 and start a new instance.",
                earlier.words()
            ),
            Self::UnclearElement => format!(
                "has an element that {declared} could misread. Write dates as 2026-01-15, and \
                 numbers as the server prints them."
            ),
            Self::TooFine => format!(
                "has a finer part than {declared} keeps. Write it in whole units that the column \
                 has, or make the column a plain interval."
            ),
            Self::UnclearDate => {
                "is ambiguous: the column's dates do not agree on whether the day \
                or the month comes first, or do not show it. Set date_format, such as \"%d/%m/%Y\"."
                    .into()
            }
        }
    }
}
