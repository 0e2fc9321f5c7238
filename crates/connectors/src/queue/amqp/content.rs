//! An AMQP message's sections as a [`Message`]. Its annotations and its footer are passed over.

use fe2o3_amqp::types::primitives::Value;

use super::encoding::{Checked, Encoded, Items, Opened, take_described};
use super::json::{self, time_text, uuid_text};
use crate::queue::message::Message;

const HEADER: (u64, &str) = (0x70, "amqp:header:list");
const PROPERTIES: (u64, &str) = (0x73, "amqp:properties:list");
const OWN_PROPERTIES: (u64, &str) = (0x74, "amqp:application-properties:map");
const DATA: (u64, &str) = (0x75, "amqp:data:binary");
const SEQUENCE: (u64, &str) = (0x76, "amqp:amqp-sequence:list");
const VALUE: (u64, &str) = (0x77, "amqp:amqp-value:*");
const ANNOTATIONS: [(u64, &str); 3] = [
    (0x71, "amqp:delivery-annotations:map"),
    (0x72, "amqp:message-annotations:map"),
    (0x78, "amqp:footer:map"),
];

const UNKNOWN: &str = "it has a section that AMQP does not define";

struct Reading<'a> {
    message: Message,
    /// The sections that the sender gave and no broker changes, or else those not yet read.
    bare: &'a [u8],
    sequences: Vec<Items<'a>>,
}

/// One that cannot be decoded has a flaw, and its sections are its body.
pub fn message_of(sections: &[u8]) -> Message {
    let mut reading = Reading {
        message: Message {
            may_be_redelivered: true,
            ..Message::default()
        },
        bare: sections,
        sequences: Vec::new(),
    };
    match reading.read(sections) {
        Ok(()) => reading.message,
        Err(flaw) => Message {
            body: reading.bare.to_vec(),
            flaw: Some(flaw.into()),
            ..reading.message
        },
    }
}

impl<'a> Reading<'a> {
    fn read(&mut self, mut rest: &'a [u8]) -> Checked<()> {
        let mut has_content = false;
        while !rest.is_empty() {
            let (kind, section) = take_described(&mut rest)?;
            if kind.is(HEADER) {
                self.read_header(section)?;
            } else if kind.is(PROPERTIES) {
                self.read_properties(section)?;
            } else if !ANNOTATIONS.into_iter().any(|it| kind.is(it)) {
                has_content = true;
                self.read_content(kind, section)?;
            }
            if !has_content {
                self.bare = rest;
            }
        }
        self.write_sequences()
    }

    fn read_header(&mut self, header: Encoded) -> Checked<()> {
        let [_, _, _, is_first_acquirer, delivery_count] = header.fields()?;
        self.message.may_be_redelivered = !is_first_acquirer.is_some_and(Encoded::is_true)
            || delivery_count.and_then(Encoded::unsigned) > Some(0);
        Ok(())
    }

    fn read_properties(&mut self, properties: Encoded) -> Checked<()> {
        let [id, _, _, _, _, correlation_id, _, _, _, created] = properties.fields()?;
        self.message.id = id.and_then(id_text);
        self.message.correlation_id = correlation_id.and_then(id_text);
        if let Some(Ok(Opened::Fixed(Value::Timestamp(time)))) = created.map(Encoded::open) {
            self.message.timestamp = time_text(&time);
        }
        Ok(())
    }

    /// A body of AMQP's own maps and lists becomes JSON.
    fn read_content(&mut self, kind: Encoded, section: Encoded<'a>) -> Checked<()> {
        let body = &mut self.message.body;
        match section.open()? {
            Opened::Bytes(bytes) if kind.is(DATA) || kind.is(VALUE) => body.extend(bytes),
            Opened::Fixed(Value::Null) => {}
            Opened::Text(text) if kind.is(VALUE) => body.extend(text.as_bytes()),
            _ if kind.is(VALUE) => json::write(body, section)?,
            Opened::List(items) if kind.is(SEQUENCE) => self.sequences.push(items),
            Opened::Map(_) if kind.is(OWN_PROPERTIES) => {
                let mut text = Vec::new();
                json::write(&mut text, section)?;
                self.message.properties = serde_json::from_slice(&text).map_err(|_| UNKNOWN)?;
            }
            _ => return Err(UNKNOWN),
        }
        Ok(())
    }

    /// Together they are one list.
    fn write_sequences(&mut self) -> Checked<()> {
        if self.sequences.is_empty() {
            return Ok(());
        }
        let items = std::mem::take(&mut self.sequences).into_iter().flatten();
        json::write_items(&mut self.message.body, items)
    }
}

fn id_text(id: Encoded) -> Option<String> {
    let text = match id.open().ok()? {
        Opened::Text(text) => text.to_owned(),
        Opened::Bytes(bytes) => hex::encode(bytes),
        Opened::Fixed(Value::Uuid(uuid)) => uuid_text(uuid.into_inner()),
        _ => id.unsigned()?.to_string(),
    };
    (!text.is_empty()).then_some(text)
}
