//! AMQP's own values as JSON text.

use fe2o3_amqp::types::primitives::{Timestamp, Value};
use serde::Serialize;
use serde_json::Value as Json;

use super::decimal::Decimal;
use super::encoding::{Checked, Encoded, Items, Opened};
use crate::queue::message::timestamp_text;
use crate::source::MAX_RECORD_BYTES;
use crate::values::write_uuid;

const MAX_LEVELS: usize = 64;
/// A key becomes a string, and one within it is escaped again, so each level may double the text.
const MAX_KEY_LEVELS: usize = 2;
const TOO_DEEP: &str = "it has more than 64 levels of maps and lists";
const KEY_TOO_DEEP: &str = "it has a map's key of more than 2 levels";
/// Nulls in an array take no room, so a few bytes could stand for billions. No other value grows
/// by nearly this much.
const MAX_GROWTH: usize = 32;
const ALLOWANCE_BYTES: usize = 1 << 20;

pub struct JsonText {
    pub text: Vec<u8>,
    max_bytes: usize,
}

impl JsonText {
    pub fn for_message(encoded_bytes: usize) -> Self {
        Self {
            text: Vec::new(),
            max_bytes: MAX_RECORD_BYTES.min(ALLOWANCE_BYTES + MAX_GROWTH * encoded_bytes),
        }
    }

    pub fn write(&mut self, value: Encoded) -> Checked<()> {
        self.write_within(value, MAX_LEVELS)
    }

    /// Adds to the list that it holds, or begins one.
    pub fn extend_list(&mut self, items: Items) -> Checked<()> {
        if self.text.pop().is_none() {
            self.text.push(b'[');
        }
        self.end_list(items, MAX_LEVELS - 1)
    }

    fn write_within(&mut self, value: Encoded, levels: usize) -> Checked<()> {
        let inner = levels.checked_sub(1).ok_or(TOO_DEEP);
        match value.open()? {
            Opened::Text(text) => self.write_scalar(text),
            Opened::Bytes(bytes) => self.write_scalar(hexadecimal(bytes)),
            Opened::Decimal(Decimal::Finite(number)) => self.text.extend(number.as_bytes()),
            Opened::Decimal(Decimal::Other(word)) => self.write_scalar(word),
            Opened::Fixed(value) => self.write_scalar(json_of(value)),
            Opened::List(items) => {
                self.text.push(b'[');
                self.end_list(items, inner?)?;
            }
            Opened::Map(items) => self.write_map(items, inner?)?,
        }
        match self.text.len() > self.max_bytes {
            true => Err("as JSON it would be too large"),
            false => Ok(()),
        }
    }

    fn end_list(&mut self, items: Items, levels: usize) -> Checked<()> {
        for item in items {
            if !self.text.ends_with(b"[") {
                self.text.push(b',');
            }
            self.write_within(item?, levels)?;
        }
        self.text.push(b']');
        Ok(())
    }

    /// Its keys are sorted, so that a message sent twice is known by its text in any order.
    fn write_map(&mut self, mut items: Items, levels: usize) -> Checked<()> {
        let base = self.text.len();
        // Where each member and its value start, and where they end.
        let mut members = Vec::new();
        while let Some(key) = items.next() {
            let start = self.text.len();
            self.write_key(key?, levels)?;
            let middle = self.text.len();
            self.write_within(items.next().ok_or("a map's key has no value")??, levels)?;
            members.push([start, middle, self.text.len()].map(|at| at - base));
        }
        let unsorted = self.text.split_off(base);
        let key = |&[start, middle, _]: &[usize; 3]| &unsorted[start + 1..middle - 1];
        members.sort_unstable_by_key(key);
        if members.array_windows().any(|[a, b]| key(a) == key(b)) {
            return Err("a map has a key twice");
        }
        self.text.push(b'{');
        for (index, [start, middle, end]) in members.into_iter().enumerate() {
            self.text.extend((index > 0).then_some(b','));
            self.text.extend(&unsorted[start..middle]);
            self.text.push(b':');
            self.text.extend(&unsorted[middle..end]);
        }
        self.text.push(b'}');
        Ok(())
    }

    fn write_key(&mut self, key: Encoded, levels: usize) -> Checked<()> {
        let start = self.text.len();
        let written = self.write_within(key, levels.min(MAX_KEY_LEVELS));
        written.map_err(|flaw| if flaw == TOO_DEEP { KEY_TOO_DEEP } else { flaw })?;
        if self.text[start] != b'"' {
            let text = self.text.split_off(start);
            self.write_scalar(String::from_utf8_lossy(&text));
        }
        Ok(())
    }

    fn write_scalar(&mut self, value: impl Serialize) {
        serde_json::to_writer(&mut self.text, &value).expect("memory takes any scalar");
    }
}

/// A property's value, which may not be a list or a map.
pub fn simple(value: Encoded) -> Checked<Json> {
    match value.open()? {
        Opened::Text(text) => Ok(text.into()),
        Opened::Bytes(bytes) => Ok(hexadecimal(bytes).into()),
        // As a number it would lose digits.
        Opened::Decimal(Decimal::Finite(number)) => Ok(number.into()),
        Opened::Decimal(Decimal::Other(word)) => Ok(word.into()),
        Opened::Fixed(value) => Ok(json_of(value)),
        Opened::List(_) | Opened::Map(_) => Err("a property is a list or a map"),
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    format!("\\x{}", hex::encode(bytes))
}

pub fn uuid_text(bytes: [u8; 16]) -> String {
    let mut text = Vec::new();
    write_uuid(&mut text, bytes);
    String::from_utf8_lossy(&text).into_owned()
}

pub fn time_text(time: &Timestamp) -> Option<String> {
    jiff::Timestamp::from_millisecond(time.milliseconds())
        .ok()
        .map(timestamp_text)
}

fn json_of(fixed: Value) -> Json {
    // By way of its shortest text, so that 0.1 stays 0.1. What is not finite stays text.
    let float = |text: String| text.parse().map_or(Json::String(text), Json::Number);
    match fixed {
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
        Value::Char(value) => value.to_string().into(),
        Value::Timestamp(time) => time_text(&time).map_or(time.milliseconds().into(), Json::from),
        Value::Uuid(uuid) => uuid_text(uuid.into_inner()).into(),
        _ => Json::Null,
    }
}
