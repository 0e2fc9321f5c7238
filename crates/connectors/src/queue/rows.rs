//! Messages as rows: the fields of the body, then the message's own, then its properties.

use std::sync::Arc;

use model::{MessageFormat, QueueOptions, loosely};

use super::members::{Members, OtherFields, Reading, Standing};
use super::message::{MESSAGE_FIELDS, Message, message_fields};
use super::object::{Object, push_json};
use crate::batch::{Batch, BatchBuffer, BatchEnd, Cell, Form, Part, Refused, Unit};
use crate::fault::Result;
use crate::field::{DataType, Field, Typing};
use crate::reject::Refusal;
use crate::request::Site;
use crate::source::Destination;
use crate::transform::Expressions;

const PROPERTY: &str = "message.properties.";

#[derive(Clone)]
pub struct MessageRows {
    pub part: Arc<Part>,
    format: MessageFormat,
    /// For text and bytes it is the one field `body`.
    members: Members,
    properties: Vec<String>,
    /// If not, the filter can judge a message whose body cannot be read.
    filters_by_body: bool,
    pub fields: Vec<Field>,
}

#[derive(Default)]
pub struct Filled {
    pub buffer: BatchBuffer,
    refusals: Vec<Refused>,
}

impl Filled {
    pub fn clear(&mut self) {
        self.buffer.clear();
        self.refusals.clear();
    }

    pub fn batch<'a>(&'a self, rows: &'a MessageRows, end: BatchEnd) -> Batch<'a> {
        Batch {
            refusals: &self.refusals,
            ..self.buffer.batch(rows.fields.len(), &rows.part, end)
        }
    }
}

fn is_of_body(name: &str) -> bool {
    !name.starts_with(PROPERTY)
        && MESSAGE_FIELDS
            .iter()
            .all(|own| loosely(own) != loosely(name))
}

impl MessageRows {
    pub fn new(site: &Site, queue: &str, options: &QueueOptions) -> Result<Self> {
        let expressions = Expressions::parse(&site.mapping.rules, &site.mapping.with)?;
        let names = expressions.fields();
        let mut properties = Vec::from_iter(
            names
                .iter()
                .filter_map(|it| it.strip_prefix(PROPERTY))
                .map(str::to_owned),
        );
        properties.sort_unstable();
        properties.dedup();
        let keys = names
            .into_iter()
            .filter(|it| is_of_body(it))
            .map(str::to_owned);
        let mut rows = Self {
            part: Part::new(queue, Unit::Message),
            format: options.format,
            members: match options.format {
                MessageFormat::Json => Members::new(keys.collect(), expressions.picked().is_some()),
                MessageFormat::Text | MessageFormat::Bytes => {
                    Members::new(vec!["body".into()], true)
                }
            },
            properties,
            filters_by_body: expressions.filtered_by().into_iter().any(is_of_body),
            fields: Vec::new(),
        };
        rows.change(|_| {});
        Ok(rows)
    }

    pub fn passed_fields(&self) -> usize {
        self.members.passed()
    }

    fn change(&mut self, change: impl FnOnce(&mut Members)) {
        change(&mut self.members);
        let typing = match self.format {
            MessageFormat::Json => Typing::Unknown,
            MessageFormat::Text => Typing::Declared(DataType::TEXT),
            MessageFormat::Bytes => Typing::Declared(DataType::Bytes),
        };
        let body = self
            .members
            .names
            .iter()
            .map(|name| Field::new(name, typing));
        let properties = self
            .properties
            .iter()
            .map(|it| Field::new(format!("{PROPERTY}{it}"), Typing::Unknown));
        self.fields = body.chain(message_fields()).chain(properties).collect();
    }

    pub fn expect(&mut self, names: &[String]) {
        self.change(|members| members.expect(names));
    }

    pub fn widen<'m>(&mut self, messages: impl IntoIterator<Item = &'m Message>) {
        let readable = messages.into_iter().filter(|it| it.flaw.is_none());
        self.change(|members| members.widen(readable.map(|it| it.body.as_slice())));
    }

    pub fn fit(&mut self, destination: Destination) {
        if let Destination::Existing(columns) = destination {
            self.change(|members| members.fit(columns));
        }
    }

    /// See [`Members::follow`].
    pub fn follow(&mut self, first: Option<&Message>, matters: &dyn Fn(&str) -> bool) {
        let first = first.and_then(|it| Object::parse(&it.body).ok());
        self.change(|members| members.follow(first.as_ref(), matters));
    }

    /// Adds a row for the message, which is refused already if `refusal` is given, or if its body
    /// cannot be read. After an error it has added nothing.
    pub fn push(
        &mut self,
        filled: &mut Filled,
        (number, message): (u64, &Message),
        refusal: Option<Refusal>,
        standing: Standing,
    ) -> std::result::Result<(), OtherFields> {
        let buffer = &mut filled.buffer;
        let first = buffer.cells.len();
        buffer
            .cells
            .resize(first + self.members.names.len(), Cell::NULL);
        let is_text = message.flaw.is_none() && str::from_utf8(&message.body).is_ok();
        buffer.push(
            if is_text { Form::Text } else { Form::Bytes },
            &message.body,
        );
        let body = buffer.cells[buffer.cells.len() - 1];
        let reading = match (message.refusal().or(refusal), self.format) {
            (Some(refusal), _) => Reading::Unreadable(refusal),
            (None, MessageFormat::Json) => {
                let reading = self.members.read(buffer, first, &message.body, standing);
                reading.inspect_err(|_| buffer.cells.truncate(first))?
            }
            (None, MessageFormat::Text) if !is_text => Reading::Unreadable(Refusal::of_row(
                "the body is not UTF-8 text. Correct it, or set format to bytes.",
            )),
            (None, format) => {
                let form = if format == MessageFormat::Text {
                    Form::Text
                } else {
                    Form::Bytes
                };
                buffer.cells[first] = Cell { form, ..body };
                Reading::Good
            }
        };
        self.push_own(buffer, message);
        let row = buffer.lines.len();
        filled.refusals.extend(match reading {
            Reading::Good => None,
            Reading::Misplaced(refusal) => Some(Refused {
                row,
                refusal,
                may_be_filtered: true,
            }),
            Reading::Unreadable(refusal) => Some(Refused {
                row,
                may_be_filtered: !self.filters_by_body && !refusal.is_in_doubt,
                refusal,
            }),
        });
        buffer.lines.push(number);
        Ok(())
    }

    fn push_own(&self, buffer: &mut BatchBuffer, message: &Message) {
        let texts = [&message.id, &message.correlation_id, &message.timestamp];
        for (text, form) in texts
            .into_iter()
            .zip([Form::Text, Form::Text, Form::Moment])
        {
            match text {
                Some(text) => buffer.push(form, text.as_bytes()),
                None => buffer.push_null(),
            }
        }
        buffer.push_with(Form::Json, |text| {
            serde_json::to_writer(text, &message.properties).expect("they are plain data");
        });
        for name in &self.properties {
            let value = message
                .properties
                .get(name)
                .unwrap_or(&serde_json::Value::Null);
            push_json(buffer, &value.to_string()).expect("it was text a moment ago");
        }
    }
}
