//! What stopped instances, and the filters that find them by it.

use std::{fmt, str::FromStr};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::{
    Error, FailureClass, InstanceFilter, InstanceId, InstanceSort, InstanceState, MAX_SEARCH_CHARS,
    Result, TimeZone, Timestamp,
};

/// Instances that failed in the same way share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(value_type = String, pattern = "^[0-9a-f]{16}$"))]
#[serde(into = "String", try_from = "String")]
pub struct CauseId(pub i64);

/// Instances that failed or were interrupted in the same way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CauseGroup {
    pub id: CauseId,
    pub class: FailureClass,
    /// A connection's name, or a url without its password.
    pub connection: Option<String>,
    /// With `…` for the parts that vary.
    pub error: String,
    pub instances: u64,
    pub latest: InstanceId,
    /// The whole error of the latest instance, and when that stopped.
    pub latest_error: String,
    pub latest_at: Timestamp,
}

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
}

impl Since {
    /// As a browser's field for a date and a time gives it. Other text is read as usual.
    pub fn typed(text: &str, zone: &TimeZone) -> Result<Self, &'static str> {
        text.parse().or_else(|advice| {
            let local: jiff::civil::DateTime = text.parse().map_err(|_| advice)?;
            zone.to_timestamp(local).map(Self::from).map_err(|_| advice)
        })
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

impl FromStr for CauseId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = u64::from_str_radix(text, 16)
            .ok()
            .filter(|_| text.len() == 16);
        id.map(|id| Self(id.cast_signed()))
            .ok_or("a cause's id has 16 hexadecimal digits, as `reprise causes` lists them")
    }
}

impl fmt::Display for CauseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

macro_rules! as_text {
    ($($name:ident),+) => {$(
        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }
    )+};
}
pub(crate) use as_text;

as_text!(Since, CauseId);

/// Narrows a list by when, and by what went wrong.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TroubleFilter {
    /// Created since then, or stopped by a failure or a cancel since then.
    pub since: Option<Since>,
    pub class: Option<FailureClass>,
    /// The one that it failed on, or that its unfinished task uses.
    pub connection: Option<String>,
    pub cause: Option<CauseId>,
}

impl InstanceFilter {
    /// Sets a field by its name in addresses and in the API. Empty text sets nothing.
    pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
        fn parsed<T: FromStr<Err: fmt::Display>>(name: &str, text: &str) -> Result<T> {
            text.parse()
                .map_err(|why| Error::in_field(name, format!("{why}.")))
        }
        match name {
            _ if text.is_empty() => {}
            _ if text.contains('\0') => return Err(Error::in_field(name, "It holds a NUL.")),
            "workflow" => self.workflow = Some(text.to_owned()),
            "state" => {
                let states = text.split(',').map(|it| parsed::<InstanceState>(name, it));
                self.states = states.collect::<Result<_>>()?;
            }
            "since" => self.trouble.since = Some(parsed(name, text)?),
            "class" => self.trouble.class = Some(parsed(name, text)?),
            "connection" => self.trouble.connection = Some(text.to_owned()),
            "cause" => self.trouble.cause = Some(parsed(name, text)?),
            "from" => self.from = Some(parsed(name, text)?),
            "to" => self.to = Some(parsed(name, text)?),
            "took" => self.took = Some(parsed(name, text)?),
            "had" => self.had = Some(parsed(name, text)?),
            "search" if text.chars().count() > MAX_SEARCH_CHARS => {
                let message = format!("Give up to {MAX_SEARCH_CHARS} characters.");
                return Err(Error::in_field(name, message));
            }
            "search" => self.search = Some(text.to_owned()),
            "sort" => self.sort = parsed(name, text)?,
            "limit" => self.limit = Some(parsed(name, text)?),
            "cursor" => self.cursor = Some(parsed(name, text)?),
            _ => {
                let known = "workflow, state, since, class, connection, cause, from, to, took, had, search, \
                             sort, limit and cursor";
                return Err(Error::in_field(
                    name,
                    format!("unknown field: the filters are {known}."),
                ));
            }
        }
        Ok(())
    }

    /// The instance that is searched for by its id.
    pub fn id(&self) -> Option<InstanceId> {
        self.search.as_ref()?.trim().parse().ok()
    }

    /// What is searched for, unless that is an id.
    pub fn text(&self) -> Option<&str> {
        self.search.as_deref().filter(|_| self.id().is_none())
    }

    /// The fields that are set, as [`set`](Self::set) takes them.
    pub fn pairs(&self) -> Vec<(&'static str, String)> {
        let states: Vec<_> = self.states.iter().map(|it| it.as_str()).collect();
        let trouble = self.trouble.clone();
        let fields = [
            ("state", (!states.is_empty()).then(|| states.join(","))),
            ("since", trouble.since.map(String::from)),
            ("class", trouble.class.map(|it| it.to_string())),
            ("connection", trouble.connection),
            ("cause", trouble.cause.map(String::from)),
            ("workflow", self.workflow.clone()),
            ("from", self.from.clone().map(String::from)),
            ("to", self.to.clone().map(String::from)),
            ("took", self.took.map(|it| it.to_string())),
            ("had", self.had.as_ref().map(|it| it.to_string())),
            ("search", self.search.clone()),
            (
                "sort",
                (self.sort != InstanceSort::Newest).then(|| self.sort.to_string()),
            ),
            ("limit", self.limit.map(|it| it.to_string())),
            ("cursor", self.cursor.clone().map(String::from)),
        ];
        let fields = fields.into_iter();
        fields
            .filter_map(|(name, text)| Some((name, text?)))
            .collect()
    }
}
