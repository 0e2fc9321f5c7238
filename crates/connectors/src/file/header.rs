//! The record that names the fields of a CSV file or a sheet, and what it makes of those below it.

use std::collections::HashSet;

use model::{Failure, FileOptions, counted, loosely};

use super::title::is_empty_row;
use crate::batch::{Cell, Form, Part, Unit};
use crate::fault::{Result, shown};
use crate::field::{Field, Typing};
use crate::source::{Destination, Source};

pub struct Header {
    /// One for each cell of a record. It is empty where a spreadsheet padded its rows.
    names: Vec<String>,
    /// The field that each cell is read as. It is empty for a cell that must be empty.
    pub labels: Vec<String>,
    pub fields: Vec<Field>,
    pub line: u64,
    /// `line` or `row`.
    unit: &'static str,
    note: Option<String>,
    pub doubt: Option<Doubt>,
    /// Whether a row that equals it is more likely a joined file's header than data.
    is_distinctive: bool,
    starts_quoted: bool,
    pub empty_rows: u64,
}

/// A title that the file alone showed.
pub struct Above {
    pub first_line: u64,
    /// Its first line, as a message shows it.
    pub shown: String,
    pub is_in_doubt: bool,
}

/// The header may be on an earlier line, which was passed over as a title.
pub struct Doubt {
    first_line: u64,
    failure: Failure,
}

impl Doubt {
    /// Of two records that could be the header, takes the one that names the destination's
    /// columns.
    pub fn settle<S: Source>(
        self,
        source: &mut S,
        destination: Destination,
        mut options: FileOptions,
        reopen: impl FnOnce(&S, FileOptions) -> Result<Option<S>>,
    ) -> Result<()> {
        let fits = |source: &S| destination.suits(source.fields());
        if !fits(source) {
            options.header_row = Some(self.first_line);
            let untitled = reopen(source, options).ok().flatten();
            *source = untitled.filter(fits).ok_or(self.failure)?;
        }
        Ok(())
    }
}

pub enum Verdict {
    Row,
    Empty,
    /// It has this many cells, which is not as many as the header.
    Width(usize),
    Flawed(String),
}

impl Header {
    pub fn new(
        part: &Part,
        line: u64,
        mut names: Vec<String>,
        starts_quoted: bool,
        above: Option<Above>,
    ) -> Result<Self> {
        let unit = match part.unit {
            Unit::Line => "line",
            _ => "row",
        };
        let note = above.as_ref().map(|_| {
            format!(
                "The header is on {unit} {line}. Passed over a title of {}; header_row overrides that.",
                counted(line - 1, unit)
            )
        });
        let doubt = above.filter(|it| it.is_in_doubt).map(|above| {
            let (shown, first_line) = (above.shown, above.first_line);
            let and_delimiter = match part.unit {
                Unit::Line => {
                    ", and for a file of one column also a delimiter that its values do not hold"
                }
                _ => "",
            };
            let problem = format!(
                "{shown} could be the header or a title. If the header is on {unit} {line}, set \
                 header_row: {line}. If it is here, set header_row: {first_line}{and_delimiter}."
            );
            Doubt {
                first_line,
                failure: part.bad(first_line, &problem),
            }
        });
        for name in &mut names {
            *name = name.trim().to_owned();
        }
        if let Some(problem) = problem_with(&names) {
            return Err(doubt.map_or_else(|| part.bad(line, &problem), |it| it.failure));
        }
        let mut header = Self {
            is_distinctive: names.len() > 1 && !are_positions(&names),
            starts_quoted,
            names,
            labels: Vec::new(),
            fields: Vec::new(),
            line,
            unit,
            note,
            doubt,
            empty_rows: 0,
        };
        header.label(header.names.clone());
        Ok(header)
    }

    pub fn label(&mut self, labels: Vec<String>) {
        let named = labels.iter().filter(|it| !it.is_empty());
        self.fields = named.map(|it| Field::new(it, Typing::Unknown)).collect();
        self.labels = labels;
    }

    /// Reads the unnamed fields that have somewhere to go.
    pub fn fit(&mut self, destination: Destination) {
        let taken: HashSet<_> = self.names.iter().map(|it| loosely(it)).collect();
        let label = |(index, name): (usize, &String)| match (stand_in(index), destination) {
            _ if !name.is_empty() => name.clone(),
            (name, Destination::Existing(columns)) if !columns.has(&unique(&name, &taken)) => {
                String::new()
            }
            (name, _) => unique(&name, &taken),
        };
        self.label(self.names.iter().enumerate().map(label).collect());
    }

    pub fn is_unnamed(&self, field: &str) -> bool {
        !self.names.iter().any(|name| name == field)
    }

