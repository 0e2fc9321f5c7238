use std::{fmt, str::FromStr};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::{TimeZone, Timestamp, word::as_text};

/// A time, or how long ago. It keeps its words, so that an address with `12h` stays up to date.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Since {
    text: String,
    moment: Moment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Moment {
    At(Timestamp),
    Ago(SignedDuration),
}

impl Since {
    pub fn at(&self, now: Timestamp) -> Timestamp {
        match self.moment {
            Moment::At(time) => time,
            Moment::Ago(time) => now.checked_sub(time).unwrap_or(Timestamp::MIN),
        }
    }

    /// A date or a time that names no zone is in `zone`. Other text is read as usual.
    pub fn typed(text: &str, zone: &TimeZone) -> Result<Self, &'static str> {
        let has_zone = text.parse::<Timestamp>().is_ok();
        let local = text
            .parse::<jiff::civil::DateTime>()
            .ok()
            .filter(|_| !has_zone);
        match local.and_then(|it| zone.to_timestamp(it).ok()) {
            Some(time) => Ok(time.into()),
            None => text.parse(),
        }
    }

    /// The time, unless it is told by how long ago it was.
    pub fn fixed(&self) -> Option<Timestamp> {
        match self.moment {
            Moment::At(time) => Some(time),
            Moment::Ago(_) => None,
        }
    }
}

impl From<Timestamp> for Since {
    fn from(time: Timestamp) -> Self {
        Self {
            text: time.to_string(),
            moment: Moment::At(time),
        }
    }
}

impl FromStr for Since {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let days = || {
            let days: u16 = text.strip_suffix('d')?.parse().ok()?;
            Some(SignedDuration::from_hours(24 * i64::from(days)))
        };
        let midnight = || format!("{text}T00:00Z").parse().ok();
        let ago = days().or(text.parse().ok()).filter(|it| !it.is_negative());
        let at = text.parse().ok().or_else(midnight);
        let moment = ago.map(Moment::Ago).or(at.map(Moment::At));
        Ok(Self {
            text: text.to_owned(),
            moment: moment.ok_or("write it as 30m, 12h, 2d, 2027-01-31 or 2027-01-31T02:00Z")?,
        })
    }
}

impl fmt::Display for Since {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

as_text!(Since);
