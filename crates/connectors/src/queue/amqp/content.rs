//! An AMQP message's sections as a [`Message`]. Its annotations and its footer are passed over.

use fe2o3_amqp::types::primitives::Value;

use super::encoding::{Checked, Encoded, Opened, take_described};
use super::json::{self, JsonText, time_text, uuid_text};
use crate::queue::message::Message;

const HEADER: (u64, &str) = (0x70, "amqp:header:list");
const PROPERTIES: (u64, &str) = (0x73, "amqp:properties:list");
const OWN_PROPERTIES: (u64, &str) = (0x74, "amqp:application-properties:map");
const DATA: (u64, &str) = (0x75, "amqp:data:binary");
const SEQUENCE: (u64, &str) = (0x76, "amqp:amqp-sequence:list");
const VALUE: (u64, &str) = (0x77, "amqp:amqp-value:*");
const FOOTER: (u64, &str) = (0x78, "amqp:footer:map");
const ANNOTATIONS: [(u64, &str); 2] = [
    (0x71, "amqp:delivery-annotations:map"),
    (0x72, "amqp:message-annotations:map"),
];
const MAX_PROPERTIES: usize = 10_000;
const UNKNOWN: &str = "it has a section that AMQP does not allow there";

struct Reading<'a> {
    message: Message,
    failed_deliveries: u64,
    /// From the first section that the sender gave, or else those not yet read.
    content: &'a [u8],
    body: JsonText,
    body_kind: Option<(u64, &'static str)>,
}

/// One that cannot be decoded has a flaw, and its body is its sections as they were sent.
/// Also says how often it has gone back to the broker, if the broker counts that.
pub fn message_of(sections: &[u8]) -> (Message, u64) {
    let mut reading = Reading {
        message: Message {
            may_be_redelivered: true,
            ..Message::default()
        },
        failed_deliveries: 0,
        content: sections,
        body: JsonText::for_message(sections.len()),
        body_kind: None,
    };
    let flaw = reading.read(sections).err();
    let message = Message {
        body: flaw.map_or(reading.body.text, |_| {
            before_footer(reading.content).to_vec()
        }),
        flaw: flaw.map(String::from),
        ..reading.message
    };
    (message, reading.failed_deliveries)
}

/// A broker may change the footer, and a body must be the same each time that it comes.
fn before_footer(sections: &[u8]) -> &[u8] {
    let (mut rest, mut length) = (sections, 0);
    while let Ok((kind, _)) = take_described(&mut rest) {
        if kind.is(FOOTER) && rest.is_empty() {
            return &sections[..length];
        }
        length = sections.len() - rest.len();
    }
    sections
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
            } else if kind.is(OWN_PROPERTIES) {
                has_content = true;
                self.read_own_properties(section)?;
            } else if !kind.is(FOOTER) && !ANNOTATIONS.into_iter().any(|it| kind.is(it)) {
                has_content = true;
                self.read_body(kind, section)?;
            }
            if !has_content {
                self.content = rest;
            }
        }
        Ok(())
    }

    fn read_header(&mut self, header: Encoded) -> Checked<()> {
        let [_, _, _, is_first_acquirer, delivery_count] = header.fields()?;
        self.failed_deliveries = delivery_count.and_then(Encoded::unsigned).unwrap_or(0);
        self.message.may_be_redelivered =
            !is_first_acquirer.is_some_and(Encoded::is_true) || self.failed_deliveries > 0;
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

    fn read_own_properties(&mut self, section: Encoded) -> Checked<()> {
        let mut items = match section.open()? {
            Opened::Map(items) => items,
            Opened::Fixed(Value::Null) => return Ok(()),
            _ => return Err(UNKNOWN),
        };
        while let Some(name) = items.next() {
            let Opened::Text(name) = name?.open()? else {
                return Err("a property's name is not text");
            };
            if self.message.properties.len() == MAX_PROPERTIES {
                return Err("it has more than 10,000 properties");
            }
            let value = json::simple(items.next().ok_or("a property has no value")??)?;
            self.message.properties.insert(name.to_owned(), value);
        }
        Ok(())
    }

    /// Text and bytes stay as they are, and other values become JSON. Sequences are one list.
    fn read_body(&mut self, descriptor: Encoded, section: Encoded) -> Checked<()> {
        let kind = [DATA, SEQUENCE, VALUE]
            .into_iter()
            .find(|it| descriptor.is(*it));
        let kind = kind.ok_or(UNKNOWN)?;
        let earlier = self.body_kind.replace(kind);
        if earlier.is_some_and(|it| it != kind || it == VALUE) {
            return Err(UNKNOWN);
        }
        match (kind, section.open()?) {
            (_, Opened::Fixed(Value::Null)) => {}
            (DATA | VALUE, Opened::Bytes(bytes)) => self.body.text.extend(bytes),
            (VALUE, Opened::Text(text)) => self.body.text.extend(text.as_bytes()),
            (VALUE, _) => self.body.write(section)?,
            (SEQUENCE, Opened::List(items)) => self.body.extend_list(items)?,
            _ => return Err(UNKNOWN),
        }
        Ok(())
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