    /// Judges the record in `cells[first..]`. A row is left with a cell for each field.
    #[inline]
    pub fn sift(&self, text: &[u8], cells: &mut Vec<Cell>, first: usize) -> Verdict {
        let (row, width) = (&cells[first..], self.labels.len());
        // With one column, spaces alone are a value.
        if is_empty_row(text, row) && (width > 1 || row[0].is_null()) {
            return Verdict::Empty;
        }
        if row.len() != width {
            return Verdict::Width(row.len());
        }
        if self.is_repeated_by(text, row) {
            let reason = "the header is repeated here. If files were joined, remove it. If it is a \
                real row, put _ before a name in the header, which still finds its column, and \
                load the file anew.";
            return Verdict::Flawed(reason.into());
        }
        if self.fields.len() < width {
            let mut labelled = row.iter().zip(&self.labels);
            if let Some(at) = labelled.position(|(it, label)| label.is_empty() && it.start < it.end)
            {
                return Verdict::Flawed(self.under_no_name(at, row[at].of(text)));
            }
            let mut kept = first;
            for (index, label) in self.labels.iter().enumerate() {
                cells[kept] = cells[first + index];
                kept += usize::from(!label.is_empty());
            }
            cells.truncate(kept);
        }
        Verdict::Row
    }

    pub fn under_no_name(&self, index: usize, value: &[u8]) -> String {
        format!(
            "field {} holds {}, but has no name in the header on {} {}. Name it, add the column {} \
             to the table, or set header_row if that is not the header.",
            index + 1,
            shown(value),
            self.unit,
            self.line,
            stand_in(index)
        )
    }

    /// A flawed record's values, in the order of the fields.
    pub fn guess(
        &self,
        cells: &[Cell],
        nulls: &[String],
        value_of: impl Fn(Cell) -> String,
    ) -> Vec<Option<String>> {
        let named = cells.iter().zip(&self.labels).filter(|it| !it.1.is_empty());
        let guess = |cell: &Cell| {
            let value = (!cell.is_null()).then(|| value_of(*cell));
            value.filter(|it| cell.form != Form::Bare || !nulls.contains(it))
        };
        named.map(|(cell, _)| guess(cell)).collect()
    }

    #[inline]
    fn is_repeated_by(&self, text: &[u8], row: &[Cell]) -> bool {
        let is_name = |(cell, name): (&Cell, &String)| {
            let value = cell.of(text).trim_ascii();
            match cell.form {
                Form::Escaped => {
                    name.contains('"') && value == name.replace('"', "\"\"").as_bytes()
                }
                _ => value == name.as_bytes(),
            }
        };
        // No joined file quotes only its first name, so that is how a writer marks such a row as data.
        let is_marked = || {
            !self.starts_quoted
                && row[0].form != Form::Bare
                && row[row.len() - 1].form == Form::Bare
        };
        self.is_distinctive && row.iter().zip(&self.names).all(is_name) && !is_marked()
    }

    pub fn take_notes(&mut self, is_at_end: bool) -> Vec<String> {
        let mut notes = Vec::from_iter(self.note.take());
        if is_at_end && self.empty_rows > 0 {
            let count = std::mem::take(&mut self.empty_rows);
            notes.push(format!("Passed over {}.", counted(count, "empty row")));
        }
        notes
    }
}

/// For a file that has nothing from `header_row` on. If that was not set, it is just empty.
pub fn missing<T>(part: &Part, header_row: Option<u64>) -> Result<Option<T>> {
    match header_row {
        Some(line @ 2..) => Err(part.bad(
            line,
            "there is no header here or below. Correct header_row.",
        )),
        _ => Ok(None),
    }
}

/// Empties a cell that is one of `nulls`, and not in quotes.
#[inline]
pub fn apply_nulls(nulls: &[String], text: &[u8], cell: &mut Cell) {
    if cell.form == Form::Bare && nulls.iter().any(|it| it.as_bytes() == cell.of(text)) {
        cell.end = cell.start;
    }
}

/// What an unnamed field is called.
fn stand_in(index: usize) -> String {
    format!("column_{}", index + 1)
}

fn unique(name: &str, taken: &HashSet<String>) -> String {
    match taken.contains(&loosely(name)) {
        true => format!("{name}_unnamed"),
        false => name.to_owned(),
    }
}

fn problem_with(names: &[String]) -> Option<String> {
    if names.iter().any(|name| name.contains('\0')) {
        let problem = "the header has NUL characters. If the file is UTF-16 with no byte order \
                       mark, set encoding: utf-16le or utf-16be.";
        return Some(problem.into());
    }
    if names.iter().all(String::is_empty) {
        return Some("the header has no names. Name the fields, or set header_row.".into());
    }
    let mut seen = HashSet::new();
    let twice = names
        .iter()
        .find(|name| !name.is_empty() && !seen.insert(*name))?;
    Some(format!(
        "the header has {} twice. Rename one, or set header_row if this is not the header.",
        shown(twice.as_bytes())
    ))
}

/// `0,1,2` or `1,2,3`, as programs number columns that have no names.
fn are_positions(names: &[String]) -> bool {
    let given = names.iter().filter(|name| !name.is_empty());
    [0_usize, 1].iter().any(|&first| {
        given
            .clone()
            .zip(first..)
            .all(|(name, number)| *name == number.to_string())
    })
}
