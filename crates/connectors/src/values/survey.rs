//! What a whole source says about its fields: their types, and how they spell numbers and dates.

use std::collections::HashMap;

use super::moment::Moment;
use super::number::{Number, short_integer};
use super::spelling::{Evidence, number_readings};
use crate::fault::Result;
use crate::source::Source;

const MAX_DECIMAL_BYTES: usize = 1000;

/// A type that gives back the text of every value of a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inferred {
    Integer,
    Decimal,
    Boolean,
    Date,
    Timestamp,
    Text,
}

#[derive(Clone, Default)]
pub struct FieldSurvey {
    /// `None` while every value is NULL.
    inferred: Option<Inferred>,
    has_text: bool,
    /// Some value is like `1.234`.
    may_be_grouped: bool,
    pub decimal_mark: Evidence,
    pub date_order: Evidence,
}

pub struct Survey {
    fields: HashMap<String, FieldSurvey>,
}

impl Survey {
    pub fn of(mut source: Box<dyn Source>, date_format: Option<&str>) -> Result<Self> {
        let mut fields = vec![FieldSurvey::default(); source.fields().len()];
        loop {
            let batch = source.read(usize::MAX)?;
            for (cells, _) in batch.rows() {
                for (cell, field) in cells.iter().zip(&mut fields) {
                    if !cell.is_null() {
                        field.see(cell.of(batch.text), date_format);
                    }
                }
            }
            if batch.is_last {
                let fields = source.fields().iter().cloned().zip(fields).collect();
                return Ok(Self { fields });
            }
        }
    }

    pub fn field(&self, name: &str) -> FieldSurvey {
        self.fields.get(name).cloned().unwrap_or_default()
    }

    /// The columns of a table for the source. An unnamed field needs one only if it has values.
    pub fn columns(&self, source: &dyn Source) -> Vec<(String, Inferred)> {
        let shows_point =
            |it: &FieldSurvey| it.inferred == Some(Inferred::Decimal) && it.decimal_mark.first;
        let is_point_sure =
            !source.may_use_decimal_commas() || self.fields.values().any(shows_point);
        let column = |name: &String| {
            let field = self.field(name);
            let inferred = field
                .inferred
                .filter(|_| is_point_sure || !field.may_be_grouped);
            (field.has_text || !source.is_unnamed(name))
                .then(|| (name.clone(), inferred.unwrap_or(Inferred::Text)))
        };
        source.fields().iter().filter_map(column).collect()
    }
}

impl FieldSurvey {
    fn see(&mut self, text: &[u8], date_format: Option<&str>) {
        use Inferred::{Decimal, Integer, Text};
        self.inferred = Some(match self.inferred {
            Some(Text) => Text,
            before => match (before, type_of(text, date_format)) {
                (None, own) => own,
                (Some(before), own) if before == own => own,
                (Some(Integer | Decimal), Integer | Decimal) => Decimal,
                _ => Text,
            },
        });

        self.has_text |= !text.is_empty();
        let text = text.trim_ascii();
        if text.first().is_none_or(u8::is_ascii_alphabetic) {
            return;
        }
        if let Some(number) = Number::parse(text) {
            self.may_be_grouped |= number.could_be_grouped();
            self.decimal_mark.first |= text.contains(&b'.') && !number.could_be_grouped();
        } else if let Some(readings) = Moment::readings(text) {
            self.date_order = self.date_order.and(readings.evidence());
        } else if text.iter().any(|it| matches!(it, b',' | b'.')) {
            self.decimal_mark = self.decimal_mark.and(number_readings(text).evidence());
        }
    }
}

fn type_of(text: &[u8], date_format: Option<&str>) -> Inferred {
    let of_moment = |moment: Moment| match (moment.time, moment.fitting(6, false)) {
        (_, Err(_)) => Inferred::Text,
        (None, _) => Inferred::Date,
        (Some(_), _) => Inferred::Timestamp,
    };
    if short_integer(text).is_some() {
        return Inferred::Integer;
    }
    if let Some(number) = Number::parse(text) {
        return match number.is_canonical() && text.len() <= MAX_DECIMAL_BYTES {
            true if number.places() == 0 && number.integer().is_ok() => Inferred::Integer,
            true => Inferred::Decimal,
            false => Inferred::Text,
        };
    }
    if let Some(moment) = date_format.and_then(|format| Moment::formatted(text, format)) {
        return of_moment(moment);
    }
    match (text, Moment::iso(text)) {
        (b"true" | b"false", _) => Inferred::Boolean,
        (_, Some(moment)) if is_canonical(text) => of_moment(moment),
        _ => Inferred::Text,
    }
}

/// Whether a database prints this valid ISO date or time just as it is written.
fn is_canonical(text: &[u8]) -> bool {
    match text[10..] {
        [] | [b' ', _, _, b':', _, _, b':', _, _] => true,
        [b' ', _, _, b':', _, _, b':', _, _, b'.', .., last] => matches!(last, b'1'..=b'9'),
        _ => false,
    }
}
