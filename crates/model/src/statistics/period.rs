//! The time that figures are about, in the whole hours and days that they are kept by.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Since, Timestamp};

const HOUR_MILLISECONDS: i64 = 3_600_000;
pub const HOURS_PER_DAY: i64 = 24;
/// A longer period is made of whole days in UTC.
const MOST_SINGLE_HOURS: i64 = 49;
const MOST_STEPS: i64 = 46;
const MOST_DAYS: i64 = 3_660;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct StatisticsQuery {
    /// `12h`, `30d`, `2027-01-31` or `2027-01-31T02:00Z`. A day before `to` unless given.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub from: Option<Since>,
    /// Now unless given.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub to: Option<Since>,
    /// All of them unless given.
    pub workflow: Option<String>,
}

/// The hour since 1970 that `time` is in.
pub fn hour_of(time: Timestamp) -> i64 {
    time.as_millisecond().div_euclid(HOUR_MILLISECONDS)
}

/// The first hour that starts no earlier than `time`.
pub fn hour_from(time: Timestamp) -> i64 {
    (time.as_millisecond() + HOUR_MILLISECONDS - 1).div_euclid(HOUR_MILLISECONDS)
}

pub fn start_of_hour(hour: i64) -> Timestamp {
    Timestamp::from_millisecond(hour.saturating_mul(HOUR_MILLISECONDS)).unwrap_or(Timestamp::MAX)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Period {
    pub hours: Range<i64>,
    /// The hours in each of the sums that it is made of, or 0 for all time.
    pub span: i64,
    /// The hours in each bar of a chart. The last may have fewer.
    pub step: i64,
}

impl Period {
    /// The least that covers what is asked for. Before `first_hour` there are only whole days.
    pub fn of(query: &StatisticsQuery, now: Timestamp, first_hour: Option<i64>) -> Result<Self> {
        let end = (query.to.as_ref()).map_or(hour_of(now) + 1, |to| hour_from(to.at(now)));
        let start = (query.from.as_ref()).map_or(end - HOURS_PER_DAY, |it| hour_of(it.at(now)));
        if start >= end {
            return Err(Error::in_field("from", "Give a time before the end."));
        }
        if end - start <= MOST_SINGLE_HOURS && first_hour.is_none_or(|first| start >= first) {
            return Ok(Self {
                hours: start..end,
                span: 1,
                step: 1,
            });
        }
        let first = start.div_euclid(HOURS_PER_DAY);
        let days = (end - 1).div_euclid(HOURS_PER_DAY) + 1 - first;
        if days > MOST_DAYS {
            return Err(Error::in_field("from", "Ask for ten years at most."));
        }
        Ok(Self {
            hours: first * HOURS_PER_DAY..(first + days) * HOURS_PER_DAY,
            span: HOURS_PER_DAY,
            step: (days + MOST_STEPS - 1) / MOST_STEPS * HOURS_PER_DAY,
        })
    }

    pub fn times(&self) -> Range<Timestamp> {
        start_of_hour(self.hours.start)..start_of_hour(self.hours.end)
    }

    pub fn steps(&self) -> impl Iterator<Item = Range<Timestamp>> {
        let end = |start: i64| start_of_hour((start + self.step).min(self.hours.end));
        let starts = self.hours.clone().step_by(self.step as usize);
        starts.map(move |start| start_of_hour(start)..end(start))
    }
}
