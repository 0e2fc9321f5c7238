//! The start of a CSV file: a title, if it has one, and the names of its fields.

use model::{FileOptions, counted};

use super::cursor::Cursor;
use super::layout::{Unclear, layout_of};
use super::records::{is_empty_row, unescape};
use super::text::Beyond;
use crate::batch::Quoting;
use crate::fault::{Result, refused, shown};

pub struct Header {
    /// One for each cell of a record. It is empty where a spreadsheet padded its rows.
    pub names: Vec<String>,
    pub line: u64,
    pub notes: Vec<String>,
}

impl Header {
    /// Sets the cursor's delimiter, and leaves it at the first row.
    pub fn read(cursor: &mut Cursor, options: &FileOptions) -> Result<Self> {
        let mut notes = Vec::from_iter(find(cursor, options)?);
        let mut cells = Vec::new();
        let (boundary, line) = loop {
            cells.clear();
            let mut records = cursor.records();
            match records.next(&mut cells) {
                Err(syntax) => return Err(cursor.bad_syntax(syntax)),
                Ok(true) if is_empty_row(cursor.text.window(), &cells) => {
                    cursor.pass(records.boundary);
                }
                Ok(true) => break (records.boundary, cursor.line),
                Ok(false) if cursor.text.beyond == Beyond::End => {
                    return Err(no_header(cursor, options));
                }
                Ok(false) => cursor.widen()?,
            }
        };
        let text = cursor.pass(boundary);
        if cells.len() > 1
            && cells[1..]
                .iter()
                .all(|cell| cell.of(text).starts_with(b" "))
        {
            let note = "The header has a space after each delimiter. In the rows, such a space is \
                        part of a text value, and so are quotes that follow it.";
            notes.push(note.into());
        }
        let names = cells.iter_mut().map(|cell| {
            if cell.quoting == Quoting::Escaped {
                unescape(text, cell);
            }
            String::from_utf8_lossy(cell.of(text)).trim().to_owned()
        });
        let header = Self {
            names: names.collect(),
            line,
            notes,
        };
        match header.problem() {
            Some(problem) => Err(cursor.bad(line, &problem)),
            None => Ok(header),
        }
    }

    fn problem(&self) -> Option<String> {
        if self.names.iter().any(|name| name.contains('\0')) {
            let problem = "the header has NUL characters. If the file is UTF-16 with no byte order \
                           mark, set encoding: utf-16le or utf-16be.";
            return Some(problem.into());
        }
        if self.names.iter().all(String::is_empty) {
            return Some("the header has no names. Name the fields, or set header_row.".into());
        }
        let mut seen = std::collections::HashSet::new();
        let twice = self
            .names
            .iter()
            .find(|name| !name.is_empty() && !seen.insert(*name))?;
        Some(format!(
            "the header has {} twice. Rename one, or set header_row if this is not the header.",
            shown(twice.as_bytes())
        ))
    }
}

/// Moves past what stands above the header, and says so if the file alone decided that.
fn find(cursor: &mut Cursor, options: &FileOptions) -> Result<Option<String>> {
    cursor.text.widen()?;
    let mut delimiter = options.delimiter;
    if let Some(header_row) = options.header_row {
        cursor.pass_lines(header_row.saturating_sub(1))?;
        cursor.text.widen()?;
    } else if let [
        b's',
        b'e',
        b'p',
        b'=',
        declared @ 1..0x80,
        b'\r' | b'\n',
        ..,
    ] = *cursor.text.window()
    {
        // Excel's way to state the delimiter.
        delimiter = delimiter.or(Some(declared));
        cursor.pass_lines(1)?;
    }
    if delimiter.is_some_and(|it| !it.is_ascii() || b"\"\r\n".contains(&it)) {
        return Err(refused(
            "delimiter must be one ASCII character, and no quote or line end.",
        ));
    }
    let (sample, is_whole) = (cursor.text.window(), cursor.text.beyond == Beyond::End);
    let layout = layout_of(sample, is_whole, delimiter, options.header_row.is_none());
    let layout =
        layout.map_err(|unclear| cursor.bad(cursor.line, &advice(&unclear, cursor.line)))?;
    cursor.delimiter = layout.delimiter;
    cursor.pass_lines(layout.title_lines)?;
    Ok((layout.title_lines > 0).then(|| {
        let (above, line) = (counted(cursor.line - 1, "line"), cursor.line);
        format!("The header is on line {line}. Passed over a title of {above}; header_row overrides that.")
    }))
}

fn advice(unclear: &Unclear, first_line: u64) -> String {
    match *unclear {
        Unclear::Delimiter(one, other) => format!(
            "the fields could be separated by {} or by {}. Set delimiter to say which.",
            shown(&[one]),
            shown(&[other])
        ),
        Unclear::TitleOrOneColumn {
            delimiter,
            wide_line,
        } => format!(
            "this line has one field, but {} splits those below it. If it is a title, set \
             header_row: {}. If the file has one column, set header_row: {first_line}, and a \
             delimiter that its values do not hold.",
            shown(&[delimiter]),
            first_line + wide_line
        ),
    }
}

fn no_header(cursor: &Cursor, options: &FileOptions) -> model::Failure {
    let name = &cursor.text.name;
    refused(match options.header_row {
        Some(row) if row > 1 => format!("{name} ends before line {row}. Correct header_row."),
        _ => format!("{name} is empty. A CSV file needs at least a header that names its fields."),
    })
}
