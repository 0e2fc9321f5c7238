//! AMQP's own values as JSON text.

use fe2o3_amqp::types::primitives::{Timestamp, Value};
use serde::Serialize;
use serde_json::Value as Json;

use super::encoding::{Checked, Encoded, Items, Opened};
use crate::queue::message::timestamp_text;
use crate::source::MAX_RECORD_BYTES;
use crate::values::write_uuid;

const MAX_LEVELS: usize = 64;
/// A key becomes a string, and one within it is escaped again, so each level may double the text.
const MAX_KEY_LEVELS: usize = 2;
const TOO_DEEP: &str = "it has more than 64 levels of maps and lists";
const KEY_TOO_DEEP: &str = "it has a map's key of more than 2 levels";

pub fn write(out: &mut Vec<u8>, value: Encoded) -> Checked<()> {
    write_within(out, value, MAX_LEVELS)
}

pub fn write_items<'a>(
    out: &mut Vec<u8>,
    items: impl Iterator<Item = Checked<Encoded<'a>>>,
) -> Checked<()> {
    write_list(out, items, MAX_LEVELS - 1)
}

fn write_within(out: &mut Vec<u8>, value: Encoded, levels: usize) -> Checked<()> {
    let inner = levels.checked_sub(1).ok_or(TOO_DEEP);
    match value.open()? {
        Opened::Text(text) => write_scalar(out, text),
        Opened::Bytes(bytes) => write_scalar(out, hexadecimal(bytes)),
        Opened::Fixed(value) => write_scalar(out, json_of(value)),
        Opened::List(items) => write_list(out, items, inner?)?,
        Opened::Map(items) => write_map(out, items, inner?)?,
    }
    match out.len() > MAX_RECORD_BYTES {
        true => Err("as JSON it is over the limit of 64 MiB"),
        false => Ok(()),
    }
}

fn write_list<'a>(
    out: &mut Vec<u8>,
    items: impl Iterator<Item = Checked<Encoded<'a>>>,
    levels: usize,
) -> Checked<()> {
    out.push(b'[');
    for (index, item) in items.enumerate() {
        out.extend((index > 0).then_some(b','));
        write_within(out, item?, levels)?;
    }
    out.push(b']');
    Ok(())
}

fn write_map(out: &mut Vec<u8>, mut items: Items, levels: usize) -> Checked<()> {
    out.push(b'{');
    let start = out.len();
    while let Some(key) = items.next() {
        out.extend((out.len() > start).then_some(b','));
        write_key(out, key?, levels)?;
        out.push(b':');
        write_within(
            out,
            items.next().ok_or("a map's key has no value")??,
            levels,
        )?;
    }
    out.push(b'}');
    Ok(())
}

fn write_key(out: &mut Vec<u8>, key: Encoded, levels: usize) -> Checked<()> {
    let start = out.len();
    let written = write_within(out, key, levels.min(MAX_KEY_LEVELS));
    written.map_err(|flaw| if flaw == TOO_DEEP { KEY_TOO_DEEP } else { flaw })?;
    if out[start] != b'"' {
        let text = out.split_off(start);
        write_scalar(out, String::from_utf8_lossy(&text));
    }
    Ok(())
}

fn write_scalar(out: &mut Vec<u8>, value: impl Serialize) {
    serde_json::to_writer(out, &value).expect("memory takes any scalar");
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
        Value::Decimal32(value) => hexadecimal(&value.into_inner()).into(),
        Value::Decimal64(value) => hexadecimal(&value.into_inner()).into(),
        Value::Decimal128(value) => hexadecimal(&value.into_inner()).into(),
        Value::Char(value) => value.to_string().into(),
        Value::Timestamp(time) => time_text(&time).map_or(time.milliseconds().into(), Json::from),
        Value::Uuid(uuid) => uuid_text(uuid.into_inner()).into(),
        _ => Json::Null,
    }
}
