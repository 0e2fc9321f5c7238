//! One CSV file as a source.

use std::path::Path;

use model::{Failure, FileOptions, counted};
use serde::{Deserialize, Serialize};

use super::cursor::{Cursor, MAX_RECORD_BYTES};
use super::header::Header;
use super::records::{Boundary, Syntax, is_empty_row, unescape};
use super::text::{Beyond, CHUNK_BYTES, Text};
use crate::batch::{Batch, Cell, Quoting};
use crate::fault::{Result, refused, shown};
use crate::halt::Halt;
use crate::source::{Position, Source};

/// A position as the target stores it. A change of meaning needs a new variant.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Token {
    /// `offset` and `xxh3` are of the text before `line`, as UTF-8 with no byte order mark.
    CsvV1 {
        offset: u64,
        line: u64,
        xxh3: String,
        delimiter: u8,
        header_line: u64,
    },
}

/// What is wrong with the record at the cursor.
enum Flaw {
    Syntax(Syntax),
    TooLong,
    Width(usize),
    HeaderAgain,
    Unnamed(usize, Cell),
}

pub struct CsvFile {
    cursor: Cursor,
    header: Header,
    fields: Vec<String>,
    nulls: Vec<String>,
    cells: Vec<Cell>,
    lines: Vec<u64>,
    empty_rows: u64,
}

impl CsvFile {
    pub fn open(path: &Path, options: &FileOptions, halt: Halt) -> Result<Self> {
        let mut cursor = Cursor::new(Text::open(path, options.encoding.as_deref(), halt)?);
        let header = Header::read(&mut cursor, options)?;
        Ok(Self {
            cursor,
            fields: header
                .names
                .iter()
                .filter(|name| !name.is_empty())
                .cloned()
                .collect(),
            header,
            nulls: options.nulls.clone(),
            cells: Vec::new(),
            lines: Vec::new(),
            empty_rows: 0,
        })
    }

    /// Gathers rows from the window, up to the boundary that it returns.
    fn gather(&mut self, max_rows: usize) -> (Boundary, Option<Flaw>) {
        let (text, names) = (self.cursor.text.window(), &self.header.names);
        let mut records = self.cursor.records();
        self.cells.clear();
        self.lines.clear();
        loop {
            let (before, first) = (records.boundary, self.cells.len());
            if self.lines.len() == max_rows || before.offset > 2 * CHUNK_BYTES {
                return (before, None);
            }
            let flaw = match records.next(&mut self.cells) {
                Ok(false) => None,
                Err(syntax) => Some(Flaw::Syntax(syntax)),
                Ok(true) => match &self.cells[first..] {
                    _ if records.boundary.offset - before.offset > MAX_RECORD_BYTES => {
                        Some(Flaw::TooLong)
                    }
                    // With one column, spaces alone are a value.
                    row if is_empty_row(text, row) && (names.len() > 1 || row[0].is_null()) => {
                        self.empty_rows += 1;
                        self.cells.truncate(first);
                        continue;
                    }
                    row if row.len() != names.len() => Some(Flaw::Width(row.len())),
                    row if is_header(text, row, names) => Some(Flaw::HeaderAgain),
                    _ => {
                        let has_unnamed = self.fields.len() < names.len();
                        match has_unnamed.then(|| drop_unnamed(&mut self.cells, first, names)) {
                            Some(Err(flaw)) => Some(flaw),
                            _ => {
                                self.lines.push(self.cursor.line + before.lines);
                                continue;
                            }
                        }
                    }
                },
            };
            self.cells.truncate(first);
            return (before, flaw);
        }
    }

    /// The flaw's record is `before` from the cursor.
    fn explain(&mut self, flaw: Flaw, before: Boundary) -> Failure {
        let problem = match flaw {
            Flaw::Unnamed(index, cell) => format!(
                "field {} holds {}, but has no name in the header on line {}. Name it, or set \
                 header_row if that is not the header.",
                index + 1,
                shown(cell.of(self.cursor.text.window())),
                self.header.line
            ),
            Flaw::Width(width) => format!(
                "the row has {}, but the header on line {} has {}. Quote values that hold {}, and \
                 remove lines that are not rows. If the header was misread, set header_row or delimiter.",
                counted(width as u64, "field"),
                self.header.line,
                self.header.names.len(),
                shown(&[self.cursor.delimiter])
            ),
            Flaw::HeaderAgain => "the header is repeated here. Remove this line.".into(),
            Flaw::Syntax(syntax) => {
                self.cursor.pass(before);
                return self.cursor.bad_syntax(syntax);
            }
            Flaw::TooLong => {
                self.cursor.pass(before);
                return self.cursor.too_long();
            }
        };
        self.cursor.bad(self.cursor.line + before.lines, &problem)
    }

