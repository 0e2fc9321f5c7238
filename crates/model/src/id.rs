use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// Crockford's base 32, which leaves out the letters that people misread.
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const ID_LENGTH: usize = 13;

/// Ids grow with the time of creation, so their order is the order of starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(value_type = String, pattern = "^[0-7][0-9a-hjkmnp-tv-z]{12}$"))]
#[serde(into = "String", try_from = "String")]
pub struct InstanceId(pub i64);

impl InstanceId {
    /// 2025-01-01, which leaves room until 2094.
    pub const FIRST_MILLISECOND: i64 = 1_735_689_600_000;
    /// The bits below an id's milliseconds.
    pub const LOW_BITS: u32 = 22;

    /// No id that is made at `time` or later is less.
    pub fn least_at(time: Timestamp) -> Self {
        let milliseconds = (time.as_millisecond() - Self::FIRST_MILLISECOND).max(0);
        Self(milliseconds.saturating_mul(1 << Self::LOW_BITS))
    }

    pub fn created_at(self) -> Timestamp {
        Timestamp::from_millisecond((self.0 >> Self::LOW_BITS) + Self::FIRST_MILLISECOND)
            .expect("an id has room for 140 years")
    }
}

#[derive(Debug, thiserror::Error)]
#[error("\"{0}\" is not an instance id, which has {ID_LENGTH} letters and digits")]
pub struct BadInstanceId(String);

impl fmt::Display for InstanceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digit = |place: usize| char::from(DIGITS[(self.0 >> (5 * place)) as usize & 31]);
        f.pad(&(0..ID_LENGTH).rev().map(digit).collect::<String>())
    }
}

impl FromStr for InstanceId {
    type Err = BadInstanceId;

    fn from_str(text: &str) -> Result<Self, BadInstanceId> {
        let push = |value: i64, byte: u8| {
            let digit = DIGITS
                .iter()
                .position(|d| *d == byte.to_ascii_lowercase())?;
            Some(value.checked_mul(32)? + digit as i64)
        };
        match text.bytes().try_fold(0, push) {
            Some(value) if text.len() == ID_LENGTH => Ok(Self(value)),
            _ => Err(BadInstanceId(text.to_owned())),
        }
    }
}

impl From<InstanceId> for String {
    fn from(id: InstanceId) -> String {
        id.to_string()
    }
}

impl TryFrom<String> for InstanceId {
    type Error = BadInstanceId;

    fn try_from(text: String) -> Result<Self, BadInstanceId> {
        text.parse()
    }
}

/// One stored copy of a workflow file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VersionId(pub i64);

/// One mail in the outbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct MailId(pub i64);

/// Counts changes to anything that a page shows. It starts again with each process.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision(pub u64);
