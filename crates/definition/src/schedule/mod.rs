//! A checked schedule, and the times of its ticks.

mod except;
mod rhythm;

use std::{collections::VecDeque, time::Duration};

use jiff::{SignedDuration, tz::TimeZone};
use model::{Date, Lateness, Moment, Problem, ScheduleSpec, Timestamp};

use self::{except::Except, rhythm::Rhythm};
use crate::read::parse_duration;

const SECOND: Duration = Duration::from_secs(1);
/// A schedule that has no tick on this many of its days in a row has none at all.
const MAX_DAYS_LEFT_OUT: usize = 3_000;

#[derive(Debug, Clone)]
pub struct Schedule {
    pub spec: ScheduleSpec,
    pub alerts: Vec<(Lateness, Duration)>,
    rhythm: Rhythm,
    zone: TimeZone,
    except: Except,
}

impl Schedule {
    /// Each problem names its field. Parameters are the workflow's to check.
    pub fn new(spec: ScheduleSpec) -> Result<Self, Vec<Problem>> {
        let mut problems = Vec::new();
        let zone = zone(spec.timezone.as_deref()).unwrap_or_else(|message| {
            problems.push(Problem::in_field("timezone", message));
            TimeZone::UTC
        });
        let rhythm = Rhythm::new(&spec).map_err(|problem| problems.push(problem));
        let except = Except::new(&spec.except, &mut problems);
        let mut alerts = Vec::new();
        for (kind, text) in spec.alert.iter() {
            match whole_seconds(text) {
                Ok(limit) => alerts.push((kind, limit)),
                Err(message) => problems.push(Problem::in_field(kind.field(), message)),
            }
        }
        let (Ok(rhythm), true) = (rhythm, problems.is_empty()) else {
            return Err(problems);
        };
        let schedule = Self {
            spec,
            alerts,
            rhythm,
            zone,
            except,
        };
        if schedule.after(Timestamp::UNIX_EPOCH).is_none() {
            let message = "This leaves out every day on which the schedule would run.";
            return Err(vec![Problem::in_field("except", message)]);
        }
        Ok(schedule)
    }

    /// The first tick that is later than `time`. Ticks fall on whole seconds.
    pub fn after(&self, mut time: Timestamp) -> Option<Timestamp> {
        for _ in 0..MAX_DAYS_LEFT_OUT {
            let tick = self.rhythm.after(time, &self.zone)?;
            let date = self.date_of(tick);
            if !self.except.has(date) {
                return Some(tick);
            }
            time = tick.max(self.eve_of(date.tomorrow().ok()?)?);
        }
        None
    }

    pub fn ticks_after(&self, time: Timestamp) -> impl Iterator<Item = Timestamp> {
        let mut last = Some(time);
        std::iter::from_fn(move || {
            last = self.after(last?);
            last
        })
    }

    /// The ticks whose business dates are `from` to `to`.
    pub fn ticks_on(&self, from: Date, to: Date) -> impl Iterator<Item = Timestamp> {
        let ticks = self.eve_of(from).map(|eve| self.ticks_after(eve));
        let ticks = ticks.into_iter().flatten();
        ticks.take_while(move |tick| self.date_of(*tick) <= to)
    }

    /// The last `count` ticks later than `after` and no later than `until`, oldest first. It looks
    /// back in growing steps, so a gap of years costs no more than one of hours.
    pub fn latest(&self, after: Timestamp, until: Timestamp, count: usize) -> Vec<Timestamp> {
        let mut reach = SignedDuration::from_mins(1);
        loop {
            let start = until.checked_sub(reach).map_or(after, |it| it.max(after));
            let mut ticks = VecDeque::new();
            for tick in self.ticks_after(start).take_while(|tick| *tick <= until) {
                ticks.push_back(tick);
                if ticks.len() > count {
                    ticks.pop_front();
                }
            }
            if ticks.len() == count || start == after {
                return ticks.into();
            }
            reach *= 2;
        }
    }

    /// The business date of a tick.
    pub fn date_of(&self, tick: Timestamp) -> Date {
        self.zone.to_datetime(tick).date()
    }

    pub fn moment(&self, at: Timestamp) -> Moment {
        let local = at.to_zoned_datetime(self.zone.clone());
        let format = match local.second() {
            0 => "%a %Y-%m-%d %H:%M %Z",
            _ => "%a %Y-%m-%d %H:%M:%S %Z",
        };
        Moment {
            at,
            local: local.strftime(format).to_string(),
        }
    }

    /// The last second before `date` begins.
    fn eve_of(&self, date: Date) -> Option<Timestamp> {
        let start = date.to_zoned_datetime(self.zone.clone()).ok()?;
        start.timestamp().checked_sub(SECOND).ok()
    }
}

fn zone(name: Option<&str>) -> Result<TimeZone, String> {
    match name {
        None | Some("UTC") => Ok(TimeZone::UTC),
        Some(name) => {
            let zone = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
            zone.ok_or_else(|| {
                "That is not a time zone that this machine knows. Write a name from the tz \
                 database, such as Europe/Paris."
                    .into()
            })
        }
    }
}

fn whole_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = parse_duration(text).filter(|it| *it >= SECOND && it.subsec_nanos() == 0);
    duration.ok_or("Write a number and a unit, such as 30s, 15m, 1h30m or 2d, from 1s to 365d.")
}
