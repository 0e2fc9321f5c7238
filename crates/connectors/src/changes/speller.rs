//! Checks one table's rows from the log against its target's columns, and spells them for it.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::log::{Gulp, RowAt, Shape};
use super::piece::{Change, Piece, Values, incomplete};
use super::schema::{Fit, KeptShape};
use super::shaping::conversion;
use crate::batch::Cell;
use crate::reject::Refusal;
use crate::sink::Nulls;
use crate::sql::edits::{Replica, Span, Spell};
use crate::values::{Conversion, Misfit};

pub struct Speller {
    table: usize,
    replica: Arc<Replica>,
    kept: KeptShape,
    /// The copy has every transaction before this one.
    pub copied_order: u64,
    conversion: Conversion,
    spell: Spell,
    /// The latest in the log.
    shape: Option<Arc<Shape>>,
    /// The last order for which `fields` is known to be right.
    fits_until: Option<u64>,
    /// For each column, the index of its field, unless the rows are older than the column.
    fields: Vec<Option<usize>>,
    /// With it, nobody can choose keys whose names are the same.
    seed: u64,
    name: Vec<u8>,
}

/// A row of a gulp, and the row that it replaces if the log has that.
#[derive(Clone, Copy)]
struct Row<'a> {
    gulp: &'a Gulp,
    at: RowAt,
    before: Option<RowAt>,
}

impl Row<'_> {
    /// `None` if it is unchanged, and the log does not have it. Such a value is never NULL.
    #[inline(always)]
    fn cell(self, field: usize) -> Option<Cell> {
        let cell = |row: RowAt| self.gulp.values.cells[row as usize + field];
        let index = self.at + field as u32;
        match cell(self.at) {
            it if it.is_null() && self.gulp.unchanged.binary_search(&index).is_ok() => {
                self.before.map(cell).filter(|it| !it.is_null())
            }
            it => Some(it),
        }
    }
}

impl Speller {
    pub fn new(table: usize, replica: Arc<Replica>, kept: KeptShape, spell: Spell) -> Self {
        Self {
            table,
            conversion: conversion(&kept.fields(), &replica.columns),
            replica,
            kept,
            copied_order: 0,
            spell,
            shape: None,
            fits_until: None,
            fields: Vec::new(),
            seed: fastrand::u64(..),
            name: Vec::new(),
        }
    }

    /// It is judged only at a change that the copy lacks.
    pub fn take_shape(&mut self, shape: &Arc<Shape>) {
        (self.shape, self.fits_until) = (Some(shape.clone()), None);
    }

    /// Gets ready for rows of a transaction of this order, or says what stands in the way.
    #[inline]
    pub fn fit(&mut self, order: u64) -> Option<Fit> {
        if self.fits_until.is_some_and(|until| order <= until) {
            return None;
        }
        let Some(shape) = &self.shape else {
            return Some(Fit::Breaks("the log does not give its columns".to_owned()));
        };
        match self.kept.fit(shape, order, order) {
            Fit::Until(until) => self.fits_until = Some(until),
            other => return Some(other),
        }
        let find = |name: &str| shape.fields.iter().position(|it| it.name == name);
        self.fields = self.kept.columns.iter().map(|it| find(&it.name)).collect();
        None
    }

    /// An old row whose naming values do not fit was rejected, so there is none to remove.
    pub fn change(
        &mut self,
        gulp: &Arc<Gulp>,
        (old, new): (Option<RowAt>, Option<RowAt>),
        piece: &mut Piece,
    ) -> Change {
        let row = |at, before| Row { gulp, at, before };
        let old_values = old.and_then(|at| self.naming(row(at, None), piece).ok());
        let spelled = new.map(|at| self.whole(row(at, old), piece));
        let (new_values, misfit) = match spelled {
            Some(Ok(new))
                if old_values.is_none()
                    && piece.spans[new.at as usize..].contains(&Span::UNCHANGED) =>
            {
                (None, Some(Box::new(incomplete())))
            }
            Some(Err(refusal)) => (None, Some(Box::new(refusal))),
            spelled => (spelled.and_then(Result::ok), None),
        };
        let origin = new.or(old).zip(self.shape.clone());
        Change {
            table: self.table,
            is_truncate: false,
            old: old_values,
            new: new_values,
            misfit,
            origin: origin.map(|(at, shape)| (gulp.clone(), shape, at)),
        }
    }

    fn whole(&mut self, row: Row, piece: &mut Piece) -> Result<Values, Refusal> {
        let at = piece.spans.len();
        for column in 0..self.fields.len() {
            self.value(row, column, piece)?;
        }
        let naming = self.replica.naming.iter().map(|it| piece.spans[at + it]);
        Ok(Values {
            at: at as u32,
            name: name_of(naming, &piece.bytes, &mut self.name, self.seed),
        })
    }

    fn naming(&mut self, row: Row, piece: &mut Piece) -> Result<Values, Refusal> {
        let at = piece.spans.len();
        for column in &self.replica.naming {
            self.value(row, *column, piece)?;
        }
        let naming = piece.spans[at..].iter().copied();
        Ok(Values {
            at: at as u32,
            name: name_of(naming, &piece.bytes, &mut self.name, self.seed),
        })
    }

    #[inline(always)]
    fn value(&self, row: Row, column: usize, piece: &mut Piece) -> Result<(), Refusal> {
        let Some(cell) = self.fields[column].map_or(Some(Cell::NULL), |it| row.cell(it)) else {
            piece.spans.push(Span::UNCHANGED);
            return Ok(());
        };
        let (fitter, text) = (
            self.conversion.fitter(column),
            cell.of(&row.gulp.values.text),
        );
        let start = piece.bytes.len() as u32;
        let spelled = match (cell.is_null(), fitter.nulls) {
            (true, Nulls::Taken) => Ok(Span::NULL),
            (true, nulls) => Err(Misfit::Null(nulls)),
            (false, _) => (self.spell)(fitter, text, cell.form, &mut piece.bytes).map(|()| Span {
                start,
                end: piece.bytes.len() as u32,
            }),
        };
        piece.spans.push(spelled.map_err(|misfit| {
            let refusal = self.conversion.refusal(misfit, column, text);
            refusal.unwrap_or_else(|_| Refusal::of_row("a value could be read in two ways."))
        })?);
        Ok(())
    }
}

#[inline]
fn name_of(spans: impl Iterator<Item = Span>, bytes: &[u8], name: &mut Vec<u8>, seed: u64) -> u128 {
    name.clear();
    for value in spans.map(|it| it.of(bytes)) {
        let length = value.map_or(u32::MAX, |it| it.len() as u32);
        name.extend_from_slice(&length.to_ne_bytes());
        name.extend_from_slice(value.unwrap_or_default());
    }
    xxh3_128_with_seed(name, seed)
}
