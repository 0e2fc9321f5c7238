//! Changes from the log, checked and spelled for the target, that are written together.

use std::sync::Arc;

use model::Timestamp;

use super::copy::part_of;
use super::log::{Gulp, Place, RowAt, Shape};
use crate::reject::{Record, Refusal, Reject};
use crate::sql::edits::Span;

/// Some values of a piece.
#[derive(Clone, Copy)]
pub struct Values {
    /// The index of the first one's span.
    pub at: u32,
    /// Stands for those of them that name the row.
    pub name: u128,
}

/// With only `new` it is an insert, with only `old` a delete, and with neither it does nothing.
pub struct Change {
    pub table: usize,
    pub is_truncate: bool,
    /// Just the naming values.
    pub old: Option<Values>,
    /// One for each column.
    pub new: Option<Values>,
    /// The target cannot hold the new row, so the change only removes the old one.
    pub misfit: Option<Box<Refusal>>,
    /// The row as the log gave it.
    pub origin: Option<(Arc<Gulp>, Arc<Shape>, RowAt)>,
}

impl Change {
    /// Such as `orders id = 7`.
    pub fn place(&self, table: &str) -> String {
        self.reject(table, 0, Refusal::of_row("")).origin
    }

    pub fn reject(&self, table: &str, number: u64, refusal: Refusal) -> Reject {
        let (mut origin, mut record) = (table.to_owned(), Record::default());
        if let Some((gulp, shape, at)) = &self.origin {
            let cells = &gulp.values.cells[*at as usize..][..shape.fields.len()];
            origin = part_of(table, shape).place(0, cells, &gulp.values.text);
            record = record.of_row(&shape.fields, cells, &gulp.values.text);
        }
        Reject {
            number,
            origin,
            refusal,
            record,
        }
    }
}

#[derive(Default)]
pub struct Piece {
    pub changes: Vec<Change>,
    pub spans: Vec<Span>,
    pub bytes: Vec<u8>,
    /// Those of the gulps that its changes keep.
    pub gulp_bytes: usize,
    /// When the source committed its first change.
    pub oldest: Option<Timestamp>,
    /// Set if it ends with a source transaction.
    pub end: Option<Place>,
}

/// How much of a piece there was at the end of a transaction.
#[derive(Clone)]
pub struct Boundary {
    pub place: Place,
    changes: usize,
    spans: usize,
    bytes: usize,
    gulp_bytes: usize,
}

impl Piece {
    pub fn size_bytes(&self) -> usize {
        let indexes = size_of_val(self.changes.as_slice()) + size_of_val(self.spans.as_slice());
        self.bytes.len() + self.gulp_bytes + indexes
    }

    pub fn boundary(&self, place: Place) -> Boundary {
        Boundary {
            place,
            changes: self.changes.len(),
            spans: self.spans.len(),
            bytes: self.bytes.len(),
            gulp_bytes: self.gulp_bytes,
        }
    }

    /// Ends it there, and gives the rest.
    pub fn split_off(&mut self, at: Boundary) -> Self {
        let mut rest = Self {
            changes: self.changes.split_off(at.changes),
            spans: self.spans.split_off(at.spans),
            bytes: self.bytes.split_off(at.bytes),
            gulp_bytes: self.gulp_bytes - at.gulp_bytes,
            oldest: None,
            end: None,
        };
        for span in rest.spans.iter_mut().filter(|it| it.is_value()) {
            (span.start, span.end) = (span.start - at.bytes as u32, span.end - at.bytes as u32);
        }
        for change in &mut rest.changes {
            for values in change.old.iter_mut().chain(&mut change.new) {
                values.at -= at.spans as u32;
            }
        }
        self.end = Some(at.place);
        rest
    }
}

/// For an update that leaves values as they were, in a row that the target does not have.
pub fn incomplete() -> Refusal {
    Refusal::of_row(
        "an earlier version of the row was rejected, and the log does not repeat its large values. \
         Copy the table again.",
    )
}
