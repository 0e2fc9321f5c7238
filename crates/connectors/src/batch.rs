//! Rows as a source gives them: cells of text over one buffer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What a cell's text is known to be. Rejects store these names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// As somebody wrote it, so it may be anything, in any spelling. An empty one is NULL.
    Bare,
    /// The same, in quotes.
    Quoted,
    /// Quoted, with CSV's doubled quotes or JSON's escapes still inside. It never leaves its reader.
    Escaped,
    /// A string, in a source that tells strings from numbers.
    Text,
    /// `-12.50`, `1e-7`, `NaN`, `Infinity` or `-Infinity`.
    Number,
    /// `true` or `false`.
    Boolean,
    /// `2026-01-15`, `10:00:00.25`, or both with a space between and perhaps `+00:00` after. It
    /// may also be what a database gives in place of one, such as `infinity` or `0000-00-00`.
    Moment,
    /// A JSON document.
    Json,
    /// The only form that need not be UTF-8.
    Bytes,
}

impl Form {
    #[inline(always)]
    pub fn is_written(self) -> bool {
        matches!(self, Self::Bare | Self::Quoted | Self::Escaped)
    }
}

/// A range of a batch's text.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub start: u32,
    pub end: u32,
    pub form: Form,
}

impl Cell {
    pub const NULL: Self = Self {
        start: 0,
        end: 0,
        form: Form::Bare,
    };

    #[inline]
    pub fn of(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.start == self.end && self.form == Form::Bare
    }
}

#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub text: &'a [u8],
    /// Row after row, `width` to a row.
    pub cells: &'a [Cell],
    pub width: usize,
}

impl<'a> Grid<'a> {
    pub fn rows(self) -> impl ExactSizeIterator<Item = &'a [Cell]> {
        self.cells.chunks_exact(self.width.max(1))
    }

    /// It is empty if the cells were not kept.
    pub fn row(self, index: usize) -> &'a [Cell] {
        let range = index * self.width..(index + 1) * self.width;
        self.cells.get(range).unwrap_or_default()
    }
}

/// One file or table of a source.
pub struct Part {
    /// What messages call it.
    pub name: String,
    pub unit: Unit,
    /// Whether `1.234` might be over a thousand.
    pub may_use_decimal_commas: bool,
}

/// How a part's rows are told apart.
pub enum Unit {
    Line,
    Row,
    /// By the values of these fields, each with its name and its index.
    Key(Vec<(String, usize)>),
    /// The rows are messages, and a reject keeps the whole message rather than its fields.
    Message,
    /// The rows are rejects, and keep their numbers.
    Reject,
}

impl Part {
    pub fn new(name: impl Into<String>, unit: Unit) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            unit,
            may_use_decimal_commas: false,
        })
    }

    /// `problem` follows the record's place and a colon.
    pub fn bad(&self, line: u64, problem: &str) -> model::Failure {
        crate::fault::refused(format!("{}: {problem}", self.place(line, &[], &[])))
    }

    /// Such as `orders.csv line 412`, or `orders id = 7`.
    pub fn place(&self, line: u64, cells: &[Cell], text: &[u8]) -> String {
        let name = &self.name;
        match &self.unit {
            Unit::Line => format!("{name} line {line}"),
            Unit::Key(key) if !cells.is_empty() => {
                let values = key.iter().map(|(field, index)| {
                    let (cell, value) = (cells[*index], cells[*index].of(text));
                    match cell.form {
                        _ if cell.is_null() => format!("{field} = NULL"),
                        Form::Number => format!("{field} = {}", value.escape_ascii()),
                        Form::Bytes => format!("{field} = \\x{}", hex::encode(value)),
                        _ => format!("{field} = {}", crate::fault::shown(value)),
                    }
                });
                format!("{name} {}", values.collect::<Vec<_>>().join(", "))
            }
            Unit::Row | Unit::Key(_) => format!("{name} row {line}"),
            Unit::Message => format!("{name} message {line}"),
            Unit::Reject => format!("reject {line}"),
        }
    }
}

/// A record that is no row, though its end is sure, so that reading can go on after it.
#[derive(Clone)]
pub struct Flaw {
    /// How many of the batch's rows come before it.
    pub after_rows: usize,
    pub line: u64,
    /// Sentences that follow its place and a colon.
    pub reason: String,
    /// The record as it stands.
    pub text: String,
    /// A best guess at its values, in the order of the fields. There may be fewer.
    pub values: Vec<Option<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BatchEnd {
    WithinPart,
    /// The next batch is of another file.
    OfPart,
    /// A stream wants what it has given committed.
    OfCommit,
    /// The same, and it has no more rows with these fields.
    OfStretch,
    OfSource,
}

/// A row that its source refuses.
pub struct Refused {
    pub row: usize,
    pub refusal: crate::reject::Refusal,
    /// The filter has all that it needs to leave the row out instead.
    pub may_be_filtered: bool,
}

/// Records of one part, which the source lends.
pub struct Batch<'a> {
    pub grid: Grid<'a>,
    /// The line or row on which each row starts, counting from 1.
    pub lines: &'a [u64],
    pub flaws: &'a [Flaw],
    /// In order. Only messages have any.
    pub refusals: &'a [Refused],
    pub part: &'a Arc<Part>,
    pub end: BatchEnd,
}

impl Batch<'_> {
    pub fn records(&self) -> u64 {
        (self.lines.len() + self.flaws.len()) as u64
    }
}

/// For sources that make their cells one by one.
#[derive(Default)]
pub struct BatchBuffer {
    pub text: Vec<u8>,
    pub cells: Vec<Cell>,
    pub lines: Vec<u64>,
    pub flaws: Vec<Flaw>,
}

impl BatchBuffer {
    /// Small enough to stay in the processor's cache from the read to the encoding.
    const FULL_BYTES: usize = 384 << 10;

    pub fn clear(&mut self) {
        self.text.clear();
        self.cells.clear();
        self.lines.clear();
        self.flaws.clear();
    }

    #[inline]
    pub fn is_full(&self, max_records: usize) -> bool {
        self.lines.len() + self.flaws.len() >= max_records
            || self.text.len() + size_of_val(self.cells.as_slice()) >= Self::FULL_BYTES
    }

    #[inline(always)]
    pub fn push(&mut self, form: Form, value: &[u8]) {
        self.push_with(form, |text| text.extend_from_slice(value));
    }

    /// `write` appends the value.
    #[inline(always)]
    pub fn push_with(&mut self, form: Form, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len() as u32;
        write(&mut self.text);
        let end = self.text.len() as u32;
        self.cells.push(Cell { start, end, form });
    }

    #[inline(always)]
    pub fn push_null(&mut self) {
        self.cells.push(Cell::NULL);
    }

    pub fn grid(&self, width: usize) -> Grid<'_> {
        Grid {
            text: &self.text,
            cells: &self.cells,
            width,
        }
    }

    pub fn batch<'a>(&'a self, width: usize, part: &'a Arc<Part>, end: BatchEnd) -> Batch<'a> {
        Batch {
            grid: self.grid(width),
            lines: &self.lines,
            flaws: &self.flaws,
            refusals: &[],
            part,
            end,
        }
    }
}