    fn is_at_end(&self, boundary: Boundary) -> bool {
        self.cursor.text.beyond == Beyond::End && boundary.offset == self.cursor.text.window().len()
    }
}

/// The first name may follow the byte order mark of a file that was joined on.
#[inline]
fn is_header(text: &[u8], row: &[Cell], names: &[String]) -> bool {
    let is_name = |(cell, name): (&Cell, &String)| {
        let value = cell.of(text);
        value
            .strip_prefix(b"\xEF\xBB\xBF")
            .unwrap_or(value)
            .trim_ascii()
            == name.as_bytes()
    };
    names.len() > 1 && row.iter().zip(names).all(is_name)
}

fn drop_unnamed(
    cells: &mut Vec<Cell>,
    first: usize,
    names: &[String],
) -> std::result::Result<(), Flaw> {
    let mut kept = first;
    for (index, name) in names.iter().enumerate() {
        let cell = cells[first + index];
        if !name.is_empty() {
            cells[kept] = cell;
            kept += 1;
        } else if cell.start != cell.end {
            return Err(Flaw::Unnamed(index, cell));
        }
    }
    cells.truncate(kept);
    Ok(())
}

impl Source for CsvFile {
    fn name(&self) -> &str {
        &self.cursor.text.name
    }

    fn fields(&self) -> &[String] {
        &self.fields
    }

    fn may_use_decimal_commas(&self) -> bool {
        self.cursor.delimiter != b','
    }

    fn resume(&mut self, position: &Position) -> Result<()> {
        let Ok(Token::CsvV1 {
            offset,
            line,
            xxh3,
            delimiter,
            header_line,
        }) = serde_json::from_str(&position.token)
        else {
            return Err(refused(
                "The checkpoint's position is not one that this release of Reprise wrote. Recover \
                 with the release that began the load, or a later one.",
            ));
        };
        let text = &mut self.cursor.text;
        while text.passed_bytes() < offset
            && (text.beyond == Beyond::More || !text.window().is_empty())
        {
            let left = offset - text.passed_bytes();
            text.pass(left.min(text.window().len() as u64) as usize);
            if text.window().is_empty() {
                text.widen()?;
            }
        }
        let is_same_text = text.passed_bytes() == offset && text.passed_hash() == xxh3;
        if !is_same_text || (delimiter, header_line) != (self.cursor.delimiter, self.header.line) {
            return Err(refused(format!(
                "{}: the source changed. What comes before line {line} is not what earlier attempts \
                 committed. Put that part back as it was, or remove the loaded rows and start a \
                 new instance.",
                self.name()
            )));
        }
        self.cursor.line = line;
        Ok(())
    }

    fn read(&mut self, max_rows: usize) -> Result<Batch<'_>> {
        let boundary = loop {
            let (boundary, flaw) = self.gather(max_rows);
            if !self.lines.is_empty() || self.is_at_end(boundary) {
                break boundary;
            }
            match flaw {
                Some(flaw) => return Err(self.explain(flaw, boundary)),
                None if boundary.offset == 0 => self.cursor.widen()?,
                None => _ = self.cursor.pass(boundary),
            }
        };
        let is_last = self.is_at_end(boundary);
        let text = self.cursor.pass(boundary);
        for cell in &mut self.cells {
            match cell.quoting {
                Quoting::Escaped => unescape(text, cell),
                Quoting::Bare if self.nulls.iter().any(|it| it.as_bytes() == cell.of(text)) => {
                    cell.end = cell.start;
                }
                _ => {}
            }
        }
        let width = self.fields.len();
        Ok(Batch {
            text,
            cells: &self.cells,
            width,
            lines: &self.lines,
            is_last,
        })
    }

    fn position(&self) -> Position {
        let token = Token::CsvV1 {
            offset: self.cursor.text.passed_bytes(),
            line: self.cursor.line,
            xxh3: self.cursor.text.passed_hash(),
            delimiter: self.cursor.delimiter,
            header_line: self.header.line,
        };
        Position {
            token: serde_json::to_string(&token).expect("a token is plain data"),
            progress: self.cursor.text.progress(),
        }
    }

    fn take_notes(&mut self) -> Vec<String> {
        let mut notes = std::mem::take(&mut self.header.notes);
        if self.empty_rows > 0 && self.is_at_end(Boundary::default()) {
            let count = std::mem::take(&mut self.empty_rows);
            notes.push(format!("Passed over {}.", counted(count, "empty row")));
        }
        notes
    }
}
