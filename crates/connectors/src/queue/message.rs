//! A message, whatever broker it came from.

use std::collections::BTreeMap;

use crate::fault::{Result, refused, shown};
use crate::field::{DataType, Field, Typing};
use crate::reject::Refusal;
use crate::source::MAX_RECORD_BYTES;

/// The fields that every message has, beside those of its body. A reject keeps these.
pub const MESSAGE_FIELDS: [&str; 5] = [
    "message.body",
    "message.id",
    "message.correlation_id",
    "message.timestamp",
    "message.properties",
];

/// What a reject's reason has before and after a [`Message::flaw`].
const AROUND_FLAW: [&str; 2] = [
    "the message cannot be decoded: ",
    ". Correct its body, or discard it, and tell its sender.",
];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message {
    /// In UTF-8, if the broker says that it is text.
    pub body: Vec<u8>,
    /// Binary ids are hexadecimal. An empty one is `None`.
    pub id: Option<String>,
    pub correlation_id: Option<String>,
    /// When it was sent, in UTC, such as `2026-01-15 10:00:00.25+00:00`.
    pub timestamp: Option<String>,
    /// The sender's own.
    pub properties: BTreeMap<String, serde_json::Value>,
    /// False only if the broker vouches that nobody has received it before.
    pub may_be_redelivered: bool,
    /// Why the body cannot be decoded. It is then as the broker gave it, and the message a reject.
    pub flaw: Option<String>,
}

pub fn message_fields() -> impl Iterator<Item = Field> {
    let typings = [
        Typing::Unknown,
        Typing::Declared(DataType::TEXT),
        Typing::Declared(DataType::TEXT),
        Typing::Declared(DataType::Timestamp { is_zoned: true }),
        Typing::Declared(DataType::Json),
    ];
    MESSAGE_FIELDS
        .into_iter()
        .zip(typings)
        .map(|(name, typing)| Field::new(name, typing))
}

impl Message {
    /// With its corrections.
    pub fn of_reject(reject: &crate::sql::StoredReject) -> Self {
        let original = |name: &str| reject.record.values.iter().find(|it| it.name == name);
        let [body, id, correlation_id, timestamp, properties] = MESSAGE_FIELDS.map(|name| {
            let correction = reject.corrections.as_ref().and_then(|it| it.get(name));
            correction
                .or(original(name).map(|it| &it.text))
                .cloned()
                .flatten()
        });
        let body = body.unwrap_or_default().into_bytes();
        let was_bytes =
            original(MESSAGE_FIELDS[0]).is_some_and(|it| it.form == crate::batch::Form::Bytes);
        Self {
            body: crate::values::bytes_of_hex(&body)
                .filter(|_| was_bytes)
                .unwrap_or(body),
            id,
            correlation_id,
            timestamp,
            properties: properties
                .and_then(|it| serde_json::from_str(&it).ok())
                .unwrap_or_default(),
            may_be_redelivered: false,
            // Or a resend would take bytes that nobody has looked at for text.
            flaw: (reject.refusal.reason.strip_prefix(AROUND_FLAW[0]))
                .and_then(|it| it.strip_suffix(AROUND_FLAW[1]))
                .filter(|_| reject.corrections.is_none())
                .map(String::from),
        }
    }

    pub fn refusal(&self) -> Option<Refusal> {
        Some(Refusal::of_row(AROUND_FLAW.join(self.flaw.as_ref()?)))
    }
}

/// For [`Message::timestamp`].
pub fn timestamp_text(time: jiff::Timestamp) -> String {
    time.to_string().replace('T', " ").replace('Z', "+00:00")
}

/// A failure here is not tried again by itself, which would only use up the message's deliveries.
pub fn check_size(bytes: usize, id: Option<&str>) -> Result<()> {
    if bytes <= MAX_RECORD_BYTES {
        return Ok(());
    }
    let message = id.map_or("A message".into(), |id| {
        format!("The message with the id {}", shown(id.as_bytes()))
    });
    Err(refused(format!(
        "{message} has {} bytes, which is over the limit of {} MiB. It is still in the queue. Move \
         it to another one, then recover.",
        model::grouped(bytes as u64),
        MAX_RECORD_BYTES >> 20
    )))
}
