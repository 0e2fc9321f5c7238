//! Stored rejects, with their corrections, as a source of one batch.

use std::sync::Arc;

use crate::batch::{Batch, BatchBuffer, BatchEnd, Form, Part, Unit};
use crate::fault::{Result, refused};
use crate::field::Field;
use crate::reject::RecordValue;
use crate::source::{Opener, Position, Source};
use crate::sql::StoredReject;
use crate::values::{Number, bytes_of_hex};

#[derive(Clone)]
pub struct RejectSource {
    fields: Arc<[Field]>,
    buffer: Arc<BatchBuffer>,
    part: Arc<Part>,
}

impl RejectSource {
    /// There is at least one reject.
    pub fn new(fields: &[Field], rejects: &[StoredReject]) -> Self {
        let mut buffer = BatchBuffer::default();
        for reject in rejects {
            let values = &reject.record.values;
            for (index, Field { name, .. }) in fields.iter().enumerate() {
                // An attempt that read a mended file may have had other fields.
                let in_place = values.get(index).filter(|it| it.name == *name);
                let value = in_place.or_else(|| values.iter().find(|it| it.name == *name));
                let correction = reject.corrections.as_ref().and_then(|it| it.get(name));
                match value {
                    Some(value) => push(&mut buffer, value, correction),
                    None => buffer.push_null(),
                }
            }
            buffer.lines.push(reject.number);
        }
        Self {
            fields: fields.into(),
            buffer: Arc::new(buffer),
            part: Arc::new(Part {
                name: "The rejects".into(),
                unit: Unit::Reject,
                may_use_decimal_commas: rejects[0].record.may_use_decimal_commas,
            }),
        }
    }
}

fn push(buffer: &mut BatchBuffer, value: &RecordValue, correction: Option<&Option<String>>) {
    let Some(text) = correction.unwrap_or(&value.text) else {
        return buffer.push_null();
    };
    let text = text.as_bytes();
    // `12.50` means the same to whoever types it, however the file spells its numbers.
    let is_plain =
        Number::parse(text).is_some_and(|it| it.is_canonical() && !it.could_be_grouped());
    match value.form {
        Form::Bytes => buffer.push(Form::Bytes, &bytes_of_hex(text).unwrap_or(text.to_vec())),
        form if correction.is_none() => buffer.push(form, text),
        Form::Text => buffer.push(Form::Text, text),
        Form::Json if serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok() => {
            buffer.push(Form::Json, text);
        }
        _ if is_plain => buffer.push(Form::Number, text),
        _ => buffer.push(Form::Quoted, text),
    }
}

impl Source for RejectSource {
    fn name(&self) -> &str {
        &self.part.name
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn opener(&self) -> Opener {
        let again = self.clone();
        Arc::new(move || Ok(Box::new(again.clone())))
    }

    fn resume(&mut self, _: &Position) -> Result<()> {
        Err(refused("A resend is one commit, and never resumes."))
    }

    fn read(&mut self, _: usize) -> Result<Batch<'_>> {
        let width = self.fields.len();
        Ok(self.buffer.batch(width, &self.part, BatchEnd::OfSource))
    }

    fn position(&self) -> Position {
        Position::default()
    }
}
