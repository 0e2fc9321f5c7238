//! The days that a schedule leaves out.

use std::collections::HashSet;

use model::{Date, Problem, grouped};

const MAX_DAYS: usize = 1_000;
const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Day {
    /// From Monday, which is 0.
    Weekday(i8),
    Yearly {
        month: i8,
        day: i8,
    },
    Date(Date),
}

impl Day {
    fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let names = |name: &&str| *name == text || name[..3] == text;
        if let Some(weekday) = WEEKDAYS.iter().position(names) {
            return Some(Self::Weekday(weekday as i8));
        }
        match text.len() {
            // In a leap year, so that 02-29 is a day.
            5 => format!("2024-{text}").parse().ok().map(Self::yearly),
            10 => text.parse().ok().map(Self::Date),
            _ => None,
        }
    }

    fn yearly(date: Date) -> Self {
        Self::Yearly {
            month: date.month(),
            day: date.day(),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Except(HashSet<Day>);

impl Except {
    pub fn new(days: &[String], problems: &mut Vec<Problem>) -> Self {
        let mut except = Self::default();
        if days.len() > MAX_DAYS {
            let limit = grouped(MAX_DAYS as u64);
            let message = format!("List up to {limit} days. Remove those that have passed.");
            problems.push(Problem::in_field("except", message));
            return except;
        }
        for (index, text) in days.iter().enumerate() {
            match Day::parse(text) {
                Some(day) => _ = except.0.insert(day),
                None => problems.push(Problem::in_field(
                    format!("except[{index}]"),
                    format!(
                        "\"{text:.40}\" is not a day. Write a weekday such as sat, a date such as \
                         2027-12-24, or 12-25 for every year."
                    ),
                )),
            }
        }
        except
    }

    pub fn has(&self, date: Date) -> bool {
        let weekday = Day::Weekday(date.weekday().to_monday_zero_offset());
        let days = [weekday, Day::yearly(date), Day::Date(date)];
        days.iter().any(|day| self.0.contains(day))
    }
}
