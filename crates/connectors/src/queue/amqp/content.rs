//! An AMQP message's sections as a [`Message`].

use fe2o3_amqp::types::messaging::{self, Body, MessageId};
use fe2o3_amqp::types::primitives::{Timestamp, Uuid, Value};
use serde_json::Value as Json;

use super::depth::check_depth;
use super::encoded::Encoded;
use crate::fault::Result;
use crate::queue::message::{Message, check_size, timestamp_text};

pub fn message_of(amqp: messaging::Message<Body<Encoded>>) -> Result<Message> {
    let properties = amqp.properties.unwrap_or_default();
    let own = amqp.application_properties.into_iter().flat_map(|it| it.0);
    let (body, flaw) = match bytes_of(amqp.body) {
        Ok(body) => (body, None),
        Err((encoded, flaw)) => (encoded, Some(flaw)),
    };
    check_size(body.len())?;
    Ok(Message {
        body,
        id: properties.message_id.and_then(id_text),
        correlation_id: properties.correlation_id.and_then(id_text),
        timestamp: properties.creation_time.as_ref().and_then(time_text),
        properties: own
            .map(|(name, value)| (name, json_of(value.into())))
            .collect(),
        flaw,
        may_be_redelivered: amqp
            .header
            .is_none_or(|it| !it.first_acquirer || it.delivery_count > 0),
    })
}

/// A body of AMQP's own maps and lists becomes JSON. The error has the body as it was encoded.
fn bytes_of(body: Body<Encoded>) -> std::result::Result<Vec<u8>, (Vec<u8>, String)> {
    let (values, is_sequence): (Vec<_>, _) = match body {
        Body::Data(sections) => {
            let mut parts = sections.into_iter().map(|data| data.0.into_vec());
            let mut whole = parts.next().unwrap_or_default();
            parts.for_each(|part| whole.extend(part));
            return Ok(whole);
        }
        Body::Empty => return Ok(Vec::new()),
        Body::Value(value) => (vec![value.0], false),
        Body::Sequence(sections) => (sections.into_iter().flat_map(|it| it.0).collect(), true),
    };
    let decoded = values.iter().map(|it| decode(&it.0));
    let mut decoded = decoded
        .collect::<std::result::Result<Vec<_>, _>>()
        .map_err(|flaw| {
            let encoded = values.iter().flat_map(|it| &it.0);
            (encoded.copied().collect(), flaw)
        })?;
    let value = if is_sequence {
        Value::List(decoded)
    } else {
        decoded.remove(0)
    };
    Ok(match value {
        Value::Null => Vec::new(),
        Value::String(text) => text.into_bytes(),
        Value::Binary(bytes) => bytes.into_vec(),
        other => json_of(other).to_string().into_bytes(),
    })
}

fn decode(value: &[u8]) -> std::result::Result<Value, String> {
    check_depth(value)?;
    serde_amqp::from_slice(value).map_err(|error| error.to_string())
}

fn id_text(id: MessageId) -> Option<String> {
    let text = match id {
        MessageId::Ulong(number) => number.to_string(),
        MessageId::Uuid(uuid) => uuid_text(&uuid),
        MessageId::Binary(bytes) => hex::encode(bytes),
        MessageId::String(text) => text,
    };
    (!text.is_empty()).then_some(text)
}

fn uuid_text(uuid: &Uuid) -> String {
    let digits = hex::encode(uuid.as_inner());
    [0..8, 8..12, 12..16, 16..20, 20..32]
        .map(|part| &digits[part])
        .join("-")
}

fn time_text(time: &Timestamp) -> Option<String> {
    jiff::Timestamp::from_millisecond(time.milliseconds())
        .ok()
        .map(timestamp_text)
}

fn json_of(value: Value) -> Json {
    let bytes = |bytes: &[u8]| Json::from(format!("\\x{}", hex::encode(bytes)));
    // By way of its shortest text, so that 0.1 stays 0.1. What is not finite stays text.
    let float = |text: String| text.parse().map_or(Json::String(text), Json::Number);
    match value {
        Value::Null => Json::Null,
        Value::Described(described) => json_of(described.value),
        Value::Bool(value) => value.into(),
        Value::Ubyte(value) => value.into(),
        Value::Ushort(value) => value.into(),
        Value::Uint(value) => value.into(),
        Value::Ulong(value) => value.into(),
        Value::Byte(value) => value.into(),
        Value::Short(value) => value.into(),
        Value::Int(value) => value.into(),
        Value::Long(value) => value.into(),
        Value::Float(value) => float(format!("{:?}", value.0)),
        Value::Double(value) => float(format!("{:?}", value.0)),
        Value::Decimal32(value) => bytes(&value.into_inner()),
        Value::Decimal64(value) => bytes(&value.into_inner()),
        Value::Decimal128(value) => bytes(&value.into_inner()),
        Value::Char(value) => value.to_string().into(),
        Value::Timestamp(time) => time_text(&time).map_or(time.milliseconds().into(), Json::from),
        Value::Uuid(uuid) => uuid_text(&uuid).into(),
        Value::Binary(value) => bytes(&value),
        Value::String(text) => text.into(),
        Value::Symbol(symbol) => symbol.0.into(),
        Value::List(items) => items.into_iter().map(json_of).collect(),
        Value::Array(items) => items.0.into_iter().map(json_of).collect(),
        Value::Map(members) => {
            let member = |(key, value)| match json_of(key) {
                Json::String(key) => (key, json_of(value)),
                key => (key.to_string(), json_of(value)),
            };
            Json::Object(members.into_iter().map(member).collect())
        }
    }
}
