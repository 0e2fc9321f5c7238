//! Reduces a row of either side to hashes. Both sides are read as the target's columns read them,
//! so a value is the same whichever database spelled it.

use std::sync::Arc;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::tally::{Digest, Side, Tally};
use crate::batch::{Cell, Grid, Part};
use crate::changes::copy::part_of;
use crate::changes::log::Shape;
use crate::changes::shaping::conversion;
use crate::fault::{Result, refused};
use crate::field::Field;
use crate::sink::Column;
use crate::values::{ColumnType, Conversion, Format, Narrow, Value};

const MAX_LABEL_BYTES: usize = 400;

struct Canonical;

impl Format for Canonical {
    const HOLDS_NON_FINITE: bool = true;

    fn value(out: &mut Vec<u8>, value: Value) {
        match value {
            Value::Boolean(value) => out.push(b'0' + u8::from(value)),
            Value::Bytes(bytes) => out.extend_from_slice(bytes),
            // Some databases keep no sign of zero.
            Value::Float { value, bytes } => Value::Float {
                value: value + 0.0,
                bytes,
            }
            .write_plain(out),
            Value::Decimal(number) => {
                let Some((first, last)) = number.powers() else {
                    return;
                };
                out.push(number.is_negative.into());
                out.extend_from_slice(&first.to_be_bytes());
                out.extend((last..=first).map(|power| number.digit(power)));
            }
            Value::Timestamp(moment) => {
                out.extend_from_slice(&moment.micros_since_2000().to_be_bytes());
            }
            _ => value.write_plain(out),
        }
    }

    fn uuid(out: &mut Vec<u8>, bytes: [u8; 16], _text: &[u8]) {
        out.extend_from_slice(&bytes);
    }
}

/// What a column does to text that it is given.
#[derive(Clone, Copy, PartialEq)]
enum Habit {
    None,
    Pads,
    RespellsJson,
}

pub struct Digester {
    conversion: Conversion,
    habits: Vec<Habit>,
    key: Vec<usize>,
    part: Arc<Part>,
    /// For each column, the index of its cell in a row.
    picks: Vec<usize>,
}

impl Digester {
    pub fn new(shape: &Shape, columns: &[Column]) -> Self {
        let habits = columns.iter().zip(&shape.fields).map(|(column, field)| {
            let native = field.native.as_ref().map(|it| &it.declared);
            let is_json = matches!(
                column.kind,
                ColumnType::Jsonb | ColumnType::Narrow(Narrow::BinaryJson)
            );
            match column.declared.starts_with("character(") {
                true => Habit::Pads,
                false if is_json && native != Some(&column.declared) => Habit::RespellsJson,
                false => Habit::None,
            }
        });
        Self {
            conversion: conversion(&shape.fields, columns),
            habits: habits.collect(),
            key: shape.key.clone(),
            part: part_of("", shape),
            picks: (0..columns.len()).collect(),
        }
    }

    /// For rows with these fields, which are named as the columns are.
    pub fn picking(mut self, fields: &[Field]) -> Result<Self> {
        let picks = self.conversion.names().map(|name| {
            let found = fields.iter().position(|it| it.name == name);
            found.ok_or_else(|| refused(format!("The target's column {name} cannot be read.")))
        });
        self.picks = picks.collect::<Result<_>>()?;
        Ok(self)
    }

    pub fn digest(&mut self, grid: Grid, side: Side, tally: &mut Tally) -> Result<()> {
        let (mut cells, mut row, mut key) = (Vec::new(), Vec::new(), Vec::new());
        for given in grid.rows() {
            cells.clear();
            cells.extend(self.picks.iter().map(|it| given[*it]));
            row.clear();
            key.clear();
            for (column, cell) in cells.iter().enumerate() {
                let start = row.len();
                self.value(column, *cell, grid.text, &mut row);
                let length = (row.len() - start) as u32;
                row.extend_from_slice(&length.to_be_bytes());
                if self.key.is_empty() || self.key.contains(&column) {
                    key.extend_from_slice(&row[start..]);
                }
            }
            let label = self.part.place(0, &cells, grid.text);
            let label = label.trim_start();
            tally.add(Digest {
                side,
                name: xxh3_128(&key),
                row: xxh3_64(&row),
                label: &label.as_bytes()[..label.floor_char_boundary(MAX_LABEL_BYTES)],
            })?;
        }
        Ok(())
    }

    /// NULL is nothing. A value that does not fit its column is marked, and compared as it is.
    fn value(&self, column: usize, cell: Cell, text: &[u8], out: &mut Vec<u8>) {
        if cell.is_null() {
            return;
        }
        let (mut text, start, mut respelled) = (cell.of(text), out.len(), Vec::new());
        match self.habits[column] {
            Habit::Pads => {
                text = &text[..text
                    .iter()
                    .rposition(|it| *it != b' ')
                    .map_or(0, |it| it + 1)]
            }
            Habit::RespellsJson
                if let Ok(mut json) = serde_json::from_slice::<serde_json::Value>(text) =>
            {
                json.sort_all_objects();
                respelled.extend(json.to_string().bytes());
                text = &respelled;
            }
            _ => {}
        }
        out.push(0);
        let fitter = self.conversion.fitter(column);
        if fitter.convert::<Canonical>(text, cell.form, out).is_err() {
            out.truncate(start);
            out.push(1);
            out.extend_from_slice(text);
        }
    }
}
