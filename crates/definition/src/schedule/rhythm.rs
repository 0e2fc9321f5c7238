//! Cron patterns and intervals.

use std::sync::Arc;

use croner::{
    Cron,
    errors::CronError,
    parser::{CronParser, FixedTimeRule},
};
use jiff::tz::TimeZone;
use model::{Date, Problem, ScheduleSpec, Timestamp};

use super::whole_seconds;

/// Intervals count from the start of this Monday, so that no restart or deploy shifts them.
const ORIGIN: Date = Date::constant(2024, 1, 1);
const MAX_CRON_BYTES: usize = 500;
const FIELDS: &str = "Write five fields: minute, hour, day of the month, month and weekday, as in \
                      `30 2 * * *`.";

#[derive(Debug, Clone)]
pub(super) enum Rhythm {
    Cron(Arc<Cron>),
    Every { seconds: i64 },
}

impl Rhythm {
    pub fn new(spec: &ScheduleSpec) -> Result<Self, Problem> {
        match (&spec.cron, &spec.every) {
            (Some(text), None) => cron(text).map_err(|why| Problem::in_field("cron", why)),
            (None, Some(text)) => match whole_seconds(text) {
                Ok(interval) => Ok(Self::Every {
                    seconds: interval.as_secs() as i64,
                }),
                Err(why) => Err(Problem::in_field("every", why)),
            },
            (Some(_), Some(_)) => Err(Problem::in_field(
                "every",
                "Keep one of `cron` and `every`: a schedule cannot have both.",
            )),
            (None, None) => Err(Problem::in_field(
                "cron",
                "Say when it runs, with `cron` or with `every`.",
            )),
        }
    }

    pub fn after(&self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let second = time.as_second();
        match self {
            Self::Cron(cron) => {
                let start = Timestamp::from_second(second)
                    .ok()?
                    .to_zoned_datetime(zone.clone());
                Some(cron.find_next_occurrence(&start, false).ok()?.timestamp())
            }
            Self::Every { seconds } => {
                let origin = ORIGIN
                    .to_zoned_datetime(zone.clone())
                    .ok()?
                    .timestamp()
                    .as_second();
                let since_tick = (second - origin).rem_euclid(*seconds);
                Timestamp::from_second(second - since_tick + seconds).ok()
            }
        }
    }
}

fn cron(text: &str) -> Result<Rhythm, String> {
    // Dialects disagree on what a sixth field means.
    let fields = text.split_whitespace().count();
    let is_nickname = fields == 1 && text.contains('@');
    if text.len() > MAX_CRON_BYTES || !(fields == 5 || is_nickname) {
        return Err(format!("{FIELDS} For seconds, use `every`."));
    }
    // With this rule `30 2,14 * * *` runs once when the clocks go back, as `30 2 * * *` does.
    let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard);
    let cron = parser.build().parse(text).map_err(|error| match error {
        CronError::InvalidPattern(why)
        | CronError::IllegalCharacters(why)
        | CronError::ComponentError(why)
            if !is_nickname =>
        {
            let why = why.trim_end_matches('.');
            format!("This is not a cron pattern ({why}). {FIELDS}")
        }
        _ => format!("{FIELDS} Or write @hourly, @daily, @weekly, @monthly or @yearly."),
    })?;
    let rhythm = Rhythm::Cron(Arc::new(cron));
    match rhythm.after(Timestamp::UNIX_EPOCH, &TimeZone::UTC) {
        Some(_) => Ok(rhythm),
        None => Err("No day matches this pattern. Check its day and its month.".into()),
    }
}
